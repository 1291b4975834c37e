"""Erosion and dilation. Images are contiguous HWC, of a type in `NATIVE`.

What lies beyond the edge does not count. A shape of even size reaches further up and to the left.
"""

import math
from functools import lru_cache

import numpy as np

from ...arrays import INT64, Array
from .compiling import loop
from .memory import empty

_SMALL_RECTANGLE = 9
"""Up to this area, one pass over all its pixels is quicker than a pass for each axis."""


@lru_cache(maxsize=32)
def neighbours(width: int, height: int, ellipse: bool) -> Array:
    """(down, right) for each pixel of the shape. The ellipse is OpenCV's."""
    across, down, places = width // 2, height // 2, []
    for y in range(-down, height - down):
        reach = round(across * math.sqrt(1 - (y / down) ** 2)) if ellipse and down else across
        places += [(y, x) for x in range(-reach, min(reach + 1, width - across))]
    return np.array(places, INT64)


def extreme(
    image: Array, out: Array, largest: bool, width: int, height: int, ellipse: bool
) -> None:
    """The largest or smallest value within the shape around each pixel."""
    pixels, sign = (image.dtype, 3), int(largest)
    compiled = loop("morphology.extreme", pixels, pixels, (INT64, 2), sign)
    if ellipse or width * height <= _SMALL_RECTANGLE:
        compiled(image, out, neighbours(width, height, ellipse), sign)
    else:
        rows = empty(image.shape, image.dtype)
        compiled(image, rows, neighbours(width, 1, False), sign)
        compiled(rows, out, neighbours(1, height, False), sign)
