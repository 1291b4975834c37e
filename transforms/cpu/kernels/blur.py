"""Filters over neighbouring pixels. Images are contiguous HWC, of a type in `NATIVE`.

Beyond the edge, the image is mirrored about its outermost pixels.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...arrays import FLOAT64, UINT8, UINT16, Array, working_type
from .adapters import by_channel
from .codes import MOST_FIXED_TAPS
from .compiling import loop
from .threads import opencv

_NOTHING_ACROSS = np.empty(0)
_SMALL_BOX = 9
"""Up to this size, adding every tap is quicker than keeping sums."""


def _convolve(
    image: Array, out: Array, taps: Array, across: Array = _NOTHING_ACROSS, *, blurs: bool = True
) -> None:
    """A kernel that `blurs` has no negative weight, so bytes can be blended in fixed point."""
    is_fixed = blurs and image.dtype == UINT8 and len(taps) <= MOST_FIXED_TAPS
    pixels, lanes = (image.dtype, 3), UINT16 if is_fixed else working_type(image.dtype)
    compiled = loop("convolve.convolve", pixels, pixels, (FLOAT64, 1), (FLOAT64, 2), lanes)
    compiled(image, out, across, taps, 0)


@lru_cache(maxsize=16)
def _bell(sigma: float, radius: int) -> Array:
    steps = range(-radius, radius + 1)
    heights = [math.exp(-(step / sigma) * (step / sigma) / 2) for step in steps]
    taps, total = np.zeros((len(steps), 3)), sum(heights)
    taps[:, 0], taps[:, 2] = list(steps), [height / total for height in heights]
    return taps


def gaussian(image: Array, out: Array, sigma: float, radius: int) -> None:
    taps = _bell(sigma, radius)
    _convolve(image, out, taps, across=taps[:, 2])


def box(image: Array, out: Array, size: int) -> None:
    if size <= _SMALL_BOX:
        gaussian(image, out, math.inf, size // 2)  # With an infinite sigma, all weights are equal.
    else:
        pixels = (image.dtype, 3)
        loop("box.box", pixels, pixels, int, working_type(image.dtype))(image, out, size, 0.0)


def motion(image: Array, out: Array, length: int, degrees: float) -> None:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    steps = range(-(length // 2), length // 2 + 1)
    _convolve(image, out, np.array([(round(-s * sin), round(s * cos), 1 / length) for s in steps]))


@lru_cache(maxsize=16)
def _disc(radius: int) -> Array:
    steps = range(-radius, radius + 1)
    places = [(y, x) for y in steps for x in steps if x * x + y * y <= radius * radius]
    return np.array([(*place, 1 / len(places)) for place in places])


def disc(image: Array, out: Array, radius: int) -> None:
    _convolve(image, out, _disc(radius))


@lru_cache(maxsize=16)
def _sharpening(factor: float) -> Array:
    share, steps = (1 - factor) / 13, (-1, 0, 1)
    return np.array([(y, x, share if x or y else factor + 5 * share) for y in steps for x in steps])


def sharpness(image: Array, out: Array, factor: float) -> None:
    """Pillow's: scale the distance from a slightly smoothed image. The outermost pixels stay."""
    _convolve(image, out, _sharpening(factor), blurs=False)
    out[0], out[-1], out[:, 0], out[:, -1] = image[0], image[-1], image[:, 0], image[:, -1]


def median(image: Array, out: Array, size: int) -> None:
    """Beyond the edge, this one repeats the outermost pixels."""
    takes_any_size = image.dtype == UINT8 and image.shape[2] in (1, 3, 4)
    if takes_any_size or (size <= 5 and image.dtype != FLOAT64):
        opencv().medianBlur(image, size, out)
    elif image.dtype == UINT8:
        by_channel(image, out, median, size)
    else:  # OpenCV has no median for these.
        radius, middle = size // 2, size * size // 2
        padded = np.pad(image, ((radius, radius), (radius, radius), (0, 0)), "edge")
        for row, windows in zip(
            out, sliding_window_view(padded, (size, size), (0, 1)), strict=True
        ):
            row[...] = np.partition(windows.reshape(*row.shape, -1), middle)[..., middle]
