"""Convolution, one row at a time, from a ring of the rows around it."""

from ....arrays import Array
from .simd import (
    LANES,
    Pointer,
    allocate,
    fma,
    helper,
    load,
    pointer,
    release,
    splat,
    store,
    store_first,
)

BLOCK = 4 * LANES


@helper
def _mirrored(index: int, length: int) -> int:
    if 0 <= index < length:
        return index
    index = index % (2 * length - 2) if length > 1 else 0
    return index if index < length else 2 * length - 2 - index


@helper
def _widen(source: Pointer, line: Pointer, width: int, channels: int, margin: int) -> None:
    """Copy a row as floats, with `margin` mirrored pixels on each side."""
    count, row = width * channels, line + margin * channels
    for i in range(count):
        row[i] = source[i]
    for step in range(1, margin + 1):
        left, right = _mirrored(-step, width), _mirrored(width - 1 + step, width)
        for c in range(channels):
            row[c - step * channels] = row[left * channels + c]
            row[count + (step - 1) * channels + c] = row[right * channels + c]


@helper
def _sum(
    values: Pointer,
    starts: Pointer,
    weights: Pointer,
    taps: int,
    target: Pointer,
    count: int,
    zero: float,
) -> None:
    """`target[i]` is the sum of `weights[k] * values[starts[k] + i]`."""
    whole = count - count % BLOCK
    for i in range(0, whole, BLOCK):
        a = b = c = d = splat(zero)
        for k in range(taps):
            line, weight = values + (starts[k] + i), weights[k]
            a, b = fma(load(line, zero), weight, a), fma(load(line + LANES, zero), weight, b)
            c = fma(load(line + 2 * LANES, zero), weight, c)
            d = fma(load(line + 3 * LANES, zero), weight, d)
        store(target + i, a)
        store(target + (i + LANES), b)
        store(target + (i + 2 * LANES), c)
        store(target + (i + 3 * LANES), d)
    for i in range(whole, count, LANES if count >= LANES else 1):
        i = count - LANES if 0 <= count - LANES < i else i
        a = splat(zero)
        for k in range(taps):
            a = fma(load(values + (starts[k] + i), zero), weights[k], a)
        if count >= LANES:
            store(target + i, a)
        else:
            store_first(target + i, a)


def convolve(image: Array, out: Array, across: Array, taps: Array, zero: float) -> None:
    """Filter each row by the weights `across`, if any; then sum `taps`: (down, right, weight).

    With `across`, the taps lie in one column.
    """
    height, width, channels = image.shape
    count, reach, margin = width * channels, 0, len(across) // 2
    for k in range(len(taps)):
        reach, margin = max(reach, int(abs(taps[k, 0]))), max(margin, int(abs(taps[k, 1])))
    rows = min(2 * reach + 1, height)
    pitch = ((width + 2 * margin) * channels // BLOCK + 1) * BLOCK + LANES
    ring, total = allocate((rows + 1) * pitch, zero), len(across) + len(taps)
    line, weights, starts = ring + rows * pitch, allocate(total, zero), allocate(total, 0)
    tap_weights, tap_starts = weights + len(across), starts + len(across)
    for k in range(len(across)):
        weights[k], starts[k] = across[k], k * channels
    for k in range(len(taps)):
        tap_weights[k] = taps[k, 2]
    ready, indent = 0, 0 if len(across) else margin
    for y in range(height):
        while ready <= y + reach and ready < height:
            slot = ring + ready % rows * pitch
            source = pointer(image) + ready * count
            _widen(source, line if len(across) else slot, width, channels, margin)
            if len(across):
                _sum(line, starts, weights, len(across), slot, count, zero)
            ready += 1
        for k in range(len(taps)):
            row = _mirrored(y + int(taps[k, 0]), height) % rows
            tap_starts[k] = row * pitch + (indent + int(taps[k, 1])) * channels
        _sum(ring, tap_starts, tap_weights, len(taps), pointer(out) + y * count, count, zero)
    release(ring)
    release(weights)
    release(starts)
