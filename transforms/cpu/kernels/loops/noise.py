"""Noise: it is SplitMix64 of a seed and a counter, like every other draw."""

import numpy as np

from ....arrays import Array
from .simd import (
    LANES,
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
)

SPAN = 1024


@helper
def random_bits(seed: int, counter: int) -> np.uint64:
    x = np.uint64(seed) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@helper
def random_unit(seed: int, counter: int) -> float:
    return float(random_bits(seed, counter) >> np.uint64(11)) * 2.0**-53


def uniform(values: Array, seed: int) -> None:
    for i in range(len(values)):
        values[i] = random_unit(seed, i)


def add_noise(
    image: Array, out: Array, quantiles: Array, seed: int, sigma: float, low: float, high: float
) -> None:
    """Add noise to a contiguous image. Each 16 random bits pick one of `quantiles`."""
    source, target, table = pointer(image), pointer(out), pointer(quantiles)
    words, noise = allocate(SPAN // 4, np.uint64(0)), allocate(SPAN, table[0])
    for first in range(0, image.size, SPAN):
        length = SPAN if first + SPAN < image.size else image.size - first
        for i in range((length + 3) // 4):
            words[i] = random_bits(seed, first // 4 + i)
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
