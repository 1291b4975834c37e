"""Which columns of an output row land on a canvas."""

from .simd import Pointer, helper


@helper
def narrowed(
    m: Pointer, x: float, y: float, margin: float, low: float, high: float
) -> tuple[float, float]:
    """Those of the columns from `low` to `high` that land at least `margin` inside a canvas.

    `m` is a 3×3 matrix onto it, then its width and height. (x, y) is the centre of column 0.
    """
    depth = m[6] * x + m[7] * y + m[8]
    for side in range(4):
        axis = m + side // 2 * 3
        sign, edge = (-1.0, m[9 + side // 2] - margin) if side % 2 else (1.0, margin)
        slope = sign * (axis[0] - edge * m[6])
        start = sign * (axis[0] * x + axis[1] * y + axis[2] - edge * depth)
        if slope > 0 and start + slope * low < 0:
            low = -start / slope
        elif slope < 0 and start + slope * high < 0:
            high = -start / slope
        elif slope == 0 and start < 0:
            high = -1.0
    return low, high
