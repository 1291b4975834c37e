"""Dense maps, as calls that give (N, 2, H, W) shifts: how far right and down each pixel looks."""

import numpy as np
import torch
from torch import Tensor

from ...arrays import Array
from ...cpu.kernels import distortions
from ..calls import Call, Rows
from .warps import centres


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
    return down @ points @ across


def grid(rows: Rows) -> Call:
    width, height = rows.canvas
    lines = [
        distortions.stretched_axes(width, height, int(cells), strength, int(seed))
        for cells, strength, seed in rows.numbers.tolist()
    ]
    x, y = (np.array(axis) - np.arange(len(axis[0])) for axis in zip(*lines, strict=True))
    return Call(_stretch, (x[:, None].astype(rows.dtype), y[..., None].astype(rows.dtype)))


def _stretch(x: Tensor, y: Tensor) -> Tensor:
    return torch.stack([x.expand(-1, y.shape[1], -1), y.expand(-1, -1, x.shape[2])], dim=1)


def lens(rows: Rows) -> Call:
    (width, height), (x, y) = rows.canvas, centres(rows.canvas, rows.dtype)
    gains = rows.per_image(4 * rows.numbers / (width * width + height * height))
    return Call(_bulge, (gains, (x - width / 2)[None, None], (y - height / 2)[None]))


def _bulge(gains: Tensor, x: Tensor, y: Tensor) -> Tensor:
    return gains * (_stretch(x, y) * (x * x + y * y))
