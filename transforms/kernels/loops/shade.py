"""Run a colour program over a few hundred pixels at a time, held as one plane a channel."""

from ..arrays import Array
from ..codes import CONTRAST, HUE, MATRIX, PREMULTIPLY, SCALE
from .simd import (
    LANES,
    Constant,
    Pointer,
    Vector,
    allocate,
    clip,
    constant,
    floor,
    fma,
    helper,
    if_less,
    load,
    merge,
    pointer,
    release,
    splat,
    split,
    store,
    store_first,
)

SPAN = 512
PITCH = SPAN + LANES


@helper
def _read(
    source: Pointer,
    pixel: int,
    plane: int,
    planes: Pointer,
    count: int,
    channels: int,
    known: Constant,
) -> None:
    last = count - LANES
    if last >= 0 and pixel == constant(known) == channels and plane == 1:
        for x in range(0, count, LANES):
            x = x if x < last else last
            split(source + x * constant(known), planes + x, PITCH, known)
        return
    for c in range(channels):
        values, target = source + c * plane, planes + c * PITCH
        if last >= 0 and pixel == 1:
            for x in range(0, count, LANES):
                x = x if x < last else last
                store(target + x, load(values + x, planes[0]))
        else:
            for x in range(count):
                target[x] = values[x * pixel]


@helper
def _write(
    target: Pointer,
    pixel: int,
    plane: int,
    planes: Pointer,
    count: int,
    channels: int,
    known: Constant,
) -> None:
    last = count - LANES
    if last >= 0 and pixel == constant(known) == channels and plane == 1:
        for x in range(0, count, LANES):
            x = x if x < last else last
            merge(target + x * constant(known), planes + x, PITCH, known)
        return
    for c in range(channels):
        values, line = planes + c * PITCH, target + c * plane
        if last >= 0 and pixel == 1:
            for x in range(0, count, LANES):
                x = x if x < last else last
                store(line + x, load(values + x, planes[0]))
        else:
            for x in range(count):
                store_first(line + x * pixel, splat(values[x]))


@helper
def _hue_channel(sector: Vector, top: Vector, chroma: Vector) -> Vector:
    sector = if_less(sector, 6, sector, sector - 6)
    return top - chroma * clip(if_less(sector, 2, sector, 4 - sector), 0, 1)


@helper
def _turn_hue(planes: Pointer, count: int, turns: float) -> None:
    for x in range(0, count, LANES):
        red, green, blue = planes + x, planes + (PITCH + x), planes + (2 * PITCH + x)
        r, g, b = load(red, turns), load(green, turns), load(blue, turns)
        upper, lower = if_less(r, g, g, r), if_less(r, g, r, g)
        top = if_less(upper, b, b, upper)
        chroma = top - if_less(b, lower, b, lower)
        others = if_less(g, top, fma(chroma, 4, r - g), fma(chroma, 2, b - r))
        hue = if_less(r, top, others, g - b) / if_less(0, chroma, chroma * 6, 1) + turns
        sector = (hue - floor(hue)) * 6
        store(red, _hue_channel(sector + 5, top, chroma))
        store(green, _hue_channel(sector + 3, top, chroma))
        store(blue, _hue_channel(sector + 1, top, chroma))


@helper
def _run(program: Pointer, length: int, planes: Pointer, count: int, channels: int) -> None:
    at = 0
    while at < length:
        code, high, v = program[at], program[at + 1], program + (at + 2)
        low = -high if high > 1e38 else high - high
        if code == SCALE or code == CONTRAST:
            for c in range(channels):
                plane, scale, offset = planes + c * PITCH, v[c], v[channels + c]
                for x in range(0, count, LANES):
                    store(plane + x, clip(fma(load(plane + x, low), scale, offset), low, high))
            at += 2 + (2 if code == SCALE else 3) * channels
        elif code == MATRIX:
            m = (v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7], v[8])
            for x in range(0, count, LANES):
                red, green, blue = planes + x, planes + (PITCH + x), planes + (2 * PITCH + x)
                r, g, b = load(red, low), load(green, low), load(blue, low)
                store(red, clip(fma(r, m[0], fma(g, m[1], b * m[2])), low, high))
                store(green, clip(fma(r, m[3], fma(g, m[4], b * m[5])), low, high))
                store(blue, clip(fma(r, m[6], fma(g, m[7], b * m[8])), low, high))
            at += 11
        elif code == HUE:
            _turn_hue(planes, count, v[0])
            at += 3
        else:
            for x in range(0, count, LANES):
                share = load(planes + ((channels - 1) * PITCH + x), low) / v[0]
                if code != PREMULTIPLY:
                    share = if_less(1e-6, share, 1 / share, 0)
                for c in range(channels - 1):
                    plane = planes + (c * PITCH + x)
                    store(plane, load(plane, low) * share)
            at += 3


@helper
def _weighted_sum(planes: Pointer, count: int, channels: int, weights: Pointer) -> float:
    total = 0.0
    for c in range(channels):
        plane = planes + c * PITCH
        for x in range(count, count + LANES):
            plane[x] = 0
        sums = splat(0.0)
        for x in range(0, count, LANES):
            sums = sums + load(plane + x, 0.0)
        lanes = weights + channels
        store(lanes, sums)
        for lane in range(LANES):
            total += lanes[lane] * weights[c]
    return total


def shade(images: Array, out: Array, table: Array, zero: float, known: Constant) -> None:
    """`known` is the number of channels for which packed pixels get vector code.

    A contrast instruction comes first or not at all. Its offsets are shares of the image's mean,
    which is taken with the weights that follow them.
    """
    count, height, width, channels = out.shape
    size, out_size, length = images.itemsize, out.itemsize, table.shape[1]
    stride, pixel = images.strides[1] // size, images.strides[2] // size
    out_stride, out_pixel = out.strides[1] // out_size, out.strides[2] // out_size
    plane, out_plane = images.strides[3] // size, out.strides[3] // out_size
    if stride == width * pixel and out_stride == width * out_pixel:
        height, width = 1, height * width
    planes = allocate(channels * PITCH + length, zero)
    program = planes + channels * PITCH
    weights = allocate(channels + LANES, 0.0)
    for n in range(count):
        row = pointer(table) + (n * length if n < table.shape[0] else 0)
        for i in range(length):
            program[i] = row[i]
        source = pointer(images) + n * images.strides[0] // size
        target = pointer(out) + n * out.strides[0] // out_size
        total = 0.0
        for measuring in range(1 if length and row[0] == CONTRAST else 0, -1, -1):
            for c in range(channels * measuring):
                weights[c] = row[2 + 2 * channels + c]
            for y in range(height):
                for x in range(0, width, SPAN):
                    part = width - x if width - x < SPAN else SPAN
                    first = source + (y * stride + x * pixel)
                    _read(first, pixel, plane, planes, part, channels, known)
                    if measuring:
                        total += _weighted_sum(planes, part, channels, weights)
                    else:
                        _run(program, length, planes, part, channels)
                        line = target + (y * out_stride + x * out_pixel)
                        _write(line, out_pixel, out_plane, planes, part, channels, known)
            for c in range(channels * measuring):
                program[2 + channels + c] = row[2 + channels + c] * total / (height * width)
    release(planes)
    release(weights)
