"""Which samples a rank gets in an epoch, and in what order."""

import hashlib
import operator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ... import transforms as T
from ...transforms.support import Launch
from ..errors import PipelineError
from ..images.pixels import Array
from ..storage import fingerprint


def whole_number(name: str, value: Any, least: int = 0, most: int | None = None) -> int:
    """Check an argument that counts something."""
    if hasattr(value, "__index__") and not isinstance(value, bool):
        number = operator.index(value)
        if least <= number and (most is None or number <= most):
            return number
    span = f"of at least {least}" if most is None else f"from {least} to {most}"
    raise PipelineError(f"{name}={value!r} is not valid: give a whole number {span}.")


class Turns(NamedTuple):
    indices: Array
    copies: Array
    """How often the same sample has come before in the epoch, on any rank."""


@dataclass(frozen=True, eq=False)
class Order:
    """Ranks take turns along one sequence. With `pad`, it wraps round until all have as many.

    >>> [Order(5, False, 0, True).of(0, Launch(rank, 2)).indices.tolist() for rank in (0, 1)]
    [[0, 2, 4], [1, 3, 0]]
    """

    samples: int
    shuffle: bool
    seed: int
    pad: bool
    subset: Array | None = None
    weights: Array | None = None
    """One for each member."""
    repeats: int = 1
    keys: Array | None = None
    """What each sample's draw goes by, if not by its index."""

    @property
    def members(self) -> Array:
        return np.arange(self.samples) if self.subset is None else self.subset

    @property
    def total(self) -> int:
        """The length of an epoch, over all ranks and before padding."""
        count = self.samples if self.subset is None else len(self.subset)
        # Without a shuffle, an epoch that was cut to its usual length would never reach the end.
        return count if self.shuffle else count * self.repeats

    @property
    def has_copies(self) -> bool:
        """Whether an epoch can hold a sample twice, apart from padding."""
        if self.weights is not None or self.repeats > 1:
            return True
        if self.subset is None and self.keys is None:
            return False
        return bool(np.bincount(self._keys_of(self.members)).max(initial=0) > 1)

    def count(self, launch: Launch) -> int:
        return len(range(0 if self.pad else launch.rank, self.total, launch.size))

    def of(self, epoch: int, launch: Launch) -> Turns:
        indices = self._sequence(epoch)
        copies = _earlier(self._keys_of(indices)) if self.has_copies else np.zeros_like(indices)
        turns = launch.rank + launch.size * np.arange(self.count(launch))
        return Turns(indices.take(turns, mode="wrap"), copies.take(turns, mode="wrap"))

    def stand_ins(self, index: int) -> Array:
        """Give every sample that an epoch may hold, beginning after this one."""
        possible = np.unique(
            self.members if self.weights is None else self.members[self.weights > 0]
        )
        return np.roll(possible, -np.searchsorted(possible, index, "right"))

    def settings(self) -> dict[str, Any]:
        """Plain values that tell this order from others. None stands for an unused option."""
        plain = {name: getattr(self, name) for name in ("samples", "shuffle", "seed", "pad")}
        digests = {"subset": _digest(self.subset, "<i8"), "weights": _digest(self.weights, "<f8")}
        return {**plain, **digests, "repeats": self.repeats if self.repeats > 1 else None}

    def _sequence(self, epoch: int) -> Array:
        members = self.members
        if self.weights is not None:
            ends = self.weights.cumsum()
            drawn = np.searchsorted(ends / ends[-1], self._chances("weights", epoch), "right")
            members = members[drawn if self.shuffle else np.sort(drawn)]
        elif self.shuffle:
            members = members[np.argsort(self._chances("shuffle", epoch), kind="stable")]
        return members if self.repeats == 1 else members[np.arange(self.total) // self.repeats]

    def _chances(self, purpose: str, epoch: int) -> Array:
        """A number in [0, 1) for each member. Unlike NumPy's, they outlast its versions."""
        places = np.arange(len(self.members), dtype=np.uint64)
        return np.asarray(T.Draws(places, fingerprint(purpose, self.seed, epoch)).unit())

    def _keys_of(self, indices: Array) -> Array:
        return indices if self.keys is None else self.keys[indices]


def _earlier(values: Array) -> Array:
    """Count the equal values before each.

    >>> _earlier(np.array([7, 3, 7, 7, 3])).tolist()
    [0, 0, 1, 2, 1]
    """
    order, counts = np.argsort(values, kind="stable"), np.empty_like(values)
    ranked = values[order]
    counts[order] = np.arange(len(values)) - np.searchsorted(ranked, ranked)
    return counts


def _digest(values: Array | None, dtype: str) -> str | None:
    if values is None:
        return None
    return hashlib.blake2b(values.astype(dtype).tobytes(), digest_size=8).hexdigest()
