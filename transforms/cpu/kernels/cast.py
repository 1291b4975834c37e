"""Changes of number type that never rescale."""

import numpy as np

from ...arrays import FLOAT32, FLOAT64, UINT16, Array, DType
from ...errors import TransformError
from .compiling import loop
from .layouts import saturated


def _are_fractions(image: Array) -> bool:
    """Whether floats are plainly meant as 0..1. One row settles most that are not."""
    if (image[len(image) // 2] >= 1.5).any() or (image >= 1.5).any():
        return False
    return bool((image > np.floor(image)).any())


def fractions_error(dtype: DType) -> TransformError:
    return TransformError(
        f"Cast({dtype.name!r}) never rescales, so these 0..1 floats would become 0 or 1. "
        "Multiply them first, or state another white with Compose([...], max_value=)."
    )


def cast(image: Array, out: Array, refuses_fractions: bool) -> None:
    """Between contiguous HWC arrays. Integers drop the fraction and saturate."""
    if refuses_fractions and _are_fractions(image):
        raise fractions_error(out.dtype)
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
