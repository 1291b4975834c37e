"""Limits on what the threads of one process compute and hold at once."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import TypeVar

Item = TypeVar("Item")

PIXEL_BYTES = 1 << 30  # decoded images in hand at once; a larger image is done alone


class Stopped(Exception):
    """The run is ending, so the task in hand is given up."""


class Pacer:
    """Lets any number of threads wait on storage while only `workers` of them compute."""

    def __init__(self, workers: int) -> None:
        self.stopped = False
        self._cores = threading.Semaphore(workers)
        self._room = threading.Condition()
        self._held = 0

    def paced(self, results: Iterator[Item], size: int) -> Iterator[Item]:
        """Compute each result on a core, holding `size` bytes of memory throughout."""
        with self._memory(size):
            while True:
                with self._cores:
                    if self.stopped:
                        raise Stopped
                    result = next(results, None)
                if result is None:
                    return
                yield result

    @contextlib.contextmanager
    def _memory(self, size: int) -> Iterator[None]:
        with self._room:
            while self._held and self._held + size > PIXEL_BYTES:
                self._room.wait()
            self._held += size
        try:
            yield
        finally:
            with self._room:
                self._held -= size
                self._room.notify_all()
