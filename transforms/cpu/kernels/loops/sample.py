"""Sampling at positions given by a matrix or by dense maps.

Sixteen pixels whose taps all lie inside the image are blended as one vector a channel. Any others
are blended as one vector a pixel, which serves every border and any number of channels.
"""

from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from ....arrays import Array
from ..codes import CONSTANT, REFLECT, WRAP
from .emitter import Emitter, nothing, primitive
from .interpolation import OVERREAD, as_shares, interpolate_grid, interpolate_pixels
from .simd import (
    LANES,
    Constant,
    Pointer,
    Vector,
    allocate,
    clip,
    constant,
    copy,
    floor,
    fma,
    helper,
    if_less,
    load,
    merge,
    pointer,
    prefetch,
    release,
    splat,
    store,
)

FAR = 1 << 22
"""Positions are held within this, where float32 still counts whole pixels."""
INSIDE, OUTSIDE, MIXED = range(3)


def _within(e: Emitter, join: Any, x: Any, y: Any, low: Any, right: Any, bottom: Any) -> Any:
    """Bits for whether the positions lie in the bounds. `join` merges those of two registers."""
    compare, width, parts = e.ir.fcmp_ordered, LANES if e.has_wide_shuffles else LANES // 2, []
    for first in range(0, LANES, width):
        lanes = list(range(first, first + width))
        u, v, *bounds = (e.shuffle(each, lanes) for each in (x, y, low, right, bottom))
        starts = e.ir.and_(compare(">=", u, bounds[0]), compare(">=", v, bounds[0]))
        ends = e.ir.and_(compare("<", u, bounds[1]), compare("<", v, bounds[2]))
        parts.append(e.ir.and_(starts, ends))
    return e.ir.bitcast(reduce(join, parts), ir.IntType(width))


@primitive(lambda *_: types.boolean)
def _all_within(e: Emitter, *values: Any) -> Any:
    """`(x, y, low, right, bottom)`: whether all have `low <= x < right` and `low <= y < bottom`."""
    bits = _within(e, e.ir.and_, *values)
    return e.ir.icmp_signed("==", bits, bits.type(-1))


@primitive(lambda *_: types.boolean)
def _any_within(e: Emitter, *values: Any) -> Any:
    bits = _within(e, e.ir.or_, *values)
    return e.ir.icmp_signed("!=", bits, bits.type(0))


@primitive(nothing)
def _locate(e: Emitter, offsets: Any, x: Any, y: Any, channels: Any, stride: Any) -> None:
    """Store `x * channels + y * stride` for vectors of whole numbers."""
    narrow, wanted = (ir.VectorType(ir.IntType(n), LANES) for n in (32, e.kinds[0].dtype.bitwidth))

    def times(vector: Any, factor: Any) -> Any:
        factor = e.ir.trunc(factor, wanted.element)
        factors = e.ir.insert_element(wanted(None), factor, ir.IntType(32)(0))
        whole = e.ir.fptosi(vector, narrow)
        whole = whole if wanted == narrow else e.ir.sext(whole, wanted)
        return e.ir.mul(whole, e.shuffle(factors, [0] * LANES))

    e.store(offsets, e.ir.add(times(x, channels), times(y, stride)))


@helper
def _bordered(index: Vector, length: int, border: int) -> Vector:
    """The index that the border leads to. One that shows the fill is below zero."""
    last = length - 1
    if border == CONSTANT:
        return if_less(last, index, -1, index)
    if border == WRAP or (border == REFLECT and last):
        period = length if border == WRAP else 2 * last
        index = index - floor((index + 0.5) / period) * period
        index = if_less(last, index, period - index, index)
    return clip(index, 0, last)


@helper
def _find_taps(
    positions: Pointer, length: int, border: int, step: int, offsets: Pointer, taps: Constant
) -> Vector:
    """Store each tap's distance along one axis, negative for the fill. Returns the fractions."""
    at = load(positions, positions[0])
    at = if_less(-FAR, at, if_less(at, FAR, at, FAR), -FAR)
    first = floor(at)
    for tap in range(constant(taps)):
        # A tap of no weight must not bring in a NaN, so it reads the pixel that has all of it.
        index = if_less(first, at, first + tap, first + (constant(taps) - 1) // 2)
        _locate(offsets + tap * LANES, _bordered(index, length, border), first, step, 0)
    return at - first


@helper
def _sample_mixed(
    image: Array,
    xs: Pointer,
    ys: Pointer,
    count: int,
    border: int,
    spare: Pointer,
    grid: Pointer,
    lefts: Pointer,
    taps: Constant,
) -> None:
    """Sample `count` pixels into `spare`, behind its fill and its copy of the image's end."""
    rows, columns, channels = image.shape
    side, like, stride = constant(taps), grid[0], image.strides[0] // image.itemsize
    across, tops = grid + side * side * LANES, lefts + side * LANES
    down, room = across + LANES, channels + LANES
    store(across, as_shares(_find_taps(xs, columns, border, channels, lefts, taps), like))
    store(down, as_shares(_find_taps(ys, rows, border, stride, tops, taps), like))
    tail = (rows - 1) * stride + columns * channels - room
    for lane in range(count):
        for k in range(0, channels, LANES):
            for tap in range(side * side):
                u, v = lefts[tap % side * LANES + lane], tops[tap // side * LANES + lane]
                pixel = pointer(image) + (u + v) if u + v < tail else spare + (room + u + v - tail)
                store(grid + tap * LANES, load((spare if (u | v) < 0 else pixel) + k, like))
            blended = interpolate_grid(grid, splat(across[lane]), splat(down[lane]), taps)
            store(spare + (3 * room + lane * channels + k), blended)


def sample(
    image: Array,
    out: Array,
    matrix: Array,
    map_x: Array,
    map_y: Array,
    border: int,
    fill: Array,
    zero: float,
    like: float,
    known: Constant,
    taps: Constant,
) -> None:
    """Positions are indices. They come from the maps, or if those are empty from the matrix.

    Positions are floats like `zero`, and the blending is done in lanes like `like`. The image's
    rows lie in order, and `known` is the number of channels with code of its own.
    """
    height, width, channels = out.shape
    rows, columns, _ = image.shape
    size, source, m, side = image.itemsize, pointer(image), pointer(matrix), constant(taps)
    stride, blocks = image.strides[0] // size, (width + LANES - 1) // LANES
    xs = allocate((2 * blocks + 1) * LANES, zero)
    ys, ramp = xs + blocks * LANES, xs + 2 * blocks * LANES
    shares = allocate((2 * blocks + constant(known) + side * side + 2) * LANES, like)
    planes = shares + 2 * blocks * LANES
    grid = planes + constant(known) * LANES
    offsets, kinds = allocate(blocks * LANES, np.int32(0)), allocate(blocks + 2 * side * LANES, 0)
    mixed = kinds + blocks
    # Whole vectors are read, so the fill and the image's last values get a copy with room after it.
    room = channels + LANES
    spare = allocate(4 * room + 2 * LANES * channels, source[0])
    result, blank = spare + 3 * room, spare + (4 * room + LANES * channels)
    end = (rows - 1) * stride + columns * channels
    copied = room if room < end else end
    copy(source + (end - copied), spare + (2 * room - copied), copied)
    for lane in range(LANES):
        ramp[lane] = lane
        copy(pointer(fill), blank + lane * channels, channels)
    copy(pointer(fill), spare, channels)
    # Vector code keeps to the rows where it cannot read past the end, nor overflow its offsets.
    safe_rows, most_rows = rows - 1 - OVERREAD // (stride * size), ((1 << 31) - 1) // stride
    safe_rows = safe_rows if safe_rows < most_rows else most_rows
    none = splat(zero)
    right, bottom = none + (columns - side + 1), none + (safe_rows - side + 1)
    before, beside, below = none - side, none + columns, none + rows
    mapped, projective = map_x.shape[0] > 0, m[6] != 0 or m[7] != 0 or m[8] != 1
    step_x, step_y, step_depth = none + m[0], none + m[3], none + m[6]
    for row in range(height):
        first_x, first_y = none + (m[1] * row + m[2]), none + (m[4] * row + m[5])
        first_depth, lanes = none + (m[7] * row + m[8]), load(ramp, zero)
        for i in range(width if mapped else 0):
            xs[i], ys[i] = pointer(map_x)[row * width + i], pointer(map_y)[row * width + i]
        for block in range(blocks):
            at = block * LANES
            if mapped:
                x, y = load(xs + at, zero), load(ys + at, zero)
            else:
                x, y = fma(lanes, step_x, first_x), fma(lanes, step_y, first_y)
                if projective:
                    depth = fma(lanes, step_depth, first_depth)
                    x, y = x / depth, y / depth
                lanes = lanes + LANES
            x, y = x - (side / 2 - 1), y - (side / 2 - 1)  # The floor is now the first tap.
            if channels == constant(known) and _all_within(x, y, none, right, bottom):
                kinds[block], left, top = INSIDE, floor(x), floor(y)
                _locate(offsets + at, left, top, constant(known), stride)
                store(shares + 2 * at, as_shares(x - left, like))
                store(shares + (2 * at + LANES), as_shares(y - top, like))
            elif border != CONSTANT or _any_within(x, y, before, beside, below):
                kinds[block] = MIXED
                store(xs + at, x)
                store(ys + at, y)
            else:
                kinds[block] = OUTSIDE
        line = pointer(out) + row * (out.strides[0] // size)
        for block in range(blocks):
            at = block * LANES
            target, count = line + at * channels, width - at if width - at < LANES else LANES
            if kinds[block] == INSIDE:
                prefetch(source + (offsets[at] + (side + 1) * stride))
                across, down = load(shares + 2 * at, like), load(shares + (2 * at + LANES), like)
                interpolate_pixels(source, stride, offsets + at, across, down, planes, known, taps)
                merge(target if count == LANES else result, planes, LANES, known)
                if count == LANES:
                    continue
            elif kinds[block] == MIXED:
                _sample_mixed(image, xs + at, ys + at, count, border, spare, grid, mixed, taps)
            elif count == LANES and channels == constant(known):
                copy(blank, target, LANES * constant(known))
                continue
            copy(blank if kinds[block] == OUTSIDE else result, target, count * channels)
    release(xs)
    release(shares)
    release(offsets)
    release(kinds)
    release(spare)
