"""Paint the fill wherever a folded warp looks past the edge of an image that it skipped."""

import math

from ....arrays import Array
from .simd import Pointer, copy, helper, pointer, splat, store_first
from .spans import narrowed


@helper
def _span(m: Pointer, y: float, margin: float, width: int) -> tuple[int, int]:
    """The columns of a row that land at least `margin` inside the canvas."""
    low, high = narrowed(m, 0.5, y, margin, 0.0, width - 1.0)
    return (math.ceil(low), math.floor(high) + 1) if low <= high else (width, width)


@helper
def _cover(position: float, length: float) -> float:
    inside = (position if position < length - position else length - position) + 0.5
    return 1.0 if inside > 1 else inside if inside > 0 else 0.0


def frame(image: Array, canvas: Array, blank: Array) -> None:
    """`canvas`: a 3×3 matrix onto it, its width and height, and the fill. `blank`: a row of fill.

    The edge blends over one pixel of the canvas, as bilinear sampling of it would.
    """
    height, width, channels = image.shape
    m, fill = pointer(canvas), pointer(blank)
    for y in range(height):
        row = pointer(image) + y * image.strides[0] // image.itemsize
        near, far = _span(m, y + 0.5, y * 0.0 - 0.5, width)
        inner, outer = _span(m, y + 0.5, y * 0.0 + 0.5, width)
        copy(fill, row, near * channels)
        copy(fill, row + far * channels, (width - far) * channels)
        x = near
        while x < far:
            if inner <= x < outer:
                x = outer
                continue
            depth = m[6] * (x + 0.5) + m[7] * (y + 0.5) + m[8]
            share = _cover((m[0] * (x + 0.5) + m[1] * (y + 0.5) + m[2]) / depth, m[9])
            share *= _cover((m[3] * (x + 0.5) + m[4] * (y + 0.5) + m[5]) / depth, m[10])
            for c in range(channels):
                value = row + (x * channels + c)
                store_first(value, splat(share * value[0] + (1 - share) * m[11 + c]))
            x += 1
