"""Changes of number type that never rescale."""

import numpy as np

from .arrays import FLOAT32, FLOAT64, UINT16, Array, saturated
from .compiling import loop


def cast(image: Array, out: Array) -> None:
    """Between contiguous HWC arrays. Integers drop the fraction and saturate."""
    if image.dtype in (FLOAT32, FLOAT64) and out.dtype.kind in "iu" and out.itemsize <= 2:
        span = 1 << 8 * out.itemsize
        low = -span // 2 if out.dtype.kind == "i" else 0
        truncate = loop("cast.truncate", (image.dtype, 3), (out.dtype, 3), image.dtype, image.dtype)
        truncate(image, out, low, low + span - 1)
    elif image.dtype == FLOAT32 and out.dtype == np.float16:
        loop("cast.halve", (FLOAT32, 3), (UINT16, 3))(image, out.view(UINT16))
    elif out.dtype.kind in "iu" and not np.can_cast(image.dtype, out.dtype):
        out[...] = saturated(image, out.dtype)
    else:
        out[...] = image
