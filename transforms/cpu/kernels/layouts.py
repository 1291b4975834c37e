"""Memory layouts and number types, as the kernels need them."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ...arrays import FLOAT32, FLOAT64, UINT8, UINT16, Array, DType, working_type

NATIVE = frozenset({UINT8, UINT16, FLOAT32, FLOAT64})
"""What the loops read and write directly."""


@cache
def as_words(dtype: DType) -> DType:
    """The unsigned type of the same size, so that one loop that copies bits serves many types."""
    return np.dtype(f"u{dtype.itemsize}")


def is_packed(images: Array) -> bool:
    """Whether each row of an NHWC view is one unbroken stretch of memory."""
    if images.flags.c_contiguous:
        return True
    _, _, width, channels = images.shape
    _, _, pixel, value = images.strides
    size = images.itemsize
    return (channels == 1 or value == size) and (width == 1 or pixel == channels * size)


def outgrows_caches(out: Array) -> bool:
    """Whether an NHWC result, or the batch that it is part of, is best written past the caches."""
    batch = out.base if type(out.base) is np.ndarray else out
    return batch.nbytes > 1 << 22 and (batch.nbytes > 1 << 24 or out[0].nbytes > 1 << 22)


def packed(images: Array) -> Array:
    """The same pixels with unbroken rows, copied only if need be."""
    return images if is_packed(images) else np.ascontiguousarray(images)


def saturated(values: Array, dtype: DType) -> Array:
    """Convert to `dtype`. Integers drop the fraction and saturate; NaN becomes 0."""
    if dtype.kind not in "iu" or np.can_cast(values.dtype, dtype):
        return values.astype(dtype)
    limits = np.iinfo(dtype)
    if values.dtype.kind in "iu":
        own = np.iinfo(values.dtype)
        clipped: Array = values.clip(max(limits.min, own.min), min(limits.max, own.max))
        return clipped.astype(dtype)
    wide = np.nan_to_num(values.astype(working_type(values.dtype, dtype)), copy=False)
    # The largest 64-bit integers round up as floats, and would then overflow.
    over = wide >= limits.max
    result: Array = np.where(over, 0, wide.clip(limits.min, None)).astype(dtype)
    result[over] = limits.max
    return result


def rounded(values: Array, dtype: DType) -> Array:
    """Convert floats to `dtype`, rounding to the nearest integer and saturating."""
    return saturated(np.rint(values) if dtype.kind in "iu" else values, dtype)


def through_floats(kernel: Callable[..., None], images: Array, out: Array, *rest: object) -> None:
    """Run a kernel on number types that its loop does not take."""
    work = working_type(images.dtype, out.dtype)
    result = np.empty(out.shape, work)
    kernel(images.astype(work), result, *rest)
    out[...] = rounded(result, out.dtype)
