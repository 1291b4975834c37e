"""Noise and painted boxes. Noise is SplitMix64 of a seed and a counter, like every other draw."""

import math

import numpy as np

from ..arrays import Array
from .simd import (
    LANES,
    allocate,
    as_bytes,
    clip,
    copy,
    fma,
    helper,
    load,
    pointer,
    release,
    splat,
    store,
    store_first,
)

SPAN = 1024


@helper
def _bits(seed: int, counter: int) -> np.uint64:
    x = np.uint64(seed) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@helper
def _unit(seed: int, counter: int) -> float:
    return float(_bits(seed, counter) >> np.uint64(11)) * 2.0**-53


def uniform(values: Array, seed: int) -> None:
    for i in range(len(values)):
        values[i] = _unit(seed, i)


def add_noise(
    image: Array, out: Array, quantiles: Array, seed: int, sigma: float, low: float, high: float
) -> None:
    """Add noise to a contiguous image. Each 16 random bits pick one of `quantiles`."""
    source, target, table = pointer(image), pointer(out), pointer(quantiles)
    words, noise = allocate(SPAN // 4, np.uint64(0)), allocate(SPAN, table[0])
    for first in range(0, image.size, SPAN):
        length = SPAN if first + SPAN < image.size else image.size - first
        for i in range((length + 3) // 4):
            words[i] = _bits(seed, first // 4 + i)
        for i in range((length + 3) // 4):
            word = words[i]
            for part in range(4):
                noise[4 * i + part] = table[np.uint16(word >> np.uint64(16 * part))]
        whole = length - length % LANES
        for i in range(0, whole, LANES):
            noisy = fma(load(noise + i, sigma), sigma, load(source + (first + i), sigma))
            store(target + (first + i), clip(noisy, low, high))
        for i in range(whole, length):
            noisy = fma(noise[i], splat(sigma), source[first + i])
            store_first(target + (first + i), clip(noisy, low, high))
    release(words)
    release(noise)


def speckle(image: Array, values: Array, seed: int, amount: float, salt: float) -> None:
    """Set pixels to `values[0]` or `values[1]`, by drawing the gap to the next one."""
    height, width, channels = image.shape
    pace, place, counter = 1 / math.log1p(-amount), -1.0, 0
    while True:
        bits = _bits(seed, counter)
        place += 1 + np.floor(math.log((np.uint32(bits) + 0.5) / 2**32) * pace)
        if not place < height * width:
            return
        value = values[1 if np.uint32(bits >> np.uint64(32)) < salt * 2**32 else 0]
        y = int((place + 0.5) / width)
        for c in range(channels):
            image[y, int(place) - y * width, c] = value
        counter += 1


def scatter(boxes: Array, width: int, height: int, low: float, high: float, seed: int) -> None:
    """Place boxes anywhere in an image, with sides of `low` to `high` times its own."""
    for n in range(len(boxes)):
        for axis in range(2):
            length, counter = height if axis else width, 4 * n + 2 * axis
            side = max(1, int(length * (low + (high - low) * _unit(seed, counter)) + 0.5))
            start = int(_unit(seed, counter + 1) * (length - side + 1))
            boxes[n, axis], boxes[n, 2 + axis] = start, start + side


def fill_boxes(image: Array, boxes: Array, pixel: Array) -> None:
    """Paint each (left, top, right, bottom), cut to the image, which may have any strides."""
    height, width, channels = image.shape
    size = image.itemsize
    down, across, deep = (
        image.strides[0] // size,
        image.strides[1] // size,
        image.strides[2] // size,
    )
    for n in range(len(boxes)):
        left, top = max(boxes[n, 0], 0), max(boxes[n, 1], 0)
        wide, high = min(boxes[n, 2], width) - left, min(boxes[n, 3], height) - top
        corner = pointer(image) + (top * down + left * across)
        is_packed = across == channels and (deep == 1 or channels == 1)
        for y in range(high if wide > 0 else 0):
            if y and is_packed:
                copy(as_bytes(corner), as_bytes(corner + y * down), wide * channels * size)
                continue
            for c in range(channels):
                row, value = corner + (y * down + c * deep), pixel[c]
                if across == 1:
                    for x in range(wide):
                        row[x] = value
                else:
                    for x in range(wide):
                        row[x * across] = value
