"""Which share of an epoch is this process's. Ranks may start after a loader is made."""

import os

from ...transforms import support
from ..errors import PipelineError
from .callers import is_read_by_accelerate
from .order import whole_number

_ALONE = support.Launch(0, 1)


class Place:
    """The rank and world size: as stated, or else as they are found at the time of asking."""

    def __init__(self, rank: int | None, world_size: int | None) -> None:
        self._rank = None if rank is None else whole_number("rank", rank)
        self._size = None if world_size is None else whole_number("world_size", world_size, 1)
        # A copy in another process has no group to ask.
        self._first = support.launched()
        self._stated_or_found()

    @property
    def is_open(self) -> bool:
        """Whether ranks may yet be started."""
        return self._size is None and not (support.launched() or self._first)

    def now(self) -> support.Launch:
        launch = self._stated_or_found()
        if launch.size == 1 or not is_read_by_accelerate():
            return launch
        if self._size is not None:
            raise PipelineError(
                f"Accelerate shares out the batches, so with world_size={self._size} most samples "
                "would reach no rank. Leave out rank= and world_size=."
            )
        return _ALONE

    def certain(self) -> support.Launch:
        """As `now`, for handing out samples, where a wrong guess would lose or double them."""
        if self._size is None and (doubt := support.doubt_about_ranks()):
            raise PipelineError(
                f"Cannot tell whether this process is one of several ranks: {doubt}. "
                "Pass rank= and world_size=, or world_size=1 for all samples."
            )
        return self.now()

    def _stated_or_found(self) -> support.Launch:
        found = support.launched() or self._first or _ALONE
        size = self._size or found.size
        if self._rank is None and size not in (1, found.size):
            raise PipelineError(f"world_size={size} needs rank=, from 0 to {size - 1}.")
        if self._rank and size == 1 and self._size is None:
            raise PipelineError(f"rank={self._rank} needs world_size=, the number of ranks.")
        rank = found.rank % size if self._rank is None else self._rank
        return support.Launch(whole_number("rank", rank, 0, size - 1), size)


def cores_of_rank() -> int:
    """Count the cores that fall to this rank."""
    cores = support.cpu_count()
    shared = (os.cpu_count() or 1) if support.has_own_cores() else cores
    return max(min(cores, shared // support.ranks_here()), 1)
