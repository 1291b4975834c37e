"""Map points and closed outlines from image to image, and clip them at each image's edges."""

import math

from ....arrays import Array
from .simd import Pointer, helper, pointer

TINY = 1e-9
"""Distances up to this, in pixels, are rounding."""


@helper
def _area(points: Pointer, count: int) -> float:
    total = 0.0
    for i in range(1, count - 1):
        at = points + 2 * i
        total += (at[0] - points[0]) * (at[3] - points[1])
        total -= (at[2] - points[0]) * (at[1] - points[1])
    return abs(total) / 2


@helper
def _clip(points: Pointer, count: int, a: float, b: float, c: float, scratch: Pointer) -> int:
    """Keep the part where ax + by + c is not negative. Returns -1 if that is all of it."""
    outside = False
    for i in range(count):
        outside |= a * points[2 * i] + b * points[2 * i + 1] + c < -TINY
    if not outside:
        return -1
    used, x, y = 0, points[2 * count - 2], points[2 * count - 1]
    for i in range(count):
        next_x, next_y = points[2 * i], points[2 * i + 1]
        here, there = a * x + b * y + c, a * next_x + b * next_y + c
        if (here > 0) != (there > 0):
            scratch[used] = x + (next_x - x) * here / (here - there)
            scratch[used + 1] = y + (next_y - y) * here / (here - there)
            used += 2
        if there > 0:
            scratch[used], scratch[used + 1] = next_x, next_y
            used += 2
        x, y = next_x, next_y
    for i in range(used):
        points[i] = scratch[i]
    return used // 2


@helper
def _doubles_back(before: Pointer, at: Pointer, after: Pointer) -> bool:
    ax, ay, bx, by = at[0] - before[0], at[1] - before[1], after[0] - at[0], after[1] - at[1]
    slack = TINY * (abs(ax) + abs(ay) + abs(bx) + abs(by))
    return bool(abs(ax * by - ay * bx) <= slack and ax * bx + ay * by <= slack)


@helper
def _trim_spurs(points: Pointer, count: int) -> int:
    """Clipping a concave outline leaves spurs of no width along the edge, which widen its box."""
    end = 0
    for i in range(0, 2 * count, 2):
        while end >= 4 and _doubles_back(points + (end - 4), points + (end - 2), points + i):
            end -= 2
        points[end], points[end + 1] = points[i], points[i + 1]
        end += 2
    while end >= 6:
        last = points + (end - 2)
        if _doubles_back(last, points, points + 2):
            points[0], points[1] = last[0], last[1]
        elif not _doubles_back(points + (end - 4), last, points):
            return end // 2
        end -= 2
    return 0


@helper
def _clamped(value: float, limit: float) -> float:
    return 0.0 if value < TINY else limit if value > limit - TINY else value


def carry(
    points: Array,
    ends: Array,
    table: Array,
    measures: Array,
    from_source: bool,
    scratch: Array,
    out: Array,
    out_ends: Array,
) -> int:
    """Returns the number of points in `out`, or -1 if it and `scratch` need more room."""
    used = start = 0
    for n in range(len(ends)):
        count, outline = ends[n] - start, pointer(out) + 2 * used
        if used + count > len(out):
            return -1
        for i in range(count):
            outline[2 * i], outline[2 * i + 1] = points[start + i, 0], points[start + i, 1]
        start = ends[n]
        for row in range(len(table)):
            m = pointer(table) + 11 * row
            whole, cut = _area(outline, count), False
            # Clipping comes before the division, which a point behind the horizon would spoil.
            for side in range(4):
                if used + 2 * count > len(out):
                    return -1
                axis = m + side // 2 * 3
                sign, edge = (-1.0, m[9 + side // 2]) if side % 2 else (1.0, 0.0)
                a, b = sign * axis[0] + edge * m[6], sign * axis[1] + edge * m[7]
                left = _clip(outline, count, a, b, sign * axis[2] + edge * m[8], pointer(scratch))
                if left >= 0:
                    count, cut = left, True
            if cut and whole > TINY:
                count = _trim_spurs(outline, count)
                measures[n, 1] *= _area(outline, count) / whole
            if from_source and row == 0:
                measures[n, 0], measures[n, 1] = _area(outline, count), 1.0
            for i in range(count):
                x, y = outline[2 * i], outline[2 * i + 1]
                depth = m[6] * x + m[7] * y + m[8]
                outline[2 * i] = _clamped((m[0] * x + m[1] * y + m[2]) / depth, m[9])
                outline[2 * i + 1] = _clamped((m[3] * x + m[4] * y + m[5]) / depth, m[10])
        measures[n, 1] *= count > 0
        measures[n, 2] = _area(outline, count)
        for k in range(2):
            low = high = outline[k] if count else math.nan
            for i in range(count):
                value = outline[2 * i + k]
                low, high = value if value < low else low, value if value > high else high
            measures[n, 3 + k], measures[n, 5 + k] = low, high
        used += count
        out_ends[n] = used
    return used


def carry_points(points: Array, seen: Array, owners: Array, tables: Array) -> None:
    for n in range(len(points)):
        for row in range(tables.shape[1]):
            m = pointer(tables) + 11 * (
                (owners[n] if len(tables) > 1 else 0) * tables.shape[1] + row
            )
            x, y = points[n, 0], points[n, 1]
            depth = m[6] * x + m[7] * y + m[8]
            x, y = (m[0] * x + m[1] * y + m[2]) / depth, (m[3] * x + m[4] * y + m[5]) / depth
            points[n, 0], points[n, 1] = x, y
            seen[n] &= depth > 0 and -TINY <= x <= m[9] + TINY and -TINY <= y <= m[10] + TINY
