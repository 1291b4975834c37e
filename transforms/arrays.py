"""Arrays and number types, as every layer speaks of them."""

from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]

UINT8, UINT16, INT64 = np.dtype(np.uint8), np.dtype(np.uint16), np.dtype(np.int64)
FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


@cache
def working_type(*dtypes: DType) -> DType:
    """The narrowest float type that holds all of these."""
    return np.result_type(FLOAT32, *dtypes) if max(d.itemsize for d in dtypes) <= 8 else FLOAT64


@cache
def largest(dtype: DType) -> float:
    """Where a number type saturates."""
    return float("inf") if dtype.kind == "f" else int(np.iinfo(dtype).max)


def channels_last(images: Array, channels_first: bool = True) -> Array:
    """An HWC or NHWC view of images, which are CHW or NCHW if `channels_first`."""
    return images.swapaxes(-3, -1).swapaxes(-3, -2) if channels_first else images


def in_layout(images: Array, channels_first: bool) -> Array:
    """The reverse of `channels_last`."""
    return images.swapaxes(-1, -2).swapaxes(-2, -3) if channels_first else images


def as_stored(images: Array, channels_first: bool, no_channel_axis: bool) -> Array:
    """A view of HWC or NHWC images in the form that their owner has: HW, CHW or HWC."""
    return images[..., 0] if no_channel_axis else in_layout(images, channels_first)
