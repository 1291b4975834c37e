"""Byte images through tables."""

import numpy as np

from ...arrays import UINT8, Array
from .compiling import loop

RAMP = np.arange(256, dtype=UINT8)
"""Every byte. A pointwise function of it is that function's table."""

_COMMON_CHANNELS = (1, 3, 4, 9)


def look_up(image: Array, out: Array, tables: Array) -> None:
    """Map a contiguous HWC byte image by `tables`: a row for each channel, or one for all."""
    known = len(tables) if len(tables) in _COMMON_CHANNELS else 0
    values = (UINT8, 3)
    loop("tables.look_up", values, values, (UINT8, 2), known)(image, out, tables, known)


def equalizing_tables(image: Array) -> Array:
    """For each channel of a contiguous HWC byte image, the table that flattens its histogram."""
    channels = image.shape[2]
    tables, known = np.empty((channels, 256), UINT8), channels * (channels in _COMMON_CHANNELS)
    loop("tables.equalizing", (UINT8, 3), (UINT8, 2), known)(image, tables, known)
    return tables
