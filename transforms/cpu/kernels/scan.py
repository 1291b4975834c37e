"""Questions about an image's values."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ...arrays import Array, DType
from .compiling import loop
from .layouts import NATIVE, is_packed

PLAINLY_MORE = 3.0
"""Floats are not clipped, so values somewhat above a white of 1 are still taken at their word."""
_INSPECTED_VALUES = 1 << 16


@cache
def _loop(dtype: DType) -> Callable[..., bool] | None:
    return loop("scan.exceeds", (dtype, 4), int, dtype) if dtype in NATIVE else None


def plainly_exceeds_one(images: Array) -> bool:
    """Whether NHWC floats cannot be meant as 0..1. Of large images, some rows stand for all."""
    _, height, width, channels = images.shape
    step = 1 + height * width * channels // _INSPECTED_VALUES
    if (compiled := _loop(images.dtype)) and is_packed(images):
        return compiled(images, step, PLAINLY_MORE)
    return bool(np.greater(images[:, ::step], PLAINLY_MORE).any())
