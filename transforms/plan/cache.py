"""Plans for single images are remembered, as a tree with a twig for each outcome of a draw.

Calls that repeat a size and an outcome, as with flips and crops of small images, then skip planning
and folding. Draws with many outcomes are not worth it, and the cache's size is bounded.
"""

from .effects import Chain
from .frame import Frame, is_uniform
from .plan import Plan
from .step import Drawn, Step

_DISCRETE = frozenset({int, bool})
_MOST_ROOTS, _MOST_PLANS, _MOST_CHAINS = 256, 700, 128


class PlanCache:
    def __init__(self, fuse: bool) -> None:
        self._fuse, self._roots = fuse, dict[Frame, Plan]()
        self._plans: dict[tuple[object, ...], Plan] = {}
        self._chains: dict[tuple[object, ...], Chain] = {}

    def root(self, frame: Frame) -> Plan:
        """The empty plan for one image."""
        if (root := self._roots.get(frame)) is None:
            if len(self._roots) >= _MOST_ROOTS:
                self._roots, self._plans = {}, {}
            root = self._roots[frame] = Plan(frame, frame, self._fuse, is_cached=True)
        return root

    def then(self, plan: Plan, step: Step, drawn: Drawn) -> Plan:
        if not drawn and (known := self._plans.get((plan, id(step)))):
            return known
        values = drawn.values()
        repeats = not drawn or (len(drawn) <= 2 and _DISCRETE.issuperset(map(type, values)))
        if not repeats or (plan.count > 1 and not is_uniform(plan.frame)):
            return plan.then(step, drawn)
        choice = (id(step), *drawn, *values) if drawn else id(step)
        outcome = plan, choice
        if plan.is_cached and (known := self._plans.get(outcome)):
            return known
        # Even after a draw that never repeats, the same frame gives the same effects.
        place = plan.frame, len(plan.steps), choice
        if (chain := self._chains.get(place)) is None:
            chain = plan.stated(step, drawn)
            if len(drawn) < 2:
                self._chains = self._chains if len(self._chains) < _MOST_CHAINS else {}
                self._chains[place] = chain
        longer = plan.extended(step, drawn, chain)
        if plan.is_cached and len(self._plans) < _MOST_PLANS:
            self._plans[outcome], longer.is_cached = longer, True
        return longer
