"""Sampling at mapped positions. Pixel i spans [i, i + 1)."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from ...arrays import FLOAT64, Array, DType
from ...plan.effects import Pixel
from ...plan.matrices import mapped
from ...plan.passes import Stage
from ..calls import Call, Kernel, Rows, as_pixel
from .moves import columns_of, picked, prepare_move

_MARGINS = {"bilinear": 2, "bicubic": 4}
"""So much border around an image holds all the taps of a position that lies half as far out."""
_NUDGE = 3e-6, 2e-6
"""Added to pixel centres, so that rounding does not decide between two nearest pixels."""
_MAP = 11
"""Columns for each map onto a canvas: a matrix, a width and a height."""


def centres(size: tuple[int, int], dtype: DType) -> tuple[Array, Array]:
    """The x and y of each pixel's centre, in shapes that broadcast to (H, W)."""
    x, y = (np.arange(side, dtype=dtype) + dtype.type(0.5) for side in size)
    return x, y[:, None]


def _by_column(table: Array, dtype: DType) -> Array:
    return table.T[..., None, None].astype(dtype)


def _repeated(positions: Tensor, length: Tensor, border: str | None) -> Tensor:
    """The position in the image that a border shows at each of these."""
    if border == "wrap":
        return positions % length
    if border == "reflect":
        period = (2 * length - 2).clamp(min=1e-3)
        return ((positions - 0.5 + period / 2) % period - period / 2).abs() + 0.5
    return positions


def sampling(rows: Rows, interpolation: str, border: str, fill: Pixel | None) -> Call:
    """The call that takes images, x and y, and blends the pixels around those positions.

    `grid_sample` knows neither fills nor wrapping, so a move puts the border around each image.
    """
    margin = _MARGINS[interpolation]
    width, height = rows.sizes.T
    stage = Stage(border, False, -margin, 1, width, -margin, 1, height)
    table = np.stack(np.broadcast_arrays(*columns_of([stage])), axis=1)  # type: ignore[arg-type]
    grown = rows._replace(numbers=table, new_sizes=rows.sizes + 2 * margin)
    pad = prepare_move(grown, fill or (0,) if border == "constant" else None)
    return Call(_blend, (pad, _by_column(rows.sizes, rows.dtype), interpolation, border))


def _blend(
    images: Tensor, x: Tensor, y: Tensor, pad: Call, sizes: Tensor, interpolation: str, border: str
) -> Tensor:
    padded, margin, grid = pad(images).to(x.dtype), _MARGINS[interpolation], []
    for positions, length, side in zip((x, y), sizes, padded.shape[:1:-1], strict=True):
        positions = _repeated(positions, length, border).nan_to_num(-margin)
        near = torch.minimum(positions.clamp(min=0.5 - margin / 2), length + (margin / 2 - 0.5))
        grid.append((near + (margin - side / 2)) * (2 / side))
    positions = torch.stack(torch.broadcast_tensors(*grid), dim=3)  # type: ignore[no-untyped-call]
    return grid_sample(padded, positions, interpolation, align_corners=False)


def _prepare_warp(
    rows: Rows, interpolation: str, border: str, fill: Pixel | None, fills: Sequence[Pixel | None]
) -> Call:
    """After the matrix, a row has a map for each of `fills`: the canvases of folded steps."""
    numbers, where = _by_column(rows.numbers, rows.dtype), centres(rows.new_canvas, rows.dtype)
    outside = [as_pixel(each).astype(rows.dtype) for each in fills]
    return Call(_warp, (numbers, where, sampling(rows, interpolation, border, fill), outside))


def _warp(
    images: Tensor, numbers: Tensor, where: Sequence[Any], sample: Call, fills: list[Tensor]
) -> Tensor:
    columns: Any = numbers.unbind()
    result: Tensor = sample(images, *mapped(columns[:9], *where))
    for at, fill in zip(range(9, len(columns), _MAP), fills, strict=True):
        *matrix, width, height = columns[at : at + _MAP]
        x, y = mapped(tuple(matrix), *where)
        share = _cover(x, width) * _cover(y, height)
        share = torch.where(_depth(matrix, *where) > 0, share, 0).unsqueeze(1)
        # Where only one of them shows, a NaN in the other must not.
        edge = torch.where(share > 0, torch.lerp(fill, result, share), fill)
        result = torch.where(share < 1, edge, result)
    return result


def _cover(positions: Tensor, length: Tensor) -> Tensor:
    """A canvas's edge blends over one pixel, as bilinear sampling of it would."""
    return (torch.minimum(positions, length - positions) + 0.5).clamp_(0, 1)


def _depth(matrix: Sequence[Tensor], x: Tensor, y: Tensor) -> Tensor:
    return matrix[6] * x + matrix[8] + matrix[7] * y


def _landed(
    x: Tensor, y: Tensor, width: Tensor, height: Tensor, border: str | None
) -> tuple[Tensor, Tensor]:
    """Positions inside the image, with NaN where the fill shows."""

    def inside(positions: Tensor, length: Tensor) -> Tensor:
        if border in (None, "constant"):
            shown = torch.full_like(length, torch.nan)
        else:
            shown = torch.minimum(_repeated(positions, length, border).clamp(min=0.5), length - 0.5)
        return torch.where((positions >= 0) & (positions < length), positions, shown)

    return inside(x, width), inside(y, height)


def _pick(images: Tensor, x: Tensor, y: Tensor, which: Tensor, fill: Tensor) -> Tensor:
    height, width = images.shape[2:]
    columns, lines = x.nan_to_num(0).long(), y.nan_to_num(0).long()
    offsets = lines.clamp_(0, height - 1) * width + columns.clamp_(0, width - 1)
    shows_fill = (x + y).isnan().unsqueeze(1)
    return torch.where(shows_fill, fill.to(images.dtype), picked(images, which, offsets))


def _prepare_nearest(rows: Rows, borders: Sequence[str | None], fill: Pixel | None) -> Call:
    """A row has a map for each of `borders`, the last first."""
    x, y = centres(rows.new_canvas, FLOAT64)
    numbers, where = _by_column(rows.numbers, FLOAT64), (x + _NUDGE[0], y + _NUDGE[1])
    return Call(_nearest, (numbers, where, borders, Call(_pick, (rows.which, as_pixel(fill)))))


def _nearest(
    images: Tensor, numbers: Tensor, where: Sequence[Any], borders: Sequence[str], pick: Call
) -> Tensor:
    columns: Any = numbers.unbind()
    (x, y), repeats = where, not {None, "constant"}.issuperset(borders)
    for at, border in zip(range(0, len(columns), _MAP), borders, strict=True):
        *matrix, width, height = columns[at : at + _MAP]
        if not repeats:  # What lies behind the horizon is not in view.
            x = torch.where(_depth(matrix, x, y) > 0, x, torch.nan)
        x, y = _landed(*mapped(tuple(matrix), x, y), width, height, border)
    result: Tensor = pick(images, x, y)
    return result


def _pick_at(images: Tensor, x: Tensor, y: Tensor, sizes: Tensor, border: str, pick: Call) -> Any:
    return pick(images, *_landed(x, y, sizes[0], sizes[1], border))


def _prepare_displace(
    rows: Rows,
    field: Callable[[Rows], Call],
    scale: int,
    interpolation: str,
    border: str,
    fill: Pixel,
) -> Call:
    """`field` gives (N, 2, H, W) shifts for images that are `scale` times smaller."""
    dtype, (width, height) = np.result_type(np.float32, rows.dtype), rows.canvas
    if interpolation == "nearest":
        dtype, pick = np.dtype(np.float32), Call(_pick, (rows.which, as_pixel(fill)))
        sample = Call(_pick_at, (_by_column(rows.sizes, dtype), border, pick))
    else:
        sample = sampling(rows, interpolation, border, fill)
    shifts = field(rows._replace(canvas=(width // scale, height // scale), dtype=dtype))
    return Call(_displace, (shifts, scale, centres(rows.canvas, dtype), sample))


def _displace(
    images: Tensor, field: Call, scale: int, where: Sequence[Tensor], sample: Call
) -> Tensor:
    shifts = field()
    if scale > 1:
        shifts = torch.nn.functional.interpolate(shifts * scale, images.shape[2:], mode="bilinear")
    result: Tensor = sample(images, shifts[:, 0] + where[0], shifts[:, 1] + where[1])
    return result


WARP = Kernel(_prepare_warp, gathers=True, takes_padding=True)
NEAREST = Kernel(_prepare_nearest, computes=False, gathers=True, takes_padding=True)
DISPLACE = Kernel(_prepare_displace, gathers=True)
DISPLACE_NEAREST = Kernel(_prepare_displace, computes=False, gathers=True)
