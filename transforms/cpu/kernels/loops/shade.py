"""Take images through a colour program, from any layout and number type to any."""

import math

from ....arrays import Array
from ..codes import CONTRAST, SCALE
from .programs import HEAD, PITCH, SPAN, UNFIT, bounded, prepare, run
from .simd import (
    LANES,
    Constant,
    Pointer,
    allocate,
    as_bytes,
    as_lanes,
    constant,
    copy,
    fma,
    helper,
    largest,
    load,
    load_term,
    merge,
    pointer,
    prefetch,
    release,
    same,
    splat,
    split,
    starts_line,
    store,
    store_first,
    stream,
    unit,
)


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
                target[x] = values[x * pixel] * unit(planes[0])


@helper
def _write(
    target: Pointer,
    pixel: int,
    plane: int,
    planes: Pointer,
    count: int,
    channels: int,
    known: Constant,
    large: bool,
    finish: Pointer,
) -> None:
    """`finish` has the scales, then the offsets, that take fixed point to floats."""
    last, like = count - LANES, finish[0]
    if last >= 0 and pixel == constant(known) == channels and plane == 1:
        for x in range(0, count, LANES):
            x = x if x < last else last
            merge(target + x * constant(known), planes + x, PITCH, known)
        return
    widens = unit(planes[0]) > unit(like)
    for c in range(channels):
        values, line = planes + c * PITCH, target + c * plane
        scale, offset = finish[c], finish[channels + c]
        if last < 0 or pixel != 1:
            for x in range(count):
                result = as_lanes(splat(values[x]), like)
                store_first(line + x * pixel, fma(result, scale, offset) if widens else result)
        elif large and count % LANES == 0 and starts_line(line):
            for x in range(0, count, LANES):
                result = load(values + x, like)
                stream(line + x, fma(result, scale, offset) if widens else result)
        else:
            for x in range(0, count, LANES):
                x = x if x < last else last
                prefetch(line + (x + 2 * SPAN))
                result = load(values + x, like)
                store(line + x, fma(result, scale, offset) if widens else result)


@helper
def _scale_row(
    source: Pointer, target: Pointer, length: int, high: float, scales: Pointer, period: int
) -> None:
    """Scale values as they lie. `scales`, and the offsets after them, repeat every `period`."""
    offsets, done = scales + (period + LANES), 0
    scale, offset = load(scales, high), load(offsets, high)
    if period == 1 and high >= largest(target):  # Storing saturates there anyway.
        done = length - length % LANES
        for x in range(0, done, LANES):
            store(target + x, fma(load(source + x, high), scale, offset))
    phase, turn = 0, LANES % period
    for x in range(done, length, LANES):
        if x > length - LANES:
            x, phase = length - LANES, (length - LANES) % period
        scale, offset = load(scales + phase, high), load(offsets + phase, high)
        store(target + x, bounded(fma(load(source + x, high), scale, offset), high, 1, high))
        phase += turn if phase + turn < period else turn - period


@helper
def _add_up(
    values: Pointer, step: int, length: int, period: int, sums: Pointer, scratch: Pointer
) -> None:
    """Add value i to sum i % (16 * period). For integer pixels every sum is exact."""
    cycle, like = period * LANES, scratch[0]
    whole = length // cycle * cycle if step == 1 else 0
    for start in range(0, whole, 128 * cycle):
        end = start + 128 * cycle if start + 128 * cycle < whole else whole
        for part in range(0, cycle, LANES):
            total = load_term(values + (start + part), like)
            for x in range(start + part + cycle, end, cycle):
                total = total + load_term(values + x, like)
            store(scratch, as_lanes(total, like))
            store(sums + part, load(sums + part, 0.0) + load(scratch, 0.0))
    for x in range(whole, length):
        sums[(x - whole) % cycle] += values[x * step]


@helper
def _mean_without_nan(image: Array, weights: Pointer) -> float:
    """The weighted sum of each channel's mean over the values that it has."""
    mean = 0.0
    for c in range(image.shape[2]):
        total, count = 0.0, 0
        for y in range(image.shape[0]):
            for x in range(image.shape[1]):
                if image[y, x, c] == image[y, x, c]:
                    total, count = total + image[y, x, c], count + 1
        mean += weights[c] * total / count if count else 0.0
    return mean


def shade(
    images: Array,
    out: Array,
    table: Array,
    large: bool,
    zero: float,
    like: float,
    last: float,
    known: Constant,
) -> int:
    """Returns how many images are done: fixed point stops at the first whose program is unfit.

    The program is held in floats like `zero`, and is run in lanes like `like`. The results are
    made in lanes like `last`: where those are floats after fixed point, `out` must be planar, and
    the program must end with a scaling. `known` is the number of channels with code of its own.

    A contrast instruction comes first or not at all. Its offsets are shares of the image's mean,
    which is taken with the weights that follow them.
    """
    count, height, width, channels = out.shape
    size, out_size, columns = images.itemsize, out.itemsize, table.shape[1]
    stride, pixel = images.strides[1] // size, images.strides[2] // size
    out_stride, out_pixel = out.strides[1] // out_size, out.strides[2] // out_size
    plane, out_plane = images.strides[3] // size, out.strides[3] // out_size
    if stride == width * pixel and out_stride == width * out_pixel:
        height, width = 1, height * width
    packed = pixel == channels and (plane == 1 or channels == 1)
    both_packed = packed and out_pixel == channels and (out_plane == 1 or channels == 1)
    # Values that lie in a row: whole packed rows, or rows of one channel.
    period, step, lines = (channels, 1, 1) if packed else (1, pixel, channels)
    widens = unit(like) > unit(last)
    is_long = width * period >= LANES
    in_line = unit(like) == 1 and is_long and (both_packed or pixel == out_pixel == 1)
    before_finish = columns - (2 + 2 * channels) * widens
    planes = allocate(channels * PITCH, like)
    room = 2 * (columns + channels) + HEAD
    program, finish = allocate(room + 2 * (channels + LANES), zero), allocate(2 * channels, last)
    pattern = program + room
    sums, length, done = allocate(channels * LANES, 0.0), 0, 0
    for n in range(count):
        row = pointer(table) + (n * columns if n < table.shape[0] else 0)
        source = pointer(images) + n * images.strides[0] // size
        target = pointer(out) + n * out.strides[0] // out_size
        contrast, mean = columns > 0 and row[0] == CONTRAST, 0.0
        if contrast:
            for line in range(lines):
                for y in range(height):
                    first = source + (y * stride + line * plane)
                    _add_up(first, step, width * period, period, sums, pattern)
                for i in range(period * LANES):
                    mean, sums[i] = mean + sums[i] * row[2 + 2 * channels + line + i % period], 0
            mean /= height * width
            if size > 2 and mean != mean:
                mean = _mean_without_nan(images[n], row + (2 + 2 * channels))
        if contrast or n < table.shape[0]:
            length = prepare(row, before_finish, channels, mean, unit(like), program)
            for i in range(2 * channels * widens):
                finish[i] = row[before_finish + 2 + i] / (unit(like) if i < channels else 1)
        if length == UNFIT:
            break
        done += 1
        if not length and both_packed and size == out_size and height == 1:
            copy(as_bytes(source), as_bytes(target), width * channels * size)
            continue
        if in_line and not length and size != out_size:  # Only the type changes, as by a scaling.
            for c in range(channels):
                program[HEAD + c], program[HEAD + channels + c] = 1, 0
            program[0], program[1], length = SCALE, math.inf, HEAD + 2 * channels
        if in_line and length == HEAD + 2 * channels and program[0] == SCALE:
            cycle = 1
            for c in range(HEAD + 1, HEAD + period):
                if program[c] != program[HEAD] or program[c + channels] != program[HEAD + channels]:
                    cycle = period
            for line in range(lines):
                for i in range(cycle + LANES):
                    c = HEAD + line + (i % cycle if cycle > 1 else 0)
                    pattern[i], pattern[cycle + LANES + i] = program[c], program[c + channels]
                for y in range(height):
                    first = source + (y * stride + line * plane)
                    result = target + (y * out_stride + line * out_plane)
                    _scale_row(first, result, width * period, program[1], pattern, cycle)
            continue
        for y in range(height):
            for x in range(0, width, SPAN):
                part = width - x if width - x < SPAN else SPAN
                first = source + (y * stride + x * pixel)
                # In a padded image many spans repeat the one before, whose result is still at hand.
                if not (x and packed and same(first, first + -SPAN * pixel, part * pixel)):
                    _read(first, pixel, plane, planes, part, channels, known)
                    run(program, length, planes, part, channels)
                result = target + (y * out_stride + x * out_pixel)
                _write(result, out_pixel, out_plane, planes, part, channels, known, large, finish)
    release(planes)
    release(program)
    release(finish)
    release(sums)
    return done
