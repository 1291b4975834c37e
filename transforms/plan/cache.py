"""Plans for single images are remembered, as a tree with a twig for each outcome of a draw.

Calls that repeat a size and an outcome, as with flips and crops of small images, then skip planning
and folding. Draws with many outcomes are not worth it, and the cache's size is bounded.
"""

from .effects import Chain
from .frame import Frame
from .plan import Plan
from .step import Drawn, Step

_DISCRETE = frozenset({int, bool})
_MOST_ROOTS, _MOST_PLANS, _MOST_CHAINS = 256, 700, 128


class PlanCache:
    def __init__(self, fuse: bool) -> None:
        self._fuse, self.room = fuse, _MOST_PLANS
        self._roots: dict[Frame, Plan] = {}
        self.chains: dict[tuple[object, ...], Chain] = {}

    def root(self, frame: Frame) -> Plan:
        """The empty plan for one image."""
        if (root := self._roots.get(frame)) is None:
            if len(self._roots) >= _MOST_ROOTS:
                self._roots, self.room = {}, _MOST_PLANS
            root = _CachedPlan(frame, self._fuse)
            root.cache, root.following = self, {}
            self._roots[frame] = root
        return root


class _CachedPlan(Plan):
    cache: PlanCache
    following: dict[tuple[object, ...], Plan] | None = None
    """None in a plan that is not kept itself."""

    def then(self, step: Step, drawn: Drawn) -> Plan:
        cache, values = self.cache, drawn.values()
        if len(drawn) > 2 or not _DISCRETE.issuperset(map(type, values)):
            return self.extended(step, drawn, self.stated(step, drawn))
        outcome = (id(step), *drawn, *values)
        if self.following and (known := self.following.get(outcome)):
            return known
        # Even after a draw that never repeats, the same frame gives the same effects.
        place = (outcome, self.frame, len(self.steps))
        if (chain := cache.chains.get(place)) is None:
            chain = self.stated(step, drawn)
            if len(drawn) < 2:
                cache.chains = cache.chains if len(cache.chains) < _MOST_CHAINS else {}
                cache.chains[place] = chain
        plan = self.extended(step, drawn, chain)
        if self.following is not None and cache.room > 0:
            cache.room -= 1
            self.following[outcome], plan.following = plan, {}
        return plan

    def extended(self, step: Step, drawn: Drawn, chain: Chain) -> "_CachedPlan":
        plan = super().extended(step, drawn, chain)
        assert type(plan) is _CachedPlan
        plan.cache = self.cache
        return plan

    def __reduce__(self) -> tuple[object, ...]:
        """A copy leaves the cache behind."""
        state = self.__getstate__()
        return Plan, (self.source,), {n: state[n] for n in state.keys() - {"cache", "following"}}
