"""Sampling at mapped positions: affine, perspective and dense maps.

Bilinear sampling of bytes is done in fixed point, and all other blending in floats.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from ...arrays import FLOAT32, FLOAT64, UINT8, UINT16, Array, DType, working_type
from ...plan.matrices import turned_ahead
from . import codes
from .compiling import loop
from .each import call_into
from .layouts import NATIVE, packed, through_floats
from .memory import empty
from .nearest import nearest
from .shade import copy

TAPS = {"nearest": 1, "bilinear": 2, "bicubic": 4}
"""How many pixels take part along each axis."""
_NONE = np.empty((0, 0), FLOAT32)

_Maps = tuple[Array, Array]


def warp(
    images: Array,
    out: Array,
    table: Array,
    method: str,
    border: str,
    fill: Array,
    fills: Sequence[Array],
) -> None:
    """Sample each image through a 3×3 matrix from output to source positions.

    After the matrix, a row of `table` has a matrix, a width and a height for each of `fills`: the
    canvases of folded steps, outside which that fill shows.
    """
    if method != "nearest" and images.dtype not in NATIVE:
        return through_floats(warp, images, out, table, method, border, fill, fills)
    result = out if out.flags.c_contiguous else empty(out.shape, out.dtype)
    images, rows = packed(images), table.tolist()
    for n in range(len(images)):
        row = rows[n if len(rows) > 1 else 0]
        if method == "nearest":
            _pick_nearest(images[n], result[n], row[:9], border, fill)
        else:
            _sample(images[n], result[n], _between_indices(row[:9]), method, border, fill)
        for k, outside in enumerate(fills):
            _paint_outside(result[n], row[9 + 11 * k : 20 + 11 * k], outside)
    return None if result is out else copy(result, out)


def displace(
    images: Array,
    out: Array,
    table: Array,
    field: Callable[..., _Maps],
    method: str,
    border: str,
    fill: Array,
) -> None:
    """Sample each image at the column and row indices that `field(width, height, *row)` gives."""
    if method != "nearest" and images.dtype not in NATIVE:
        return through_floats(displace, images, out, table, field, method, border, fill)

    def sample(image: Array, target: Array, *row: object) -> None:
        x, y = (_whole(m, target.shape[:2]) for m in field(image.shape[1], image.shape[0], *row))
        _sample(image, target, (x, y), method, border, fill)

    return call_into(images, out, table, sample)


def _pick_nearest(image: Array, out: Array, matrix: list[float], border: str, fill: Array) -> None:
    (height, width, _), ahead = image.shape, turned_ahead(tuple(matrix), out.shape[1], out.shape[0])
    table = np.array([[*ahead, width, height, codes.RULES[border]]], FLOAT64)
    nearest(image[None], out[None], table, fill.view(UINT8))


def _whole(values: Array, shape: tuple[int, ...]) -> Array:
    values = values if values.shape == shape else np.broadcast_to(values, shape)
    return np.ascontiguousarray(values, FLOAT32)


def _between_indices(m: Sequence[float]) -> Array:
    """Restate a matrix between positions, where centres are at i + 0.5, as one between indices."""
    a, b, c, d, e, f, g, h, i = m
    c, f, i = c + (a + b) / 2, f + (d + e) / 2, i + (g + h) / 2
    return np.array((a - g / 2, b - h / 2, c - i / 2, d - g / 2, e - h / 2, f - i / 2, g, h, i))


@cache
def _loop(dtype: DType, channels: int, taps: int) -> Callable[..., None]:
    pixels, plane, known = (dtype, 3), (FLOAT32, 2), channels if channels in (1, 4) else 3
    work = working_type(dtype)
    lanes = UINT16 if dtype == UINT8 and taps < 4 else work
    kinds = (pixels, pixels, (FLOAT64, 1), plane, plane, int, (dtype, 1), work, lanes)
    return loop("sample.sample", *kinds, known, taps)


def _sample(
    image: Array, out: Array, where: Array | _Maps, method: str, border: str, fill: Array
) -> None:
    """One packed HWC image, at the indices that a flat matrix or a pair of maps gives."""
    fill = fill.astype(image.dtype, copy=False)
    if method == "nearest":  # Raw bytes keep every value exact, 64-bit ids included.
        image, out, fill = image.view(UINT8), out.view(UINT8), fill.view(UINT8)
    _, width, channels = image.shape
    if image.strides[0] < width * channels * image.itemsize:
        image = image.copy()
    matrix, x, y = (np.zeros(9), *where) if isinstance(where, tuple) else (where, _NONE, _NONE)
    compiled = _loop(image.dtype, channels, TAPS[method])
    compiled(image, out, matrix, x, y, codes.RULES[border], fill, 0.0, 0, 0, 0)


def _paint_outside(image: Array, canvas: list[float], fill: Array) -> None:
    """Blend `fill` into a packed HWC image wherever a matrix leads outside a width and height."""
    blank = fill.astype(image.dtype, copy=False)[None].repeat(image.shape[1], 0)
    _frame_loop(image.dtype)(image, np.array(canvas + fill.tolist()), blank)


@cache
def _frame_loop(dtype: DType) -> Callable[..., None]:
    return loop("frame.frame", (dtype, 3), (FLOAT64, 1), (dtype, 2))
