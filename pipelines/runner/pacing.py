"""Limits on what the threads of one process compute and hold at once."""

from __future__ import annotations

import queue
import threading
from collections.abc import Iterator
from typing import TypeVar

Item = TypeVar("Item")

PIXEL_BYTES = 1 << 30  # decoded images in hand at once; a larger image is done alone


def is_small(size: int) -> bool:
    """Whether a group of results of so many bytes each is too little to count."""
    return size <= PIXEL_BYTES >> 9


class Stopped(Exception):
    """The run is ending, so the task in hand is given up."""


class Pacer:
    """Lets any number of threads wait on storage while only `workers` of them compute."""

    def __init__(self, workers: int) -> None:
        self.stopped = False
        # Tokens in a queue: a Semaphore is written in Python and slow.
        self._cores: queue.SimpleQueue[int] = queue.SimpleQueue()
        for core in range(workers):
            self._cores.put(core)
        self._lock = threading.Lock()
        self._room = threading.Condition(self._lock)
        self._held = 0

    def paced(self, results: Iterator[Item], size: int) -> Iterator[Item]:
        """Compute each result on a core, holding `size` bytes of memory throughout."""
        with self._lock:
            while self._held and self._held + size > PIXEL_BYTES:
                self._room.wait()
            self._held += size
        try:
            while (result := self._compute(results)) is not None:
                yield result
        finally:
            with self._lock:
                self._held -= size
                self._room.notify_all()

    def _compute(self, results: Iterator[Item]) -> Item | None:
        core = self._cores.get()
        try:
            if self.stopped:
                raise Stopped
            return next(results, None)
        finally:
            self._cores.put(core)
