"""Each sample's random stream, from its key or, without one, from a count of the calls."""

import multiprocessing
import operator
import os
import secrets
import threading
from collections.abc import Sequence
from functools import lru_cache
from multiprocessing.context import get_spawning_popen
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..arrays import Array
from ..errors import TransformError
from .draws import GAMMA, MASK, hashed, mixed
from .handover import handed_over
from .launch import any_rank, process_group

Keys: TypeAlias = int | np.integer[Any] | str | Sequence[int | np.integer[Any] | str] | Array | None
Name: TypeAlias = tuple[tuple[int, ...], tuple[int, ...]]


class _Fork(NamedTuple):
    """One step from a parent to its forked child."""

    number: int  # among all the parent's forks
    parent: Name
    by_seed: dict[int, int]
    """The child's number among the workers that were handed the pipelines with each seed."""


class _Process:
    """What tells this process from its parent, its siblings and its own earlier lives."""

    def __init__(self, ancestry: tuple[_Fork, ...]) -> None:
        self.token, self.ancestry = secrets.randbits(64), ancestry
        self.last_fork = _Fork(0, ((), ()), {})
        self.lock = threading.Lock()
        self.counts: dict[int, list[int]] = {}
        """Of the pipelines sent here, since a pool may send a fresh copy with every task."""

    @property
    def name(self) -> Name:
        # multiprocessing numbers its children, even where they are not forked.
        identity = getattr(multiprocessing.current_process(), "_identity", ())
        return tuple(fork.number for fork in self.ancestry), identity


_process = _Process(())


def _count_fork() -> None:
    """Number the child. Pipelines with one seed give it one number, so that they stay in step."""
    handed = [streams for streams in handed_over(Streams) if streams._is_seeded]
    by_seed: dict[int, int] = {}
    for streams in handed:
        by_seed[streams.seed] = max(by_seed.get(streams.seed, 0), streams._workers + 1)
    for streams in handed:
        streams._workers = by_seed[streams.seed]
    _process.last_fork = _Fork(_process.last_fork.number + 1, _process.name, by_seed)


def _begin_child() -> None:
    global _process
    _process = _Process((*_process.ancestry, _process.last_fork))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_count_fork, after_in_child=_begin_child)


class Streams:
    """Turns keys into streams for one pipeline. A copy in another process never repeats it.

    Without a key, a stream follows from the seed, the rank, a count of the calls, and the route by
    which the pipeline came into this process. A route numbers the workers that were handed this
    pipeline. So each epoch's workers draw anew, and yet another pipeline with the same seed draws
    alike. For a pipeline that a worker only inherits, such as a global, every fork counts.
    """

    def __init__(self, seed: int | None) -> None:
        self.seed = secrets.randbits(64) if seed is None else seed
        self._is_seeded, self._identity = seed is not None, secrets.randbits(64)
        self._count, self._workers = [0], 0
        self._settle(None)

    def _settle(self, route: tuple[Any, ...] | None) -> None:
        """Make this process the home. Without a route, its own name stands for one."""
        self._route, self._home = route, _process.token
        self._depth, self._forks = len(_process.ancestry), _process.last_fork.number
        self._place: tuple[object, int] = (None, 0)

    def _route_here(self) -> tuple[Any, ...]:
        if _process.token == self._home:
            return self._route or _process.name
        first, *later = _process.ancestry[self._depth :]
        number = first.by_seed.get(self.seed) if self._is_seeded else None
        way = ("fork", number) if number else ("inherited", first.number - self._forks)
        return (self._route or first.parent, (*way, *(fork.number for fork in later)))

    def __getstate__(self) -> dict[str, Any]:
        spawning = get_spawning_popen() is not None
        self._workers += spawning
        # A spawned worker has no process group to ask for its rank.
        sent = (_process.token, (self._route_here(), any_rank()), spawning)
        return {**vars(self), "_count": self._count.copy(), "_place": (None, 0), "_sent": sent}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        sender, route, spawned = vars(self).pop("_sent")
        if not self._is_seeded:  # Nothing has asked for the same draws.
            self._settle((secrets.randbits(64),))
        elif spawned:
            self._settle((route, "spawn", self._workers))
        elif sender == _process.token:  # A copy at home goes on from the same count, by itself.
            self._identity = secrets.randbits(64)
        else:  # It came with a task. A process that is nobody's child goes by its token.
            self._count = _process.counts.setdefault(self._identity, [0])
            self._settle((route, _process.name if any(_process.name) else _process.token))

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
        with process.lock:
            first = self._count[0]
            self._count[0] += count
        # A call may come before the process group is made, or while a spawned worker starts up.
        now = (process.token, process_group(), multiprocessing.current_process())
        then, place = self._place
        if then != now:
            rank = any_rank()
            # Any other parts here would change the draws of seeded programs without workers.
            place = hashed(self.seed, *self._route_here(), rank, rank, 0)
            self._place = (now, place)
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
