"""Invert a dense field at single points, by Newton's method."""

import math

from ....arrays import Array
from .simd import helper

CLOSE = 1e-8
"""The squared miss, in pixels, at which a point counts as found."""
SEARCHED = 24
"""Rows and columns of the grid that gives a second start."""


@helper
def _read(field: Array, axis: int, u: float, v: float) -> tuple[float, float, float]:
    """The field at column u and row v, and its slopes. Past the edge it shifts as at the edge."""
    last_row, last_column = field.shape[0] - 1, field.shape[1] - 1
    x = 0.0 if not u > 0 else u if u < last_column else float(last_column)
    y = 0.0 if not v > 0 else v if v < last_row else float(last_row)
    right, bottom = int(x) + (x < last_column), int(y) + (y < last_row)
    left, top = right - (right > 0), bottom - (bottom > 0)
    s, t = x - left, y - top
    a, b = float(field[top, left]), float(field[top, right])
    c, d = float(field[bottom, left]), float(field[bottom, right])
    upper, lower = a + (b - a) * s, c + (d - c) * s
    by_u = (b - a) * (1 - t) + (d - c) * t if x == u and last_column else 1.0 - axis
    by_v = lower - upper if y == v and last_row else 0.0 + axis
    return upper + (lower - upper) * t + (v - y if axis else u - x), by_u, by_v


@helper
def _solve(
    columns: Array, rows: Array, x: float, y: float, u: float, v: float
) -> tuple[float, float, float]:
    """From (u, v), the best place found for (x, y), and its squared miss."""
    best, best_u, best_v = math.inf, u, v
    for _ in range(60):
        shown_x, a, b = _read(columns, 0, u, v)
        shown_y, c, d = _read(rows, 1, u, v)
        dx, dy = x - shown_x, y - shown_y
        if not dx * dx + dy * dy < best:
            u, v = (u + best_u) / 2, (v + best_v) / 2
            continue
        best, best_u, best_v = dx * dx + dy * dy, u, v
        if best < CLOSE:
            break
        determinant = a * d - b * c
        if abs(determinant) > 1e-6:
            dx, dy = (d * dx - b * dy) / determinant, (a * dy - c * dx) / determinant
        u, v = u + dx, v + dy
    return best, best_u, best_v


def undisplace(points: Array, columns: Array, rows: Array) -> None:
    height, width = columns.shape
    for n in range(len(points)):
        x, y = points[n, 0] - 0.5, points[n, 1] - 0.5
        miss, u, v = _solve(columns, rows, x, y, x, y)
        if miss >= CLOSE:
            nearest, start_u, start_v = math.inf, x, y
            for j in range(SEARCHED * SEARCHED):
                row = j // SEARCHED * (height - 1) // (SEARCHED - 1)
                column = j % SEARCHED * (width - 1) // (SEARCHED - 1)
                dx, dy = columns[row, column] - x, rows[row, column] - y
                if dx * dx + dy * dy < nearest:
                    nearest, start_u, start_v = dx * dx + dy * dy, float(column), float(row)
            second, second_u, second_v = _solve(columns, rows, x, y, start_u, start_v)
            if second < miss:
                u, v = second_u, second_v
        points[n, 0], points[n, 1] = u + 0.5, v + 0.5
