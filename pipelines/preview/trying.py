"""Running a pipeline, or its first few steps, on a few samples."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ... import transforms as T
from ...transforms import support


class View(NamedTuple):
    """One result of a sample. A pipeline that mixes samples has no record."""

    sample: T.Sample
    record: T.Record | None


def _listed_steps(pipe: T.Compose) -> Iterator[T.Transform]:
    """The steps in their order, with nested Composes that set nothing opened up."""
    for step in pipe.transforms:
        if isinstance(step, T.Compose) and set(step.arguments()) == {"transforms"}:
            yield from _listed_steps(step)
        else:
            yield step


def heads(pipe: T.Compose) -> list[T.Compose]:
    """The pipeline up to each of its steps. With a seed, each draws as the whole does."""
    steps = list(_listed_steps(pipe))
    return [pipe.replace(transforms=steps[: count + 1]) for count in range(len(steps))]


def outcomes(
    pipe: T.Compose, samples: Sequence[T.Sample], keys: Sequence[Any], epoch: int = 0
) -> list[list[View]]:
    """The views of each HWC sample."""
    images = [sample.image for sample in samples]
    shapes, dtypes = [each.shape for each in images], [each.dtype for each in images]
    plan = pipe.plan_batch(shapes, dtypes, key=keys, epoch=epoch)
    if pipe.mixes:
        return [[View(each, None)] for each in pipe.run_plan(plan, samples)]
    results, records = pipe.run_plan(plan, samples, record=True)
    return [
        [View(*each) for each in support.views_of(results, records, n)] for n in range(len(keys))
    ]
