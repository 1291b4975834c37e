"""Run a colour program over a few hundred pixels at a time, held as one plane a channel."""

from ....arrays import Array
from ..codes import CONTRAST, HUE, HUE_OR_MATRIX, IS_SKIPPED, MATRIX, MIXES, PREMULTIPLY, SCALE
from .simd import (
    LANES,
    Constant,
    Pointer,
    absolute,
    allocate,
    as_bytes,
    as_lanes,
    clip,
    constant,
    copy,
    fma,
    helper,
    if_less,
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
    large: bool,
) -> None:
    last = count - LANES
    if last >= 0 and pixel == constant(known) == channels and plane == 1:
        for x in range(0, count, LANES):
            x = x if x < last else last
            merge(target + x * constant(known), planes + x, PITCH, known)
        return
    for c in range(channels):
        values, line = planes + c * PITCH, target + c * plane
        if large and pixel == 1 and count % LANES == 0 and starts_line(line):
            for x in range(0, count, LANES):
                stream(line + x, load(values + x, planes[0]))
        elif last >= 0 and pixel == 1:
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
def _is_skipped(instruction: Pointer) -> bool:
    code: float = instruction[0]
    return code == HUE_OR_MATRIX and instruction[11] == IS_SKIPPED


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
        elif _is_skipped(program + at):
            at += 12
        elif code == MATRIX or (code == HUE_OR_MATRIX and v[9] == MIXES):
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
                for c in range(channels):
                    plane = planes + (c * PITCH + x)
                    value = load(plane, low) * share if c < channels - 1 else load(plane, low)
                    store(plane, clip(value, low, high))
            at += 3


@helper
def _scale_row(
    source: Pointer, target: Pointer, length: int, pattern: Pointer, period: int
) -> None:
    """Scale packed values as they lie. `pattern`: ceiling, then repeated scales and offsets."""
    high, scales, offsets = pattern[0], pattern + 1, pattern + (1 + period + LANES)
    low, phase, turn = -high if high > 1e38 else high - high, 0, LANES % period
    for x in range(0, length, LANES):
        if x > length - LANES:
            x, phase = length - LANES, (length - LANES) % period
        scaled = fma(load(source + x, low), load(scales + phase, low), load(offsets + phase, low))
        store(target + x, clip(scaled, low, high))
        phase += turn if phase + turn < period else turn - period


@helper
def _add_up(
    values: Pointer, step: int, length: int, period: int, sums: Pointer, scratch: Pointer
) -> None:
    """Add value i to sum i % (16 * period). For integer pixels every sum is exact."""
    cycle, zero = period * LANES, scratch[LANES]
    whole = length // cycle * cycle if step == 1 else 0
    for start in range(0, whole, 128 * cycle):
        end = start + 128 * cycle if start + 128 * cycle < whole else whole
        for part in range(0, cycle, LANES):
            total = load_term(values + (start + part), zero)
            for x in range(start + part + cycle, end, cycle):
                total = total + load_term(values + x, zero)
            store(scratch, as_lanes(total, zero))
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
    images: Array, out: Array, table: Array, large: bool, zero: float, known: Constant
) -> None:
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
    packed = pixel == channels and (plane == 1 or channels == 1)
    both_packed = packed and out_pixel == channels and (out_plane == 1 or channels == 1)
    # Values that lie in a row: whole packed rows, or rows of one channel.
    period, step, lines = (channels, 1, 1) if packed else (1, pixel, channels)
    planes = allocate(channels * PITCH + length + 2 * channels + 4 * LANES + 2, zero)
    program = planes + channels * PITCH
    scratch, pattern = program + length, program + (length + LANES + 1)
    sums = allocate(channels * LANES, 0.0)
    for n in range(count):
        row = pointer(table) + (n * length if n < table.shape[0] else 0)
        for i in range(length):
            program[i] = row[i]
        source = pointer(images) + n * images.strides[0] // size
        target = pointer(out) + n * out.strides[0] // out_size
        skipped = 0
        while skipped < length and _is_skipped(program + skipped):
            skipped += 12
        if skipped == length and both_packed and size == out_size and height == 1:
            copy(as_bytes(source), as_bytes(target), width * channels * size)
            continue
        contrast = length > 0 and row[0] == CONTRAST
        if contrast:
            total = 0.0
            for line in range(lines):
                for y in range(height):
                    first = source + (y * stride + line * plane)
                    _add_up(first, step, width * period, period, sums, scratch)
                for i in range(period * LANES):
                    total, sums[i] = total + sums[i] * row[2 + 2 * channels + line + i % period], 0
            mean = total / (height * width)
            if mean != mean:
                mean = _mean_without_nan(images[n], row + (2 + 2 * channels))
            for c in range(channels):
                program[2 + channels + c] = row[2 + channels + c] * mean
        only_scales = length == 2 + (2 + contrast) * channels and (contrast or row[0] == SCALE)
        in_line = both_packed or pixel == out_pixel == 1
        if only_scales and in_line and width * period >= LANES:
            for line in range(lines):
                pattern[0] = program[1]
                for i in range(period + LANES):
                    c = 2 + line + i % period
                    pattern[1 + i], pattern[1 + period + LANES + i] = (
                        program[c],
                        program[c + channels],
                    )
                for y in range(height):
                    first, result = (
                        source + (y * stride + line * plane),
                        target + (y * out_stride + line * out_plane),
                    )
                    _scale_row(first, result, width * period, pattern, period)
            continue
        for y in range(height):
            for x in range(0, width, SPAN):
                part = width - x if width - x < SPAN else SPAN
                first = source + (y * stride + x * pixel)
                # In a padded image many spans repeat the one before, whose result is still at hand.
                if not (x and packed and same(first, first + -SPAN * pixel, part * pixel)):
                    _read(first, pixel, plane, planes, part, channels, known)
                    _run(program, length, planes, part, channels)
                result = target + (y * out_stride + x * out_pixel)
                _write(result, out_pixel, out_plane, planes, part, channels, known, large)
    release(planes)
    release(sums)
