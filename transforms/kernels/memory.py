"""Memory for results. Large blocks are used again once nothing refers to them any more.

The system hands out large blocks as fresh pages, and clearing those costs more than most kernels.
"""

import math
import weakref
from collections import deque
from contextlib import suppress

import numpy as np

from .arrays import Array, DType

_SMALLEST = 1 << 22
_MOST_KEPT = 1 << 29
"""Bytes that may lie idle, in up to three blocks."""

_idle: deque[Array] = deque(maxlen=3)


def empty(shape: tuple[int, ...], dtype: DType) -> Array:
    """As `np.empty`."""
    size = math.prod(shape) * dtype.itemsize
    if not _SMALLEST <= size <= _MOST_KEPT:
        return np.empty(shape, dtype)
    block = _take(size)
    # Every view of the result keeps `owner` alive, as NumPy looks no further than a memoryview.
    owner = np.frombuffer(block.data[:size], dtype)
    weakref.finalize(owner, _keep, block).atexit = False
    return owner.reshape(shape)


def _take(size: int) -> Array:
    with suppress(IndexError):  # Another thread took the last one.
        for _ in range(len(_idle)):
            block = _idle.pop()
            if size <= len(block) <= size + size // 4:
                return block
            _idle.appendleft(block)
    return np.empty(size, np.uint8)


def _keep(block: Array) -> None:
    _idle.append(block)
    with suppress(IndexError):
        while sum(map(len, _idle.copy())) > _MOST_KEPT:
            _idle.popleft()
