"""Mask files, which keep their stored values, bit depth, palette and slices."""

import numpy as np

from ..errors import ImageError
from . import png, tiff
from .pixels import Array
from .source import Source
from .writing import encode_mask


def mask_format(source: Source) -> str:
    """The format that a mask is written in. Pillow, which most loaders use, needs PNG's palette."""
    if source.frames > 1:
        return "tiff"
    return source.format if source.format in ("tiff", "npy") and not source.palette else "png"


def decode_mask(source: Source) -> Array:
    """Give the stored values as HWC, with the slices of a stack as further channels."""
    slices = [source.decode("mask", frame=frame) for frame in range(source.frames)]
    if len({(each.shape, each.dtype) for each in slices}) > 1:
        raise ImageError(f"{source.name}: its slices differ in size or type; save each by itself")
    return slices[0] if len(slices) == 1 else np.concatenate(slices, axis=2)


def encode_mask_like(mask: Array, source: Source) -> bytes:
    """The reverse of `decode_mask`, in `mask_format`. Only a new value deepens the file."""
    mask, format = np.atleast_3d(mask), mask_format(source)
    narrow = mask.astype(source.dtype, copy=False)
    mask = narrow if narrow is mask or np.array_equal(narrow, mask, equal_nan=True) else mask
    is_shallow = source.bits < 8 and mask.dtype == np.uint8 and mask.max() < 2**source.bits
    try:
        if format == "png" and is_shallow:
            return png.encode_shallow(mask[..., 0], source.bits)
        if format == "tiff" and (source.frames > 1 or source.white_is_zero or is_shallow):
            values = mask.astype(bool) if is_shallow and source.bits == 1 else mask
            slices = np.split(values, source.frames, axis=2)
            return tiff.encode_stack(slices, source.alpha, source.white_is_zero)
        is_flat = mask.shape[2] == 1 and not source.has_channel_axis
        return encode_mask(mask[..., 0] if is_flat else mask, format, source.palette)
    except ImageError as error:
        raise ImageError(f"{source.name}: {error}") from error
