"""The steps taken so far, what they drew and the effects that they stated."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ..arrays import Array
from ..errors import TransformError
from .columns import AnyColumn, every, maximum, pick
from .effects import Chain, Geometry, chained, geometry_of
from .folding import passes_of
from .folding.moves import leading_crops
from .frame import Frame
from .passes import Pass, ResizePass
from .step import Drawn, Step

DrawnStep: TypeAlias = tuple[Step, Drawn, Frame]
"""A step that ran, what it drew, and its result."""


@dataclass(slots=True, eq=False)
class Plan:
    """A plan for `count` results that go the same way. `then` gives a longer one."""

    source: Frame
    frame: Frame
    fuse: bool = True
    count: int = 1
    steps: tuple[DrawnStep, ...] = ()
    chain: Chain = ()
    fork: int = 0
    """The position of the step that made several views. What lies before serves them all."""
    evaluated: tuple[int, Array] | None = None
    """How many effects were carried out for a plain function, and the image that it returned."""
    is_cached: bool = False
    derived: dict[object, Any] = field(default_factory=dict, init=False)
    """What folding, the executor and labels work out. It serves again if the plan does."""

    @staticmethod
    def of(source: Frame, chain: Chain = (), fuse: bool = True, count: int = 1) -> "Plan":
        """A plan without steps: an empty one, or one of effects that no step stands behind."""
        return Plan(source, chain[-1].after if chain else source, fuse, count, (), chain)

    def then(self, step: Step, drawn: Drawn) -> "Plan":
        return self.extended(step, drawn, self.stated(step, drawn))

    def stated(self, step: Step, drawn: Drawn) -> Chain:
        try:
            return chained(step.plan(self.frame, drawn), self.frame, step, len(self.steps))
        except TransformError as error:
            raise error.about(step) from None

    def extended(self, step: Step, drawn: Drawn, chain: Chain) -> "Plan":
        frame = chain[-1].after if chain else self.frame
        steps, chain = (*self.steps, (step, drawn, frame)), (*self.chain, *chain)
        fork = self.fork if step.views == 1 else len(self.steps)
        return Plan(self.source, frame, self.fuse, self.count, steps, chain, fork, self.evaluated)

    def member(self, index: int) -> "Plan":
        """The plan for just one of the results."""
        if self.count == 1:
            return self
        plan = Plan.of(self.source.sized(*pick(self.source.size, index)), (), self.fuse)
        for step, drawn, _ in self.steps:
            plan = plan.then(step, {name: pick(value, index) for name, value in drawn.items()})
        return plan

    @property
    def passes(self) -> list[Pass]:
        """What is left to do. Folding raises `Diverged` if the results need different passes."""
        if (passes := self.derived.get("passes")) is None:
            left = self.chain[self.evaluated[0] :] if self.evaluated else self.chain
            passes = self.derived["passes"] = passes_of(left, self.fuse, self.fork)
        return passes

    @property
    def geometry(self) -> Geometry:
        if (geometry := self.derived.get("geometry")) is None:
            geometry = self.derived["geometry"] = geometry_of(self.chain)
        return geometry

    @property
    def window(self) -> tuple[AnyColumn, ...]:
        """The x, y, width and height of the only source pixels that are read."""
        if (window := self.derived.get("window")) is None:
            window = self.derived["window"] = tuple(leading_crops(self.chain, self.source)[1])
        return window

    def with_passes(self, source: Frame, result: Frame, passes: list[Pass]) -> "Plan":
        """The same steps, carried out in another way or on another raster."""
        plan = Plan(source, result, self.fuse, self.count, self.steps, self.chain, self.fork)
        plan.derived["passes"] = passes
        return plan

    @property
    def shrink(self) -> AnyColumn:
        """How much the first pass shrinks, antialiased, on the axis that it shrinks least."""
        first = self.passes[0] if self.passes and not self.evaluated else None
        return maximum(first.shrink, 1.0) if isinstance(first, ResizePass) else 1.0

    def reduced(self, factor: int) -> "Plan":
        """The same, from the source at a fraction of its size that `shrink` allows."""
        if factor < 1 or not every(self.shrink >= factor):
            raise TransformError(f"The plan does not shrink enough for reduction={factor}.")
        first, *rest = self.passes
        assert isinstance(first, ResizePass)
        return self.with_passes(self.source, self.frame, [first.reduced(factor), *rest])

    def __reduce__(self) -> tuple[object, ...]:
        return Plan, (
            self.source,
            self.frame,
            self.fuse,
            self.count,
            self.steps,
            self.chain,
            self.fork,
        )
