"""Moves of whole pixels. The host traces each row and column back, and the device gathers."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...arrays import Array
from ...plan.columns import Column
from ...plan.effects import Pixel
from ...plan.passes import Stage
from ..calls import Call, Kernel, Rows, as_pixel

_RULES = (None, "constant", "edge", "reflect", "wrap", "nearest", "opencv-nearest")
_COLUMNS = len(Stage._fields)


class Line(NamedTuple):
    """For each image, what the positions along one axis of its result show."""

    indices: Array
    outside: Array
    """Whether that is the fill."""


def columns_of(stages: list[Stage]) -> list[Column]:
    """Rules count from 1, so that a table can be padded with zeros for rows with fewer stages."""
    return [column for rule, *numbers in stages for column in (_RULES.index(rule) + 1, *numbers)]


def bordered(indices: Array, length: Array | int, border: str | None) -> Array:
    """The index that a border repeats at each of these, or else the nearest one."""
    if border == "wrap":
        return indices % length
    if border == "reflect":
        period = np.maximum(2 * length - 2, 1)
        mirrored: Array = np.minimum(indices % period, -indices % period)
        return mirrored
    return np.minimum(np.maximum(indices, 0), length - 1)


def _nearest(indices: Array, rule: str, new_length: Array, length: Array) -> Array:
    """Each library's own arithmetic, so that exact ties fall the same way."""
    if rule == "opencv-nearest":
        return (indices * (1 / (new_length / length))).astype(np.int64)
    steps = np.repeat(length / new_length, indices.max() + 1, axis=1)
    steps[:, 0] /= 2
    return np.take_along_axis(steps.cumsum(axis=1), indices, axis=1).astype(np.int64)


def _back_through(line: Line, rules: Array, axis: Array) -> None:
    for code in set(rules.tolist()) - {0}:
        rule, rows = _RULES[code - 1], slice(None) if (rules == code).all() else rules == code
        start, step, length = axis[rows].T[..., None]
        if rule in ("nearest", "opencv-nearest"):
            indices = _nearest(line.indices[rows], rule, step, length)
        else:
            indices = start + step * line.indices[rows]
        if rule == "constant":
            line.outside[rows] |= (indices < 0) | (indices >= length)
        line.indices[rows] = bordered(indices, length, rule)


def traced(table: Array, width: int, height: int) -> tuple[Line, Line, Array]:
    """Where the columns and the rows of each result come from, and whether the two are swapped."""
    count, table = len(table), table.astype(np.int64)
    across, down = (
        Line(np.tile(np.arange(side), (count, 1)), np.zeros((count, side), bool))
        for side in (width, height)
    )
    swapped = np.zeros((count, 1), bool)
    for at in reversed(range(0, table.shape[1], _COLUMNS)):
        rules, swaps, x, y = np.split(table[:, at : at + _COLUMNS], [1, 2, 5], axis=1)
        _back_through(across, rules[:, 0], np.where(swapped, y, x))
        _back_through(down, rules[:, 0], np.where(swapped, x, y))
        swapped ^= swaps != 0
    return across, down, swapped


def filling(across: Line, down: Line, fill: Pixel | None) -> Call | None:
    """The call that paints what lies outside, if there is a fill."""
    outside = across.outside[:, None, None], down.outside[:, None, :, None]
    return None if fill is None else Call(_fill, (*outside, as_pixel(fill)))


def _fill(images: Tensor, across: Tensor, down: Tensor, fill: Tensor) -> Tensor:
    return torch.where(across | down, fill.to(images.dtype), images)


def picked(images: Tensor, which: Tensor, offsets: Tensor) -> Tensor:
    """The pixels at (N, H, W) offsets into the planes of the images that `which` numbers."""
    channels = torch.arange(images.shape[1], device=images.device).view(-1, 1, 1)
    return images.flatten(2)[which.view(-1, 1, 1, 1), channels, offsets.unsqueeze(1)]


def prepare_move(rows: Rows, fill: Pixel | None) -> Call:
    across, down, swapped = traced(rows.numbers, *rows.new_canvas)
    pitch = rows.canvas[0]
    # The clipping keeps the padding of a row without stages inside the tensor.
    sides = np.where(swapped, rows.sizes[:, ::-1], rows.sizes)
    columns = np.minimum(across.indices, sides[:, :1] - 1) * np.where(swapped, pitch, 1)
    lines = np.minimum(down.indices, sides[:, 1:] - 1) * np.where(swapped, 1, pitch)
    return Call(
        _move, (rows.which, columns[:, None], lines[..., None], filling(across, down, fill))
    )


def _move(images: Tensor, which: Tensor, across: Tensor, down: Tensor, fill: Call | None) -> Tensor:
    moved = picked(images, which, down + across)
    return fill(moved) if fill else moved


MOVE = Kernel(prepare_move, computes=False, gathers=True, takes_padding=True)
