"""Running a pipeline, or its first few steps, on a few samples."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ... import transforms as T


class Outcome(NamedTuple):
    """What became of one sample. A pipeline that mixes samples or makes views has no record."""

    views: list[T.Sample]
    record: T.Record | None


def listed_steps(pipe: T.Compose) -> Iterator[T.Transform]:
    """The steps in their order, with nested Composes that set nothing opened up."""
    for step in pipe.transforms:
        if isinstance(step, T.Compose) and set(step.arguments()) == {"transforms"}:
            yield from listed_steps(step)
        else:
            yield step


def heads(pipe: T.Compose) -> list[T.Compose]:
    """The pipeline up to each of its steps. With a seed, each draws as the whole does."""
    steps = list(listed_steps(pipe))
    return [pipe.replace(transforms=steps[: count + 1]) for count in range(len(steps))]


def outcomes(pipe: T.Compose, samples: Sequence[T.Sample], keys: Sequence[str]) -> list[Outcome]:
    if pipe.mixes or _makes_views(pipe):
        results = pipe(list(samples), key=keys)
        return [Outcome(each if isinstance(each, list) else [each], None) for each in results]
    results, records = pipe.record(list(samples), key=keys)
    assert isinstance(records, list)
    return [Outcome([each], record) for each, record in zip(results, records, strict=True)]


def _makes_views(step: T.Transform) -> bool:
    return step.views > 1 or any(map(_makes_views, getattr(step, "transforms", ())))
