"""Pointwise colour programs, and changes of number type and layout.

Programs run in floats, so that integer results are rounded correctly. Bytes on their way to a
tensor need no such rounding, and take 16-bit fixed point, unless that could be off by a level.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from ...arrays import FLOAT32, FLOAT64, UINT8, Array, DType, working_type
from .codes import CONTRAST
from .compiling import loop
from .layouts import NATIVE, outgrows_caches, through_floats

NO_PROGRAM = np.empty((1, 0))
_INT16 = np.dtype(np.int16)
_LARGE = 100_000


@cache
def _loop(source: DType, target: DType, channels: int, is_fixed: bool) -> Callable[..., int] | None:
    if source not in NATIVE or target not in NATIVE:
        return None
    work = working_type(source, target)
    lanes = (_INT16, _INT16 if target == UINT8 else work) if is_fixed else (work, work)
    known = channels if channels in (4, 9) else 3
    return loop("shade.shade", (source, 4), (target, 4), (FLOAT64, 2), bool, work, *lanes, known)


def shade(images: Array, out: Array, table: Array, on_levels: bool = False) -> None:
    """Run the colour program in `table`. Both sides may have any layout.

    `on_levels` says that bytes are just copied, or stay 0..255 until a last scaling to float32.
    """
    channels = out.shape[3]
    if not on_levels and images.dtype.kind == "f" and table.size and table.item(0) == CONTRAST:
        images = images.ravel().reshape(images.shape)  # A sum of floats depends on their order.
    is_fixed = on_levels and (out.strides[2] == FLOAT32.itemsize or not table.size)
    if not (compiled := _loop(images.dtype, out.dtype, channels, is_fixed)):
        return through_floats(shade, images, out, table)
    streams = out.size > _LARGE and out.itemsize > 2 and outgrows_caches(out)
    while (done := compiled(images, out, table, streams, 0.0, 0, 0, channels)) < len(out):
        # How an image is worked on must not depend on the others, so only this one gets floats.
        in_floats, end = _loop(UINT8, out.dtype, channels, False), done + 1
        assert in_floats
        row, table = (table[done:end], table[end:]) if len(table) > 1 else (table, table)
        in_floats(images[done:end], out[done:end], row, streams, 0.0, 0, 0, channels)
        images, out = images[end:], out[end:]
    return None


def _is_planar(images: Array) -> bool:
    return images.strides[3] > images.itemsize and images.shape[3] > 1


def copy(images: Array, out: Array, table: Array = NO_PROGRAM) -> None:
    """Copy exactly, from any layout to any."""
    changes_layout = images.strides[3] != out.strides[3] and _is_planar(images) != _is_planar(out)
    if changes_layout and images.dtype == out.dtype and out.dtype in (UINT8, FLOAT32):
        shade(images, out, NO_PROGRAM, out.dtype == UINT8)
    else:
        out[...] = images
