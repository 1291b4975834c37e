"""The plan of a batch: a row for each view of each sample, in groups that share a `Plan`."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from .frame import Frame, common_frame, is_uniform
from .plan import Plan


class Sources(NamedTuple):
    """What is known of a batch's images: image i is like `frames[which[i]]`."""

    frames: Sequence[Frame]
    which: list[int]


class Group(NamedTuple):
    """Rows with one plan. Member i is made from image `samples[i]`, as result `slots[i]`.

    Evenly spaced numbers are a `range`, so that the executor can slice by them.
    """

    plan: Plan
    samples: Sequence[int]
    slots: Sequence[int]

    def apart(self) -> Iterator["Group"]:
        """A group for each member."""
        for at in range(len(self.slots)):
            yield Group(self.plan.member(at), self.samples[at : at + 1], self.slots[at : at + 1])


class Output(NamedTuple):
    """The results of one branch, ordered by sample and then by view."""

    name: str | None
    groups: list[Group]
    size: int
    views: list[int] | None = None
    """How many results each sample has; None if there is just one, and no axis for views."""

    @staticmethod
    def of(plan: Plan) -> "Output":
        return Output(None, [Group(plan, range(1), range(1))], 1)

    def rows(self) -> list[tuple[Plan, int]]:
        """For each result, its group's plan and its number among the members."""
        rows: list[Any] = [None] * self.size
        for plan, _, slots in self.groups:
            for member, slot in enumerate(slots):
                rows[slot] = plan, member
        return rows

    def owners(self) -> Sequence[int]:
        """The sample that each result is made of."""
        if self.views is None:
            return range(self.size)
        return [sample for sample, count in enumerate(self.views) for _ in range(count)]

    def common_frame(self) -> Frame | None:
        """The frame of every result, if they are alike."""
        frames = []
        for frame in (group.plan.frame for group in self.groups):
            if not is_uniform(frame):
                sizes = np.array(np.broadcast_arrays(*frame.size))
                if (sizes != sizes[:, :1]).any():
                    return None
                frame = frame.sized(*sizes[:, 0].tolist())
            frames.append(frame)
        return frames[0] if len(frames) == 1 else common_frame(frames)

    def reduced(self, factor: int) -> "Output":
        """The same results, from sources that have been shrunk by `factor` already."""
        if factor == 1:
            return self
        return self._replace(groups=[g._replace(plan=g.plan.reduced(factor)) for g in self.groups])


class Schedule(NamedTuple):
    sources: Sources
    streams: Array
    chosen_views: list[int] | None
    """The one view of each sample that is wanted, if not all are."""
    outputs: list[Output] | None
    """None while a step is waiting to see the data."""
