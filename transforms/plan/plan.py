"""The steps taken so far, what they drew and the effects that they stated."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ..arrays import Array
from ..errors import TransformError
from .columns import Column, every, maximum, pick
from .effects import Chain, chained
from .folding import passes_of
from .frame import Frame
from .passes import Pass, ResizePass
from .step import Drawn, Step


class DrawnStep(NamedTuple):
    """A step that ran."""

    step: Step
    drawn: Drawn
    after: Frame


class Plan:
    """A plan for `count` results that go the same way. `then` gives a longer one."""

    steps: tuple[DrawnStep, ...] = ()
    chain: Chain = ()
    fork: int = 0
    """The position of the step that made several views. What comes before it serves them all."""
    done: int = 0
    """How many effects were carried out for a plain function, which gave `intermediate`."""
    intermediate: Array | None = None
    compiled: Any = None
    """The passes in the executor's own form, once it has run them."""
    _passes: list[Pass] | None = None

    def __init__(self, source: Frame, fuse: bool = True, count: int = 1) -> None:
        self.source = self.frame = source
        self.fuse, self.count = fuse, count

    @classmethod
    def of(cls, source: Frame, chain: Chain, fuse: bool = True, count: int = 1) -> "Plan":
        """A plan of effects that no step stands behind."""
        plan = cls(source, fuse, count)
        plan.chain, plan.frame = chain, chain[-1].after if chain else source
        return plan

    def then(self, step: Step, drawn: Drawn) -> "Plan":
        return self.extended(step, drawn, self.stated(step, drawn))

    def then_all(self, steps: Iterable[DrawnStep]) -> "Plan":
        plan = self
        for step, drawn, _ in steps:
            plan = plan.then(step, drawn)
        return plan

    def stated(self, step: Step, drawn: Drawn) -> Chain:
        try:
            return chained(step.plan(self.frame, drawn), self.frame, step, len(self.steps))
        except TransformError as error:
            raise error.about(step) from None

    def extended(self, step: Step, drawn: Drawn, chain: Chain) -> "Plan":
        plan = type(self)(self.source, self.fuse, self.count)
        plan.frame = frame = chain[-1].after if chain else self.frame
        plan.steps, plan.chain = (*self.steps, DrawnStep(step, drawn, frame)), (*self.chain, *chain)
        plan.fork = self.fork if step.views == 1 else len(self.steps)
        plan.done, plan.intermediate = self.done, self.intermediate
        return plan

    def member(self, index: int) -> "Plan":
        """The plan for just one of the results."""
        if self.count == 1:
            return self
        plan = Plan(self.source.sized(*pick(self.source.size, index)), self.fuse)
        for step, drawn, _ in self.steps:
            plan = plan.then(step, {name: pick(value, index) for name, value in drawn.items()})
        return plan

    @property
    def passes(self) -> list[Pass]:
        """What is left to do. Folding raises `Diverged` if the results need different passes."""
        if self._passes is None:
            self._passes = passes_of(self.chain[self.done :], self.fuse)
        return self._passes

    def with_passes(self, source: Frame, result: Frame, passes: list[Pass]) -> "Plan":
        """The same steps, carried out in another way or on another raster."""
        plan = Plan(source, self.fuse, self.count)
        plan.steps, plan.chain, plan.fork = self.steps, self.chain, self.fork
        plan.frame, plan._passes = result, passes
        return plan

    @property
    def shrink(self) -> Column:
        """How much the first pass shrinks, antialiased, on the axis that it shrinks least."""
        first = self.passes[0] if self.passes and not self.done else None
        return maximum(first.shrink, 1.0) if isinstance(first, ResizePass) else 1.0

    def reduced(self, factor: int) -> "Plan":
        """The same, from the source at a fraction of its size that `shrink` allows."""
        if factor < 1 or not every(self.shrink >= factor):
            raise TransformError(f"The plan does not shrink enough for reduction={factor}.")
        first, *rest = self.passes
        assert isinstance(first, ResizePass)
        return self.with_passes(self.source, self.frame, [first.reduced(factor), *rest])

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "compiled": None}
