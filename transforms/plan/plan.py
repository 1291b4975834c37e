"""The steps taken so far, what they drew and the effects that they stated."""

from typing import Any, NamedTuple

from ..errors import TransformError
from ..kernels.arrays import Array
from ..kernels.memory import empty
from .effects import Link, linked
from .folding import passes_of
from .frame import Frame
from .passes import Pass, run_passes

_DISCRETE = frozenset({int, bool})
_MOST_PLANS = 700
_MOST_LINKS = 128


class Taken(NamedTuple):
    """A step that ran."""

    step: Any
    drawn: dict[str, Any]
    after: Frame


class Memory:
    """What one pipeline keeps of its planning for single samples. Its size is bounded."""

    def __init__(self) -> None:
        self.plans_left = _MOST_PLANS
        self.links: dict[tuple[object, ...], list[Link]] = {}


class Plan:
    """A plan for `count` samples. It never changes: `then` gives a longer one.

    With a `Memory`, a plan keeps the plans that follow it after draws with few outcomes. Calls
    that repeat a size and an outcome, as with flips and crops of small images, then skip planning
    and folding.
    """

    __slots__ = (
        "_memory",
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
        self, source: Frame, fuse: bool = True, count: int = 1, memory: Memory | None = None
    ) -> None:
        self.source = self.frame = source
        self.fuse, self.count, self._memory = fuse, count, memory
        self.taken: tuple[Taken, ...] = ()
        self.links: tuple[Link, ...] = ()
        self._next: dict[tuple[object, ...], Plan] | None = {} if memory else None
        self._passes: list[Pass] | None = None

    def then(self, step: Any, drawn: dict[str, Any]) -> "Plan":
        """This plan followed by `step`."""
        memory, values = self._memory, drawn.values()
        if not memory or len(drawn) > 2 or not _DISCRETE.issuperset(map(type, values)):
            return self.extended(step, drawn, self._stated(step, drawn))
        outcome = (id(step), *drawn, *values)
        if self._next and (known := self._next.get(outcome)):
            return known
        if len(drawn) > 1:
            links = self._stated(step, drawn)
        # Even after a draw that never repeats, the same frame gives the same links.
        elif not (links := memory.links.get(place := (outcome, self.frame, len(self.taken)), [])):
            if len(memory.links) >= _MOST_LINKS:
                memory.links = {}
            links = memory.links[place] = self._stated(step, drawn)
        plan = self.extended(step, drawn, links)
        if self._next is not None and memory.plans_left > 0:
            memory.plans_left -= 1
            self._next[outcome], plan._next = plan, {}
        return plan

    def _stated(self, step: Any, drawn: dict[str, Any]) -> list[Link]:
        try:
            return linked(step.plan(self.frame, drawn), self.frame, step, len(self.taken))
        except TransformError as error:
            raise named(step, error) from None

    def extended(self, step: Any, drawn: dict[str, Any], links: list[Link]) -> "Plan":
        plan = object.__new__(Plan)
        plan.source, plan.fuse, plan.count = self.source, self.fuse, self.count
        plan._memory, plan._next, plan._passes = self._memory, None, None
        plan.frame = frame = links[-1].after if links else self.frame
        plan.taken = (*self.taken, tuple.__new__(Taken, (step, drawn, frame)))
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
            out = empty(frame.shape, frame.dtype)
        target = out.transpose(1, 2, 0) if frame.channels_first else out
        passes = self._passes or self.passes
        if len(passes) == 1:
            kernel, table, settings, _, _ = passes[0]
            kernel(image[None], target[None], table, *settings)
        else:
            run_passes(passes, image[None], target[None])
        return out


def named(step: object, error: TransformError) -> TransformError:
    """The same error, saying which step it is about."""
    return type(error)(f"{step!r}: {error}")
