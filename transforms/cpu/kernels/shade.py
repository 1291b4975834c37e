"""Pointwise colour programs, and changes of number type and layout."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ...arrays import FLOAT32, FLOAT64, UINT8, Array, DType, working_type
from .codes import CONTRAST, SCALE
from .compiling import loop
from .layouts import NATIVE, outgrows_caches, through_floats
from .tables import RAMP, look_up, looks_up_in_blocks

NO_PROGRAM = np.empty((1, 0))
_WORTH_A_TABLE = 100_000


@cache
def _loop(source: DType, target: DType, channels: int) -> Callable[..., None] | None:
    if source not in NATIVE or target not in NATIVE:
        return None
    work = working_type(source, target)
    known = channels if channels in (4, 9) else 3
    return loop("shade.shade", (source, 4), (target, 4), (FLOAT64, 2), bool, work, known)


def _scales_bytes(images: Array, out: Array, table: Array) -> bool:
    """Whether the program is one scaling of bytes, which a table does more quickly."""
    return (
        images.dtype == out.dtype == UINT8
        and table.shape == (1, 2 + 2 * out.shape[3])
        and table[0, 0] == SCALE
        and images.flags.c_contiguous
        and out.flags.c_contiguous
        and looks_up_in_blocks(out.shape[3])
    )


def _tables(code: float, ceiling: float, *operands: float) -> Array:
    """What a scaling makes of every byte: a row for each channel, or one if they are alike."""
    channels = len(operands) // 2
    rows = [(code, ceiling, *operands[c::channels]) for c in range(channels)]
    rows = rows if len(set(rows)) > 1 else rows[:1]
    tables = np.empty((len(rows), 1, 256, 1), UINT8)
    tables[..., 0] = RAMP
    shade(tables.copy(), tables, np.array(rows))
    return tables[:, 0, :, 0]


def shade(images: Array, out: Array, table: Array) -> None:
    """Run the colour program in `table`. Both sides may have any layout."""
    channels = out.shape[3]
    if images.dtype.kind == "f" and table.size and table.item(0) == CONTRAST:
        images = images.ravel().reshape(images.shape)  # A sum of floats depends on their order.
    is_large = out.size > _WORTH_A_TABLE
    if is_large and _scales_bytes(images, out, table):
        look_up(images, out, _tables(*table[0].tolist()))
    elif compiled := _loop(images.dtype, out.dtype, channels):
        streams = is_large and out.itemsize > 2 and outgrows_caches(out)
        compiled(images, out, table, streams, 0.0, channels)
    else:
        through_floats(shade, images, out, table)


def copy(images: Array, out: Array, table: Array = NO_PROGRAM) -> None:
    """Copy exactly, from any layout to any."""
    if images.dtype == out.dtype == FLOAT32 and images.strides[3] != out.strides[3]:
        shade(images, out, NO_PROGRAM)
    else:
        out[...] = images
