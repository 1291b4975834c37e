"""Fitting an array, and what is said of it, to what a format can hold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import ImageColor

from ..errors import ImageError
from . import colour, pixels
from .formats import Format, find_format
from .metadata import Metadata, Samples
from .pixels import Array

Background = str | int | Sequence[int]  # a CSS colour, or 8-bit grey or RGB

_SHALLOW = {"png": (1, 2, 4), "tiff": (1, 2, 4), "bmp": (1,), "ppm": (1,)}


class Picture(NamedTuple):
    """An HWC image, or with a `palette` its indices."""

    values: Array
    alpha: bool
    metadata: Metadata
    palette: bytes = b""


def checked(image: Array, target: Format, alpha: bool) -> Array:
    """Refuse what the format cannot hold, and give the rest as HWC."""
    if image.ndim not in (2, 3) or not image.size or image.dtype.kind not in "biuf":
        raise ImageError(f"{image.dtype} of shape {image.shape} is not an HW or HWC image")
    if not image.dtype.isnative:
        image = image.astype(image.dtype.newbyteorder("="))
    image = pixels.with_channels(image)
    height, width, channels = image.shape
    if target.dtypes and channels not in ((1, 2, 3, 4) if alpha else (1, 3)):
        hint = "transpose it if it is CHW, or " if height in (1, 3, 4) else ""
        raise ImageError(
            f"{target.name.upper()} cannot hold the {channels} channels of an HWC image of shape "
            f"{image.shape}; {hint}use tiff or npy"
        )
    if max(height, width) > target.max_side:
        raise ImageError(
            f"{target.name.upper()} holds at most {target.max_side} pixels a side, not "
            f"{width}×{height}; shrink the image, or use png or tiff"
        )
    return image


def fitted(picture: Picture, target: Format, background: tuple[int, ...]) -> Picture:
    """Give the values as the format will store them, with the metadata that still holds."""
    image, alpha, metadata, palette = picture
    if metadata.hdr and not target.hdr:
        raise ImageError(
            f"it is an HDR picture, which {target.name.upper()} cannot declare, so it would look "
            "dull; use png, avif or heic"
        )
    if palette:
        return picture
    profile = metadata.profile
    colours = 3 if image.shape[2] >= 3 or target.name == "webp" else 1
    if profile and not (target.profile and colour.profile_fits(profile, colours)):
        image, metadata = image.copy(), metadata._replace(profile=b"")
        if image.shape[2] >= 3:
            colour.convert_to_srgb(image, profile)
        elif target.dtypes:
            colour.convert_grey_to_srgb(image, profile)
    if target.dtypes and alpha and image.dtype.kind == "f":  # alpha has a scale of its own
        parts = image[..., :-1], image[..., -1:].clip(0, 1)
        image = np.dstack([pixels.to_depth(part, target.dtypes) for part in parts])
    elif target.dtypes or image.dtype == bool:
        image = pixels.to_depth(image, target.dtypes or ["uint8"])
    if alpha and not target.alpha:
        image, alpha = pixels.flatten(image, background), False
    if image.shape[2] == 2 and target.name in ("webp", "avif", "heic", "bmp"):
        image = image[..., [0, 0, 0, 1]]  # these have alpha only beside three colours
        if metadata.profile:
            colour.convert_grey_to_srgb(image, profile)
            image[..., 1:3], metadata = image[..., :1], metadata._replace(profile=b"")
    if metadata.samples.bits < 8 or metadata.samples.white_is_zero:
        image, samples = _stored(image, metadata.samples, target)
        metadata = metadata._replace(samples=samples)
    return Picture(image, alpha, metadata)


def _stored(image: Array, samples: Samples, target: Format) -> tuple[Array, Samples]:
    """Give grey in the source's few bits, if the steps have made no shades between them."""
    is_grey = image.shape[2] == 1 and image.dtype == np.uint8
    if is_grey and samples.bits in _SHALLOW.get(target.name, ()):
        values, is_exact = pixels.narrowed(image, samples.bits)
        if is_exact and samples.white_is_zero and target.name == "tiff":
            return 2**samples.bits - 1 - values, samples
        if is_exact:
            return values, samples._replace(white_is_zero=False)
    return image, Samples(are_bands=samples.are_bands)


def deep_bits(metadata: Metadata) -> int:
    """Give the bits in which an AVIF or a HEIC stores 16."""
    return 12 if metadata.samples.bits == 12 else 10


def loss_in(picture: Picture, target: Format) -> str:
    """Name what the format would lose of a picture even at its best, or give ""."""
    image, alpha, metadata, _ = picture
    if target.name == "jpeg":
        return "detail"
    if metadata.profile and not target.profile:
        return "its colour profile"
    if target.dtypes is None:
        return ""
    deep = pixels.to_depth(image, target.dtypes)
    if deep.dtype != image.dtype and image.dtype != bool and not np.array_equal(deep, image):
        return f"the depth of {image.dtype}"
    is_narrowed = target.name in ("avif", "heic") and deep.dtype == np.uint16
    if is_narrowed and not pixels.narrowed(deep, deep_bits(metadata))[1]:
        return "the depth of uint16"
    held = (pixels.white_of(deep.dtype), *[0] * (target.name == "gif"))
    if (
        alpha
        and (not target.alpha or target.name == "gif")
        and not np.isin(deep[..., -1], held).all()
    ):
        return "transparency"
    is_rich = target.name == "gif" and not pixels.to_pillow(deep).getcolors(256)
    return "colours, of which it holds 256" if is_rich else ""


def is_stretched(image: Array, format: str) -> bool:
    """Tell whether `encode_image` scales by this image's own range, unlike that of any other."""
    if image.dtype in (np.uint8, np.uint16) or not (dtypes := find_format(format).dtypes):
        return False
    low, high = pixels.value_range(image)
    return low < 0 or high > (1 if image.dtype.kind == "f" else np.iinfo(dtypes[-1]).max)


def background_rgb(background: Background | None) -> tuple[int, ...]:
    """Give a background as three numbers from 0 to 255."""
    try:
        if isinstance(background, str):
            return ImageColor.getrgb(background)[:3]
        if background is None:
            return pixels.WHITE
        return tuple(bytes(np.broadcast_to(background, 3).tolist()))
    except (ValueError, TypeError):
        raise ImageError(
            f"background {background!r} is no colour; give a name such as 'white', '#rrggbb', "
            "or one or three numbers from 0 to 255"
        ) from None
