"""Questions about an image's values."""

from collections.abc import Callable
from functools import cache

import numpy as np

from .arrays import NATIVE, Array, DType, is_packed
from .compiling import loop


@cache
def _loop(dtype: DType) -> Callable[..., bool] | None:
    return loop("scan.exceeds", (dtype, 4), int, dtype) if dtype in NATIVE else None


def exceeds(images: Array, step: int, limit: float) -> bool:
    """Whether any float in every `step`-th row of an NHWC view is over `limit`."""
    if (compiled := _loop(images.dtype)) and is_packed(images):
        return compiled(images, step, limit)
    return bool(np.greater(images[:, ::step], limit).any())
