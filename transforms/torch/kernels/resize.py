"""Separable resizing, with Pillow's filters and OpenCV's."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from ...arrays import Array
from ...plan.effects import Pixel
from ...plan.passes import Axis
from ..calls import Call, Kernel, Rows
from .moves import filling, traced

_AXES = 2 * len(Axis._fields)


def separable(images: Tensor, across: tuple[Tensor, Tensor], down: tuple[Tensor, Tensor]) -> Tensor:
    """Make each row a weighted sum of rows, and then each column one of columns.

    An axis has (N, length, taps) indices and weights. Rows are counted through all of `images`,
    and columns through all N results. Unlike a matrix product, `embedding_bag` reads the taps
    alone: the cost stays linear, and a NaN stays where it is.
    """
    (count, height, _), (_, channels, _, width) = down[0].shape, images.shape
    rows = images.transpose(1, 2).to(down[1].dtype, memory_format=torch.contiguous_format)
    rows = _sums(rows.reshape(-1, channels * width), *down).view(count, height, channels, width)
    columns = _sums(rows.transpose(1, 3).reshape(-1, channels * height), *across)
    return columns.view(count, -1, channels, height).permute(0, 2, 3, 1).contiguous()


def _sums(lines: Tensor, indices: Tensor, weights: Tensor) -> Tensor:
    starts = torch.arange(0, indices.numel(), indices.shape[2], device=lines.device)
    flat = weights.reshape(-1)
    return embedding_bag(indices.reshape(-1), lines, starts, mode="sum", per_sample_weights=flat)


def _triangle(x: Tensor) -> Tensor:
    return (1 - x).clamp_(min=0)


def _cubic(x: Tensor, slope: float) -> Tensor:
    near = ((slope + 2) * x - (slope + 3)) * x * x + 1
    return torch.where(x < 1, near, (x - 1) * (x - 2).square() * slope)


def _lanczos(x: Tensor, lobes: int) -> Tensor:
    return x.sinc() * (x / lobes).sinc()


def _overlap(x: Tensor, reach: Tensor) -> Tensor:
    return (reach - x).clamp_(0, 1)


class _Filter(NamedTuple):
    weigh: Callable[..., Tensor]
    """The weight at a distance from the centre, within `radius`."""
    radius: float
    is_pillows: bool
    """Pillow's filters widen as they shrink, and leave out what lies past the edge."""


_FILTERS = {
    "bilinear": _Filter(_triangle, 1, True),
    "bicubic": _Filter(partial(_cubic, slope=-0.5), 2, True),
    "lanczos": _Filter(partial(_lanczos, lobes=3), 3, True),
    "box": _Filter(torch.ones_like, 0.5, True),
    "opencv-bilinear": _Filter(_triangle, 1, False),
    "opencv-bicubic": _Filter(partial(_cubic, slope=-0.75), 2, False),
    "opencv-lanczos": _Filter(partial(_lanczos, lobes=4), 4, False),
    "opencv-area": _Filter(_overlap, 1, False),
}


def overshoots(interpolation: str) -> bool:
    """Whether a result can lie outside the range of its source."""
    return interpolation in _FILTERS and _FILTERS[interpolation].radius > 1


def _area_centres(indices: Array, scale: Array) -> tuple[Array, Array]:
    """Centres and reaches. Unless both axes shrink, OpenCV blends just two pixels."""
    shrinks, first = (scale >= 1).all(axis=0), np.floor(indices * scale)
    share = np.maximum(indices + 1 - (first + 1) / scale, 0) % 1
    centres = np.where(shrinks, (indices + 0.5) * scale, first + share + 0.5)
    return centres, np.where(shrinks, scale / 2 + 0.5, 1)


def _prepare(rows: Rows, interpolation: str, fill: Pixel | None) -> Call:
    """Both axes are worked out at once, in arrays of (2, N, length)."""
    (weigh, radius, is_pillows), count = _FILTERS[interpolation], len(rows.which)
    size, axes = rows.new_canvas, rows.numbers[:, :_AXES].reshape(count, 2, -1).T[..., None]
    low, window, start, span, length = axes
    across, down, _ = traced(rows.numbers[:, _AXES:], *size)
    indices = np.zeros((2, count, max(size)))
    indices[0, :, : size[0]], indices[1, :, : size[1]] = across.indices, down.indices
    indices = np.minimum(indices, length - 1)
    last = np.minimum(window, np.minimum(rows.sizes, rows.canvas).T[..., None] - low) - 1
    scale = span / length
    width = np.maximum(scale, 1) if is_pillows else np.ones_like(scale)
    centres, reach = start - low + (indices + 0.5) * scale, radius * width
    weights = Call(weigh)
    if weigh is _overlap:
        centres, reach = _area_centres(indices, scale)
        weights = Call(weigh, (reach[..., None].astype(rows.dtype),))
    first, end = np.floor(centres - reach + 0.5), np.floor(centres + reach + 0.5)
    if interpolation == "box":  # Pillow's own test decides about a tap on the very edge.
        first += (first - centres + 0.5) * (1 / width) <= -0.5
        end -= (end - 1 - centres + 0.5) * (1 / width) > 0.5
    if is_pillows:
        first = first.clip(0, last)
        end = end.clip(first + 1, last + 1)
    starts = np.arange(count) * rows.canvas[0], rows.which * rows.canvas[1]
    origin = low + np.stack(starts)[..., None]
    whole = first + origin, np.floor(centres).clip(0, last) + origin, end - first
    taps = _Taps(
        np.stack(whole, dtype=np.int64, casting="unsafe")[..., None],
        np.stack([origin, origin + last], dtype=np.int64, casting="unsafe")[..., None],
        ((first - centres + 0.5) / width).astype(rows.dtype)[..., None],
        (1 / width).astype(rows.dtype)[..., None],
        np.arange(math.ceil(2 * reach.max()) + 1),
    )
    return Call(_resize, (taps, weights, size, filling(across, down, fill)))


class _Taps(NamedTuple):
    """Arrays on the host, and tensors on the device."""

    spans: Tensor | Array
    """For each new pixel: its first tap, the tap under its centre, and how many it has."""
    limits: Tensor | Array
    distance: Tensor | Array
    """Of the first tap from the centre, in the filter's units."""
    spacing: Tensor | Array
    numbers: Tensor | Array


def _resize(
    images: Tensor, taps: tuple[Tensor, ...], weigh: Call, size: tuple[int, int], fill: Call | None
) -> Tensor:
    (first, middle, counts), (low, high), distance, spacing, numbers = taps
    weights = weigh(torch.addcmul(distance, spacing, numbers).abs_()) * (numbers < counts)
    weights /= weights.sum(dim=3, keepdim=True)
    # A tap of no weight must not bring in a NaN, so it reads a pixel that counts anyway.
    indices = torch.where(weights == 0, middle, (first + numbers).clamp_(low, high))
    across, down = (
        (each[:, :side], shares[:, :side]) if side < max(size) else (each, shares)
        for each, shares, side in zip(indices, weights, size, strict=True)
    )
    resized = separable(images, across, down)
    return fill(resized) if fill else resized


RESIZE = Kernel(_prepare, gathers=True, takes_padding=True)
