"""Memory for results. Large blocks are used again once nothing refers to them any more.

The system hands out large blocks as fresh pages, and clearing those costs more than most kernels.
"""

import math
import weakref
from collections import defaultdict
from typing import ClassVar

import numpy as np

from ...arrays import Array, DType

_SMALLEST = 1 << 18
_LINE = 64
"""Vectors that start on a cache line are written more quickly."""
_MOST_IDLE = 1 << 29
"""The bytes that may lie unused."""


class _Idle:
    shelves: ClassVar[defaultdict[int, list[memoryview]]] = defaultdict(list)
    """Blocks by size class, two to an octave."""
    size = 0


_lent: dict[int, tuple[object, list[memoryview], memoryview]] = {}


def empty(shape: tuple[int, ...], dtype: DType) -> Array:
    """As `np.empty`."""
    size = math.prod(shape) * dtype.itemsize
    if not _SMALLEST <= size <= _MOST_IDLE:
        return np.empty(shape, dtype)
    shelf = _Idle.shelves[(size * size).bit_length()]
    try:
        block = shelf.pop()
        _Idle.size -= len(block)
    except IndexError:
        block = None
    if block is None or len(block) < size:
        memory = np.empty(size + _LINE, np.uint8)
        block = memory.data[-memory.ctypes.data % _LINE :]
    # Every view of the result keeps `owner` alive, as NumPy looks no further than a memoryview.
    owner = np.frombuffer(block, dtype, size // dtype.itemsize)
    watcher = weakref.ref(owner, _keep)
    _lent[id(watcher)] = watcher, shelf, block
    return owner.reshape(shape)


def _keep(watcher: object) -> None:
    _, shelf, block = _lent.pop(id(watcher))
    if _Idle.size + len(block) > _MOST_IDLE:
        _Idle.size = 0
        for each in list(_Idle.shelves.values()):
            each.clear()
    _Idle.size += len(block)
    shelf.append(block)
