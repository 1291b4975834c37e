"""Painting pixels and boxes in place, in HWC images of any strides."""

import math
from collections.abc import Sequence

import numpy as np

from ...arrays import FLOAT32, FLOAT64, INT64, Array
from ...plan.operations import NoiseFill, Paste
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


def erase_box(
    image: Array, paste: Paste, seed: int, x: int, y: int, width: int, height: int
) -> None:
    _fill(image, np.array([(x, y, x + width, y + height)], INT64), paste, seed)


def erase_holes(image: Array, paste: Paste, seed: int, count: int, *shares: float) -> None:
    """Paint `count` boxes anywhere. `shares` bound their width and then their height."""
    boxes = np.empty((count, 4), INT64)
    scatter = loop("erase.scatter", (INT64, 2), int, int, (FLOAT64, 1), int)
    scatter(boxes, image.shape[1], image.shape[0], np.array(shares, FLOAT64), seed)
    _fill(image, boxes, paste, seed + 1)


def erase_grid(
    image: Array, paste: Paste, seed: int, x: int, y: int, pitch: int, hole: int
) -> None:
    """Paint squares of side `hole` that lie `pitch` apart, one of them at (x, y)."""
    lefts = np.arange(x - pitch, image.shape[1], pitch)
    tops = np.arange(y - pitch, image.shape[0], pitch)[:, None]
    boxes = np.empty((len(tops), len(lefts), 4), INT64)
    boxes[..., 0], boxes[..., 1] = lefts, tops
    boxes[..., 2:] = boxes[..., :2] + hole
    _fill(image, boxes.reshape(-1, 4), paste, seed)


def _fill(image: Array, boxes: Array, paste: Paste, seed: int) -> None:
    """Paint each (left, top, right, bottom) in place."""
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
