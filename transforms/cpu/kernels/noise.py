"""Noise and compression artefacts."""

import math
from functools import cache
from statistics import NormalDist

import numpy as np

from ...arrays import FLOAT32, Array, working_type
from .adapters import by_channel
from .compiling import loop
from .tone import as_bytes, scale


@cache
def _quantiles() -> Array:
    """The normal distribution in 65,536 equally likely values, which reach 4.3 deviations."""
    shares = (np.arange(1 << 15) + 0.5) / (1 << 16)
    lower = np.array(list(map(NormalDist().inv_cdf, shares.tolist())), FLOAT32)
    return np.concatenate([lower, -lower[::-1]])


def uniform_noise(seed: int, count: int) -> Array:
    """`count` numbers from 0 up to 1."""
    values = np.empty(count)
    loop("noise.uniform", (values.dtype, 1), int)(values, seed)
    return values


def add_noise(image: Array, out: Array, seed: int, sigma: float, ceiling: float) -> None:
    """Add normal noise to a contiguous image, and clip to 0..`ceiling` if that is finite."""
    pixels, work = (image.dtype, 3), working_type(image.dtype)
    compiled = loop("noise.add_noise", pixels, pixels, (FLOAT32, 1), int, work, work, work)
    compiled(image, out, _quantiles(), seed, sigma, 0 if ceiling < math.inf else -ceiling, ceiling)


def jpeg(image: Array, out: Array, quality: int, white: float) -> None:
    """Encode a contiguous image and decode it again: RGB as colour, and else each channel."""
    import simplejpeg

    if image.shape[2] not in (1, 3):
        return by_channel(image, out, jpeg, quality, white)
    pixels, (space, sampling) = as_bytes(image, white), _JPEG_LAYOUTS[image.shape[2]]
    data = simplejpeg.encode_jpeg(pixels, quality, space, sampling, fastdct=False)
    decoded = out if pixels is image else pixels
    simplejpeg.decode_jpeg(data, space, fastdct=False, fastupsample=False, buffer=decoded)
    return None if decoded is out else scale(decoded, out, white / 255)


_JPEG_LAYOUTS = {1: ("GRAY", "Gray"), 3: ("RGB", "420")}
