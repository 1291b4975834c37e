"""Bilinear sampling at positions given by a matrix or by dense maps.

Sixteen pixels whose taps all lie inside the image are blended as one vector a channel. Any others
are blended as one vector a pixel, which serves every border and any number of channels.
"""

from typing import Any

from llvmlite import ir
from numba import types

from ....arrays import Array
from ..codes import CONSTANT, REFLECT, WRAP
from .emitter import Emitter, VectorType, nothing, primitive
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


@primitive(lambda *_: types.boolean)
def _all_positive(e: Emitter, vector: Any) -> Any:
    lanes = e.ir.fcmp_ordered(">", vector, vector.type([0.0] * LANES))
    mask = e.ir.bitcast(lanes, ir.IntType(LANES))
    return e.ir.icmp_unsigned("==", mask, mask.type(-1))


@primitive(nothing)
def _locate(e: Emitter, offsets: Any, x: Any, y: Any, channels: Any, stride: Any) -> None:
    """Store `x * channels + y * stride` for vectors of whole numbers."""
    narrow, wide = (ir.VectorType(ir.IntType(bits), LANES) for bits in (32, 64))

    def times(vector: Any, factor: Any) -> Any:
        factors = e.ir.insert_element(wide(None), factor, ir.IntType(32)(0))
        whole = e.ir.sext(e.ir.fptosi(vector, narrow), wide)
        return e.ir.mul(whole, e.shuffle(factors, [0] * LANES))

    e.store(offsets, e.ir.add(times(x, channels), times(y, stride)))


@primitive(lambda _source, _offsets, like, known: types.UniTuple(VectorType(like), 2 * known.value))
def _fetch_pairs(e: Emitter, source: Any, offsets: Any, *_: Any) -> Any:
    """Each channel of the 16 pixels at `offsets`, then of their right neighbours.

    It reads up to two pixels further.
    """
    count, kind = e.result.count, e.kinds[0]
    size = max(1 << (count - 1).bit_length(), 32 // kind.dtype.bitwidth)
    word = ir.IntType(size * kind.dtype.bitwidth)
    places = [e.ir.load(e.ir.gep(offsets, [ir.IntType(64)(lane)])) for lane in range(LANES)]
    parts = [e.load(e.at(source, place), kind, size) for place in places]
    if word.width <= 64:
        words = ir.VectorType(word, LANES)(None)
        for lane, part in enumerate(parts):
            words = e.ir.insert_element(words, e.ir.bitcast(part, word), ir.IntType(32)(lane))
        values = e.ir.bitcast(words, ir.VectorType(parts[0].type.element, LANES * size))
    else:
        values = e.joined(parts)
    if isinstance(kind.dtype, types.Integer):
        # Shuffling whole words and then shifting is cheaper than shuffling their parts.
        each, step = 32 // kind.dtype.bitwidth, word.width // 32
        values = e.ir.bitcast(values, ir.VectorType(ir.IntType(32), LANES * step))
        words = [e.shuffle(values, list(range(i, LANES * step, step))) for i in range(step)]
        floats = [e.field(words[c // each], c % each, kind.dtype, e.kinds[2]) for c in range(count)]
    else:
        planes = [e.shuffle(values, list(range(c, LANES * size, size))) for c in range(count)]
        floats = [e.convert(plane, kind.dtype, e.kinds[2]) for plane in planes]
    return e.context.make_tuple(e.ir, e.result, floats)


@helper
def _blend(a: Vector, b: Vector, c: Vector, d: Vector, across: Vector, down: Vector) -> Vector:
    upper, lower = fma(b - a, across, a), fma(d - c, across, c)
    return fma(lower - upper, down, upper)


@helper
def _bordered(index: Vector, length: int, border: int) -> Vector:
    """The index that the border leads to. One that shows the fill is far below zero."""
    last = length - 1
    if border == CONSTANT:
        return if_less(index, 0, -(2.0**30), if_less(last, index, -(2.0**30), index))
    if border == WRAP or (border == REFLECT and last):
        period = length if border == WRAP else 2 * last
        index = index - floor((index + 0.5) / period) * period
        index = if_less(last, index, period - index, index)
    return clip(index, 0, last)


@helper
def _sample_mixed(
    image: Array, stride: int, xs: Pointer, ys: Pointer, border: int, spare: Pointer, taps: Pointer
) -> None:
    """Sixteen pixels into `spare`, behind its fill and its copy of the image's last values."""
    height, width, channels = image.shape
    zero, source = xs[0] - xs[0], pointer(image)
    x, y = floor(load(xs, zero)), floor(load(ys, zero))
    store(xs, load(xs, zero) - x)
    store(ys, load(ys, zero) - y)
    for corner in range(4):
        column, row = (
            _bordered(x + (corner & 1), width, border),
            _bordered(y + (corner >> 1), height, border),
        )
        row = if_less(column, 0, -1, if_less(row, 0, -1, row))
        _locate(taps + corner * LANES, if_less(row, 0, 0, column), row, channels, stride)
    room = channels + LANES
    tail = (height - 1) * stride + width * channels - room
    for lane in range(LANES):
        a = _tap(source, taps[lane], tail, spare, room)
        b = _tap(source, taps[LANES + lane], tail, spare, room)
        c = _tap(source, taps[2 * LANES + lane], tail, spare, room)
        d = _tap(source, taps[3 * LANES + lane], tail, spare, room)
        across, down = splat(xs[lane]), splat(ys[lane])
        for k in range(0, channels, LANES):
            values = load(a + k, zero), load(b + k, zero), load(c + k, zero), load(d + k, zero)
            blended = _blend(values[0], values[1], values[2], values[3], across, down)
            store(spare + (3 * room + lane * channels + k), blended)


@helper
def _tap(source: Pointer, offset: int, tail: int, spare: Pointer, room: int) -> Pointer:
    """Where a pixel can be read by whole vectors without leaving the image's memory."""
    if offset < 0:
        return spare
    return source + offset if offset < tail else spare + (room + offset - tail)


def sample(
    image: Array,
    out: Array,
    matrix: Array,
    map_x: Array,
    map_y: Array,
    border: int,
    fill: Array,
    zero: float,
    known: Constant,
) -> None:
    """Positions are indices. They come from the maps, or if those are empty from the matrix.

    The image's rows lie in order, and `known` is the number of channels with code of its own.
    """
    height, width, channels = out.shape
    rows, columns, _ = image.shape
    size, source, m = image.itemsize, pointer(image), pointer(matrix)
    stride, blocks = image.strides[0] // size, (width + LANES - 1) // LANES
    xs = allocate((2 * blocks + 1 + constant(known)) * LANES, zero)
    ys, ramp = xs + blocks * LANES, xs + 2 * blocks * LANES
    planes = ramp + LANES
    offsets = allocate((blocks + 4) * LANES + blocks, 0)
    taps, kinds = offsets + blocks * LANES, offsets + (blocks + 4) * LANES
    room = channels + LANES
    spare = allocate(4 * room + 2 * LANES * channels, source[0])
    result, blank = spare + 3 * room, spare + (4 * room + LANES * channels)
    end = (rows - 1) * stride + columns * channels
    for i in range(room if room < end else end):
        spare[2 * room - 1 - i] = source[end - 1 - i]
    for lane in range(LANES):
        ramp[lane] = lane
        copy(pointer(fill), blank + lane * channels, channels)
    copy(pointer(fill), spare, channels)
    mapped, projective = map_x.shape[0] > 0, m[6] != 0 or m[7] != 0 or m[8] != 1
    step_x, step_y, step_depth = splat(zero) + m[0], splat(zero) + m[3], splat(zero) + m[6]
    for row in range(height):
        first_x, first_y = splat(zero) + (m[1] * row + m[2]), splat(zero) + (m[4] * row + m[5])
        first_depth, lanes = splat(zero) + (m[7] * row + m[8]), load(ramp, zero)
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
            x = if_less(-FAR, x, if_less(x, FAR, x, FAR), -FAR)
            y = if_less(-FAR, y, if_less(y, FAR, y, FAR), -FAR)
            store(xs + at, x)
            store(ys + at, y)
            left, top = floor(x), floor(y)
            inside = if_less(
                left, 0, 0, if_less(top, 0, 0, if_less(left, columns - 3, rows - 1 - top, 0))
            )
            if channels == constant(known) and at + LANES <= width and _all_positive(inside):
                kinds[block] = INSIDE
                _locate(offsets + at, left, top, constant(known), stride)
            else:
                outside = if_less(
                    left, -1, 1, if_less(top, -1, 1, if_less(left, columns, top - (rows - 1), 1))
                )
                kinds[block] = OUTSIDE if border == CONSTANT and _all_positive(outside) else MIXED
        line = pointer(out) + row * (out.strides[0] // size)
        for block in range(blocks):
            at = block * LANES
            if kinds[block] == INSIDE:
                x, y = load(xs + at, zero), load(ys + at, zero)
                across, down = x - floor(x), y - floor(y)
                prefetch(source + (offsets[at] + 3 * stride))
                upper = _fetch_pairs(source, offsets + at, zero, known)
                lower = _fetch_pairs(source + stride, offsets + at, zero, known)
                for c in range(constant(known)):
                    d = c + constant(known)
                    blended = _blend(upper[c], upper[d], lower[c], lower[d], across, down)
                    store(planes + c * LANES, blended)
                merge(line + at * channels, planes, LANES, known)
                continue
            if kinds[block] == MIXED:
                _sample_mixed(image, stride, xs + at, ys + at, border, spare, taps)
            count = (width - at if width - at < LANES else LANES) * channels
            copy(result if kinds[block] == MIXED else blank, line + at * channels, count)
    release(xs)
    release(offsets)
    release(spare)
