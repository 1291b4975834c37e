"""Memory for results. Large blocks are used again once nothing refers to them any more.

The system hands out large blocks as fresh pages, and clearing those costs more than most kernels.
"""

import math
import weakref
from collections import defaultdict
from contextlib import suppress

import numpy as np

from .arrays import Array, DType

_SMALLEST = 1 << 18
_MOST_IDLE = 1 << 29
"""The bytes that may lie unused."""

_idle: defaultdict[int, list[Array]] = defaultdict(list)
"""Blocks by size class, two to an octave."""


def empty(shape: tuple[int, ...], dtype: DType) -> Array:
    """As `np.empty`."""
    size = math.prod(shape) * dtype.itemsize
    if not _SMALLEST <= size <= _MOST_IDLE:
        return np.empty(shape, dtype)
    shelf = _idle[(size * size).bit_length()]
    block = None
    with suppress(IndexError):
        block = shelf.pop()
    if block is None or len(block) < size:
        block = np.empty(size, np.uint8)
    # Every view of the result keeps `owner` alive, as NumPy looks no further than a memoryview.
    owner = np.frombuffer(block.data[:size], dtype)
    weakref.finalize(owner, _keep, shelf, block).atexit = False
    return owner.reshape(shape)


def _keep(shelf: list[Array], block: Array) -> None:
    shelves = list(_idle.values())
    if len(block) + sum(sum(map(len, each)) for each in shelves) > _MOST_IDLE:
        for each in shelves:
            each.clear()
    shelf.append(block)
