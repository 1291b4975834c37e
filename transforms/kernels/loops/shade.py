"""Run a colour program over a few hundred pixels at a time, held as one plane a channel."""

from ..arrays import Array
from ..codes import CONTRAST, HUE, HUE_OR_MATRIX, MATRIX, PREMULTIPLY, SCALE
from .simd import (
    LANES,
    Constant,
    Pointer,
    absolute,
    allocate,
    clip,
    constant,
    fma,
    helper,
    if_less,
    load,
    merge,
    pointer,
    prefetch,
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
            prefetch(source + (x + 4 * SPAN) * constant(known))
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
                prefetch(line + (x + 2 * SPAN))
                store(line + x, load(values + x, planes[0]))
        else:
            for x in range(count):
                store_first(line + x * pixel, splat(values[x]))


@helper
def _turn_hue(planes: Pointer, count: int, turns: float) -> None:
    for x in range(0, count, LANES):
        red, green, blue = planes + x, planes + (PITCH + x), planes + (2 * PITCH + x)
        r, g, b = load(red, turns), load(green, turns), load(blue, turns)
        upper, lower = if_less(r, g, g, r), if_less(r, g, r, g)
        top = if_less(upper, b, b, upper)
        bottom = if_less(b, lower, b, lower)
        chroma = top - bottom
        others = if_less(g, top, fma(chroma, 4, r - g), fma(chroma, 2, b - r))
        # The hue in sixths of a turn, times the chroma, which saves dividing by it.
        hue, whole = fma(chroma, turns * 6, if_less(r, top, others, g - b)), chroma * 6
        hue = if_less(hue, 0, hue + whole, if_less(hue, whole, hue, hue - whole))
        twice, zero = chroma + chroma, chroma - chroma
        store(red, bottom + clip(absolute(fma(chroma, -3, hue)) - chroma, zero, chroma))
        store(green, bottom + clip(twice - absolute(hue - twice), zero, chroma))
        store(blue, bottom + clip(twice - absolute(fma(chroma, -4, hue)), zero, chroma))


@helper
def _mix(planes: Pointer, count: int, v: Pointer, low: float, high: float) -> None:
    m = (v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7], v[8])
    for x in range(0, count, LANES):
        red, green, blue = planes + x, planes + (PITCH + x), planes + (2 * PITCH + x)
        r, g, b = load(red, low), load(green, low), load(blue, low)
        store(red, clip(fma(r, m[0], fma(g, m[1], b * m[2])), low, high))
        store(green, clip(fma(r, m[3], fma(g, m[4], b * m[5])), low, high))
        store(blue, clip(fma(r, m[6], fma(g, m[7], b * m[8])), low, high))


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
        elif code == MATRIX or (code == HUE_OR_MATRIX and v[9] < 0):
            _mix(planes, count, v, low, high)
            at += 11 if code == MATRIX else 12
        elif code == HUE or code == HUE_OR_MATRIX:
            _turn_hue(planes, count, v[0 if code == HUE else 9])
            at += 3 if code == HUE else 12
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
def _add_up(planes: Pointer, count: int, channels: int, sums: Pointer) -> None:
    """Add each plane to a vector of doubles. For integer pixels every sum is exact."""
    zero = planes[0] - planes[0]
    for c in range(channels):
        plane, total = planes + c * PITCH, splat(zero)
        store(plane + count, total)
        for x in range(0, count, LANES):
            total = total + load(plane + x, zero)
        store(plane, total)
        store(sums + c * LANES, load(sums + c * LANES, 0.0) + load(plane, 0.0))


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
    sums = allocate(channels * LANES, 0.0)
    for n in range(count):
        row = pointer(table) + (n * length if n < table.shape[0] else 0)
        for i in range(length):
            program[i] = row[i]
        source = pointer(images) + n * images.strides[0] // size
        target = pointer(out) + n * out.strides[0] // out_size
        for measuring in range(1 if length and row[0] == CONTRAST else 0, -1, -1):
            for y in range(height):
                for x in range(0, width, SPAN):
                    part = width - x if width - x < SPAN else SPAN
                    first = source + (y * stride + x * pixel)
                    _read(first, pixel, plane, planes, part, channels, known)
                    if measuring:
                        _add_up(planes, part, channels, sums)
                    else:
                        _run(program, length, planes, part, channels)
                        line = target + (y * out_stride + x * out_pixel)
                        _write(line, out_pixel, out_plane, planes, part, channels, known)
            total = 0.0
            for c in range(channels * measuring):
                channel_sum = 0.0
                for lane in range(c * LANES, (c + 1) * LANES):
                    channel_sum, sums[lane] = channel_sum + sums[lane], 0
                total += channel_sum * row[2 + 2 * channels + c]
            for c in range(channels * measuring):
                program[2 + channels + c] = row[2 + channels + c] * total / (height * width)
    release(planes)
    release(sums)
