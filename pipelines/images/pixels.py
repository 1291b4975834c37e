"""Changes of orientation, channels and depth that reading and writing share. Images are HWC."""

from collections.abc import Sequence
from functools import cache
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from PIL import Image

from ... import transforms as T
from ...transforms import support

Array = NDArray[Any]
Window = tuple[int, int, int, int]  # x, y, width, height

WHITE = (255, 255, 255)
_LUMA = np.array([0.299, 0.587, 0.114])

# For each EXIF orientation, what makes it upright: reverse rows, reverse columns, then transpose.
ORIENTATIONS = {
    1: (False, False, False),
    2: (False, True, False),
    3: (True, True, False),
    4: (True, False, False),
    5: (False, False, True),
    6: (True, False, True),
    7: (True, True, True),
    8: (False, True, True),
}


def with_channels(image: Array) -> Array:
    """View an HW image as HWC."""
    return image[..., None] if image.ndim == 2 else image


def to_pillow(image: Array) -> Image.Image:
    """Make a Pillow image of one to four uint8 channels."""
    return Image.fromarray(image[..., 0] if image.shape[2] == 1 else image)


def upright(image: Array, orientation: int) -> Array:
    """Apply an EXIF orientation."""
    return image if orientation == 1 else turn(orientation)(image, layout="HWC")


@cache
def turn(orientation: int) -> T.Compose:
    """Give the steps that make a picture upright."""
    steps = T.FlipTopBottom(), T.FlipLeftRight(), T.Transpose()
    return T.Compose(list(compress(steps, ORIENTATIONS[orientation])), threads=1)


def white_of(dtype: np.dtype[Any]) -> float:
    """Give the value of white, and of opaque."""
    return float(np.iinfo(dtype).max) if dtype.kind in "iu" else 1.0


def rounded(values: Array, dtype: DTypeLike) -> Array:
    """Store floats that are in range as `dtype`."""
    return (np.rint(values) if np.dtype(dtype).kind in "iub" else values).astype(dtype)


def to_gray(image: Array) -> Array:
    """Take the luma of an RGB image."""
    if image.dtype == np.uint8:
        return with_channels(np.array(to_pillow(image).convert("L")))
    return rounded(image @ _LUMA, image.dtype)[..., None]


def to_rgb(image: Array) -> Array:
    """Repeat the channel of a grey image."""
    result = np.empty((*image.shape[:2], 3), image.dtype)
    support.pick_channels(np.ascontiguousarray(image), result, (0, 0, 0))
    return result


def flatten(image: Array, background: Sequence[int] = WHITE) -> Array:
    """Lay an image, whose last channel is alpha, over an 8-bit RGB colour."""
    white = white_of(image.dtype)
    colour = np.array(background, np.float32) * np.float32(white / 255)
    if image.shape[2] == 2 and len(set(background)) == 1:
        colour = colour[:1]
    result = np.empty((*image.shape[:2], len(colour)), image.dtype)
    for rows in bands(image):
        opacity = image[rows, :, -1:] / np.float32(white)
        result[rows] = rounded(image[rows, :, :-1] * opacity + colour * (1 - opacity), image.dtype)
    return result


def unpremultiplied(image: Array) -> Array:
    """Divide the colours of an image by its alpha, in place."""
    white = white_of(image.dtype)
    for rows in bands(image):
        opacity = image[rows, :, -1:] / white
        colours = image[rows, :, :-1] / np.where(opacity > 0, opacity, 1)
        limit = np.inf if image.dtype.kind == "f" else white
        image[rows, :, :-1] = rounded(np.minimum(colours, limit), image.dtype)
    return image


def value_range(image: Array) -> tuple[float, float]:
    """Give black and white. Measurements have neither, so the range widens to hold them all."""
    if image.dtype in (np.uint8, np.uint16):
        return 0, white_of(image.dtype)
    finite = np.isfinite(image)
    return float(image.min(initial=0, where=finite)), float(image.max(initial=1, where=finite))


def to_depth(image: Array, dtypes: Sequence[str]) -> Array:
    """Scale an image to one of the unsigned `dtypes`, which go from shallow to deep.

    >>> to_depth(np.array([0, 32896, 65535], np.uint16), ["uint8"]).tolist()
    [0, 128, 255]
    """
    if image.dtype == np.uint8 or image.dtype.name in dtypes:
        return image
    if image.dtype == bool:
        return image * np.uint8(255)
    low, high = value_range(image)
    if image.dtype.kind != "f" and low == 0:
        for dtype in dtypes:
            if high <= white_of(np.dtype(dtype)):
                return image.astype(dtype)
    result = np.empty(image.shape, dtypes[-1])
    top = white_of(result.dtype)
    for rows in bands(image):
        values = (image[rows].astype(np.float64) - low) * (top / (high - low))
        result[rows] = np.rint(np.nan_to_num(values, copy=False, posinf=top, neginf=0))
    return result


def narrowed(image: Array, bits: int) -> tuple[Array, bool]:
    """Give unsigned values in fewer bits, and whether that has lost nothing.

    >>> narrowed(np.array([0, 85, 255], np.uint8), 2)
    (array([0, 1, 3], dtype=uint8), True)
    """
    white = int(white_of(image.dtype))
    step = white / (2**bits - 1)
    table = np.rint(np.arange(white + 1) / step).astype(image.dtype)
    # Decoders widen values by scaling or by repeating their bits, which can differ by one.
    is_exact = abs(table * step - np.arange(white + 1)) < 1
    return table[image], bool(is_exact[image].all())


def bands(image: Array) -> list[slice]:
    """Split an image's rows so that floating-point copies of them stay in the cache."""
    step = max(1, 2**17 // max(1, image[:1].size))
    return [slice(top, top + step) for top in range(0, len(image), step)]
