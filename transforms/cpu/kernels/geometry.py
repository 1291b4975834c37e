"""Points and outlines through matrices and dense maps. Points are contiguous (P, 2) float64.

A row of a table is a 3×3 matrix from input to output positions, then the output's width and height.
"""

import numpy as np

from ...arrays import FLOAT32, FLOAT64, Array
from .compiling import loop

AREA, SHARE, FINAL_AREA, LEFT, MEASURES = 0, 1, 2, 3, 7
"""An outline's measures: its area in the source, the share of that in view, the area that this
part ends up with, and then its four bounds, which are NaN if nothing is left."""

_FLOATS, _ENDS = (FLOAT64, 2), (np.dtype(np.int64), 1)


def carry_points(points: Array, seen: Array, owners: Array, tables: Array) -> None:
    """Map `points` in place, and clear `seen` for those that leave an output.

    If there are several tables, `owners` numbers that of each point.
    """
    carry = loop("outlines.carry_points", _FLOATS, (seen.dtype, 1), _ENDS, (FLOAT64, 3))
    carry(points, seen, owners, tables)


def carry_outlines(
    points: Array, ends: Array, table: Array, measures: Array, from_source: bool
) -> tuple[Array, Array]:
    """Map and clip closed outlines, and update their `measures`.

    With `from_source`, the first row only says what part of each outline counts as the whole.
    """
    carry = loop("outlines.carry", _FLOATS, _ENDS, _FLOATS, _FLOATS, bool, _FLOATS, _FLOATS, _ENDS)
    room, new_ends = 2 * len(points) + 64, np.empty(len(ends), np.int64)
    earlier = measures if from_source else measures.copy()
    while True:
        out, scratch = np.empty((room, 2)), np.empty((room, 2))
        used = carry(points, ends, table, measures, from_source, scratch, out, new_ends)
        if used >= 0:
            return out[:used], new_ends
        room, measures[...] = room * 4, earlier


def undisplace(points: Array, x: Array, y: Array) -> None:
    """Replace input positions by the output positions that show them, given a dense field."""
    field = (FLOAT32, 2)
    x, y = np.asarray(x, FLOAT32), np.asarray(y, FLOAT32)
    loop("fields.undisplace", _FLOATS, field, field)(points, x, y)
