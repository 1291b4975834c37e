"""Floats to narrower types."""

import numpy as np

from ....arrays import Array
from .simd import pointer


def truncate(values: Array, out: Array, low: float, high: float) -> None:
    """Drop the fraction and saturate, between contiguous arrays. NaN becomes 0."""
    source, target = pointer(values), pointer(out)
    for i in range(out.size):
        value = source[i] if source[i] == source[i] else low - low
        value = value if value > low else low
        target[i] = np.int32(value if value < high else high)


def halve(values: Array, out: Array) -> None:
    """float32 to the bits of float16, rounded to even. NumPy does this one value at a time."""
    source, target = pointer(values), pointer(out)
    for i in range(out.size):
        size = np.float32(abs(source[i]))
        bits = size.view(np.int32)
        # Move the exponent's bias, and round off 13 bits; adding 0.5 does both for tiny values.
        normal = np.int32(bits - (112 << 23) + 0xFFF + (bits >> 13 & 1)) >> 13
        tiny = np.float32(size + np.float32(0.5)).view(np.int32) - (126 << 23)
        half = tiny if bits < 113 << 23 else normal if bits < 143 << 23 else 0x7C00
        sign = np.float32(source[i]).view(np.int32) >> 16 & 0x8000
        target[i] = sign | (0x7E00 if bits > 255 << 23 else half)
