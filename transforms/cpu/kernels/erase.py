"""Painting pixels and boxes in place, in HWC images of any strides."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from ...arrays import FLOAT32, FLOAT64, INT64, Array
from ...plan.operations import EraseBox, EraseGrid, EraseHoles, NoiseFill, Paste
from .compiling import loop
from .layouts import as_words, rounded
from .noise import add_noise


def speckle(
    image: Array, colours: int, seed: int, amount: float, salt: float, extremes: Sequence[float]
) -> None:
    """Set each pixel, with probability `amount`, to one of `extremes`: black and white."""
    word, values = as_words(image.dtype), np.array(extremes, image.dtype)
    compiled = loop("erase.speckle", (word, 3), (word, 1), int, float, float)
    compiled(image[..., :colours].view(word), values.view(word), seed, amount, salt)


def _box(_: int, __: int, seed: int, x: int, y: int, width: int, height: int) -> tuple[Array, int]:
    return np.array([(x, y, x + width, y + height)], INT64), seed


def _holes(width: int, height: int, seed: int, count: int, *shares: float) -> tuple[Array, int]:
    """`count` boxes anywhere. `shares` bound their width and then their height."""
    boxes = np.empty((count, 4), INT64)
    scatter = loop("erase.scatter", (INT64, 2), int, int, (FLOAT64, 1), int)
    scatter(boxes, width, height, np.array(shares, FLOAT64), seed)
    return boxes, seed + 1


def _grid(
    width: int, height: int, seed: int, x: int, y: int, pitch: int, hole: int
) -> tuple[Array, int]:
    """Squares of side `hole` that lie `pitch` apart, one of them at (x, y)."""
    lefts, tops = np.arange(x - pitch, width, pitch), np.arange(y - pitch, height, pitch)[:, None]
    boxes = np.empty((len(tops), len(lefts), 4), INT64)
    boxes[..., 0], boxes[..., 1] = lefts, tops
    boxes[..., 2:] = boxes[..., :2] + hole
    return boxes.reshape(-1, 4), seed


Boxes: TypeAlias = Callable[..., tuple[Array, int]]
"""From an image's size and a draw: each (left, top, right, bottom), and the seed of their noise."""
BOXES_OF: dict[type, Boxes] = {EraseBox: _box, EraseHoles: _holes, EraseGrid: _grid}


def erase(boxes_of: Boxes, image: Array, paste: Paste, *drawn: float) -> None:
    boxes, seed = boxes_of(image.shape[1], image.shape[0], *drawn)
    if not isinstance(paste, NoiseFill):
        word, pixel = as_words(image.dtype), np.array(paste, image.dtype)
        compiled = loop("erase.fill_boxes", (word, 3), (INT64, 2), (word, 1))
        compiled(image[..., : len(paste)].view(word), boxes, pixel.view(word))
        return
    colours, white = paste
    mean, sigma = (0.0, 1.0) if white is None else (white / 2, white / 4)
    for number, (left, top, right, bottom) in enumerate(boxes.clip(0).tolist()):
        box = image[top:bottom, left:right, :colours]
        noise = np.full(box.shape, mean, FLOAT32)
        add_noise(noise, noise, seed + number, sigma, white or math.inf)
        box[...] = rounded(noise, image.dtype)
