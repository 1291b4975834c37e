"""Running a pipeline, or its first few steps, on a few samples."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ... import transforms as T
from ...transforms import support


class View(NamedTuple):
    """One result of a sample. A pipeline that mixes samples has no record."""

    sample: T.Sample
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


def outcomes(pipe: T.Compose, samples: Sequence[T.Sample], keys: Sequence[str]) -> list[list[View]]:
    """The views of each HWC sample."""
    images = [sample.image for sample in samples]
    plan = pipe.plan_batch([i.shape for i in images], [i.dtype for i in images], key=keys)
    if pipe.mixes:
        return [[View(each, None)] for each in pipe.run_plan(plan, samples)]
    results, records = pipe.run_plan(plan, samples, record=True)
    return [
        [View(*each) for each in support.views_of(results, records, n)] for n in range(len(keys))
    ]
