"""timm's RandAugment: its policy strings, and what its magnitudes mean."""

import re
from functools import lru_cache
from typing import NamedTuple

from ..plan.draws import Draws
from ..plan.frame import Frame
from .policy_operations import ENHANCING, GEOMETRIC, TONAL, Limits, Operation

_NAMES = (*GEOMETRIC, *ENHANCING, *TONAL, "Invert", "SolarizeAdd")
_LIMITS = Limits(shift=0.45)
_KEYS = {
    "m": "magnitude",
    "n": "layers",
    "p": "chance",
    "mstd": "deviation",
    "mmax": "ceiling",
    "inc": "increasing",
}
_FULL = 10
"""The magnitude at which operations reach their limits."""
_UNIFORM_ABOVE = 100
"""A larger deviation stands for a uniform draw from 0 to the magnitude."""
_MOST = 100


class TimmPolicy(NamedTuple):
    magnitude: float = _FULL
    layers: float = 2
    chance: float = 0.5
    deviation: float = 0
    ceiling: float = _FULL
    increasing: float = 0
    """Whether every operation gets stronger with the magnitude."""

    def operations(self, frame: Frame, draws: Draws) -> tuple[Operation, ...]:
        return tuple(
            self.operation(
                _NAMES[draws.integer(0, len(_NAMES) - 1)],
                frame,
                self._level(draws),
                draws.chance(0.5),
            )
            for _ in range(int(self.layers))
            if draws.chance(self.chance)
        )

    def _level(self, draws: Draws) -> float:
        if self.deviation > _UNIFORM_ABOVE:
            magnitude = draws.uniform(0, self.magnitude)
        else:
            magnitude = self.magnitude + draws.normal(self.deviation)
        return float(min(max(magnitude, 0), self.ceiling or _FULL) / _FULL)

    def operation(self, name: str, frame: Frame, level: float, negative: bool) -> Operation:
        """`name` at a `level` of 1 for the full magnitude."""
        if name in ENHANCING:
            change = (-level if negative else level) * 0.9 if self.increasing else level * 1.8 - 0.9
            return name, max(change, -0.9)
        if name == "Posterize":
            bits = int(level * 4)
            return name, min(max(4 - bits if self.increasing else bits, 0), 8)
        if name == "Solarize":
            start = min(int(level * 256), 256)
            start = 256 - start if self.increasing else start
            return (name, start / 255) if start < 256 else ("Identity", 0)
        if name == "SolarizeAdd":
            return name, min(int(level * 110), 128) / 255
        return _LIMITS.operation(name, frame, level, negative)


@lru_cache(maxsize=64)
def parsed_policy(text: str) -> TimmPolicy:
    """Read a policy string.

    >>> parsed_policy("rand-m7-mstd0.5-inc1")
    TimmPolicy(magnitude=7.0, layers=2, chance=0.5, deviation=0.5, ceiling=10, increasing=1.0)
    """
    kind, *parts = text.split("-")
    found = [re.fullmatch(rf"({'|'.join(_KEYS)})(\d+(?:\.\d+)?)", part) for part in parts]
    if kind != "rand" or not all(found):
        raise ValueError(
            f'policy={text!r:.60} should be like "rand-m9-mstd0.5-inc1": "rand", and then '
            f"numbers for any of {', '.join(_KEYS)}."
        )
    policy = TimmPolicy(**{_KEYS[match[1]]: float(match[2]) for match in found if match})
    if policy.chance > 1 or max(policy.layers, policy.magnitude, policy.ceiling) > _MOST:
        raise ValueError(f"in policy={text!r:.60}, p goes up to 1, and m, mmax and n to {_MOST}.")
    return policy
