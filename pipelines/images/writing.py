"""Writing a picture, an animation or a stack in any format."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np

from ..errors import ImageError
from ..storage import open_file
from . import avif, heic, jpeg, npy, pillow, pixels, png, simple, tags
from .fitting import Background, Picture, background_rgb, checked, deep_bits, fitted, loss_in
from .formats import Format, find_format
from .metadata import Keep, Kept, Metadata, Samples
from .pixels import Array

PALETTE_FORMATS = ("png", "tiff", "bmp")
_DEFAULT_QUALITY = {"jpeg": 95, "webp": 95, "avif": 90, "heic": 90}
_NO_METADATA = Metadata()
_UNTIMED = 100  # milliseconds, for which viewers show a frame that gives none


class Encoding(NamedTuple):
    """What is asked of a file; see `encode_image`."""

    quality: int | None = None
    lossless: bool = False
    background: tuple[int, ...] = pixels.WHITE
    keep: Keep = "safe"
    keep_location: bool = False


def encode_image(
    image: Array,
    format: str,
    *,
    quality: int | None = None,
    lossless: bool = False,
    background: Background | None = None,
    metadata: Metadata | None = None,
    keep: Keep = "safe",
    keep_location: bool = False,
    alpha: bool | None = None,
) -> bytes:
    """Give the bytes of a file that holds an HW or HWC image.

    `quality` is 1 to 100 and high by default; `lossless` keeps every value, or refuses. The last
    of two or four channels counts as alpha unless `alpha` is False; where the format has none, it
    is laid over `background`, by default white. `metadata` is that of the image's `Source`, of
    which `keep` chooses "safe", "all" or "none". GPS tags are written only with `keep_location`.
    """
    if quality is not None and not 1 <= quality <= 100:
        raise ImageError(f"quality must be from 1 to 100, not {quality}")
    if quality and lossless:
        raise ImageError("quality and lossless are opposites; give only one")
    if keep not in get_args(Keep):
        raise ImageError(f"keep must be 'safe', 'all' or 'none', not {keep!r}")
    picture = Picture(np.asarray(image), alpha is not False, metadata or _NO_METADATA)
    asked = Encoding(quality, lossless, background_rgb(background), keep, keep_location)
    return encode_pictures([picture], find_format(format), asked)


def encode_pictures(pictures: Sequence[Picture], target: Format, asked: Encoding) -> bytes:
    """Give the bytes of a file that holds one picture, a TIFF's pages or an animation's frames."""
    if target.name == "npy" and not (pictures[0].metadata.profile or pictures[0].metadata.hdr):
        return npy.encode(pictures[0].values)
    if len(pictures) > 1 and target.animates:
        target = replace(target, dtypes=("uint8",))
        pictures = [p._replace(metadata=p.metadata._replace(samples=Samples())) for p in pictures]
    ready = [_ready(picture, target, asked) for picture in pictures]
    try:
        if target.name == "tiff":
            from . import tiff_writing  # tifffile takes a while to import

            return tiff_writing.encode(ready, asked.keep, asked.keep_location)
        metadata = ready[0].metadata
        kept = metadata.kept(asked.keep, asked.keep_location, target.name)
        is_lossless = asked.lossless or (
            target.name == "webp" and not (asked.quality or metadata.lossy)
        )
        quality = None if is_lossless else asked.quality or _DEFAULT_QUALITY.get(target.name)
        if len(ready) > 1:
            return _animation(ready, target.name, quality, kept, asked.background)
        return _still(ready[0], target.name, quality, kept, asked.background)
    except (ValueError, OSError, RuntimeError) as error:
        raise ImageError(f"cannot be written as {target.name.upper()}: {error}") from error


def _ready(picture: Picture, target: Format, asked: Encoding) -> Picture:
    image, alpha, metadata, palette = picture
    image = checked(image, target, alpha)
    picture = Picture(image, alpha and image.shape[2] in (2, 4), metadata, palette)
    if asked.lossless and (loss := loss_in(picture, target)):
        raise ImageError(
            f"{target.name.upper()} would lose {loss}; choose a --format such as png or tiff, "
            "or leave out --lossless"
        )
    return fitted(picture, target, asked.background)


def _still(
    picture: Picture, format: str, quality: int | None, kept: Kept, background: tuple[int, ...]
) -> bytes:
    """Without a `quality`, nothing is lost."""
    image, _, metadata, palette = picture
    bits = metadata.samples.bits
    match format:
        case "jpeg":
            return jpeg.encode(image, quality or 100, metadata.profile, kept)
        case "png":
            chunks = png.colour_chunks(metadata) + png.metadata_chunks(kept)
            if bits < 8:
                return png.encode_shallow(image[..., 0], bits, chunks)
            return png.encode(image, chunks, palette)
        case "webp":
            return pillow.save(image, "WEBP", **_webp_options(quality), **_blocks(metadata, kept))
        case "avif" if quality and image.dtype == np.uint8 and not metadata.hdr:
            return pillow.save(
                image, "AVIF", **_avif_options(image, quality), **_blocks(metadata, kept)
            )
        case "avif":
            bits = 8 if image.dtype == np.uint8 else deep_bits(metadata)
            values = pixels.narrowed(image, bits)[0]
            return avif.encode(
                values, bits, quality, metadata.hdr, *_blocks(metadata, kept).values()
            )
        case "heic":
            return heic.encode(
                image, deep_bits(metadata), quality, metadata.hdr, *_blocks(metadata, kept).values()
            )
        case "gif":
            return simple.encode_gif([image], background, kept.text.get("Comment", b""))
        case "bmp":
            return simple.encode_bmp(image, bits == 1, palette, kept.resolution)
        case "ppm":
            return simple.encode_ppm(image, bits == 1)
        case _:
            return npy.encode(image)


def _animation(
    pictures: Sequence[Picture],
    format: str,
    quality: int | None,
    kept: Kept,
    background: tuple[int, ...],
) -> bytes:
    # An animated PNG may start with a picture for viewers that cannot play it.
    timings = [each.metadata.timing for each in pictures if each.metadata.timing]
    frames = [each.values for each in pictures if each.metadata.timing]
    durations, (_, plays, gif_count) = [each.milliseconds for each in timings], timings[0]
    metadata = pictures[0].metadata
    if format == "gif":
        comment = kept.text.get("Comment", b"")
        return simple.encode_gif(frames, background, comment, durations, gif_count)
    if format == "png":
        chunks = png.colour_chunks(metadata) + png.metadata_chunks(kept)
        return png.encode_animation(frames, durations, plays, chunks)
    first, *rest = map(pixels.to_pillow, frames)
    options: dict[str, Any] = {"save_all": True, "append_images": rest, **_blocks(metadata, kept)}
    if format == "webp":
        options |= {"duration": durations, "loop": min(plays, 65535), **_webp_options(quality)}
        return pillow.save(first, "WEBP", **options)
    if quality is None:
        raise ValueError("its animations cannot be lossless; use webp or png")
    options |= {"duration": [round(each) or _UNTIMED for each in durations]}
    data = pillow.save(first, "AVIF", **options, **_avif_options(frames[0], quality))
    return avif.with_loops(data, plays, metadata.hdr)


def _blocks(metadata: Metadata, kept: Kept) -> dict[str, bytes]:
    exif = tags.pack(kept.tags_with_resolution)
    return {"icc_profile": metadata.profile, "exif": exif, "xmp": kept.xmp}


def _webp_options(quality: int | None) -> dict[str, Any]:
    # When lossless, `quality` is the effort, and `exact` keeps colours under full transparency.
    lossless = {"lossless": True, "exact": True, "quality": 25, "method": 2}
    return lossless if quality is None else {"quality": quality}


def _avif_options(image: Array, quality: int) -> dict[str, Any]:
    chroma = "4:0:0" if image.shape[2] == 1 else "4:4:4" if quality >= 90 else "4:2:0"
    return {"quality": quality, "subsampling": chroma, "speed": 8, "max_threads": 1}


def write_image(
    path: str | os.PathLike[str],
    image: Array,
    *,
    format: str | None = None,
    quality: int | None = None,
    lossless: bool = False,
    background: Background | None = None,
    metadata: Metadata | None = None,
    keep: Keep = "safe",
    keep_location: bool = False,
    alpha: bool | None = None,
) -> None:
    """Write an HW or HWC image to a path or a URL, in `format` or else that of its extension.

    Missing folders are made. The file appears whole or not at all, and replaces any that was there.
    The other arguments are those of `encode_image`. An array that the format cannot hold raises
    `ImageError`.
    """
    try:
        data = encode_image(
            image,
            format or Path(path).suffix,
            quality=quality,
            lossless=lossless,
            background=background,
            metadata=metadata,
            keep=keep,
            keep_location=keep_location,
            alpha=alpha,
        )
    except ImageError as error:
        raise ImageError(f"{path}: {error}") from error
    storage, name = open_file(path)
    storage.write(name, data)
