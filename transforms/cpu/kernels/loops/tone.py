"""Tone curves over contiguous images."""

import math

import numpy as np

from ....arrays import Array
from ..codes import EQUALIZING_BINS as LEVELS
from .simd import (
    LANES,
    Constant,
    Vector,
    allocate,
    clip,
    constant,
    floor,
    fma,
    helper,
    if_less,
    load,
    pointer,
    release,
    splat,
    store,
    store_first,
)


@helper
def _curved(x: Vector, a: float, b: float, posterizes: int) -> Vector:
    if posterizes:
        return clip(floor(x * (1 / a)), 0, b) * a
    return if_less(x, a, x, b - x)


def curve(image: Array, out: Array, a: float, b: float, posterizes: Constant) -> None:
    """Round down to at most `b` steps of `a`; or else solarize from `a` up, with white at `b`."""
    source, target, whole = pointer(image), pointer(out), image.size - image.size % LANES
    for i in range(0, whole, LANES):
        store(target + i, _curved(load(source + i, a), a, b, constant(posterizes)))
    for i in range(whole, image.size):
        store_first(target + i, _curved(splat(b - b) + source[i], a, b, constant(posterizes)))


def mask_bits(image: Array, out: Array, start: int, flip: int, keep: int) -> None:
    """From `start` up, flip some bits and keep some: `curve` for whole integer types."""
    source, target = pointer(image), pointer(out)
    for i in range(image.size):
        value = source[i]
        target[i] = value if value < start else (value ^ flip) & keep


@helper
def _power(x: np.float32, power: np.float32) -> np.float32:
    """`x ** power` for x > 0, to about a millionth, in arithmetic that vectorises."""
    f = np.float32
    bits = np.int32(f(x).view(np.int32) - np.int32(0x3F3504F3))  # Counted from the root of 1/2.
    m = np.int32(np.int32(bits & 0x7FFFFF) + np.int32(0x3F3504F3)).view(np.float32)
    s = (m - f(1)) / (m + f(1))
    q = s * s
    series = f(2.88539008) + q * (f(0.96179669) + q * (f(0.57707802) + q * f(0.41219858)))
    y = (f(np.int32(bits >> 23)) + s * series) * power
    y = f(-127) if y < f(-127) else f(128) if y > f(128) else y
    whole = np.rint(y)
    t = (y - whole) * f(0.69314718)
    tail = f(1 / 6) + t * (f(1 / 24) + t * (f(1 / 120) + t * f(1 / 720)))
    exponential = f(1) + t * (f(1) + t * (f(0.5) + t * tail))
    result: np.float32 = exponential * np.int32(np.int32(whole + f(127)) << 23).view(np.float32)
    return result


def gamma(
    image: Array,
    out: Array,
    power: np.float32,
    white: float,
    top: float,
    half: float,
    ceiling: float,
) -> None:
    """Take `white` to `top` along a power. `half` and `ceiling` round and clip integer results."""
    source, target, zero = pointer(image), pointer(out), np.float32(0)
    for i in range(image.size):
        x = np.float32(source[i]) / white
        y = _power(x, power) * top + half
        target[i] = (y if y < ceiling else ceiling) if x > zero else zero if x <= zero else x


def stretching(image: Array, program: Array, white: float) -> None:
    """Write each channel's scale, then each offset, that take its extremes to 0 and `white`."""
    source, size, channels = pointer(image), image.size, image.shape[2]
    run = channels * 256 if size > channels * 4096 else channels * 16
    run = run if run < size else size
    lows, highs = allocate(run, source[0]), allocate(run, source[0])
    for i in range(run):
        lows[i] = highs[i] = source[i]
    for first in range(run, size, run):
        values = source + first
        for i in range(run if first + run < size else size - first):
            value, low, high = values[i], lows[i], highs[i]
            lows[i] = value if (value < low) | (low != low) else low
            highs[i] = value if (value > high) | (high != high) else high
    for c in range(channels):
        least, most = math.inf, -math.inf
        for i in range(c, run, channels):
            least = lows[i] if lows[i] < least else least
            most = highs[i] if highs[i] > most else most
        varies = 0 < most - least < math.inf
        program[c] = white / (most - least) if varies else 1.0
        program[channels + c] = -least * program[c] if varies else 0.0
    release(lows)
    release(highs)


def equalize(image: Array, out: Array, white: float, half: float) -> None:
    """Equalise each channel, interpolating within the bins. `half` rounds integer results."""
    source, target, size, channels = pointer(image), pointer(out), image.size, image.shape[2]
    pitch, scale, span = LEVELS + 2, np.float32(LEVELS / white), 256 * channels
    counts, curves = allocate(channels * pitch, np.uint32(0)), allocate(channels * pitch, white)
    bins, starts = allocate(span, np.uint32(0)), allocate(span, np.uint32(0))
    shares = allocate(span, np.float32(0))
    for i in range(span):
        starts[i] = i % channels * pitch
    for counting in range(1, -1, -1):
        for first in range(0, size, span):
            values, length = source + first, span if first + span < size else size - first
            for i in range(length):
                place = np.float32(values[i]) * scale
                place = place if place > 0 else np.float32(0)
                place = place if place < LEVELS else np.float32(LEVELS)
                # The nudge keeps an 8-bit level that was scaled in float32 inside its own bin.
                whole = np.int32(place + np.float32(1 / 256))
                bins[i], shares[i] = (
                    starts[i] + whole,
                    max(place - np.float32(whole), np.float32(0)),
                )
            if counting:
                for i in range(length):
                    counts[bins[i]] += values[i] == values[i]  # NaN is left out, and stays.
            else:
                for i in range(length):
                    low, high = curves[bins[i]], curves[bins[i] + 1]
                    result = low + (high - low) * shares[i] + half
                    target[first + i] = result if values[i] == values[i] else values[i]
        for c in range(channels * counting):
            histogram, table, last, below = counts + c * pitch, curves + c * pitch, LEVELS, 0
            while last and not histogram[last]:
                last -= 1
            rest = 0
            for level in range(last):
                rest += histogram[level]
            gain = white / (rest or LEVELS)
            for level in range(pitch):
                share = (below if rest else level) * gain
                table[level] = share if share < white else white
                below += histogram[level]
    release(counts)
    release(curves)
    release(bins)
    release(starts)
    release(shares)


def shift(
    image: Array, before: Array, after: Array, out: Array, gain: float, top: float, known: Constant
) -> None:
    """Add `gain` times the change of a byte plane to all `known` channels."""
    source, target, old, new = pointer(image), pointer(out), pointer(before), pointer(after)
    channels, zero = constant(known), gain - gain
    low, half = (zero, zero + np.float32(0.5)) if top < math.inf else (-top, zero)
    for i in range(before.size):
        change = (np.float32(new[i]) - np.float32(old[i])) * gain + half
        for c in range(channels):
            value = change + source[i * channels + c]
            value = low if value < low else value
            target[i * channels + c] = top if value > top else value


def blend(layers: Array, weights: Array, out: Array, zero: float) -> None:
    """The weighted sum of the images in `layers`."""
    source, target, size = pointer(layers), pointer(out), out.size
    whole = size - size % LANES
    for i in range(0, whole, LANES):
        total = splat(zero)
        for n in range(len(weights)):
            total = fma(load(source + (n * size + i), zero), weights[n], total)
        store(target + i, total)
    for i in range(whole, size):
        total = splat(zero)
        for n in range(len(weights)):
            total = fma(splat(zero) + source[n * size + i], weights[n], total)
        store_first(target + i, total)
