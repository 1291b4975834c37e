"""Exact moves of whole pixels, for any number type."""

from collections.abc import Callable
from functools import cache

from ...arrays import FLOAT64, UINT8, Array
from .codes import CONTRAST
from .compiling import loop
from .layouts import is_packed, packed
from .memory import empty
from .shade import copy, shade

_BAND_BYTES = 1 << 16
_COMMON_PIXELS = (1, 2, 3, 4, 6, 8, 9, 12, 36)
"""Pixel sizes, in bytes, that get a loop of their own."""


@cache
def _loop(size: int) -> Callable[..., None]:
    pixels = (UINT8, 4)
    known = size if size in _COMMON_PIXELS else 0
    return loop("move.move", pixels, pixels, (FLOAT64, 2), (UINT8, 1), int, known)


def move(images: Array, out: Array, table: Array, fill: Array, top: int = 0) -> None:
    """Apply the moves in `table`. `fill` is one pixel's bytes; `out` starts at row `top`."""
    if not (out.flags.c_contiguous or is_packed(out)):
        result = empty(out.shape, out.dtype)
        move(images, result, table, fill, top)
        return copy(result, out)
    images = images if images.flags.c_contiguous else packed(images)
    if out.itemsize > 1:
        images, out = images.view(UINT8), out.view(UINT8)
    return _loop(len(fill))(images, out, table, fill, top, len(fill))


def move_and_shade(
    images: Array, out: Array, table: Array, fill: Array, split: int, on_levels: bool
) -> None:
    """Move, then run a colour program, in bands that stay in the cache.

    The first `split` columns of the table are the moves.
    """
    count, height, width, channels = out.shape
    moves, program = table[:, :split], table[:, split:]
    if len(table) > 1:
        moves, program = moves.copy(), program.copy()
    rows = _BAND_BYTES // (width * len(fill)) // 16 * 16 or 16
    if rows >= height or program.item(0) == CONTRAST:  # Contrast needs the whole image's mean.
        moved = empty(out.shape, images.dtype)
        move(images, moved, moves, fill)
        shade(moved, out, program, on_levels)
        return
    images, band = packed(images), empty((count, rows, width, channels), images.dtype)
    for top in range(0, height, rows):
        part = band[:, : height - top]
        move(images, part, moves, fill, top)
        shade(part, out[:, top : top + rows], program, on_levels)
