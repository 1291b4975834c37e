"""Go through a pipeline's steps in order, drawing and planning each."""

from collections.abc import Sequence
from typing import Protocol

from ..errors import TransformError
from .cache import PlanCache
from .columns import AnyColumn, Diverged, among
from .draws import ALONE, Draws, Place
from .plan import Plan
from .step import Choice, Drawn, Function, LabelAware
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
    cache: PlanCache,
    stream: AnyColumn,
    shared_stream: AnyColumn,
    place: Place = ALONE,
    data: Sequence[SampleData] = (),
    whole: dict[object, Drawn] | None = None,
) -> Plan:
    """Extend `plan` by `nodes`. Those that share a draw take it from `shared_stream`.

    `whole` keeps what was drawn for a whole batch, so that its parts need not draw it again.
    """
    for step, role, salt, shared, children in nodes:
        if plan.count > 1 and not step.vectorised:
            raise Diverged
        if role is _FIXED:
            plan = cache.then(plan, step, {})
            continue
        if whole and (known := whole.get((id(step), salt))):
            drawn = {name: among(value, place.sample) for name, value in known.items()}
            plan = cache.then(plan, step, drawn)
            continue
        draws = Draws(shared_stream if shared else stream, salt, place)
        if role is _DRAWN:
            try:
                drawn = step.draw(plan.frame, draws)
            except TransformError as error:
                raise error.about(step) from None
            if whole is not None and plan.count == place.batch_size:
                whole[id(step), salt] = drawn
            plan = cache.then(plan, step, drawn)
        elif isinstance(step, Choice):
            for index in step.choose(draws):
                plan = walk(children[index], plan, cache, stream, shared_stream, place, data, whole)
        elif plan.count > 1:
            raise Diverged  # The data is looked at one sample at a time.
        elif isinstance(step, LabelAware):
            labels = data[place.sample].labels(plan)
            try:
                drawn = step.draw_for(labels, plan.frame, draws)
            except TransformError as error:
                raise error.about(step) from None
            plan = cache.then(plan, step, drawn)
        else:
            assert isinstance(step, Function)
            plan = data[place.sample].call(plan, step)
    return plan
