"""Pointwise colour programs, and changes of number type and layout."""

from collections.abc import Callable
from functools import cache

import numpy as np

from .arrays import FLOAT32, FLOAT64, NATIVE, Array, DType, through_floats, working_type
from .compiling import loop

_NO_PROGRAM = np.empty((1, 0))


@cache
def _loop(source: DType, target: DType, channels: int) -> Callable[..., None] | None:
    if source not in NATIVE or target not in NATIVE:
        return None
    work = working_type(source, target)
    known = channels if channels in (4, 9) else 3
    return loop("shade.shade", (source, 4), (target, 4), (FLOAT64, 2), work, known)


def shade(images: Array, out: Array, table: Array) -> None:
    """Run the colour program in `table`. Both sides may have any layout."""
    channels = out.shape[3]
    if compiled := _loop(images.dtype, out.dtype, channels):
        compiled(images, out, table, 0.0, channels)
    else:
        through_floats(shade, images, out, table)


def copy(images: Array, out: Array, table: Array = _NO_PROGRAM) -> None:
    """Copy exactly, from any layout to any."""
    if images.dtype == out.dtype == FLOAT32 and images.strides[3] != out.strides[3]:
        shade(images, out, _NO_PROGRAM)
    else:
        out[...] = images
