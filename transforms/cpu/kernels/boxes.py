"""Boxes along several border copies in one call. Tables are those of `geometry`."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ...arrays import FLOAT64, INT64, Array
from .compiling import loop

WHOLE = 1 - 1e-9
"""The share in view from which an object counts as uncut."""
_THINNEST = 1 - 1e-6
"""The width or height, in pixels, below which the rest of a cut object is only a sliver."""


def stays(width: Any, height: Any, share: Any, least: float) -> Any:
    """Whether enough is left of an object, or of each in arrays of them."""
    enough = (width >= _THINNEST) & (height >= _THINNEST) & (share >= least * WHOLE)
    return enough | (share >= WHOLE)


@cache
def _loop() -> Callable[..., None]:
    floats, indices, tables = (FLOAT64, 2), (INT64, 1), (FLOAT64, 3)
    return loop("boxes.carry_boxes", floats, indices, tables, indices, float, floats, (INT64, 2))


def carry_boxes(
    corners: Array, stops: Array, tables: Array, ends: Array, least: float
) -> tuple[Array, Array, Array]:
    """The corners, source row and border copy of each piece that stays, largest first.

    Sample n has the boxes up to `stops[n]`, and for its copy i the rows of `tables[n]` up to
    `ends[i]`. `least` is the share that must be in view. `stops` is updated for the pieces.
    """
    room = len(corners) * len(ends)
    out, origins = np.empty((room, 4)), np.empty((2, room), INT64)
    _loop()(corners, stops, tables, ends, least, out, origins)
    used = stops.item(-1)
    return out[:used], origins[0, :used], origins[1, :used]
