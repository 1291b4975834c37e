"""Sampling at mapped positions. Those are (N, H, W, 2) of x and y, and pixel i spans [i, i + 1)."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample, interpolate

from ...arrays import FLOAT32, FLOAT64, Array, DType
from ...plan.effects import Pixel
from ...plan.passes import Stage
from ..calls import Call, Kernel, Rows, as_pixel
from .moves import columns_of, picked, prepare_move

_MARGINS = {"bilinear": 2, "bicubic": 4}
"""So much border around an image holds all the taps of a position that lies half as far out."""
_NUDGE = 3e-6, 2e-6
"""Added to pixel centres, so that rounding does not decide between two nearest pixels."""
_MAP = 11
"""Columns for each map onto a canvas: a matrix, a width and a height."""


def centres(size: tuple[int, ...], dtype: DType) -> tuple[Array, Array]:
    """The x and the y of each pixel's centre, in shapes that broadcast to (H, W, 1)."""
    x, y = (np.arange(side, dtype=dtype)[:, None] + dtype.type(0.5) for side in size)
    return x, y[:, None]


def _pairs(values: Array, dtype: DType) -> Array:
    return values[:, None, None].astype(dtype)


def _matrices(numbers: Array, dtype: DType) -> list[Array]:
    """What x, y and 1 are multiplied by, from the first nine numbers of each row."""
    return [_pairs(numbers[:, column:9:3], dtype) for column in range(3)]


def _maps(numbers: Array, dtype: DType) -> list[tuple[list[Array], Array]]:
    parts = (numbers[:, at : at + _MAP] for at in range(0, numbers.shape[1], _MAP))
    return [(_matrices(part, dtype), _pairs(part[:, 9:], dtype)) for part in parts]


def _mapped(matrix: Sequence[Tensor], x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Positions, and their depth, which is positive for what is in view."""
    scaled, depth = matrix[2].addcmul(matrix[0], x).addcmul(matrix[1], y).tensor_split([2], dim=3)
    return scaled / depth, depth


def _repeated(positions: Tensor, sizes: Tensor, border: str | None) -> Tensor:
    """The position in the image that a border shows at each of these."""
    if border == "wrap":
        return positions % sizes
    if border == "reflect":
        period = (2 * sizes - 2).clamp(min=1e-3)
        return ((positions - 0.5 + period / 2) % period - period / 2).abs() + 0.5
    return positions


def _blending(rows: Rows, interpolation: str, border: str, fill: Pixel | None) -> Call:
    """The call that takes images and positions, and blends the pixels around those.

    `grid_sample` knows neither fills nor wrapping, so a move puts the border around each image.
    """
    margin, sizes = _MARGINS[interpolation], rows.sizes
    stage = Stage(border, False, -margin, 1, sizes[:, 0], -margin, 1, sizes[:, 1])
    columns: list[Any] = columns_of([stage])
    numbers = np.column_stack(np.broadcast_arrays(*columns))
    grown = rows._replace(numbers=numbers, new_sizes=sizes + 2 * margin)
    pad = prepare_move(grown, fill or (0,) if border == "constant" else None)
    reach, scale = margin / 2, 2 / np.array([grown.new_canvas])
    # The sizes, the furthest positions that differ, and the way to `grid_sample`'s range of -1..1.
    pairs = sizes, sizes * 0 - reach, sizes + reach, scale, margin * scale - 1
    return Call(_blend, (pad, [_pairs(each, rows.dtype) for each in pairs], interpolation, border))


def _blend(
    images: Tensor, positions: Tensor, pad: Call, pairs: list[Tensor], method: str, border: str
) -> Tensor:
    sizes, low, high, scale, shift = pairs
    near = _repeated(positions, sizes, border).nan_to_num(-torch.inf).clamp_(low, high)
    grid = torch.addcmul(shift, near, scale)
    return grid_sample(pad(images).to(grid.dtype), grid, method, align_corners=False)


def _prepare_warp(
    rows: Rows, interpolation: str, border: str, fill: Pixel | None, fills: Sequence[Pixel | None]
) -> Call:
    """After the matrix, a row has a map for each of `fills`: the canvases of folded steps."""
    numbers, dtype = rows.numbers, rows.dtype
    maps = zip(_maps(numbers[:, 9:], dtype), fills, strict=True)
    canvases = [(*each, as_pixel(outside).astype(dtype)) for each, outside in maps]
    blend, where = _blending(rows, interpolation, border, fill), centres(rows.new_canvas, dtype)
    return Call(_warp, (_matrices(numbers, dtype), where, blend, canvases))


def _warp(
    images: Tensor, matrix: list[Tensor], where: list[Tensor], blend: Call, canvases: list[Any]
) -> Tensor:
    result: Tensor = blend(images, _mapped(matrix, *where)[0])
    for onto, sizes, fill in canvases:
        positions, depth = _mapped(onto, *where)
        # A canvas's edge blends over one pixel, as bilinear sampling of it would.
        cover = torch.minimum(positions, sizes - positions).add_(0.5).clamp_(0, 1)
        share = torch.where(depth > 0, cover, 0).prod(dim=3).unsqueeze(1)
        # Where only one of them shows, a NaN in the other must not.
        edge = torch.where(share > 0, torch.lerp(fill, result, share), fill)
        result = torch.where(share < 1, edge, result)
    return result


def _landed(positions: Tensor, sizes: Tensor, border: str | None) -> Tensor:
    """Positions inside the image, with NaN where the fill shows."""
    shown = _repeated(positions, sizes, border)
    if border in (None, "constant"):
        return torch.where((shown >= 0) & (shown < sizes), shown, torch.nan)
    shown = torch.where(shown < 0, 0.5, torch.where(shown >= sizes, sizes - 0.5, shown))
    return torch.where((positions >= 0) & (positions < sizes), positions, shown)


def _pick(images: Tensor, positions: Tensor, which: Tensor, fill: Tensor) -> Tensor:
    columns, lines = positions.nan_to_num(0).long().unbind(3)
    pixels = picked(images, which, lines * images.shape[3] + columns)
    return torch.where(positions.isnan().any(dim=3).unsqueeze(1), fill.to(images.dtype), pixels)


def _prepare_nearest(rows: Rows, borders: Sequence[str | None], fill: Pixel | None) -> Call:
    """A row has a map for each of `borders`, the last first."""
    (x, y), pick = centres(rows.new_canvas, FLOAT64), Call(_pick, (rows.which, as_pixel(fill)))
    where = x + _NUDGE[0], y + _NUDGE[1]
    return Call(_nearest, (_maps(rows.numbers, FLOAT64), where, borders, pick))


def _nearest(
    images: Tensor, maps: list[Any], where: Sequence[Tensor], borders: Sequence[str], pick: Call
) -> Any:
    repeats = not {None, "constant"}.issuperset(borders)
    for (matrix, sizes), border in zip(maps, borders, strict=True):
        positions, depth = _mapped(matrix, *where)
        positions = positions if repeats else torch.where(depth > 0, positions, torch.nan)
        positions = _landed(positions, sizes, border)
        where = positions.tensor_split(2, dim=3)
    return pick(images, positions)


def _pick_at(images: Tensor, positions: Tensor, sizes: Tensor, border: str, pick: Call) -> Any:
    return pick(images, _landed(positions, sizes, border))


def _prepare_displace(
    rows: Rows,
    field: Callable[[Rows], Call],
    scale: int,
    interpolation: str,
    border: str,
    fill: Pixel,
) -> Call:
    """`field` gives the shifts for images that are `scale` times smaller."""
    dtype, (width, height) = rows.dtype, rows.canvas
    if interpolation == "nearest":
        dtype, pick = FLOAT32, Call(_pick, (rows.which, as_pixel(fill)))
        sample = Call(_pick_at, (_pairs(rows.sizes, dtype), border, pick))
    else:
        sample = _blending(rows, interpolation, border, fill)
    shifts = field(rows._replace(canvas=(width // scale, height // scale), dtype=dtype))
    return Call(_displace, (shifts, scale, centres(rows.canvas, dtype), sample))


def paired(x: Tensor, y: Tensor) -> Tensor:
    """Positions, from their x and y in shapes that broadcast."""
    shape = np.broadcast_shapes(x.shape, y.shape)
    return torch.cat([x.expand(shape), y.expand(shape)], dim=-1)


def _displace(images: Tensor, field: Call, scale: int, where: list[Tensor], sample: Call) -> Any:
    shifts = field()
    if scale > 1:
        planes = shifts.permute(0, 3, 1, 2) * scale
        shifts = interpolate(planes, images.shape[2:], mode="bilinear").permute(0, 2, 3, 1)
    return sample(images, shifts + paired(*where))


WARP = Kernel(_prepare_warp, gathers=True, takes_padding=True)
NEAREST = Kernel(_prepare_nearest, computes=False, gathers=True, takes_padding=True)
DISPLACE = Kernel(_prepare_displace, gathers=True)
DISPLACE_NEAREST = Kernel(_prepare_displace, computes=False, gathers=True)
