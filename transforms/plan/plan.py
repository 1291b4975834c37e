"""The steps taken so far, what they drew and the effects that they stated."""

from typing import Any, NamedTuple

import numpy as np

from ..errors import TransformError
from ..kernels.arrays import Array
from .effects import Link, linked
from .folding import passes_of
from .frame import Frame
from .passes import Pass, run_passes

_DISCRETE = frozenset({int, bool})


class Taken(NamedTuple):
    """A step that ran."""

    step: Any
    drawn: dict[str, Any]
    after: Frame


class Budget:
    """How many more plans one pipeline may remember."""

    def __init__(self, left: int = 0) -> None:
        self.left = left


_NO_MEMORY = Budget()


class Plan:
    """A plan for `count` samples. It never changes: `then` gives a longer one.

    A plan remembers the plans that follow it after whole-number draws. Calls that repeat a size
    and an outcome, as with flips and crops of small images, then skip planning and folding.
    """

    __slots__ = (
        "_budget",
        "_next",
        "_passes",
        "count",
        "frame",
        "fuse",
        "links",
        "source",
        "taken",
    )

    def __init__(
        self, source: Frame, fuse: bool = True, count: int = 1, budget: Budget = _NO_MEMORY
    ) -> None:
        self.source = self.frame = source
        self.fuse, self.count, self._budget = fuse, count, budget
        self.taken: tuple[Taken, ...] = ()
        self.links: tuple[Link, ...] = ()
        self._next: dict[tuple[object, ...], Plan] = {}
        self._passes: list[Pass] | None = None

    def then(self, step: Any, drawn: dict[str, Any]) -> "Plan":
        """This plan followed by `step`."""
        key = None
        if self._budget is not _NO_MEMORY and _DISCRETE.issuperset(map(type, drawn.values())):
            key = (id(step), *drawn.values())
            if known := self._next.get(key):
                return known
        try:
            links = linked(step.plan(self.frame, drawn), self.frame, step, len(self.taken))
        except TransformError as error:
            raise named(step, error) from None
        plan = self.extended(step, drawn, links)
        if key and self._budget.left > 0:
            self._budget.left -= 1
            self._next[key], plan._budget = plan, self._budget
        return plan

    def extended(self, step: Any, drawn: dict[str, Any], links: list[Link]) -> "Plan":
        plan = Plan(self.source, self.fuse, self.count)
        plan.frame = frame = links[-1].after if links else self.frame
        plan.taken = (*self.taken, Taken(step, drawn, frame))
        plan.links = (*self.links, *links)
        return plan

    @property
    def passes(self) -> list[Pass]:
        if self._passes is None:
            self._passes = passes_of(self.links, self.count, self.fuse)
        return self._passes

    def run(self, image: Array, out: Array | None = None) -> Array:
        """Carry out a plan for one HWC image. The result has the shape of `frame`."""
        frame = self.frame
        if out is None:
            out = np.empty(frame.shape, frame.dtype)
        target = out.transpose(1, 2, 0) if frame.channels_first else out
        run_passes(self._passes or self.passes, image[None], target[None])
        return out


def named(step: object, error: TransformError) -> TransformError:
    """The same error, saying which step it is about."""
    return type(error)(f"{step!r}: {error}")
