"""Noise, compression artefacts and erased boxes."""

import math
from collections.abc import Sequence
from functools import cache
from statistics import NormalDist
from typing import NamedTuple, TypeAlias

import numpy as np

from .adapters import by_channel
from .arrays import FLOAT32, Array, DType, rounded, working_type
from .compiling import loop
from .tone import as_bytes, scale

LONGEST_JPEG_SIDE = 65500

_INT64 = np.dtype(np.int64)


@cache
def _quantiles() -> Array:
    """The normal distribution in 65,536 equally likely values, which reach 4.3 deviations."""
    shares = (np.arange(1 << 15) + 0.5) / (1 << 16)
    lower = np.array(list(map(NormalDist().inv_cdf, shares.tolist())), FLOAT32)
    return np.concatenate([lower, -lower[::-1]])


def uniform_noise(seed: int, count: int) -> Array:
    """`count` numbers from 0 up to 1."""
    values = np.empty(count)
    loop("damage.uniform", (values.dtype, 1), int)(values, seed)
    return values


def add_noise(image: Array, out: Array, seed: int, sigma: float, ceiling: float) -> None:
    """Add normal noise to a contiguous image, and clip to 0..`ceiling` if that is finite."""
    pixels, work = (image.dtype, 3), working_type(image.dtype)
    compiled = loop("damage.add_noise", pixels, pixels, (FLOAT32, 1), int, work, work, work)
    compiled(image, out, _quantiles(), seed, sigma, 0 if ceiling < math.inf else -ceiling, ceiling)


@cache
def _word(dtype: DType) -> DType:
    """Painting only copies bits, so one loop serves all number types of a size."""
    return np.dtype(f"u{dtype.itemsize}")


def speckle(
    image: Array, colours: int, seed: int, amount: float, salt: float, extremes: Sequence[float]
) -> None:
    """Set each pixel, with probability `amount`, to one of `extremes`: black and white."""
    word, values = _word(image.dtype), np.array(extremes, image.dtype)
    compiled = loop("damage.speckle", (word, 3), (word, 1), int, float, float)
    compiled(image[..., :colours].view(word), values.view(word), seed, amount, salt)


class Noise(NamedTuple):
    """A fill of normal noise in the first channels: about mid-grey, or standard without `white`."""

    colours: int
    white: float | None


Paste: TypeAlias = tuple[float, ...] | Noise
"""What boxes are painted with: noise, or a value for each of the first channels."""


def erase_box(
    image: Array, paste: Paste, seed: int, x: int, y: int, width: int, height: int
) -> None:
    _fill(image, np.array([(x, y, x + width, y + height)], _INT64), paste, seed)


def erase_holes(image: Array, paste: Paste, seed: int, count: int, low: float, high: float) -> None:
    """Paint `count` boxes anywhere, with sides of `low` to `high` times the image's."""
    boxes = np.empty((count, 4), _INT64)
    scatter = loop("damage.scatter", (_INT64, 2), int, int, float, float, int)
    scatter(boxes, image.shape[1], image.shape[0], low, high, seed)
    _fill(image, boxes, paste, seed + 1)


def erase_grid(
    image: Array, paste: Paste, seed: int, x: int, y: int, pitch: int, hole: int
) -> None:
    """Paint squares of side `hole` that lie `pitch` apart, one of them at (x, y)."""
    lefts = np.arange(x - pitch, image.shape[1], pitch)
    tops = np.arange(y - pitch, image.shape[0], pitch)[:, None]
    boxes = np.empty((len(tops), len(lefts), 4), _INT64)
    boxes[..., 0], boxes[..., 1] = lefts, tops
    boxes[..., 2:] = boxes[..., :2] + hole
    _fill(image, boxes.reshape(-1, 4), paste, seed)


def _fill(image: Array, boxes: Array, paste: Paste, seed: int) -> None:
    """Paint each (left, top, right, bottom) in place."""
    if not isinstance(paste, Noise):
        word, pixel = _word(image.dtype), np.array(paste, image.dtype)
        compiled = loop("damage.fill_boxes", (word, 3), (_INT64, 2), (word, 1))
        compiled(image[..., : len(paste)].view(word), boxes, pixel.view(word))
        return
    colours, white = paste
    mean, sigma = (0.0, 1.0) if white is None else (white / 2, white / 4)
    for number, (left, top, right, bottom) in enumerate(boxes.clip(0).tolist()):
        box = image[top:bottom, left:right, :colours]
        noise = np.full(box.shape, mean, FLOAT32)
        add_noise(noise, noise, seed + number, sigma, white or math.inf)
        box[...] = rounded(noise, image.dtype)


def jpeg(image: Array, out: Array, quality: int, white: float) -> None:
    """Encode a contiguous image and decode it again: RGB as colour, and else each channel."""
    import simplejpeg

    if image.shape[2] not in (1, 3):
        return by_channel(image, out, jpeg, quality, white)
    pixels, (space, sampling) = as_bytes(image, white), _JPEG_LAYOUTS[image.shape[2]]
    data = simplejpeg.encode_jpeg(pixels, quality, space, sampling, fastdct=False)
    decoded = out if pixels is image else pixels
    simplejpeg.decode_jpeg(data, space, fastdct=False, fastupsample=False, buffer=decoded)
    return None if decoded is out else scale(decoded, out, white / 255)


_JPEG_LAYOUTS = {1: ("GRAY", "Gray"), 3: ("RGB", "420")}
