"""One thread pool for the process, safe across a fork."""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

from ...errors import require_opencv
from .limits import cpu_quotas

Item = TypeVar("Item")

_IMPORTED_IN = os.getpid()
_BYTES_FOR_A_THREAD = 1 << 21


def cpu_count() -> int:
    """The number of cores that this process may use, and has the processor time for."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cores or 1, *cpu_quotas()])


def in_worker() -> bool:
    """Whether this process is one of several that a parent started, as in a `DataLoader`."""
    processes = sys.modules.get("multiprocessing")
    return os.getpid() != _IMPORTED_IN or bool(processes and processes.parent_process())


@cache
def opencv() -> Any:
    """The `cv2` module. In a worker process it runs without a thread pool."""
    require_opencv("Tracing an outline")  # Steps that always need it say so when they are built.
    import cv2

    if in_worker():
        cv2.setNumThreads(0)
    return cv2


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(cpu_count(), 32), thread_name_prefix="gluonaug")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(after_in_child=opencv.cache_clear)


def threads_for(size: int, most: int | None) -> int:
    """How many threads `size` bytes of work are worth."""
    useful = size // _BYTES_FOR_A_THREAD
    return 1 if useful < 2 else min(useful, most or (1 if in_worker() else cpu_count()))


def spread(function: Callable[[Item], object], items: Sequence[Item], threads: int) -> None:
    """Call `function` on every item."""
    if (threads := min(threads, len(items))) < 2:
        for item in items:
            function(item)
        return
    remaining = iter(items)

    def work() -> None:
        try:
            for item in remaining:
                function(item)
        finally:
            for _ in remaining:  # After an error, leave the others nothing to start.
                pass

    helpers = [_pool().submit(work) for _ in range(threads - 1)]
    try:
        work()
    finally:
        # Cancelling what has not started keeps nested calls from waiting on a full pool.
        errors = [helper.exception() for helper in helpers if not helper.cancel()]
    for error in filter(None, errors):
        raise error
