"""Floats to integers."""

import numpy as np

from ..arrays import Array
from .simd import pointer


def truncate(values: Array, out: Array, low: float, high: float) -> None:
    """Drop the fraction and saturate, between contiguous arrays. NaN becomes 0."""
    source, target = pointer(values), pointer(out)
    for i in range(out.size):
        value = source[i] if source[i] == source[i] else low - low
        value = value if value > low else low
        target[i] = np.int32(value if value < high else high)
