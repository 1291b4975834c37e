"""The shape and dtype after each step, and which steps share a pass over the pixels."""

from typing import Any, NamedTuple

import numpy as np

from ... import transforms as T
from .trying import heads, outcomes

DRAWS = 32


class Stage(NamedTuple):
    """What was seen after one step, over all draws."""

    step: T.Transform
    shapes: set[tuple[int, ...]]
    dtypes: set[str]
    passes: list[int]  # counted from 1, in the draw that takes the most; empty if none is known


class Check(NamedTuple):
    """A pipeline's stages, and how many passes its draws took; none if it keeps no records."""

    stages: list[Stage]
    passes: set[int]


class _Seen(NamedTuple):
    shape: tuple[int, ...]
    dtype: str
    passes: list[int] | None  # the pass in which each step that ran ends


def check(pipe: T.Compose, shape: tuple[int, int, int], dtype: Any = np.uint8) -> Check:
    """Try a pipeline on an HWC shape with several draws. A step that cannot take it raises.

    >>> pipe = T.Compose([T.RandomCrop(8), T.ToTensor()])
    >>> [(stage.shapes, stage.passes) for stage in check(pipe, (20, 30, 3)).stages]
    [({(8, 8, 3)}, [1]), ({(3, 8, 8)}, [1])]
    """
    parts = heads(pipe.replace(seed=pipe.seed or 0))
    seen = [_draws(head, shape, np.dtype(dtype)) for head in parts]
    recorded = [draws for draws in seen if draws[0].passes is not None]
    ends = [each.passes or [] for each in recorded[-1]] if recorded else [[]]
    longest = max(ends, key=lambda passes: (passes[-1:], len(passes)))
    stages, done = [], 0
    for head, draws in zip(parts, seen, strict=True):
        ran = len(draws[ends.index(longest)].passes or ())
        shapes, dtypes = {each.shape for each in draws}, {each.dtype for each in draws}
        own, before = longest[done:ran], max(longest[:done], default=0)
        passes = list(range(min(own[0], before + 1), own[-1] + 1)) if own else []
        stages.append(Stage(head[-1], shapes, dtypes, passes))
        done = ran
    counts = {max(passes, default=1) for passes in ends}
    return Check(stages, counts if len(recorded) == len(seen) else set())


def _draws(pipe: T.Compose, shape: tuple[int, int, int], dtype: np.dtype[Any]) -> list[_Seen]:
    keys = [str(draw) for draw in range(DRAWS)]
    records = [pipe.draw_ahead(shape, dtype, key=key) for key in keys]
    if all(records):
        return [_recorded(record) for record in records if record]
    # These steps must see data. A few images at a time keep a large shape within memory.
    sample, seen = T.Sample(np.zeros(shape, dtype)), []
    for start in range(0, DRAWS, 4):
        for views, record in outcomes(pipe, [sample] * 4, keys[start : start + 4]):
            image = views[0].image
            stacked = (len(views), *image.shape) if len(views) > 1 else image.shape
            seen.append(_recorded(record) if record else _Seen(stacked, image.dtype.name, None))
    return seen


def _recorded(record: T.Record) -> _Seen:
    passes = [traced.fold + 1 for traced in record.trace()]
    return _Seen(record.output_shape, record.output_dtype.name, passes)
