"""3×3 matrices as nine columns, row by row. Positions are (x, y), with pixel i at [i, i + 1)."""

import math
from typing import TypeAlias

from .columns import AnyColumn, Column, apply, every, sqrt, where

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


def mapped(matrix: Matrix, x: Column, y: Column) -> tuple[AnyColumn, AnyColumn]:
    a, b, c, d, e, f, g, h, i = matrix
    depth = g * x + h * y + i
    return (a * x + b * y + c) / depth, (d * x + e * y + f) / depth


def stretch(matrix: Matrix, across: Column, down: Column) -> tuple[Column, Column]:
    """Source pixels for each output pixel, along the source's x and y, at this output position."""
    a, b, _, d, e, _, g, h, i = matrix
    x, y = mapped(matrix, across, down)
    depth = abs(g * across + h * down + i)
    a, b, d, e = a - x * g, b - x * h, d - y * g, e - y * h
    return sqrt(a * a + b * b) / depth, sqrt(d * d + e * e) / depth


def determinant(matrix: Matrix) -> Column:
    a, b, c, d, e, f, g, h, i = matrix
    return a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)


def adjugate(matrix: Matrix) -> Matrix:
    """The inverse, but for a factor."""
    a, b, c, d, e, f, g, h, i = matrix
    return (
        *(e * i - f * h, c * h - b * i, b * f - c * e),
        *(f * g - d * i, a * i - c * g, c * d - a * f),
        *(d * h - e * g, b * g - a * h, a * e - b * d),
    )


def depths(matrix: Matrix, width: Column, height: Column) -> list[Column]:
    """What positions are divided by, at the four corners of an image."""
    g, h, i = matrix[6:]
    return [g * x + h * y + i for x in (0, width) for y in (0, height)]


def is_ahead(matrix: Matrix, width: Column, height: Column) -> AnyColumn:
    """Whether the depth is positive at the centre of an image. The negated matrix maps alike."""
    g, h, i = matrix[6:]
    return g * width + h * height + 2 * i > 0


def turned_ahead(matrix: Matrix, width: Column, height: Column) -> Matrix:
    """The same map, with a positive depth for what is in view."""
    ahead = is_ahead(matrix, width, height)
    return matrix if every(ahead) else tuple(where(ahead, x, -x) for x in matrix)


def cos_sin(degrees: Column) -> tuple[Column, Column]:
    radians = degrees % 360 * (math.pi / 180)
    return apply(math.cos, radians), apply(math.sin, radians)
