"""A separable resize that also crops, mirrors, pads, scales values and changes the layout.

It makes 16 output rows at a time. The vertical taps run along the source rows. The band is then
transposed, so that one vector holds one value of all 16 rows and the horizontal taps are plain
multiply-adds, whatever the number of channels.
"""

from ....arrays import Array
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
    prefetch,
    release,
    splat,
    starts_line,
    store,
    store_first,
    stream,
    transpose,
)
from .taps import find_taps, most_taps

STRIPE = 512
"""Values of each row that are blended at a time; 16 such stripes stay in the nearest cache."""
PITCH = STRIPE + LANES
CACHED_BYTES = 1 << 18


@helper
def _blend_rows(
    rows: Pointer,
    stride: int,
    weights: Pointer,
    taps: int,
    target: Pointer,
    length: int,
    ahead: int,
) -> None:
    """Vertical taps. The source that lies `ahead` is fetched for the next band meanwhile."""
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
            prefetch(row + ahead)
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
    planar: bool,
    tone: Pointer,
    is_fill: Pointer,
) -> None:
    """Horizontal taps, then the fill, clipping and scaling of `tone`, three channels at a time."""
    low, high = tone[0], tone[1]
    fill, scale, offset = tone + 2, tone + (2 + channels), tone + (2 + 2 * channels)
    fill_rows, everywhere, step = load(is_fill, low), splat(scale[0]) * 0 + 1, channels * LANES
    pixel, plane = (LANES, LANES * LANES) if planar else (step, LANES)
    c = 0
    while c + 3 <= channels:
        fills = fill[c], fill[c + 1], fill[c + 2]
        scales = scale[c], scale[c + 1], scale[c + 2]
        offsets = offset[c], offset[c + 1], offset[c + 2]
        for x in range(width):
            row, taps = weights + x * pitch, counts[x]
            share = fill_rows if taps else everywhere
            values = columns + (firsts[x] * step + c * LANES)
            r, g, b = share * fills[0], share * fills[1], share * fills[2]
            for tap in range(taps):
                r = fma(load(values, low), row[tap], r)
                g = fma(load(values + LANES, low), row[tap], g)
                b = fma(load(values + 2 * LANES, low), row[tap], b)
                values = values + step
            result = target + (x * pixel + c * plane)
            store(result, fma(clip(r, low, high), scales[0], offsets[0]))
            store(result + plane, fma(clip(g, low, high), scales[1], offsets[1]))
            store(result + 2 * plane, fma(clip(b, low, high), scales[2], offsets[2]))
        c += 3
    while c < channels:
        for x in range(width):
            r = (fill_rows if counts[x] else everywhere) * fill[c]
            values = columns + (firsts[x] * step + c * LANES)
            for tap in range(counts[x]):
                r = fma(load(values + tap * step, low), weights[x * pitch + tap], r)
            store(target + (x * pixel + c * plane), fma(clip(r, low, high), scale[c], offset[c]))
        c += 1


@helper
def _write(
    tile: Pointer, target: Pointer, stride: int, rows: int, columns: int, large: bool
) -> None:
    """Transpose a tile into the output, and fetch where the next band's tile will go."""
    if rows == LANES and columns >= LANES:
        if large and starts_line(target) and starts_line(target + stride):
            transpose(tile, LANES, tile, LANES)
            for y in range(LANES):
                stream(target + y * stride, load(tile + y * LANES, tile[0]))
            return
        transpose(tile, LANES, target, stride)
        for y in range(LANES, 2 * LANES):
            prefetch(target + y * stride)
        return
    for y in range(rows):
        for x in range(columns if columns < LANES else LANES):
            store_first(target + (y * stride + x), splat(tile[x * LANES + y]))


def resample(
    images: Array,
    places: Array,
    out: Array,
    table: Array,
    method: int,
    planar: bool,
    large: bool,
    zero: float,
) -> None:
    """A row of `table`: both axes; low and high; fills, scales and offsets; the later moves.

    Images that lie apart have a row of `places` each: their distance in bytes from `images`, their
    rows and columns, and their stride. Their table has a row for each too.
    """
    count, height, width, channels = out.shape
    out_stride = out.strides[1] // out.itemsize
    head = 2 * AXIS + 2 + 3 * channels
    lanes, span = height if height < LANES else LANES, width if width < LANES else LANES
    out_pixel, next_tile = (1, out.strides[3] // out.itemsize) if planar else (channels, LANES)
    for n in range(count):
        row = pointer(table) + (n * table.shape[1] if n < table.shape[0] else 0)
        _, rows, columns, _ = images.shape
        distance, stride = n * images.strides[0], images.strides[1]
        if places.shape[0]:
            place = pointer(places) + 4 * n
            distance, rows, columns, stride = place[0], place[1], place[2], place[3]
        stride //= images.itemsize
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
            stripes = allocate(LANES * (PITCH + room + LANES * channels), zero)
            band = stripes + LANES * PITCH
            tiles = band + LANES * room
        source = pointer(images) + (distance // images.itemsize + left * channels)
        target = pointer(out) + n * out.strides[0] // out.itemsize
        for top in range(0, height, LANES):
            top = top if top < height - lanes else height - lanes  # The last band overlaps.
            ahead = (down[top + lanes - 1] - down[top] + 1) * stride
            if (down[top + lanes - 1] - down[top]) * length * images.itemsize > CACHED_BYTES:
                ahead = STRIPE  # A whole band would be dropped again before it is used.
            for start in range(0, length, STRIPE):
                start = start if start < length - 64 or length < 64 else length - 64
                part = length - start if length - start < STRIPE else STRIPE
                for lane in range(lanes):
                    y = top + lane
                    first, weights = source + (down[y] * stride + start), weights_y + y * pitch_y
                    _blend_rows(
                        first, stride, weights, taps_y[y], stripes + lane * PITCH, part, ahead
                    )
                    is_fill[lane] = 0 if taps_y[y] else 1
                for x in range(0, part, LANES):
                    transpose(stripes + x, PITCH, band + (start + x) * LANES, LANES)
            for x in range(0, width, LANES):
                x = x if x < width - span else width - span
                _blend_columns(
                    band,
                    across + x,
                    taps_x + x,
                    weights_x + x * pitch_x,
                    pitch_x,
                    span,
                    channels,
                    tiles,
                    planar,
                    tone,
                    is_fill,
                )
                corner = target + (top * out_stride + x * out_pixel)
                for c in range(channels):
                    valid = span if planar else span * channels - c * LANES
                    _write(
                        tiles + c * LANES * LANES,
                        corner + c * next_tile,
                        out_stride,
                        lanes,
                        valid,
                        large,
                    )
        if n + 1 < table.shape[0] or n + 1 == count:
            release(across)
            release(weights_x)
            release(stripes)
