"""Tone curves. Images are contiguous HWC, of a type in `NATIVE`."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ...arrays import FLOAT32, FLOAT64, UINT8, Array, DType, largest, working_type
from . import codes
from .adapters import by_channel
from .compiling import loop
from .shade import shade
from .tables import RAMP, equalizing_tables, look_up
from .threads import opencv


def _half(dtype: DType) -> float:
    """What a loop adds, so that dropping the fraction rounds."""
    return 0.0 if dtype.kind == "f" else 0.5


@cache
def _curve(dtype: DType, posterizes: int) -> Callable[..., None]:
    work = working_type(dtype)
    return loop("tone.curve", (dtype, 3), (dtype, 3), work, work, posterizes)


@cache
def _mask_bits(dtype: DType) -> Callable[..., None]:
    return loop("tone.mask_bits", (dtype, 3), (dtype, 3), dtype, dtype, dtype)


def solarize(image: Array, out: Array, threshold: float, white: float) -> None:
    """Invert the values from `threshold` up."""
    if white == largest(image.dtype):
        start = math.ceil(max(threshold - 1e-9, 0))
        _mask_bits(image.dtype)(image, out, start, int(white), int(white))
    else:
        _curve(image.dtype, 0)(image, out, threshold, white, 0)


def posterize(image: Array, out: Array, levels: int, span: float) -> None:
    """Round down to one of `levels` values that divide `span` evenly."""
    if span - 1 == largest(image.dtype):
        _mask_bits(image.dtype)(image, out, 0, 0, int(span) - math.ceil(span / levels))
    else:
        _curve(image.dtype, 1)(image, out, span / levels, levels - 1, 1)


def scale(image: Array, out: Array, factor: float) -> None:
    """Multiply into another number type, which rounds and saturates."""
    program = np.array([[codes.SCALE, math.inf, factor, 0]])
    shade(image.reshape(1, 1, -1, 1), out.reshape(1, 1, -1, 1), program)


def gamma(image: Array, out: Array, power: float, gain: float, white: float) -> None:
    """`gain * white * (x / white) ** power`. What lies below 0 becomes 0."""
    dtype = image.dtype
    if dtype == UINT8 and image.size > 256:
        table = np.empty((1, 256, 1), UINT8)
        gamma(RAMP[None, :, None], table, power, gain, white)
        look_up(image, out, table[..., 0])
    elif dtype == FLOAT64:  # The loop has only float32's precision.
        np.power(np.maximum(image, 0) / white, power, out=out)
        out *= gain * white
    else:
        compiled = loop("tone.gamma", (dtype, 3), (dtype, 3), *[FLOAT32] * 5)
        compiled(image, out, power, white, gain * white, _half(dtype), largest(dtype))


def auto_contrast(image: Array, out: Array, white: float) -> None:
    """Stretch each channel to span 0..white."""
    program = np.empty((1, 2 + 2 * image.shape[2]))
    program[0, :2] = codes.SCALE, math.inf
    loop("tone.stretching", (image.dtype, 3), (FLOAT64, 1), float)(image, program[0, 2:], white)
    shade(image[None], out[None], program)


def equalize(image: Array, out: Array, white: float) -> None:
    """Flatten each channel's histogram."""
    if image.dtype == UINT8 and white == 255:
        look_up(image, out, equalizing_tables(image))
    else:
        pixels, work = (image.dtype, 3), working_type(image.dtype)
        loop("tone.equalize", pixels, pixels, work, work)(image, out, white, _half(image.dtype))


def as_bytes(image: Array, white: float) -> Array:
    """The image on a scale of 0..255."""
    if image.dtype == UINT8 and white == 255:
        return image
    result = np.empty(image.shape, UINT8)
    scale(image, result, 255 / white)
    return result


def clahe(image: Array, out: Array, limit: float, tiles: tuple[int, int], white: float) -> None:
    """Equalise the luma of RGB, or else each channel, tile by tile.

    The change is found in 8 bits and added to the image, which so keeps its depth.
    """
    cv2, channels = opencv(), image.shape[2]
    if channels not in (1, 3):
        return by_channel(image, out, clahe, limit, tiles, white)
    grey = as_bytes(image, white)
    if image.dtype.kind == "f" and np.isnan(image.min()):
        # OpenCV cannot leave pixels out, so evenly spread others stand in for those with a NaN.
        missing = np.isnan(image).any(axis=2)
        known = grey[~missing]
        if len(known):
            grey[missing] = known[np.arange(missing.sum()) * 7919 % len(known)]
    equalizer: Any = cv2.createCLAHE(limit, tiles)
    if grey is image and channels == 1:
        equalizer.apply(image, out)
        return None
    grey = cv2.cvtColor(grey, cv2.COLOR_RGB2GRAY) if channels == 3 else grey[..., 0]
    pixels, plane, work = (image.dtype, 3), (UINT8, 2), working_type(image.dtype)
    shift = loop("tone.shift", pixels, plane, plane, pixels, work, work, channels)
    shift(image, grey, equalizer.apply(grey), out, white / 255, largest(image.dtype), channels)
    return None


def blend(layers: Array, weights: tuple[float, ...], out: Array) -> None:
    """The weighted sum of a contiguous stack of images."""
    dtype, work = out.dtype, working_type(out.dtype)
    compiled = loop("tone.blend", (dtype, 4), (work, 1), (dtype, 3), work)
    compiled(layers, np.array(weights, work), out, 0.0)
