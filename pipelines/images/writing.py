"""Fitting an array to what a format can hold, and writing it."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import ImageColor

from ..errors import ImageError
from ..storage import LocalStorage
from . import colour, heic, jpeg, npy, pillow, pixels, png, tags, tiff
from .formats import Format, find_format
from .metadata import Metadata
from .pixels import Array

Background = str | int | Sequence[int]  # a CSS colour, or 8-bit grey or RGB

_DEFAULT_QUALITY = {"jpeg": 95, "webp": 95, "avif": 90, "heic": 90}
_NO_METADATA = Metadata()


def encode_image(
    image: Array,
    format: str,
    *,
    quality: int | None = None,
    background: Background | None = None,
    metadata: Metadata | None = None,
    keep_location: bool = False,
    alpha: bool | None = None,
) -> bytes:
    """Give the bytes of a file that holds an HW or HWC image.

    `quality` is 1 to 100 and high by default. The last of two or four channels counts as alpha
    unless `alpha` is False; where the format has none, it is laid over `background`, by default
    white. `metadata` is that of the image's `Source`.
    """
    target = find_format(format)
    image = np.asarray(image)
    if target.name == "npy" and not (metadata and metadata.profile):
        return npy.encode(image)
    metadata = metadata or _NO_METADATA
    if quality is not None and not 1 <= quality <= 100:
        raise ImageError(f"quality must be from 1 to 100, not {quality}")
    rgb = background_rgb(background)
    image = _checked(image, target, alpha is not False)
    alpha = alpha is not False and image.shape[2] in (2, 4)
    image, profile = _fitted(image, target, alpha, metadata.profile, rgb)
    kept = metadata.tags(keep_location)
    exif = tags.pack(kept) if kept else b""
    lossless = quality is None and not metadata.lossy
    quality = quality or _DEFAULT_QUALITY.get(target.name, 100)
    try:
        match target.name:
            case "jpeg":
                return jpeg.encode(image, quality, profile, exif)
            case "png":
                return png.encode(image, profile, exif)
            case "tiff":
                return tiff.encode(image, alpha, profile, kept)
            case "webp" if lossless:  # here `quality` is the effort
                options = {"lossless": True, "quality": 25, "method": 2}
                return pillow.save(image, "WEBP", icc_profile=profile, exif=exif, **options)
            case "webp":
                return pillow.save(image, "WEBP", icc_profile=profile, exif=exif, quality=quality)
            case "avif":
                options = {"quality": quality, "speed": 8, "max_threads": 1}
                chroma = "4:0:0" if image.shape[2] == 1 else "4:4:4" if quality >= 90 else "4:2:0"
                return pillow.save(
                    image, "AVIF", icc_profile=profile, exif=exif, subsampling=chroma, **options
                )
            case "heic":
                return heic.encode(image, quality, profile, exif)
            case "gif":
                return pillow.encode_gif(image, rgb)
            case "bmp":
                return pillow.encode_bmp(image)
            case "ppm":
                return pillow.encode_ppm(image)
            case _:
                return npy.encode(image)
    except (ValueError, OSError, RuntimeError) as error:
        raise ImageError(f"cannot be written as {target.name.upper()}: {error}") from error


def is_stretched(image: Array, format: str) -> bool:
    """Tell whether `encode_image` scales by this image's own range, unlike that of any other."""
    dtypes = find_format(format).dtypes
    if not dtypes or image.dtype in (np.uint8, np.uint16):
        return False
    low, high = pixels.value_range(image)
    return low < 0 or high > (1 if image.dtype.kind == "f" else np.iinfo(dtypes[-1]).max)


def encode_mask(mask: Array, format: str = "png", palette: bytes | None = None) -> bytes:
    """Give the bytes of a PNG, TIFF or .npy file that holds exactly the values of `mask`."""
    target = find_format(format)
    if target.dtypes is None:
        return encode_image(mask, format, alpha=False)
    if target.name != "png":
        raise ImageError(f"{target.name.upper()} may change a mask's values; use png, tiff or npy")
    mask = _checked(mask, target, alpha=True)
    if mask.dtype not in (np.uint8, np.uint16):
        if mask.dtype.kind == "f" or mask.min() < 0 or mask.max() > 65535:
            raise ImageError(f"PNG cannot hold the values of this {mask.dtype} mask; use tiff")
        mask = mask.astype(np.uint8 if mask.max() < 256 else np.uint16)
    return png.encode(mask, palette=palette if palette and mask.shape[2] == 1 else b"")


def write_image(
    path: str | os.PathLike[str],
    image: Array,
    *,
    format: str | None = None,
    quality: int | None = None,
    background: Background | None = None,
    metadata: Metadata | None = None,
    keep_location: bool = False,
    alpha: bool | None = None,
) -> None:
    """Write an HW or HWC image in the format of the path's extension; see `encode_image`.

    The file appears whole or not at all, and replaces any that was there.
    """
    try:
        data = encode_image(
            image,
            format or Path(path).suffix,
            quality=quality,
            background=background,
            metadata=metadata,
            keep_location=keep_location,
            alpha=alpha,
        )
    except ImageError as error:
        raise ImageError(f"{path}: {error}") from error
    folder, name = os.path.split(os.path.realpath(Path(path).expanduser()))
    LocalStorage(folder).write(name, data)


def _checked(image: Array, target: Format, alpha: bool) -> Array:
    """Refuse what the format cannot hold, and give the rest as HWC."""
    if image.ndim not in (2, 3) or not image.size or image.dtype.kind not in "biuf":
        raise ImageError(f"{image.dtype} of shape {image.shape} is not an HW or HWC image")
    image = pixels.with_channels(image.astype(image.dtype.newbyteorder("="), copy=False))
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


def _fitted(
    image: Array, target: Format, alpha: bool, profile: bytes, background: tuple[int, ...]
) -> tuple[Array, bytes]:
    """Give the pixels as the format will hold them, and the profile that still describes them."""
    if profile and not target.profile:
        image = image.copy()
        if image.shape[2] >= 3:
            colour.convert_to_srgb(image, profile)
    if target.dtypes and alpha and image.dtype.kind == "f":  # alpha has a scale of its own
        parts = image[..., :-1], image[..., -1:].clip(0, 1)
        image = np.dstack([pixels.to_depth(part, target.dtypes) for part in parts])
    elif target.dtypes or image.dtype == bool:
        image = pixels.to_depth(image, target.dtypes or ["uint8"])
    if alpha and not target.alpha:
        image, alpha = pixels.flatten(image, background), False
    if image.shape[2] == 2 and target.name in ("webp", "avif", "heic", "bmp"):
        image = image[..., [0, 0, 0, 1]]  # these have alpha only beside three colours
    colours = 3 if image.shape[2] >= 3 or target.name == "webp" else 1
    return image, profile if target.profile and colour.profile_fits(profile, colours) else b""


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
