"""Time contenders in turns, so that a machine's drift falls on all of them alike."""

import gc
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import TypeAlias

Call: TypeAlias = Callable[[], object]

OURS = "gluonaug"

_LARGE_BLOCK = 31 << 20


def turn(call: Call, seconds: float) -> float:
    """The mean time of a call, repeated for about `seconds` and made at least once."""
    count, start = 0, perf_counter()
    while True:
        call()
        count += 1
        if (spent := perf_counter() - start) >= seconds:
            return spent / count


def race(calls: Mapping[str, Call], rounds: int, seconds: float) -> dict[str, float]:
    """Each call's median over `rounds` turns of `seconds`. The calls must be warm."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    order = list(calls)
    for _ in range(rounds):
        for name in order:
            times[name].append(turn(calls[name], seconds))
        order.reverse()
    return {name: median(found) for name, found in times.items()}


def contenders(probes: Mapping[str, float], within: float) -> list[str]:
    """Those whose first time is near enough to the best to be worth timing properly."""
    return [name for name, time in probes.items() if time <= within * min(probes.values())]


def settle() -> None:
    """Put the process in the state of one that has run for a while."""
    # Until glibc has seen a large block freed, each of a peer's arrays costs fresh pages.
    bytes(_LARGE_BLOCK)
    # The collector would walk all the imported libraries in the middle of someone's turn.
    gc.collect()
    gc.freeze()


@contextmanager
def cores(count: int) -> Iterator[None]:
    """On Linux, hold all threads to `count` cores, so that no background thread is free help."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    allowed = sorted(os.sched_getaffinity(0))
    _pin(allowed[-count:])
    try:
        yield
    finally:
        _pin(allowed)


def _pin(allowed: list[int]) -> None:
    for thread in Path("/proc/self/task").iterdir():
        with suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread.name), allowed)
