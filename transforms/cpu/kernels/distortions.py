"""Dense maps: for each output pixel, the input column and row that it shows."""

from collections.abc import Sequence

import numpy as np

from ...arrays import FLOAT32, FLOAT64, Array
from .compiling import loop
from .memory import empty
from .noise import uniform_noise

_SAFE_SHIFT = 0.4
"""A cubic B-spline map is one to one while no control point moves by more than this many cells."""


def control_points(cells: int, spacing: float, strength: float, seed: int) -> Array:
    """The x and the y shifts of an elastic map's grid, which reaches past the image."""
    points = cells + 3
    shifts = (2 * uniform_noise(seed, 2 * points * points) - 1) * (_SAFE_SHIFT * strength * spacing)
    return np.reshape(shifts, (2, points, points))


def elastic(width: int, height: int, cells: int, strength: float, seed: int) -> tuple[Array, Array]:
    spacing, fields = max(width, height) / cells, empty((2, height, width), FLOAT32)
    spline = loop("distortions.spline", (FLOAT64, 3), float, (FLOAT32, 3))
    spline(control_points(cells, spacing, strength, seed), spacing, fields)
    return fields[0], fields[1]


def stretched_axes(
    width: int, height: int, cells: int, strength: float, seed: int
) -> tuple[Array, Array]:
    """The input column for each column of a stretched grid, and the row for each row."""
    sizes = 1 + strength * (2 * uniform_noise(seed, 2 * cells) - 1)
    return _stretched(width, sizes[:cells]), _stretched(height, sizes[cells:])


def grid(width: int, height: int, cells: int, strength: float, seed: int) -> tuple[Array, Array]:
    columns, rows = stretched_axes(width, height, cells, strength, seed)
    fields = empty((2, height, width), FLOAT32)
    fields[0], fields[1] = columns, rows[:, None]
    return fields[0], fields[1]


def _stretched(length: int, sizes: Sequence[float] | Array) -> Array:
    """The middles of equal cells of the output have these relative stretches.

    The stretch changes evenly between them: at a kink, an object would slide off its keypoint.
    """
    cells = np.arange(0.5, length) * (len(sizes) / length) - 0.5
    spans = np.interp(cells, np.arange(len(sizes)), sizes)
    ends = spans.cumsum()
    places: Array = (ends - spans / 2) * (length / ends[-1]) - 0.5
    return places.astype(FLOAT32)


def lens(width: int, height: int, k: float) -> tuple[Array, Array]:
    fields = empty((2, height, width), FLOAT32)
    loop("distortions.lens", float, (FLOAT32, 3))(k, fields)
    return fields[0], fields[1]
