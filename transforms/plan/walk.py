"""Go through a pipeline's steps in order, drawing and planning each."""

from collections.abc import Sequence
from typing import Protocol

from ..arrays import Array
from ..errors import TransformError
from .cache import PlanCache
from .columns import AnyColumn, Diverged, among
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


class Recall:
    """What was drawn for some rows, so that the parts into which they split need not draw again."""

    def __init__(self, rows: Array, whole: "Recall | None") -> None:
        self.rows = rows
        self._known: dict[object, tuple[Array, Drawn]] = dict(whole._known) if whole else {}

    def keep(self, step: Step, salt: int, drawn: Drawn) -> None:
        self._known[id(step), salt] = self.rows, drawn

    def get(self, step: Step, salt: int) -> Drawn:
        rows, drawn = self._known.get((id(step), salt), (self.rows, {}))
        if rows is self.rows:
            return {}
        own = rows.searchsorted(self.rows)
        return {name: among(value, own) for name, value in drawn.items()}


def walk(
    nodes: Nodes,
    plan: Plan,
    cache: PlanCache,
    stream: AnyColumn,
    shared_stream: AnyColumn,
    place: Place = ALONE,
    data: Sequence[SampleData] = (),
    recall: Recall | None = None,
) -> Plan:
    """Extend `plan` by `nodes`. Those that share a draw take it from `shared_stream`."""
    for step, role, salt, shared, children in nodes:
        if plan.count > 1 and not step.vectorised:
            raise Diverged
        if role is _FIXED:
            plan = cache.then(plan, step, {})
            continue
        if recall and (drawn := recall.get(step, salt)):
            plan = cache.then(plan, step, drawn)
            continue
        draws = Draws(shared_stream if shared else stream, salt, place)
        if role is _DRAWN:
            try:
                drawn = step.draw(plan.frame, draws)
            except TransformError as error:
                raise error.about(step) from None
            if recall:
                recall.keep(step, salt, drawn)
            plan = cache.then(plan, step, drawn)
        elif isinstance(step, Choice):
            for index in step.choose(draws):
                held = children[index]
                plan = walk(held, plan, cache, stream, shared_stream, place, data, recall)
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
