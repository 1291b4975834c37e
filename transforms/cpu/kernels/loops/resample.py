"""A separable resize that also crops, mirrors, pads, scales values and changes the layout.

It makes 16 output rows at a time. The vertical taps run along the source rows. The band is then
transposed, so that one vector holds one value of all 16 rows and the horizontal taps are plain
multiply-adds, whatever the number of channels.

Bytes are blended in fixed point where no weight is negative. That takes half the registers, and
gives the same whole levels on every processor.
"""

from ....arrays import Array
from ..codes import AXIS, MOST_FIXED_TAPS
from .indices import count_from, trace
from .simd import (
    LANES,
    Pointer,
    Vector,
    allocate,
    as_lanes,
    clip,
    fma,
    helper,
    load,
    lost,
    pointer,
    prefetch,
    release,
    starts_line,
    store,
    store_first,
    stream,
    transpose,
    unit,
    whole,
)
from .taps import find_taps, most_taps

STRIPE = 512
"""Values of each row that are blended at a time; 16 such stripes stay in the nearest cache."""
PITCH = STRIPE + LANES
TONE = 3 * LANES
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
    like = weights[0]
    start = as_lanes(lost(taps, like), like)
    if length < 4 * LANES:
        for x in range(length):
            total = start
            for tap in range(taps):
                total = fma(
                    as_lanes(rows[tap * stride + x] * unit(like), like), weights[tap], total
                )
            store_first(target + x, total)
        return
    for x in range(0, length, 4 * LANES):
        x = x if x < length - 4 * LANES else length - 4 * LANES
        a = b = c = d = start
        for tap in range(taps):
            row, weight = rows + (tap * stride + x), weights[tap]
            prefetch(row + ahead)
            a = fma(load(row, like), weight, a)
            b = fma(load(row + LANES, like), weight, b)
            c = fma(load(row + 2 * LANES, like), weight, c)
            d = fma(load(row + 3 * LANES, like), weight, d)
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
    starts: Pointer,
) -> None:
    """Horizontal taps, three channels at a time.

    `starts` has two vectors a channel: what a column's sum starts from, and a column of fill.
    """
    like, step = weights[0], channels * LANES
    pixel, plane = (LANES, LANES * LANES) if planar else (step, LANES)
    c = 0
    while c + 3 <= channels:
        for x in range(width):
            row, taps = weights + x * pitch, counts[x]
            values, start = columns + (firsts[x] * step + c * LANES), starts + c * LANES
            start = start if taps else start + step
            r, g, b = load(start, like), load(start + LANES, like), load(start + 2 * LANES, like)
            for tap in range(taps):
                r = fma(load(values, like), row[tap], r)
                g = fma(load(values + LANES, like), row[tap], g)
                b = fma(load(values + 2 * LANES, like), row[tap], b)
                values = values + step
            result = target + (x * pixel + c * plane)
            store(result, r)
            store(result + plane, g)
            store(result + 2 * plane, b)
        c += 3
    while c < channels:
        for x in range(width):
            r = load(starts + (c * LANES + (0 if counts[x] else step)), like)
            values = columns + (firsts[x] * step + c * LANES)
            for tap in range(counts[x]):
                r = fma(load(values + tap * step, like), weights[x * pitch + tap], r)
            store(target + (x * pixel + c * plane), r)
        c += 1


@helper
def _toned(values: Vector, low: float, high: float, scales: Vector, offsets: Vector) -> Vector:
    """Sums as the output has them. In fixed point they are within their limits already."""
    floats = as_lanes(values, low)
    return fma(clip(floats, low, high) if low < high else floats, scales, offsets)


@helper
def _write(
    tile: Pointer,
    turned: Pointer,
    target: Pointer,
    stride: int,
    rows: int,
    columns: int,
    tone: Pointer,
    large: bool,
) -> None:
    """Transpose a tile into the output, and fetch where the next band's tile will go.

    `tone`: a vector of scales, one of offsets, low, high, and whether all that changes nothing.
    """
    like, low = tile[0], tone[2 * LANES]
    high = tone[2 * LANES + 1] if unit(like) == 1 else low
    scales, offsets = load(tone, low), load(tone + LANES, low)
    transpose(tile, LANES, turned, LANES)
    if columns < LANES:
        for y in range(rows):
            for x in range(columns):
                value = whole(as_lanes(turned[y * LANES + x], like))
                scale, offset = as_lanes(tone[x], low), as_lanes(tone[LANES + x], low)
                store_first(target + (y * stride + x), _toned(value, low, high, scale, offset))
    elif large and starts_line(target) and starts_line(target + stride):
        for y in range(rows):
            values = whole(load(turned + y * LANES, like))
            stream(target + y * stride, _toned(values, low, high, scales, offsets))
    elif unit(like) > 1 and tone[2 * LANES + 2]:
        for y in range(rows):
            store(target + y * stride, whole(load(turned + y * LANES, like)))
            prefetch(target + (y + LANES) * stride)
    else:
        for y in range(rows):
            values = whole(load(turned + y * LANES, like))
            store(target + y * stride, _toned(values, low, high, scales, offsets))
            prefetch(target + (y + LANES) * stride)


@helper
def _spread_tones(row: Pointer, channels: int, planar: bool, tones: Pointer) -> None:
    """Give each tile its `tone`, from low, high, fills, scales and offsets."""
    scales, offsets = row + (2 + channels), row + (2 + 2 * channels)
    for c in range(channels):
        tone, is_plain = tones + c * TONE, True
        for lane in range(LANES):
            own = c if planar else (c * LANES + lane) % channels
            tone[lane], tone[LANES + lane] = scales[own], offsets[own]
            is_plain &= scales[own] == 1 and offsets[own] == 0
        tone[2 * LANES], tone[2 * LANES + 1], tone[2 * LANES + 2] = row[0], row[1], is_plain


def resample(
    images: Array,
    places: Array,
    out: Array,
    table: Array,
    method: int,
    planar: bool,
    large: bool,
    zero: float,
    like: float,
) -> bool:
    """A row of `table`: both axes; low and high; fills, scales and offsets; the later moves.

    Images that lie apart have a row of `places` each: their distance in bytes from `images`, their
    rows and columns, and their stride. Their table has a row for each too.
    Weights and tones are floats like `zero`, and the blending is done in lanes like `like`.
    Returns False, with nothing done, if an image has too many taps for fixed point.
    """
    for n in range(table.shape[0] if unit(like) > 1 else 0):
        row = pointer(table) + n * table.shape[1]
        if (
            most_taps(method, row) > MOST_FIXED_TAPS
            or most_taps(method, row + AXIS) > MOST_FIXED_TAPS
        ):
            return False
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
            size = width * pitch_x + height * pitch_y
            shares_x = allocate(size + LANES + channels * TONE, zero)
            shares_y, tones = shares_x + width * pitch_x, shares_x + (size + LANES)
            _spread_tones(row + 2 * AXIS, channels, planar, tones)
            # Numba would compile the helper a second time for a literal 0.
            count_from(n - n, across, width)
            count_from(n - n, down, height)
            trace(row + head, table.shape[1] - head, across, width, down, height)
            shrinking = row[3] >= row[4] and row[AXIS + 3] >= row[AXIS + 4]
            find_taps(method, shrinking, row, columns, across, width, taps_x, shares_x, pitch_x)
            find_taps(method, shrinking, row + AXIS, rows, down, height, taps_y, shares_y, pitch_y)
            left, right = columns, 0
            for x in range(width):
                if taps_x[x]:
                    left = across[x] if across[x] < left else left
                    right = across[x] + taps_x[x] if across[x] + taps_x[x] > right else right
            for x in range(width):
                across[x] -= left
            length = (right - left) * channels
            room = (length if length > 0 else 0) + LANES
            stripes = allocate(LANES * (PITCH + room + (LANES + 2) * (channels + 1)) + size, like)
            band = stripes + LANES * PITCH
            tiles = band + LANES * room
            turned = tiles + LANES * LANES * channels
            starts = turned + LANES * LANES
            weights_x = starts + 2 * LANES * channels
            weights_y = weights_x + width * pitch_x
            for i in range(0, size, LANES):
                store(weights_x + i, load(shares_x + i, zero) * (unit(like) * unit(like)))
            # Half a level makes `whole` round to the nearest.
            half = unit(like) // 2 + lost(pitch_x - 2, like)
        source = pointer(images) + (distance // images.itemsize + left * channels)
        target = pointer(out) + n * out.strides[0] // out.itemsize
        for top in range(0, height, LANES):
            top = top if top < height - lanes else height - lanes  # The last band overlaps.
            ahead = (down[top + lanes - 1] - down[top] + 1) * stride
            if (down[top + lanes - 1] - down[top]) * length * images.itemsize > CACHED_BYTES:
                ahead = STRIPE  # A whole band would leave the cache again before it is used.
            for c in range(channels):
                fill = row[2 * AXIS + 2 + c] * unit(like) + half
                for lane in range(lanes):
                    starts[c * LANES + lane] = half if taps_y[top + lane] else fill
                    starts[(channels + c) * LANES + lane] = fill
            for start in range(0, length, STRIPE):
                start = start if start < length - 64 or length < 64 else length - 64
                part = length - start if length - start < STRIPE else STRIPE
                for lane in range(lanes):
                    y = top + lane
                    first, weights = source + (down[y] * stride + start), weights_y + y * pitch_y
                    _blend_rows(
                        first, stride, weights, taps_y[y], stripes + lane * PITCH, part, ahead
                    )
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
                    starts,
                )
                corner = target + (top * out_stride + x * out_pixel)
                for c in range(channels):
                    valid = span if planar else span * channels - c * LANES
                    _write(
                        tiles + c * LANES * LANES,
                        turned,
                        corner + c * next_tile,
                        out_stride,
                        lanes,
                        valid,
                        tones + c * TONE,
                        large,
                    )
        if n + 1 < table.shape[0] or n + 1 == count:
            release(across)
            release(shares_x)
            release(stripes)
    return True
