"""Each sample's random stream, from its key or, without one, from a count of the calls."""

import multiprocessing
import operator
import os
import secrets
import sys
import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from ..arrays import Array
from ..errors import TransformError
from .draws import GAMMA, MASK, hashed, mixed

Keys: TypeAlias = int | np.integer[Any] | str | Sequence[int | np.integer[Any] | str] | Array | None


class _Process:
    """What tells this process from its parent, its siblings and its own earlier lives."""

    def __init__(self, ancestry: tuple[int, ...]) -> None:
        self.token = secrets.randbits(64)
        self.ancestry, self.forks = ancestry, 0
        self.lock = threading.Lock()
        self.count = 0


def _rank() -> int:
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return int(distributed.get_rank())
    names = ("RANK", "SLURM_PROCID", "OMPI_COMM_WORLD_RANK", "LOCAL_RANK")
    return next((int(os.environ[name]) for name in names if os.environ.get(name, "").isdigit()), 0)


_process = _Process(())


def _count_fork() -> None:
    _process.forks += 1


def _begin_child() -> None:
    global _process
    _process = _Process((*_process.ancestry, _process.forks))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_count_fork, after_in_child=_begin_child)


class Streams:
    """Turns keys into streams for one pipeline. A copy in another process never repeats it."""

    def __init__(self, seed: int | None) -> None:
        self.seed = secrets.randbits(64) if seed is None else seed
        self._home = _process.token
        self._count = 0
        self._place = (0, 0)

    def __getstate__(self) -> dict[str, Any]:
        # A spawned worker has no process group to ask for its rank.
        return {**vars(self), "_sender": _rank(), "_place": (0, 0)}

    def one(self, key: object, epoch: int) -> int:
        if key is None:
            base, number = self._counted(1, epoch)
        else:
            base, number = _base(self.seed, epoch), _number(key)
        stream: int = mixed((base + number * GAMMA) & MASK)
        return stream

    def many(self, keys: Any, epoch: int, count: int) -> Array:
        if count == 1 and (keys is None or (type(keys) is list and len(keys) == 1)):
            # For one key, Python's own integers are several times as quick.
            return np.array([self.one(keys and _number(keys[0]), epoch)], np.uint64)
        if keys is None:
            base, first = self._counted(count, epoch)
            numbers = np.arange(first, first + count, dtype=np.uint64)
        else:
            base, numbers = _base(self.seed, epoch), _numbers(keys, count)
        streams: Array = mixed(numbers * GAMMA + base)
        return streams

    def _counted(self, count: int, epoch: int) -> tuple[int, int]:
        process = _process
        away = process.token != self._home
        with process.lock:
            # A pool may send a fresh copy with every task, so away from home the process counts.
            if away:
                first, process.count = process.count, process.count + count
            else:
                first, self._count = self._count, self._count + count
        token, place = self._place
        if token != process.token:
            # multiprocessing numbers its children, so each epoch's workers differ from the last's.
            lineage = getattr(multiprocessing.current_process(), "_identity", ())
            ancestry, rank = process.ancestry, _rank()
            stranger = process.token if away and not ancestry and not lineage else 0
            place = hashed(
                self.seed, ancestry, lineage, rank, vars(self).get("_sender", rank), stranger
            )
            self._place = (process.token, place)
        return _base(place, epoch), first


@lru_cache(maxsize=256)
def _base(seed: int, epoch: int) -> int:
    try:
        return hashed(seed, operator.index(epoch))
    except TypeError:
        raise TransformError(f"epoch={epoch!r} is not valid: give a whole number.") from None


def _number(key: Any) -> int:
    if isinstance(key, str):
        return hashed(str(key))
    try:
        number = operator.index(key)
    except TypeError:
        raise TransformError(
            f"key={key!r:.60} is not valid: one image takes an int or a str."
        ) from None
    return number if 0 <= number <= MASK else hashed(number)


def _numbers(keys: Any, count: int) -> Array:
    if isinstance(keys, str) or operator.length_hint(keys, -1) != count:
        raise TransformError(
            f"A batch of {count} takes {count} keys, one for each image, not key={keys!r:.60}."
        )
    if (
        isinstance(keys, np.ndarray)
        and keys.dtype.kind in "iu"
        and keys.ndim == 1
        and (keys >= 0).all()
    ):
        return keys.astype(np.uint64)
    return np.array([_number(key) for key in keys], np.uint64)
