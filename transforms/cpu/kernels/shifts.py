"""Adding to shadows, saturation and value. Images are contiguous HWC, of a type in `NATIVE`."""

import numpy as np

from ...arrays import UINT8, Array, working_type
from .compiling import loop
from .layouts import rounded
from .tables import RAMP, look_up

_FEWEST_PIXELS = 16
_COLOURS = 3


def lift_shadows(image: Array, out: Array, amount: float, white: float) -> None:
    """Add `amount` to the values below half of white."""
    values = RAMP if image.dtype == UINT8 else image
    lifted = rounded(np.where(values < white / 2, values + float(amount), values), image.dtype)
    if values is RAMP:
        look_up(image, out, lifted[None])
    else:
        out[...] = lifted


def saturation_value(
    image: Array, out: Array, saturation: float, value: float, white: float
) -> None:
    """Add to the saturation and the value of the first three channels, at the same hue."""
    height, width, channels = image.shape
    colours, result = image, out
    if channels != _COLOURS or height * width < _FEWEST_PIXELS:  # The loop takes whole vectors.
        shape = 1, max(height * width, _FEWEST_PIXELS), _COLOURS
        colours, result = np.resize(image[..., :_COLOURS], shape), np.empty(shape, image.dtype)
    pixels, work = (image.dtype, 3), working_type(image.dtype)
    compiled = loop("shifts.saturation_value", pixels, pixels, work, work, work, _COLOURS)
    compiled(colours, result, saturation, value, white, _COLOURS)
    if result is not out:
        out[..., :_COLOURS] = result[0, : height * width].reshape(height, width, _COLOURS)
        out[..., _COLOURS:] = image[..., _COLOURS:]
