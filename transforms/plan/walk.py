"""Go through a pipeline's steps in order, drawing and planning each."""

from collections.abc import Callable
from typing import Protocol

from ..errors import TransformError
from .columns import Column, Diverged
from .draws import ALONE, Draws, Place
from .plan import Plan
from .step import Choice, Drawn, Function, LabelAware, Step
from .tree import Nodes, Role

_FIXED, _DRAWN = Role.FIXED, Role.DRAWN


class SampleData(Protocol):
    """One sample, for the steps that cannot be planned without it."""

    def labels(self, plan: Plan) -> object:
        """Its labels as they stand after `plan`, or None for a bare image."""

    def call(self, plan: Plan, step: Function) -> Plan:
        """Carry out `plan`, run a plain function on the result, and go on from what it returns."""


def walk(
    nodes: Nodes,
    plan: Plan,
    then: Callable[[Plan, Step, Drawn], Plan],
    stream: Column,
    shared_stream: Column,
    place: Place = ALONE,
    data: SampleData | None = None,
) -> Plan:
    """Extend `plan` by `nodes`. Those that share a draw take it from `shared_stream`.

    `then` is `Plan.then` or, for one image, that of a cache.
    """
    for step, role, salt, shared, children in nodes:
        if plan.count > 1 and not step.vectorised:
            raise Diverged
        if role is _FIXED:
            plan = then(plan, step, {})
            continue
        draws = Draws(shared_stream if shared else stream, salt, place)
        if role is _DRAWN:
            try:
                drawn = step.draw(plan.frame, draws)
            except TransformError as error:
                raise error.about(step) from None
            plan = then(plan, step, drawn)
        elif isinstance(step, Choice):
            for index in step.choose(draws):
                plan = walk(children[index], plan, then, stream, shared_stream, place, data)
        elif plan.count > 1:
            raise Diverged  # The data is looked at one sample at a time.
        elif isinstance(step, LabelAware):
            assert data is not None
            labels = data.labels(plan)
            try:
                drawn = step.draw_for(labels, plan.frame, draws)
            except TransformError as error:
                raise error.about(step) from None
            plan = then(plan, step, drawn)
        else:
            assert data is not None and isinstance(step, Function)
            plan = data.call(plan, step)
    return plan
