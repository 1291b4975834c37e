"""A counter-based generator: SplitMix64's mixing of a sample's stream, a step and a counter.

The same arithmetic serves one sample, as a Python int, and a batch, as a uint64 array.
"""

import math
from collections.abc import Sequence
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np

from ..errors import TransformError
from .columns import AnyColumn, apply, floor, looked_up

MASK = (1 << 64) - 1
GAMMA = 0x9E3779B97F4A7C15
MIXING_FACTORS, MIXING_SHIFTS = (0xBF58476D1CE4E5B9, 0x94D049BB133111EB), (30, 27, 31)
_MIXING: tuple[AnyColumn, ...] = (*MIXING_FACTORS, MASK, *MIXING_SHIFTS)
_MIXING_ARRAYS = tuple(np.array(number, np.uint64) for number in _MIXING)
"""The same numbers, which NumPy would otherwise convert at each use."""
_STEPS = np.arange(1, 13, dtype=np.uint64)[:, None] * np.uint64(GAMMA)
_MOST_TRIES, _UNIT = 20, 2.0**-53


class Place(NamedTuple):
    """Which view is being made, of which sample, in a batch of how many."""

    view: AnyColumn = 0
    sample: AnyColumn = 0
    batch_size: int = 1
    branch: str | None = None


ALONE = Place()


def mixed(x: AnyColumn) -> AnyColumn:
    """Scramble 64 bits, one to one."""
    first, second, mask, a, b, c = _MIXING if type(x) is int else _MIXING_ARRAYS
    x = (x ^ (x >> a)) * first & mask
    x = (x ^ (x >> b)) * second & mask
    return x ^ (x >> c)


def hashed(*parts: object) -> int:
    """64 bits that depend on each part separately."""
    digest = blake2b(ascii(parts).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little")


class Draws:
    """One step's source of random numbers: plain numbers for one sample, arrays for a batch.

    Each call advances a counter, so the calls before a draw must not depend on other samples.
    """

    __slots__ = ("_ahead", "_place", "_state")

    def __init__(self, stream: AnyColumn, salt: int, place: Place = ALONE) -> None:
        self._state = stream ^ salt
        self._place = place
        self._ahead: list[AnyColumn] | None = None

    @property
    def view(self) -> AnyColumn:
        """Which of a step's several results is being made."""
        return self._place.view

    @property
    def branch(self) -> str | None:
        return self._place.branch

    def own(self, values: Sequence[Any]) -> AnyColumn:
        """This sample's entry in a list that has one for each image of the batch."""
        _, index, count, _ = self._place
        if len(values) != count:
            raise TransformError(
                f"{len(values)} values are one for each image, but the call has {count} image(s). "
                "Give one value, or use the step's random form to draw from a range."
            )
        return looked_up(values, index)

    def unit(self) -> AnyColumn:
        """Uniform in [0, 1)."""
        if type(self._state) is int:
            self._state = state = (self._state + GAMMA) & MASK
            return (mixed(state) >> 11) * _UNIT
        if not self._ahead:  # Several draws of a batch cost hardly more than one.
            states = self._state + _STEPS[: 2 if self._ahead is None else None]
            self._state, self._ahead = states[-1], list((mixed(states) >> 11)[::-1] * _UNIT)
        return self._ahead.pop()

    def uniform(self, low: AnyColumn, high: AnyColumn) -> AnyColumn:
        """Uniform from `low` up to `high`."""
        return low + (high - low) * self.unit()

    def log_uniform(self, low: float, high: float) -> AnyColumn:
        """From `low` to `high`, with a uniform logarithm, as suits a ratio."""
        return apply(math.exp, self.uniform(math.log(low), math.log(high)))

    def integer(self, low: AnyColumn, high: AnyColumn) -> AnyColumn:
        """Uniform over the whole numbers from `low` to `high`, both included."""
        offset = self.unit() * (high - low + 1)
        return low + (math.floor(offset) if type(offset) is float else floor(offset))

    def chance(self, p: float) -> AnyColumn:
        """True with probability `p`."""
        return self.unit() < p

    def normal(self, deviation: float = 1.0) -> AnyColumn:
        """Normal about 0, with this standard deviation."""
        radius = apply(math.sqrt, -2 * apply(math.log, 1 - self.unit()))
        return deviation * radius * apply(math.cos, math.tau * self.unit())

    def order(self, count: int) -> tuple[AnyColumn, ...]:
        """The numbers below `count`, shuffled."""
        keys = [self.unit() for _ in range(count)]
        if type(self._state) is int:
            return tuple(sorted(range(count), key=keys.__getitem__))
        return tuple(np.argsort(keys, axis=0, kind="stable"))

    def shares(self, alpha: float, count: int) -> list[float]:
        """For one sample, `count` numbers that sum to 1: Dirichlet, and Beta for two."""
        logs = [self._log_gamma(alpha) for _ in range(count)]
        sizes = [math.exp(value - max(logs)) for value in logs]
        return [size / sum(sizes) for size in sizes]

    def _log_gamma(self, alpha: float) -> float:
        """Marsaglia and Tsang's method, in logarithms because a small `alpha` underflows."""
        d, boost = alpha + 2 / 3, math.log(1 - self.unit()) / alpha
        for _ in range(_MOST_TRIES):
            x = self.normal()
            v = (1 + x / math.sqrt(9 * d)) ** 3
            if v > 0 and math.log(1 - self.unit()) < x * x / 2 + d * (1 - v + math.log(v)):
                return math.log(d * v) + boost
        return math.log(d) + boost

    def seed(self) -> AnyColumn:
        """A whole number from which a kernel can make noise."""
        return floor(self.unit() * 2**52)
