"""Sampling at mapped positions, by OpenCV: affine, perspective and dense maps."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .arrays import (
    FLOAT64,
    NATIVE,
    UINT8,
    UINT16,
    Array,
    packed,
    through_floats,
)
from .compiling import loop
from .each import call_into
from .shade import copy
from .threads import opencv

LONGEST_SIDE = 32766
"""OpenCV's limit."""

_METHODS = {"nearest": 0, "bilinear": 1, "bicubic": 2, "lanczos": 4}
_BORDERS = {"constant": 0, "edge": 1, "wrap": 3, "reflect": 4}
_INVERSE_MAP = 16

_Sampler = Callable[[Array, Array | None, Sequence[float]], Array]


def warp(
    images: Array,
    out: Array,
    table: Array,
    method: str,
    border: str,
    fill: Array,
    fills: tuple[Array, ...],
) -> None:
    """Sample each image through a 3×3 matrix from output to source positions.

    After the matrix, a row of `table` has a matrix, a width and a height for each of `fills`: the
    canvases of folded steps, outside which that fill shows.
    """
    if method != "nearest" and images.dtype not in NATIVE:
        return through_floats(warp, images, out, table, method, border, fill, fills)
    result = out if out.flags.c_contiguous else np.empty(out.shape, out.dtype)
    cv2, size = opencv(), (out.shape[2], out.shape[1])
    flags, mode = _METHODS[method] | _INVERSE_MAP, _BORDERS[border]
    rows = table.tolist()
    for n, (image, target) in enumerate(zip(packed(images), result, strict=True)):
        row = rows[n if len(rows) > 1 else 0]
        matrix = between_indices(row[:9])
        if image.dtype == FLOAT64 and method == "bilinear":
            _sample_exactly(image, target, *positions(matrix, *size), border, fill)
        else:
            affine = row[6] == row[7] == 0 and row[8] == 1
            function, m = (cv2.warpAffine, matrix[:2]) if affine else (cv2.warpPerspective, matrix)
            _sample(_sampler(function, (m, size), flags, mode), image, target, method, fill)
        for k, outside in enumerate(fills):
            paint_outside(target, row[9 + 11 * k : 20 + 11 * k], outside)
    return None if result is out else copy(result, out)


def displace(
    images: Array,
    out: Array,
    table: Array,
    field: Callable[..., tuple[Array, Array]],
    method: str,
    border: str,
    fill: Array,
) -> None:
    """Sample each image at the column and row indices that `field(width, height, *row)` gives."""
    if method != "nearest" and images.dtype not in NATIVE:
        return through_floats(displace, images, out, table, field, method, border, fill)

    def remap(source: Array, x: Array, y: Array, target: Array | None, *options: Any) -> Any:
        return opencv().remap(source, x, y, options[0], target, *options[1:])

    def sample(image: Array, target: Array, *row: object) -> None:
        maps = field(image.shape[1], image.shape[0], *row)
        _sample(
            _sampler(remap, maps, _METHODS[method], _BORDERS[border]), image, target, method, fill
        )

    return call_into(images, out, table, sample)


def between_indices(m: Sequence[float]) -> Array:
    """Restate a matrix between positions, where centres are at i + 0.5, as one between indices."""
    a, b, c, d, e, f, g, h, i = m
    c, f, i = c + (a + b) / 2, f + (d + e) / 2, i + (g + h) / 2
    return np.array(
        ((a - g / 2, b - h / 2, c - i / 2), (d - g / 2, e - h / 2, f - i / 2), (g, h, i))
    )


def positions(matrix: Array, width: int, height: int) -> tuple[Array, Array]:
    """The source column and row of every output pixel, given a matrix between indices."""
    columns, rows = np.arange(width), np.arange(height)[:, None]
    x, y, depth = (a * columns + b * rows + c for a, b, c in matrix)
    return x / depth, y / depth


def bilinear_taps(
    x: Array, y: Array, width: int, height: int, border: str
) -> Iterator[tuple[Array, Array]]:
    """The four flat source indices and weights of each position; -1 stands for the fill."""
    for row, row_weight in _axis_taps(y, height, border):
        for column, weight in _axis_taps(x, width, border):
            yield np.where((row < 0) | (column < 0), -1, row * width + column), row_weight * weight


def _axis_taps(position: Array, length: int, border: str) -> Iterator[tuple[Array, Array]]:
    first = np.floor(position)
    for step, weight in enumerate((1 - (position - first), position - first)):
        index = first.astype(np.int64) + step
        if border == "wrap":
            index %= length
        elif border == "reflect":
            index = length - 1 - abs(index % max(2 * length - 2, 1) - (length - 1))
        elif border == "edge":
            index = index.clip(0, length - 1)
        yield np.where((index < 0) | (index >= length), -1, index), weight


def _sample_exactly(image: Array, out: Array, x: Array, y: Array, border: str, fill: Array) -> None:
    """OpenCV rounds float64 positions to 1/32 pixel, which a gradient check would notice."""
    height, width, channels = image.shape
    pixels = np.concatenate([image.reshape(-1, channels), fill[None]])
    taps = bilinear_taps(x, y, width, height, border)
    out[...] = sum(pixels[index] * weight[..., None] for index, weight in taps)


def paint_outside(image: Array, canvas: Sequence[float], fill: Array) -> None:
    """Blend `fill` into a packed HWC image wherever a matrix leads outside a width and height."""
    blank = np.tile(fill.astype(image.dtype), image.shape[1])
    compiled = loop("frame.frame", (image.dtype, 3), (FLOAT64, 1), (image.dtype, 1))
    compiled(image, np.array([*canvas, *fill.tolist()]), blank)


def _sampler(function: Any, geometry: tuple[object, ...], flags: int, mode: int) -> _Sampler:
    return lambda source, target, value: function(source, *geometry, target, flags, mode, value)


def _sample(sampler: _Sampler, image: Array, out: Array, method: str, fill: Array) -> None:
    if method == "nearest" and image.dtype not in (UINT8, UINT16):
        # Raw words keep every value exact, 64-bit ids included.
        word = UINT8 if image.itemsize == 1 else UINT16
        image, out, fill = image.view(word), out.view(word), fill.view(word)
    channels, values = image.shape[2], fill.tolist()
    if channels in (1, 3, 4):
        sampler(image, out, values)
        return
    # OpenCV's precise code takes 1, 3 or 4 channels.
    cv2, first = opencv(), 0
    while first < channels:
        left = channels - first
        count = 3 if left % 3 == 0 else 4 if left >= 4 else 1
        part = np.empty((*image.shape[:2], count), image.dtype)
        cv2.mixChannels([image], [part], [n for c in range(count) for n in (first + c, c)])
        part = sampler(part, None, values[first : first + count])
        cv2.mixChannels([part], [out], [n for c in range(count) for n in (c, first + c)])
        first += count
