"""Which samples a rank gets in an epoch, and in what order."""

import operator
import os
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from ... import transforms as T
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


def place(rank: int | None, world_size: int | None) -> tuple[int, int]:
    """Give the rank and world size: as stated, or as torch.distributed or its launcher has them."""
    found = _launched()
    size = whole_number("world_size", found[1] if world_size is None else world_size, 1)
    if rank is None and size not in (1, found[1]):
        raise PipelineError(f"world_size={size} needs rank=, from 0 to {size - 1}.")
    if rank and size == 1 and world_size is None:
        raise PipelineError(f"rank={rank} needs world_size=, the number of ranks.")
    return whole_number("rank", found[0] % size if rank is None else rank, 0, size - 1), size


def _launched() -> tuple[int, int]:
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    if "RANK" in os.environ and "WORLD_SIZE" in os.environ:
        return int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    return 0, 1


def ranks_here() -> int:
    """Count the ranks that share this machine's cores and memory."""
    return int(os.environ.get("LOCAL_WORLD_SIZE", "1"))


@dataclass(frozen=True)
class Order:
    """Ranks take turns along one shuffle. With `pad`, it wraps round until all have as many.

    >>> [Order(5, False, 0, rank, 2, True).of(0).tolist() for rank in (0, 1)]
    [[0, 2, 4], [1, 3, 0]]
    """

    samples: int
    shuffle: bool
    seed: int
    rank: int
    world_size: int
    pad: bool

    def __len__(self) -> int:
        return len(range(0 if self.pad else self.rank, self.samples, self.world_size))

    def of(self, epoch: int) -> Array:
        """Give this rank's indices."""
        indices = np.arange(self.samples)
        if self.shuffle:
            # Unlike NumPy's shuffles, this one stays the same from version to version.
            draws = T.Draws(indices.astype(np.uint64), fingerprint("shuffle", self.seed, epoch))
            indices = np.argsort(draws.unit(), kind="stable")
        turns = self.rank + self.world_size * np.arange(len(self))
        return indices.take(turns, mode="wrap")
