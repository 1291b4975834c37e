"""Steps that choose among other steps."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, combinations, islice, permutations
from typing import Annotated

from pydantic import Field

from ..declare.arguments import Integer, NonNegative, Ordered, Probability, pair
from ..plan.columns import agreed
from ..plan.draws import Draws
from ..plan.step import Choice
from ..transform import Transform

__all__ = ["OneOf", "RandomApply", "RandomOrder", "SomeOf"]

Count = Annotated[Integer, Field(ge=0)]

_MOST_WAYS = 120


def _sampled(draws: Draws, count: int, among: int) -> list[int]:
    left = list(range(among))
    return [left.pop(agreed(draws.integer(0, len(left) - 1))) for _ in range(count)]


def _rotations(count: int, among: int) -> list[list[int]]:
    return [[(first + i) % among for i in range(count)] for first in range(among)]


class RandomApply(Choice, Transform):
    """Run all of `transforms` with probability `p`, and otherwise none."""

    p: Probability = 0.5

    def choose(self, draws: Draws) -> Sequence[int]:
        return range(len(self.transforms)) if agreed(draws.chance(self.p)) else ()

    def ways(self) -> Iterable[Sequence[int]]:
        return [()] * (self.p < 1) + [range(len(self.transforms))] * (self.p > 0)


class OneOf(Choice, Transform):
    """With probability `p`, run one of `transforms`, chosen evenly or by `weights`."""

    weights: tuple[NonNegative, ...] | None = None
    p: Probability = 1.0

    def check(self) -> None:
        if not self.transforms:
            raise ValueError("it needs at least one step to choose from.")
        if len(self._weights) != len(self.transforms) or not any(self._weights):
            raise ValueError(
                f"weights={self.weights} should be {len(self.transforms)} numbers, one for each "
                "step, and not all 0."
            )

    @property
    def _weights(self) -> tuple[float, ...]:
        return (1.0,) * len(self.transforms) if self.weights is None else self.weights

    def choose(self, draws: Draws) -> Sequence[int]:
        *bounds, total = accumulate(self._weights)
        point = draws.unit() * total
        return (
            [agreed(sum(point >= bound for bound in bounds))]
            if agreed(draws.chance(self.p))
            else ()
        )

    def ways(self) -> Iterable[Sequence[int]]:
        possible = [[index] for index, weight in enumerate(self._weights) if weight and self.p]
        return possible + [[]] * (self.p < 1)


class SomeOf(Choice, Transform):
    """Run `n` different steps of `transforms`, in their listed order. `n` may be a range."""

    n: Count | Annotated[tuple[Count, Count], Ordered] = 1

    def check(self) -> None:
        if pair(self.n)[1] > len(self.transforms):
            raise ValueError(f"n={self.n} is more than its {len(self.transforms)} step(s).")

    def choose(self, draws: Draws) -> Sequence[int]:
        return sorted(_sampled(draws, agreed(draws.integer(*pair(self.n))), len(self.transforms)))

    def ways(self) -> Iterable[Sequence[int]]:
        (low, high), among = pair(self.n), len(self.transforms)
        every = (way for n in range(low, high + 1) for way in combinations(range(among), n))
        return [*islice(every, _MOST_WAYS), *map(sorted, _rotations(high, among))]


class RandomOrder(Choice, Transform):
    """Run all of `transforms`, in a fresh order each time."""

    def choose(self, draws: Draws) -> Sequence[int]:
        return _sampled(draws, len(self.transforms), len(self.transforms))

    def ways(self) -> Iterable[Sequence[int]]:
        among = len(self.transforms)
        return [*islice(permutations(range(among)), _MOST_WAYS), *_rotations(among, among)]
