"""Erosion and dilation. Images are contiguous HWC, of a type in `NATIVE`.

What lies beyond the edge does not count. A shape of even size reaches further up and to the left.
"""

import math
from functools import lru_cache

import numpy as np

from ...arrays import INT64, Array, largest
from .compiling import loop


@lru_cache(maxsize=32)
def spans_of(width: int, height: int, ellipse: bool) -> Array:
    """(down, first, last) for each row of the shape, the widest first. The ellipse is OpenCV's."""
    across, down, spans = width // 2, height // 2, []
    for y in sorted(range(-down, height - down), key=abs):
        reach = round(across * math.sqrt(1 - (y / down) ** 2)) if ellipse and down else across
        spans.append((y, -reach, min(reach, width - across - 1)))
    return np.array(spans, INT64)


def extreme(
    image: Array, out: Array, is_largest: bool, width: int, height: int, ellipse: bool
) -> None:
    """The largest or smallest value within the shape around each pixel."""
    dtype, sign = image.dtype, int(is_largest)
    neutral = largest(dtype) if not is_largest else -math.inf if dtype.kind == "f" else 0
    compiled = loop("morphology.extreme", (dtype, 3), (dtype, 3), (INT64, 2), dtype, sign)
    compiled(image, out, spans_of(width, height, ellipse), neutral, sign)
