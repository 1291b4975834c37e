"""A separable resize that also crops, mirrors, pads, scales values and changes the layout.

It makes 16 output rows at a time. The vertical taps run along the source rows. The band is then
transposed, so that one vector holds one value of all 16 rows and the horizontal taps are plain
multiply-adds, whatever the number of channels.
"""

from ..arrays import Array
from ..codes import AXIS
from .indices import count_from, trace
from .simd import (
    LANES,
    Pointer,
    allocate,
    clip,
    fma,
    helper,
    load,
    pointer,
    release,
    splat,
    store,
    store_first,
    transpose,
)
from .taps import find_taps, most_taps

STRIPE = 512
"""Values of each row that are blended at a time; 16 such stripes stay in the nearest cache."""
PITCH = STRIPE + LANES


@helper
def _blend_rows(
    rows: Pointer, stride: int, weights: Pointer, taps: int, target: Pointer, length: int
) -> None:
    zero = weights[0] - weights[0]
    if length < 4 * LANES:
        for x in range(length):
            total = splat(zero)
            for tap in range(taps):
                total = fma(splat(weights[tap]), rows[tap * stride + x], total)
            store_first(target + x, total)
        return
    for x in range(0, length, 4 * LANES):
        x = x if x < length - 4 * LANES else length - 4 * LANES
        a = b = c = d = splat(zero)
        for tap in range(taps):
            row, weight = rows + (tap * stride + x), weights[tap]
            a = fma(load(row, zero), weight, a)
            b = fma(load(row + LANES, zero), weight, b)
            c = fma(load(row + 2 * LANES, zero), weight, c)
            d = fma(load(row + 3 * LANES, zero), weight, d)
        store(target + x, a)
        store(target + (x + LANES), b)
        store(target + (x + 2 * LANES), c)
        store(target + (x + 3 * LANES), d)


@helper
def _blend_columns(
    columns: Pointer,
    firsts: Pointer,
    counts: Pointer,
    weights: Pointer,
    pitch: int,
    width: int,
    channels: int,
    target: Pointer,
    pixel: int,
    plane: int,
    tone: Pointer,
    is_fill: Pointer,
) -> None:
    """Horizontal taps, then the fill, clipping and scaling of `tone`, three channels at a time."""
    low, high = tone[0], tone[1]
    fill, scale, offset = tone + 2, tone + (2 + channels), tone + (2 + 2 * channels)
    fill_rows, step = load(is_fill, low), channels * LANES
    everywhere = fma(fill_rows, 0, 1)
    for x in range(width):
        row, taps = weights + x * pitch, counts[x]
        share = fill_rows if taps else everywhere
        source, result = columns + firsts[x] * step, target + x * pixel
        c = 0
        while c + 3 <= channels:
            r, g, b = share * fill[c], share * fill[c + 1], share * fill[c + 2]
            for tap in range(taps):
                values, weight = source + (tap * step + c * LANES), row[tap]
                r = fma(load(values, low), weight, r)
                g = fma(load(values + LANES, low), weight, g)
                b = fma(load(values + 2 * LANES, low), weight, b)
            store(result + c * plane, fma(clip(r, low, high), scale[c], offset[c]))
            store(result + (c + 1) * plane, fma(clip(g, low, high), scale[c + 1], offset[c + 1]))
            store(result + (c + 2) * plane, fma(clip(b, low, high), scale[c + 2], offset[c + 2]))
            c += 3
        while c < channels:
            r = share * fill[c]
            for tap in range(taps):
                r = fma(load(source + (tap * step + c * LANES), low), row[tap], r)
            store(result + c * plane, fma(clip(r, low, high), scale[c], offset[c]))
            c += 1


@helper
def _write(values: Pointer, target: Pointer, length: int) -> None:
    if length < LANES:
        for x in range(length):
            store_first(target + x, splat(values[x]))
        return
    for x in range(0, length, LANES):
        x = x if x < length - LANES else length - LANES
        store(target + x, load(values + x, values[0]))


def resample(
    images: Array, out: Array, table: Array, method: int, planar: bool, zero: float
) -> None:
    """A row of `table`: both axes; low and high; fills, scales and offsets; the later moves."""
    count, height, width, channels = out.shape
    stride, out_stride = images.strides[1] // images.itemsize, out.strides[1] // out.itemsize
    head, out_length = 2 * AXIS + 2 + 3 * channels, width * channels
    out_pitch = (out_length + LANES - 1) // LANES * LANES + LANES
    pixel, plane = (LANES, width * LANES) if planar else (channels * LANES, LANES)
    for n in range(count):
        row = pointer(table) + (n * table.shape[1] if n < table.shape[0] else 0)
        if n < table.shape[0]:
            pitch_x, pitch_y = most_taps(method, row), most_taps(method, row + AXIS)
            across = allocate(2 * (width + height), 0)
            down, taps_x = across + width, across + (width + height)
            taps_y = taps_x + width
            weights_x = allocate(width * pitch_x + height * pitch_y + head + LANES, zero)
            weights_y = weights_x + width * pitch_x
            tone = weights_y + height * pitch_y
            is_fill = tone + head
            for i in range(2 * AXIS, head):
                tone[i - 2 * AXIS] = row[i]
            count_from(n - n, across, width)
            count_from(n - n, down, height)
            trace(row + head, table.shape[1] - head, across, width, down, height)
            shrinking = row[3] >= row[4] and row[AXIS + 3] >= row[AXIS + 4]
            _, rows, columns, _ = images.shape
            find_taps(method, shrinking, row, columns, across, width, taps_x, weights_x, pitch_x)
            find_taps(method, shrinking, row + AXIS, rows, down, height, taps_y, weights_y, pitch_y)
            left, right = columns, 0
            for x in range(width):
                if taps_x[x]:
                    left = across[x] if across[x] < left else left
                    right = across[x] + taps_x[x] if across[x] + taps_x[x] > right else right
            for x in range(width):
                across[x] -= left
            length = (right - left) * channels
            room = (length if length > 0 else 0) + LANES
            stripes = allocate(LANES * (PITCH + room + 2 * out_pitch), zero)
            band = stripes + LANES * PITCH
            blended = band + LANES * room
            lines = blended + LANES * out_pitch
        source = pointer(images) + (n * images.strides[0] // images.itemsize + left * channels)
        target = pointer(out) + n * out.strides[0] // out.itemsize
        for top in range(0, height, LANES):
            lanes = height - top if height - top < LANES else LANES
            for start in range(0, length, STRIPE):
                start = start if start < length - 64 or length < 64 else length - 64
                part = length - start if length - start < STRIPE else STRIPE
                for lane in range(lanes):
                    y = top + lane
                    first, weights = source + (down[y] * stride + start), weights_y + y * pitch_y
                    _blend_rows(first, stride, weights, taps_y[y], stripes + lane * PITCH, part)
                    is_fill[lane] = 0 if taps_y[y] else 1
                for x in range(0, part, LANES):
                    transpose(stripes + x, PITCH, band + (start + x) * LANES, LANES)
            _blend_columns(
                band,
                across,
                taps_x,
                weights_x,
                pitch_x,
                width,
                channels,
                blended,
                pixel,
                plane,
                tone,
                is_fill,
            )
            for x in range(0, out_length, LANES):
                transpose(blended + x * LANES, LANES, lines + x, out_pitch)
            for c in range(channels if planar else 1):
                first_line = target + (top * out_stride + c * out.strides[3] // out.itemsize)
                for lane in range(lanes):
                    line = lines + (lane * out_pitch + c * width)
                    _write(line, first_line + lane * out_stride, width if planar else out_length)
        if n + 1 < table.shape[0] or n + 1 == count:
            release(across)
            release(weights_x)
            release(stripes)
