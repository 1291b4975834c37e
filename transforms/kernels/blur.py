"""Filters over neighbouring pixels. Images are contiguous HWC, of a type in `NATIVE`.

Beyond the edge, the image is mirrored about its outermost pixels.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .adapters import by_channel
from .arrays import FLOAT64, UINT8, Array, working_type
from .compiling import loop
from .threads import opencv


def _convolve(
    image: Array, out: Array, across: Sequence[float], taps: Sequence[tuple[int, int, float]]
) -> None:
    pixels, work = (image.dtype, 3), working_type(image.dtype)
    compiled = loop("convolve.convolve", pixels, pixels, (FLOAT64, 1), (FLOAT64, 2), work)
    compiled(image, out, np.array(across, float), np.array(taps, float), 0.0)


def gaussian(image: Array, out: Array, sigma: float, radius: int) -> None:
    steps = range(-radius, radius + 1)
    bell = [math.exp(-(step / sigma) * (step / sigma) / 2) for step in steps]
    total = sum(bell)
    weights = [height / total for height in bell]
    _convolve(image, out, weights, [(step, 0, weights[radius + step]) for step in steps])


def box(image: Array, out: Array, size: int) -> None:
    opencv().blur(image, (size, size), out)


def motion(image: Array, out: Array, length: int, degrees: float) -> None:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    steps = range(-(length // 2), length // 2 + 1)
    _convolve(image, out, (), [(round(-s * sin), round(s * cos), 1 / length) for s in steps])


def sharpness(image: Array, out: Array, factor: float) -> None:
    """Pillow's: scale the distance from a slightly smoothed image. The outermost pixels stay."""
    share = (1 - factor) / 13
    taps = [(y, x, share if x or y else factor + 5 * share) for y in (-1, 0, 1) for x in (-1, 0, 1)]
    _convolve(image, out, (), taps)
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
