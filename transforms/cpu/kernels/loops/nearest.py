"""Copy the source pixel that holds each output pixel's centre."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from ....arrays import Array
from ..codes import CONSTANT, EDGE, WRAP
from .emitter import Emitter, nothing, primitive
from .simd import (
    LANES,
    Constant,
    Pointer,
    allocate,
    constant,
    copy,
    helper,
    pointer,
    prefetch,
    release,
)
from .spans import narrowed

X, Y = 0.5 + 3e-6, 0.5 + 2e-6
"""A pixel's centre, nudged so that rounding does not decide between two source pixels."""
MAP = 12
"""Columns for each map."""
AHEAD = 8
"""How many rows ahead the source and the output are fetched."""
BITS = 32
"""The fraction of a fixed-point position."""


@primitive(nothing)
def _gather_bytes(e: Emitter, source: Any, offsets: Any, target: Any) -> None:
    """Copy 16 scattered bytes with one store, since stores are scarcer than loads."""
    values = ir.VectorType(ir.IntType(8), LANES)(None)
    for lane in range(LANES):
        offset = e.ir.load(e.at(offsets, cgutils.intp_t(lane)))
        values = e.ir.insert_element(values, e.ir.load(e.at(source, offset)), ir.IntType(32)(lane))
    e.store(target, values)


@helper
def _compose(maps: Pointer, columns: int, canvases: Pointer) -> None:
    """The same maps, each leading all the way from the final output."""
    copy(maps, canvases, columns)
    for at in range(MAP, columns, MAP):
        for k in range(9):
            row, column = maps + (at + k // 3 * 3), canvases + (at - MAP + k % 3)
            canvases[at + k] = row[0] * column[0] + row[1] * column[3] + row[2] * column[6]


@helper
def _bordered(position: float, length: float, border: float) -> float:
    """The position that shows at one outside the image, or NaN for the fill."""
    if border == CONSTANT or math.isnan(position):
        return math.nan
    if border == WRAP:
        return position - float(np.floor(position / length)) * length
    if border == EDGE or length == 1:
        return 0.5 if position < 0 else length - 0.5
    period = 2 * length - 2
    return 0.5 + abs(position - 0.5 - float(np.floor((position - 0.5) / period + 0.5)) * period)


@helper
def _traced(maps: Pointer, columns: int, x: float, y: float) -> tuple[float, float]:
    """The source position that shows at (x, y), map by map. It has a NaN if the fill shows."""
    for at in range(0, columns, MAP):
        m = maps + at
        depth = m[6] * x + m[7] * y + m[8]
        x, y = m[0] * x + m[1] * y + m[2], m[3] * x + m[4] * y + m[5]
        if depth != 1:
            x, y = x / depth, y / depth
        x = x if 0 <= x < m[9] else _bordered(x, m[9], m[11])
        y = y if 0 <= y < m[10] else _bordered(y, m[10], m[11])
    return x, y


@helper
def _span(canvases: Pointer, columns: int, y: float, width: int) -> tuple[int, int]:
    """The first column of a row that lands on every canvas, and the column after the last."""
    low, high = 0.0, width - 1.0
    for at in range(0, columns, MAP):
        low, high = narrowed(canvases + at, X, y, 0.0, low, high)
    return (math.ceil(low), math.floor(high) + 1) if low <= high else (0, 0)


@helper
def _within(position: float, length: int) -> float:
    """Whatever the table says, no read leaves the source."""
    return 0.0 if not position > 0 else position if position < length - 1e-6 else length - 1e-6


@helper
def _line(first: float, step: float, count: int, length: int) -> tuple[int, int]:
    """The fixed-point start and step of `count` positions."""
    start = int(_within(first, length) * (1 << BITS))
    end = int(_within(first + step * (count - 1), length) * (1 << BITS))
    return start, int((end - start) / (count - 1)) if count > 1 else 0


def nearest(images: Array, out: Array, table: Array, fill: Array, known: Constant) -> None:
    """`known` is a pixel's size in bytes, or 0 for any size."""
    count, height, width, size = out.shape
    size, stride = constant(known) or size, images.strides[1]
    _, rows, columns, _ = images.shape
    numbers = table.shape[1]
    canvases, repeats = allocate(numbers, 0.0), False
    for at in range(0, numbers, MAP):
        repeats |= table[0, at + 11] != CONSTANT
    m = canvases + (numbers - MAP)
    blank, offsets = allocate(width * size, pointer(fill)[0]), allocate(width, 0)
    for i in range(width):
        copy(pointer(fill), blank + i * size, size)
    for n in range(count):
        source = pointer(images) + n * images.strides[0]
        maps = pointer(table) + (n * numbers if n < table.shape[0] else 0)
        _compose(maps, numbers, canvases)
        affine = m[6] == 0 and m[7] == 0 and m[8] == 1
        across, downward, deeper = m[0], m[3], m[6]
        ahead = int(AHEAD * m[4]) * stride + int(AHEAD * m[1]) * size if affine else 0
        for row in range(height):
            line = pointer(out) + (n * out.strides[0] + row * width * size)
            near, far = _span(canvases, numbers, row + Y, width)
            copy(blank, line, near * size)
            copy(blank, line + far * size, (width - far) * size)
            for k in range(width - (far - near) if repeats else 0):
                i = k if k < near else k + far - near
                x, y = _traced(maps, numbers, i + X, row + Y)
                if not math.isnan(x + y):
                    u, v = int(_within(x, columns)), int(_within(y, rows))
                    copy(source + (v * stride + u * size), line + i * size, size)
            x = m[0] * (near + X) + m[1] * (row + Y) + m[2]
            y = m[3] * (near + X) + m[4] * (row + Y) + m[5]
            line = line + near * size
            if affine:
                u, along = _line(x, m[0], far - near, columns)
                v, down = _line(y, m[3], far - near, rows)
                for i in range(far - near):
                    offsets[i] = np.int32(v >> BITS) * np.int32(stride) + (u >> BITS) * size
                    u, v = u + along, v + down
            else:
                depth = m[6] * (near + X) + m[7] * (row + Y) + m[8]
                for i in range(far - near):
                    scale = 1 / (depth + deeper * i)
                    u = int(_within((x + across * i) * scale, columns))
                    v = int(_within((y + downward * i) * scale, rows))
                    offsets[i] = v * stride + u * size
            for i in range(0, far - near, 64 // size + 1):
                prefetch(source + (offsets[i] + ahead))
                prefetch(line + (i + AHEAD * width) * size)
            # Copying is kept apart, so that the loops above run on vectors.
            whole = (far - near) // LANES * LANES if constant(known) == 1 else 0
            for i in range(0, whole, LANES):
                _gather_bytes(source, offsets + i, line + i)
            for i in range(whole, far - near):
                copy(source + offsets[i], line + i * size, size)
    release(blank)
    release(offsets)
    release(canvases)
