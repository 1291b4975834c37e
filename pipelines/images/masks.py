"""Mask files, which keep their stored values, bit depth, palette, slices and georeference."""

from collections.abc import Sequence

import numpy as np

from ..errors import ImageError
from . import png
from .fitting import Picture, checked
from .formats import find_format
from .metadata import Metadata
from .pixels import Array, Window
from .source import Source
from .writing import Encoding, encode_image


def mask_format(source: Source) -> str:
    """The format that a mask is written in. Pillow, which most loaders use, needs PNG's palette."""
    if source.frames > 1 or source.metadata.georeference:
        return "tiff"
    return source.format if source.format in ("tiff", "npy") and not source.palette else "png"


def decode_mask(source: Source, window: Window | None = None) -> Array:
    """Give the stored values as HWC, with the slices of a stack as further channels."""
    frames = map(source.at, range(source.frames))
    slices = [
        each.decode_window(window, "mask") if window else each.decode("mask") for each in frames
    ]
    if len({(each.shape, each.dtype) for each in slices}) > 1:
        raise ImageError(f"{source.name}: its slices differ in size or type; save each by itself")
    return slices[0] if len(slices) == 1 else np.concatenate(slices, axis=2)


def encode_mask(mask: Array, format: str = "png", palette: bytes | None = None) -> bytes:
    """Give the bytes of a PNG, TIFF or .npy file that holds exactly the values of `mask`."""
    target = find_format(format)
    if target.dtypes is None:
        return encode_image(mask, format, alpha=False)
    if target.name != "png":
        raise ImageError(f"{target.name.upper()} may change a mask's values; use png, tiff or npy")
    mask = checked(mask, target, alpha=True)
    if mask.dtype not in (np.uint8, np.uint16):
        if mask.dtype.kind == "f" or mask.min() < 0 or mask.max() > 65535:
            raise ImageError(f"PNG cannot hold the values of this {mask.dtype} mask; use tiff")
        mask = mask.astype(np.uint8 if mask.max() < 256 else np.uint16)
    return png.encode(mask, palette=palette if palette and mask.shape[2] == 1 else b"")


def encode_mask_like(mask: Array, source: Source, metadata: Metadata, asked: Encoding) -> bytes:
    """The reverse of `decode_mask`, in `mask_format`. Only a new value deepens the file."""
    mask, format = np.atleast_3d(mask), mask_format(source)
    narrow = mask.astype(source.dtype, copy=False)
    mask = narrow if narrow is mask or np.array_equal(narrow, mask, equal_nan=True) else mask
    is_shallow = source.bits < 8 and mask.dtype == np.uint8 and mask.max() < 2**source.bits
    try:
        if format == "png" and is_shallow:
            return png.encode_shallow(mask[..., 0], source.bits)
        if format == "tiff":
            samples = metadata.samples._replace(bits=source.bits if is_shallow else 8)
            slices = np.split(mask, source.frames, axis=2)
            return _encode_tiff(slices, source, metadata._replace(samples=samples), asked)
        is_flat = mask.shape[2] == 1 and not source.has_channel_axis
        return encode_mask(mask[..., 0] if is_flat else mask, format, source.palette)
    except ValueError as error:
        raise ImageError(f"{source.name}: {error}") from error


def _encode_tiff(
    slices: Sequence[Array], source: Source, metadata: Metadata, asked: Encoding
) -> bytes:
    from . import tiff_writing

    palette = source.palette if slices[0].dtype == np.uint8 else None
    alpha = source.alpha and source.shape("mask") == source.shape()
    pages = [Picture(each, alpha, metadata, palette or b"") for each in slices]
    return tiff_writing.encode(pages, asked.keep, asked.keep_location)
