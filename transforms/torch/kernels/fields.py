"""Dense maps, as calls that give (N, H, W, 2) shifts: how far right and down each pixel looks."""

import numpy as np
from torch import Tensor

from ...arrays import Array
from ...cpu.kernels import distortions
from ..calls import Call, Rows
from .warps import centres, paired


def elastic(rows: Rows) -> Call:
    """The rows have equally many cells."""
    (width, height), cells = rows.canvas, int(rows.numbers[0, 0])
    spacing = max(width, height) / cells
    points = [
        distortions.control_points(cells, spacing, strength, int(seed))
        for _, strength, seed in rows.numbers.tolist()
    ]
    arrays = _splines(height, spacing, cells), np.array(points), _splines(width, spacing, cells).T
    return Call(_bend, tuple(array.astype(rows.dtype) for array in arrays))


def _splines(length: int, spacing: float, cells: int) -> Array:
    """For each pixel, the cubic B-spline weight of each control point."""
    distance = abs((np.arange(length)[:, None] + 0.5) / spacing + 1 - np.arange(cells + 3))
    weights: Array = ((2 - distance).clip(0) ** 3 - 4 * (1 - distance).clip(0) ** 3) / 6
    return weights


def _bend(down: Tensor, points: Tensor, across: Tensor) -> Tensor:
    return (down @ points @ across).permute(0, 2, 3, 1)


def grid(rows: Rows) -> Call:
    width, height = rows.canvas
    lines = [
        distortions.stretched_axes(width, height, int(cells), strength, int(seed))
        for cells, strength, seed in rows.numbers.tolist()
    ]
    x, y = (np.array(axis) - np.arange(len(axis[0])) for axis in zip(*lines, strict=True))
    shifts = x[:, None, :, None], y[:, :, None, None]
    return Call(paired, tuple(each.astype(rows.dtype) for each in shifts))


def lens(rows: Rows) -> Call:
    (width, height), (x, y) = rows.canvas, centres(rows.canvas, rows.dtype)
    gains = rows.per_image(4 * rows.numbers / (width * width + height * height))
    return Call(_bulge, (gains, x - width / 2, y - height / 2))


def _bulge(gains: Tensor, x: Tensor, y: Tensor) -> Tensor:
    return gains * (paired(x, y) * (x * x + y * y))
