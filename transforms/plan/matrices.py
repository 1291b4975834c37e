"""3×3 matrices as nine columns, row by row. Positions are (x, y), with pixel i at [i, i + 1)."""

import math
from typing import TypeAlias

from .columns import Column, apply, sqrt

Matrix: TypeAlias = tuple[Column, ...]

IDENTITY: Matrix = (1, 0, 0, 0, 1, 0, 0, 0, 1)


def scaling(x: Column, y: Column, left: Column = 0, top: Column = 0) -> Matrix:
    """Scale, then shift."""
    return (x, 0, left, 0, y, top, 0, 0, 1)


def product(first: Matrix, second: Matrix) -> Matrix:
    """`first @ second`."""
    a, b, c, d, e, f, g, h, i = first
    j, k, m, n, o, p, q, r, s = second
    return (
        *(a * j + b * n + c * q, a * k + b * o + c * r, a * m + b * p + c * s),
        *(d * j + e * n + f * q, d * k + e * o + f * r, d * m + e * p + f * s),
        *(g * j + h * n + i * q, g * k + h * o + i * r, g * m + h * p + i * s),
    )


def mapped(matrix: Matrix, x: Column, y: Column) -> tuple[Column, Column]:
    a, b, c, d, e, f, g, h, i = matrix
    depth = g * x + h * y + i
    return (a * x + b * y + c) / depth, (d * x + e * y + f) / depth


def stretch(matrix: Matrix, width: Column, height: Column) -> tuple[Column, Column]:
    """Source pixels for each output pixel, along the source's x and y, at the output's centre."""
    a, b, _, d, e, _, g, h, i = matrix
    x, y = mapped(matrix, width / 2, height / 2)
    depth = abs(g * width / 2 + h * height / 2 + i)
    a, b, d, e = a - x * g, b - x * h, d - y * g, e - y * h
    return sqrt(a * a + b * b) / depth, sqrt(d * d + e * e) / depth


def cos_sin(degrees: Column) -> tuple[Column, Column]:
    radians = degrees % 360 * (math.pi / 180)
    return apply(math.cos, radians), apply(math.sin, radians)
