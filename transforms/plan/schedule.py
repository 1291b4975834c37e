"""The plan of a batch: a row for each view of each sample, in groups that share a `Plan`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .frame import Frame
from .plan import Plan


class Sources(NamedTuple):
    """What is known of a batch's images: image i is like `frames[which[i]]`."""

    frames: Sequence[Frame]
    which: Array


class Group(NamedTuple):
    """Rows with one plan. Member i is made from image `samples[i]`, as result `slots[i]`."""

    plan: Plan
    samples: Array
    slots: Array

    def apart(self) -> Iterator["Group"]:
        """A group for each member."""
        for at in range(len(self.slots)):
            yield Group(self.plan.member(at), self.samples[at : at + 1], self.slots[at : at + 1])


class Output(NamedTuple):
    """The results of one branch, ordered by sample and then by view."""

    name: str | None
    groups: list[Group]
    size: int
    views: Array | None = None
    """How many results each sample has; None if there is just one, and no axis for views."""


class Schedule(NamedTuple):
    sources: Sources
    streams: Array
    chosen_views: Array | None
    """The one view of each sample that is wanted, if not all are."""
    outputs: list[Output] | None
    """None while a step is waiting to see the data."""


def result_frames(groups: Iterable[Group]) -> Iterator[Frame]:
    """The distinct results of each group."""
    for plan, _, _ in groups:
        frame = plan.frame
        if is_uniform(frame):
            yield frame
        else:
            widths, heights = (side.tolist() for side in np.broadcast_arrays(*frame.size))
            yield from (frame.sized(*size) for size in set(zip(widths, heights, strict=True)))


def is_uniform(frame: Frame) -> bool:
    return type(frame.width) is not np.ndarray and type(frame.height) is not np.ndarray


_FIRST = np.zeros(1, np.int64)


def alone(plan: Plan) -> Output:
    """The output of a plan for one image."""
    return Output(None, [Group(plan, _FIRST, _FIRST)], 1)


def reduced(output: Output, factor: int) -> Output:
    """The same results, from sources that have been shrunk by `factor` already."""
    groups = [group._replace(plan=group.plan.reduced(factor)) for group in output.groups]
    return output._replace(groups=groups)
