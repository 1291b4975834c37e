"""Dense maps that take more than a sum of rows and columns."""

import numpy as np

from ....arrays import Array
from .simd import allocate, helper, pointer, release


@helper
def _spline(index: int, spacing: float) -> tuple[int, float, float, float, float]:
    """The first of a pixel's four control points, and their cubic B-spline weights."""
    place = (index + 0.5) / spacing
    t = place - int(place)
    s = 1 - t
    a, b, d = s * s * s / 6, (3 * t * t * t - 6 * t * t + 4) / 6, t * t * t / 6
    return int(place), a, b, 1 - a - b - d, d


def spline(shifts: Array, spacing: float, fields: Array) -> None:
    """Each pixel's column and row, moved by a spline through control points `spacing` apart."""
    _, height, width = fields.shape
    lines = allocate(shifts.shape[1] * width, np.float32(0))
    for axis in range(2):
        for x in range(width):
            first, a, b, c, d = _spline(x, spacing)
            for row in range(shifts.shape[1]):
                p = pointer(shifts) + ((axis * shifts.shape[1] + row) * shifts.shape[2] + first)
                lines[row * width + x] = a * p[0] + b * p[1] + c * p[2] + d * p[3] + x * (1 - axis)
        for y in range(height):
            first, a, b, c, d = _spline(y, spacing)
            p, target = lines + first * width, pointer(fields) + (axis * height + y) * width
            wa, wc, wd, start = np.float32(a), np.float32(c), np.float32(d), np.float32(y * axis)
            for x in range(width):
                # As differences, so that a flat spline gives exactly the identity.
                middle = p[width + x]
                bend = wa * (p[x] - middle) + wc * (p[2 * width + x] - middle)
                target[x] = bend + wd * (p[3 * width + x] - middle) + middle + start
    release(lines)


def lens(k: float, fields: Array) -> None:
    """Each pixel's column and row, with its distance r from the centre scaled by 1 + k r²."""
    _, height, width = fields.shape
    gain = np.float32(4 * k / (width * width + height * height))
    centre_x, centre_y = np.float32((width - 1) / 2), np.float32((height - 1) / 2)
    for y in range(height):
        columns, rows = pointer(fields) + y * width, pointer(fields) + (height + y) * width
        v = np.float32(y) - centre_y
        for x in range(width):
            u = np.float32(np.int32(x)) - centre_x
            factor = np.float32(1) + gain * (u * u + v * v)
            columns[x], rows[x] = centre_x + u * factor, centre_y + v * factor
