"""Boxes along several routes in one call. Tables are those of `geometry`."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from .arrays import FLOAT64, Array
from .compiling import loop

WHOLE = 1 - 1e-9
"""The share in view from which an object counts as uncut."""
_THINNEST = 1 - 1e-6
"""The width or height, in pixels, below which the rest of a cut object is only a sliver."""

_INDEX = np.dtype(np.int64)


def stays(width: Any, height: Any, share: Any, least: float) -> Any:
    """Whether enough is left of an object, or of each in arrays of them."""
    enough = (width >= _THINNEST) & (height >= _THINNEST) & (share >= least * WHOLE)
    return enough | (share >= WHOLE)


@cache
def _loop() -> Callable[..., int]:
    floats, indices = (FLOAT64, 2), (_INDEX, 1)
    return loop("boxes.carry_boxes", floats, floats, indices, float, floats, indices, indices)


def carry_boxes(corners: Array, table: Array, ends: Array, least: float) -> tuple[Array, ...]:
    """The corners, source row and route of each piece that stays, an object's largest first.

    Route i is `table[ends[i - 1]:ends[i]]`, and `least` is the share that must be in view.
    """
    room = len(corners) * len(ends)
    out, rows, routes = np.empty((room, 4)), np.empty(room, _INDEX), np.empty(room, _INDEX)
    used = _loop()(corners, table, ends, least, out, rows, routes)
    return (out, rows, routes) if used == room else (out[:used], rows[:used], routes[:used])
