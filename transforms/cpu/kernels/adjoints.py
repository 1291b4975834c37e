"""The transposes of the geometric kernels, for one HWC gradient and a source of a given size.

None restates a filter. Moves and warps are run on probes, which shows what they read and with what
weight, whichever way the kernel rounds.
"""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np

from ...arrays import FLOAT32, FLOAT64, INT64, UINT8, Array, DType
from .compiling import loop
from .move import move
from .warp import TAPS, displace, warp

_Size = tuple[int, int]


def move_adjoint(grad: Array, size: _Size, table: Array) -> Array:
    (width, height), index = size, np.empty((1, *grad.shape[:2], 1), INT64)
    numbers = np.arange(width * height, dtype=INT64).reshape(1, height, width, 1)
    move(numbers, index, np.ascontiguousarray(table), np.array([-1], INT64).view(UINT8))
    result = np.zeros((height, width, grad.shape[2]), grad.dtype)
    _scatter(grad, index[0, ..., 0], np.broadcast_to(1.0, grad.shape[:2]), result)
    return result


def resample_adjoint(grad: Array, size: _Size, table: Array, method: int) -> Array:
    result = np.zeros((size[1], size[0], grad.shape[2]), grad.dtype)
    values = (grad.dtype, 3)
    spread = loop("adjoint.spread", values, (FLOAT64, 2), int, values, values)
    spread(grad, table, method, np.empty_like(result[:1]), result)
    return result


def warp_adjoint(
    grad: Array,
    size: _Size,
    dtype: DType,
    table: Array,
    method: str,
    border: str,
    _fill: Array,
    fills: list[Array],
) -> Array:
    def run(probe: Array, out: Array, zeros: Array) -> None:
        warp(probe, out, table, method, border, zeros, (zeros,) * len(fills))

    return _probed(run, grad, size, dtype, method, border)


def displace_adjoint(
    grad: Array,
    size: _Size,
    dtype: DType,
    table: Array,
    field: Callable[..., tuple[Array, Array]],
    method: str,
    border: str,
    _fill: Array,
) -> Array:
    maps = field(*size, *table[0].tolist())

    def run(probe: Array, out: Array, zeros: Array) -> None:
        displace(probe, out, table, lambda *_: maps, method, border, zeros)

    return _probed(run, grad, size, dtype, method, border)


def _probed(
    run: Callable[[Array, Array, Array], Any],
    grad: Array,
    size: _Size,
    dtype: DType,
    method: str,
    border: str,
) -> Array:
    """A probe is a grid so sparse that an output pixel reads at most one of its points.

    Those hold 1, their column and their row, so the output tells the weight and the place.
    """
    (width, height), work = size, FLOAT64 if dtype == FLOAT64 else FLOAT32
    result = np.zeros((height, width, grad.shape[2]), grad.dtype)
    out = np.empty((*grad.shape[:2], 3), work)
    grids = [_grids(length, TAPS[method], border == "wrap") for length in size]
    for columns, rows in product(*grids):
        probe = np.zeros((height, width, 3), work)
        points = probe[rows, columns]
        points[..., 0], points[..., 1] = 1, np.arange(width)[columns]
        points[..., 2] = np.arange(height)[rows, None]
        run(probe[None], out[None], np.zeros(3, work))
        weights = out[..., 0].astype(float)
        divisor = np.where(weights == 0, 1, weights)
        x, y = (np.rint(out[..., 1 + i] / divisor).clip(0, size[i] - 1) for i in (0, 1))
        _scatter(grad, (y * width + x).astype(INT64), weights, result)
    return result


def _grids(length: int, taps: int, wraps: bool) -> list[slice]:
    """Parts of an axis in which no two indices are within reach of one output pixel."""
    even = length - length % taps if wraps else length
    regular = [slice(first, even, taps) for first in range(min(taps, even))]
    return regular + [slice(index, index + 1) for index in range(even, length)]


def _scatter(grad: Array, index: Array, weights: Array, result: Array) -> None:
    values = (grad.dtype, 3)
    loop("adjoint.scatter", values, (INT64, 2), (FLOAT64, 2), values)(grad, index, weights, result)
