"""The shape and dtype after each step, and which steps share a pass over the pixels."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from ... import transforms as T
from ...transforms import support
from .trying import heads, outcomes

DRAWS = 32


class Stage(NamedTuple):
    """What was seen after one step, over all draws."""

    step: T.Transform
    branches: dict[str, set[tuple[int, ...]]]  # the shapes, by branch; "" if it has no name
    dtypes: set[str]
    passes: list[int]  # counted from 1, in the draw that takes the most; empty if none is known

    @property
    def shapes(self) -> set[tuple[int, ...]]:
        return set().union(*self.branches.values())


class Check(NamedTuple):
    """A pipeline's stages, and how many passes its draws took; none if it keeps no records."""

    stages: list[Stage]
    passes: set[int]


class _Seen(NamedTuple):
    """What one draw of the pipeline's first few steps gave."""

    shapes: dict[str, set[tuple[int, ...]]]
    dtypes: set[str]
    passes: list[int] | None  # the pass in which each step that ran ends


def check(pipe: T.Compose, shape: tuple[int, int, int], dtype: Any = np.uint8) -> Check:
    """Try a pipeline on an HWC shape with several draws. A step that cannot take it raises.

    >>> pipe = T.Compose([T.RandomCrop(8), T.ToTensor()])
    >>> [(stage.shapes, stage.passes) for stage in check(pipe, (20, 30, 3)).stages]
    [({(8, 8, 3)}, [1]), ({(3, 8, 8)}, [1])]
    """
    parts = heads(pipe.replace(seed=pipe.seed or 0))
    seen = [_draws(head, shape, np.dtype(dtype)) for head in parts]
    # Passes are counted on the longest head that has records, and shown for its longest draw.
    recorded = [draws for draws in seen if draws[0].passes is not None]
    ends = [each.passes or [] for each in recorded[-1]] if recorded else [[]]
    longest = max(ends, key=lambda passes: (passes[-1:], len(passes)))
    stages, done = [], 0
    for head, draws in zip(parts, seen, strict=True):
        # Before the first step that draws, one draw stands for all.
        ran = len(draws[ends.index(longest) % len(draws)].passes or ())
        branches = {name: set().union(*(d.shapes[name] for d in draws)) for name in draws[0].shapes}
        dtypes = set().union(*(d.dtypes for d in draws))
        own, before = longest[done:ran], max(longest[:done], default=0)
        passes = list(range(min(own[0], before + 1), own[-1] + 1)) if own else []
        stages.append(Stage(head[-1], branches, dtypes, passes))
        done = ran
    counts = {max(passes, default=1) for passes in ends}
    return Check(stages, counts if len(recorded) == len(seen) else set())


def _draws(pipe: T.Compose, shape: tuple[int, int, int], dtype: np.dtype[Any]) -> list[_Seen]:
    keys = [str(draw) for draw in range(DRAWS if pipe.is_random else 1)]
    has_views = support.splitter(pipe) is not None
    plans = [pipe.plan_batch([shape], dtype, key=[key]) for key in keys]
    if plans[0].complete:
        return [_seen(list(map(plan.record, range(len(plan)))), has_views) for plan in plans]
    # These steps must see data. A few images at a time keep a large shape within memory.
    sample, seen = T.Sample(np.zeros(shape, dtype)), []
    for some in (keys[start : start + 4] for start in range(0, len(keys), 4)):
        for views in outcomes(pipe, [sample] * len(some), some):
            image, records = views[0].sample.image, [record for _, record in views if record]
            mixed = _Seen({"": {image.shape}}, {image.dtype.name}, None)
            seen.append(_seen(records, has_views) if records else mixed)
    return seen


def _seen(records: list[T.Record], has_views: bool) -> _Seen:
    by_branch = defaultdict(list)
    for record in records:
        views = (each["Views"] for each in record.drawn if "Views" in each)
        by_branch[next(views, {}).get("branch", "")].append(record.output_shape)
    shapes = {
        name: {(len(found),) * has_views + shape for shape in found}
        for name, found in by_branch.items()
    }
    passes = [traced.fold + 1 for traced in records[0].trace()]
    return _Seen(shapes, {record.output_dtype.name for record in records}, passes)
