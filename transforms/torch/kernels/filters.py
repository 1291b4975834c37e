"""Filters over neighbouring pixels. Blurs mirror the image about its outermost pixels."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, conv2d, max_pool2d, pad

from ...arrays import Array
from ...cpu.kernels.morphology import spans_of
from ..calls import Call, Kernel, Rows, by_columns
from .moves import bordered, picked
from .resize import separable

_MOST_SORTED = 1 << 26
"""How many values a median takes at a time."""


def _prepare_gaussian(rows: Rows) -> Call:
    (sigma, radius), count = rows.numbers.T[..., None], len(rows.numbers)
    steps = np.arange(-int(radius.max()), int(radius.max()) + 1)
    heights = np.exp(-((steps / sigma) ** 2) / 2) * (abs(steps) <= radius)
    weights = (heights / heights.sum(axis=1, keepdims=True)).astype(rows.dtype)[:, None]
    axes = [
        (bordered(np.arange(side)[:, None] + steps, side, "reflect"), np.arange(count) * side)
        for side in rows.canvas
    ]
    return Call(_convolve, (weights, axes))


def _convolve(images: Tensor, weights: Tensor, axes: list[tuple[Tensor, Tensor]]) -> Tensor:
    def taps(indices: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        # A tap of no weight must not bring in a NaN, so it reads the pixel itself.
        own = torch.where(weights > 0, indices, indices[:, indices.shape[1] // 2, None])
        return own + starts.view(-1, 1, 1), weights.expand_as(own)

    return separable(images, taps(*axes[0]), taps(*axes[1]))


def _prepare_box(rows: Rows) -> Call:
    flat = np.hstack([np.full_like(rows.numbers, math.inf), rows.numbers // 2])
    return _prepare_gaussian(rows._replace(numbers=flat))


def _prepare_motion(rows: Rows) -> Call:
    (lengths, degrees), (width, height) = rows.numbers.T[..., None], rows.canvas
    steps = np.arange(lengths.max())[:, None, None] - lengths.max() // 2
    is_on_line = abs(steps) <= lengths // 2
    steps, radians = steps * is_on_line, np.radians(degrees)
    x, y = (np.rint(steps * each).astype(np.int64) for each in (np.cos(radians), -np.sin(radians)))
    across = bordered(x + np.arange(width), width, "reflect")[:, :, None]
    down = bordered(y + np.arange(height), height, "reflect")[..., None] * width
    weights = (is_on_line / lengths).astype(rows.dtype)[..., None, None]
    return Call(_along_line, (across, down, weights, np.arange(len(lengths))))


def _along_line(
    images: Tensor, across: Tensor, down: Tensor, weights: Tensor, own: Tensor
) -> Tensor:
    total = torch.zeros_like(images)
    for x, y, weight in zip(across, down, weights, strict=True):
        total.addcmul_(picked(images, own, x + y), weight)
    return total


def _margins(rows: Rows, radius: int, border: str) -> tuple[Array, ...]:
    """The columns and the rows of an image with a border around it."""
    return tuple(bordered(np.arange(-radius, side + radius), side, border) for side in rows.canvas)


def _prepare_disc(rows: Rows) -> Call:
    radius = int(rows.numbers.max())
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    discs = x * x + y * y <= rows.numbers[..., None] ** 2
    weights = (discs / discs.sum(axis=(1, 2), keepdims=True)).astype(rows.dtype)
    return Call(_over_disc, (weights[:, None], *_margins(rows, radius, "reflect")))


def _over_disc(images: Tensor, weights: Tensor, across: Tensor, down: Tensor) -> Tensor:
    # With the images in the place of channels, each has a group and a kernel of its own.
    padded = images.transpose(0, 1)[:, :, down.unsqueeze(1), across]
    return conv2d(padded, weights, groups=len(weights)).transpose(0, 1)


def _prepare_median(rows: Rows) -> Call:
    """The rows have one size of window. Beyond the edge, the outermost pixels repeat."""
    size = int(rows.numbers[0, 0])
    return Call(_median, (size, *_margins(rows, size // 2, "edge")))


def _median(images: Tensor, size: int, across: Tensor, down: Tensor) -> Tensor:
    windows = images[:, :, down.unsqueeze(1), across].unfold(2, size, 1).unfold(3, size, 1)
    lines = max(_MOST_SORTED * images.shape[2] // windows.numel(), 1)
    parts = torch.split(windows, lines, dim=2)
    return torch.cat([part.flatten(4).median(dim=4).values for part in parts], dim=2)


def _sharpen(images: Tensor, factor: Tensor) -> Tensor:
    """Pillow's: scale the distance from a slightly smoothed image. The outermost pixels stay."""
    result, inner = images.clone(), images[:, :, 1:-1, 1:-1]
    if inner.numel():
        result[:, :, 1:-1, 1:-1] = inner.lerp(avg_pool2d(images, 3, 1), (1 - factor) * (9 / 13))
    return result


def _prepare_extreme(rows: Rows, largest: bool, width: int, height: int, ellipse: bool) -> Call:
    """The shape is a union of rectangles: one for each length that its rows have."""
    spans, reaches = spans_of(width, height, ellipse).tolist(), set()
    for _, left, right in spans:
        as_wide = [down for down, first, last in spans if first <= left and last >= right]
        reaches.add((-left, right, -min(as_wide), max(as_wide)))
    return Call(_extreme, (1 if largest else -1, sorted(reaches)))


def _extreme(images: Tensor, sign: int, reaches: list[tuple[int, int, int, int]]) -> Tensor:
    result = images * sign
    known = result.nan_to_num(-math.inf, math.inf, -math.inf)  # A NaN stays, and does not spread.
    for left, right, up, down in reaches:
        padded = pad(known, (left, right, up, down), value=-math.inf)
        lines = max_pool2d(padded, (1, left + right + 1), 1)
        result = torch.maximum(result, max_pool2d(lines, (up + down + 1, 1), 1))
    return result * sign


GAUSSIAN, BOX, MOTION = Kernel(_prepare_gaussian), Kernel(_prepare_box), Kernel(_prepare_motion)
DISC, MEDIAN, EXTREME = Kernel(_prepare_disc), Kernel(_prepare_median), Kernel(_prepare_extreme)
SHARPNESS = by_columns(_sharpen, takes_padding=False)
