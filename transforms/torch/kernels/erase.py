"""Painting boxes and scattered pixels.

Where they lie is a draw, so the host marks it on a map with a number for each pixel.
"""

import math

import numpy as np
import torch
from torch import Tensor

from ...cpu.kernels import erase
from ...plan.operations import NoiseFill, Paste
from ..calls import Call, Kernel, Rows, as_pixel
from .colour import clipped, with_the_rest
from .noise import noise_at


def _prepare_boxes(rows: Rows, boxes_of: erase.Boxes, paste: Paste, is_whole: bool) -> Call:
    found = [
        boxes_of(*size, *(int(n) if n.is_integer() else n for n in numbers))
        for size, numbers in zip(rows.sizes.tolist(), rows.numbers.tolist(), strict=True)
    ]
    most = max(len(boxes) for boxes, _ in found)
    marks = np.zeros((len(found), 1, *rows.canvas[::-1]), np.uint8 if most < 256 else np.int32)
    # For each mark: the seed, and what gives a pixel's place in its box's noise.
    table = np.zeros((3, len(found), most + 1), np.int64)
    for row, ((boxes, seed), (width, height)) in enumerate(zip(found, rows.sizes, strict=True)):
        corners = boxes.clip(0, (width, height, width, height)).tolist()
        for mark, (left, top, right, bottom) in enumerate(corners, 1):
            marks[row, 0, top:bottom, left:right] = mark
            table[:, row, mark] = seed + mark - 1, right - left, top * (right - left) + left
    if isinstance(paste, NoiseFill):
        return Call(_paint_noise, (marks, table, *paste, is_whole))
    return Call(_paint, (marks, as_pixel(paste)))


def _paint(images: Tensor, marks: Tensor, pixel: Tensor) -> Tensor:
    painted = torch.where(marks > 0, pixel.to(images.dtype), images[:, : pixel.shape[-3]])
    return with_the_rest(painted, images)


def _paint_noise(
    images: Tensor, marks: Tensor, table: Tensor, colours: int, white: float | None, is_whole: bool
) -> Tensor:
    by_pixel = table.gather(2, marks.flatten(1).long().expand(3, -1, -1))
    seeds, pitch, first = by_pixel.view(3, *marks.shape)
    channel, y, x = (torch.arange(n, device=images.device) for n in (colours, *marks.shape[2:]))
    places = (y.unsqueeze(1) * pitch + x - first) * colours + channel.view(-1, 1, 1)
    noise = noise_at(seeds, places)
    noise = noise if white is None else clipped(noise * (white / 4) + white / 2, white or math.inf)
    return _paint(images, marks, noise.round_() if is_whole else noise)


def _prepare_speckle(rows: Rows, colours: int, salt: float, extremes: tuple[float, ...]) -> Call:
    marks = np.zeros((len(rows.numbers), *rows.canvas[::-1], 1), np.uint8)
    for own, (width, height), (seed, amount) in zip(marks, rows.sizes, rows.numbers, strict=True):
        erase.speckle(own[:height, :width], 1, int(seed), amount, salt, (1, 2))
    return Call(_speckle, (marks[:, None, ..., 0], colours, np.array(extremes)))


def _speckle(images: Tensor, marks: Tensor, colours: int, extremes: Tensor) -> Tensor:
    black, white = extremes.to(images.dtype)
    return _paint(images, marks, torch.where(marks > 1, white, black).expand(-1, colours, -1, -1))


BOXES = Kernel(_prepare_boxes, computes=False, takes_padding=True)
SPECKLE = Kernel(_prepare_speckle, computes=False, takes_padding=True)
