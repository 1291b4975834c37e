"""Convolution, one row at a time, from a ring of the rows around it."""

from typing import Any

from numba import types

from ....arrays import Array
from .emitter import Emitter, first_vector, primitive
from .simd import (
    LANES,
    Pointer,
    allocate,
    as_lanes,
    fma,
    helper,
    load,
    lost,
    pointer,
    release,
    store,
    store_first,
    unit,
)

BLOCK = 4 * LANES


@helper
def mirrored(index: int, length: int) -> int:
    if 0 <= index < length:
        return index
    index = index % (2 * length - 2) if length > 1 else 0
    return index if index < length else 2 * length - 2 - index


@helper
def mirror_margins(row: Pointer, width: int, channels: int, margin: int) -> None:
    """Write `margin` mirrored pixels on each side of a row."""
    count = width * channels
    for step in range(1, margin + 1):
        left, right = mirrored(-step, width), mirrored(width - 1 + step, width)
        for c in range(channels):
            row[c - step * channels] = row[left * channels + c]
            row[count + (step - 1) * channels + c] = row[right * channels + c]


@primitive(first_vector)
def _rounded_for(e: Emitter, _: Any, sums: Any) -> Any:
    """Fixed-point sums as whole levels, if they are to be stored at a byte pointer."""
    if (e.kinds[0].dtype, e.result.dtype) != (types.uint8, types.uint16):
        return sums
    return e.ir.lshr(e.ir.add(sums, sums.type([128] * LANES)), sums.type([8] * LANES))


@helper
def weighted_sum(
    values: Pointer, starts: Pointer, weights: Pointer, taps: int, target: Pointer, count: int
) -> None:
    """`target[i]` is the sum of `weights[k] * values[starts[k] + i]`."""
    like, whole = weights[0], count - count % BLOCK
    start = as_lanes(lost(taps, like), like)
    for i in range(0, whole, BLOCK):
        a = b = c = d = start
        for k in range(taps):
            line, weight = values + (starts[k] + i), weights[k]
            a, b = fma(load(line, like), weight, a), fma(load(line + LANES, like), weight, b)
            c = fma(load(line + 2 * LANES, like), weight, c)
            d = fma(load(line + 3 * LANES, like), weight, d)
        store(target + i, _rounded_for(target, a))
        store(target + (i + LANES), _rounded_for(target, b))
        store(target + (i + 2 * LANES), _rounded_for(target, c))
        store(target + (i + 3 * LANES), _rounded_for(target, d))
    for i in range(whole, count, LANES if count >= LANES else 1):
        i = count - LANES if 0 <= count - LANES < i else i
        a = start
        for k in range(taps):
            a = fma(load(values + (starts[k] + i), like), weights[k], a)
        if count >= LANES:
            store(target + i, _rounded_for(target, a))
        else:
            store_first(target + i, _rounded_for(target, a))


def convolve(image: Array, out: Array, across: Array, taps: Array, like: float) -> None:
    """Filter each row by the weights `across`, if any; then sum `taps`: (down, right, weight).

    With `across`, the taps lie in one column. The sums are made in lanes like `like`.
    """
    height, width, channels = image.shape
    count, reach, margin = width * channels, 0, len(across) // 2
    for k in range(len(taps)):
        reach, margin = max(reach, int(abs(taps[k, 0]))), max(margin, int(abs(taps[k, 1])))
    rows = min(2 * reach + 1, height)
    pitch = ((width + 2 * margin) * channels // BLOCK + 1) * BLOCK + LANES
    ring, total = allocate((rows + 1) * pitch, like), len(across) + len(taps)
    line, weights, starts = ring + rows * pitch, allocate(total, like), allocate(total, 0)
    tap_weights, tap_starts = weights + len(across), starts + len(across)
    for k in range(len(across)):
        store_first(weights + k, as_lanes(across[k] * unit(like) ** 2, 0.0))
        starts[k] = k * channels
    for k in range(len(taps)):
        store_first(tap_weights + k, as_lanes(taps[k, 2] * unit(like) ** 2, 0.0))
    ready, indent = 0, 0 if len(across) else margin
    for y in range(height):
        while ready <= y + reach and ready < height:
            slot = ring + ready % rows * pitch
            source = pointer(image) + ready * count
            widened = (line if len(across) else slot) + margin * channels
            for i in range(count):
                widened[i] = source[i] * unit(like)
            mirror_margins(widened, width, channels, margin)
            if len(across):
                weighted_sum(line, starts, weights, len(across), slot, count)
            ready += 1
        for k in range(len(taps)):
            row = mirrored(y + int(taps[k, 0]), height) % rows
            tap_starts[k] = row * pitch + (indent + int(taps[k, 1])) * channels
        weighted_sum(ring, tap_starts, tap_weights, len(taps), pointer(out) + y * count, count)
    release(ring)
    release(weights)
    release(starts)
