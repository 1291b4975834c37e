"""Nearest sampling through a chain of matrices at once, for any number type."""

from collections.abc import Callable
from functools import cache

from ...arrays import FLOAT64, UINT8, Array
from .compiling import loop
from .layouts import packed

_COMMON_PIXELS = (1, 2, 3, 4, 8)
"""Pixel sizes, in bytes, that get a loop of their own."""
_FARTHEST_ROWS = 1 << 31
"""The loop multiplies by the distance between rows in 32 bits, which vectors do quickly."""


@cache
def _loop(size: int) -> Callable[..., None]:
    pixels, known = (UINT8, 4), size if size in _COMMON_PIXELS else 0
    return loop("nearest.nearest", pixels, pixels, (FLOAT64, 2), (UINT8, 1), known)


def nearest(images: Array, out: Array, table: Array, fill: Array) -> None:
    """Sample NHWC images into contiguous images. `fill` is one pixel's bytes.

    A row of the table lists the maps, the last first: a matrix from output to input positions,
    with positive depths in view, then the input's width and height, and its border.
    """
    images = packed(images) if abs(images.strides[1]) < _FARTHEST_ROWS else images.copy()
    _loop(len(fill))(images.view(UINT8), out.view(UINT8), table, fill, 0)
