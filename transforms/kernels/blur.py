"""Filters over neighbouring pixels. Images are contiguous HWC, of a type in `NATIVE`.

Beyond the edge, the image is mirrored about its outermost pixels.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .adapters import by_channel
from .arrays import FLOAT32, FLOAT64, UINT8, Array
from .threads import opencv


def gaussian(image: Array, out: Array, sigma: float, radius: int) -> None:
    size = 2 * radius + 1
    opencv().GaussianBlur(image, (size, size), sigma, out, sigma)


def box(image: Array, out: Array, size: int) -> None:
    opencv().blur(image, (size, size), out)


def motion(image: Array, out: Array, length: int, degrees: float) -> None:
    kernel = np.zeros((length + 2, length + 2), FLOAT32)
    middle = length // 2 + 1
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    for step in range(1 - middle, middle):
        kernel[middle - round(step * sin), middle + round(step * cos)] += 1 / length
    opencv().filter2D(image, -1, kernel, out)


def sharpness(image: Array, out: Array, factor: float) -> None:
    """Pillow's: scale the distance from a slightly smoothed image. The outermost pixels stay."""
    kernel = np.full((3, 3), (1 - factor) / 13)
    kernel[1, 1] = factor + 5 * (1 - factor) / 13
    opencv().filter2D(image, -1, kernel, out)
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
