"""Take apart what a caller passes: arrays, lists, Samples, PIL images and torch tensors."""

import sys
from typing import Any, NamedTuple

import numpy as np

from ..errors import TransformError
from ..kernels.arrays import Array
from ..kernels.scan import exceeds
from ..labels import Sample

_LAYOUTS = ("HW", "HWC", "CHW", "NHWC", "NCHW")
_PLAINLY_MORE = 3.0
"""Floats are not clipped, so values somewhat above a white of 1 are still taken at their word."""
_INSPECTED_VALUES = 1 << 16


class Inputs(NamedTuple):
    images: Any
    """An NHWC array, or a list of HWC arrays."""
    samples: list[Sample] | None
    flat: list[bool] | None
    """Which images came without a channel axis."""
    single: bool
    channels_first: bool
    tensor: bool


def parse(data: Any, layout: str | None, channels_first: bool) -> Inputs:
    """`channels_first` is what holds for arrays if `layout` says nothing."""
    many = isinstance(data, (list, tuple))
    items = list(data) if many else [data]
    samples = items if items and all(isinstance(item, Sample) for item in items) else None
    if samples:
        items = [sample.image for sample in samples]
    tensor = any(type(item) is not np.ndarray and _is_tensor(item) for item in items)
    if layout is not None:
        layout = _checked(layout, None if many or samples else np.ndim(items[0]))
        channels_first = "CHW" in layout
    elif tensor:
        raise TransformError(
            'The layout of a torch tensor is never guessed. State it, as in layout="CHW".'
        )
    if not many and not samples and getattr(data, "ndim", 0) == 4:
        batch = _as_array(data)
        batch = _non_empty(batch.transpose(0, 2, 3, 1) if channels_first else batch)
        return Inputs(batch, None, None, False, channels_first, tensor)
    parsed = [as_image(item, channels_first) for item in items]
    images, flat = [image for image, _ in parsed], [flat for _, flat in parsed]
    return Inputs(images, samples, flat, not many, channels_first and not all(flat), tensor)


def as_image(value: Any, channels_first: bool) -> tuple[Array, bool]:
    """One image as an HWC view, and whether it came without a channel axis."""
    image = _as_array(value)
    if image.ndim == 2:
        return _non_empty(image[..., None]), True
    if image.ndim != 3:
        raise TransformError(
            f"An image is HW or HWC, and a batch is NHWC or a list of images; "
            f"this has shape {image.shape}."
        )
    return _non_empty(image.transpose(1, 2, 0) if channels_first else image), False


def plainly_exceeds_one(images: Array) -> bool:
    """Whether NHWC floats cannot be meant as 0..1. Of large images, some rows stand for all."""
    _, height, width, channels = images.shape
    return exceeds(images, 1 + height * width * channels // _INSPECTED_VALUES, _PLAINLY_MORE)


def _checked(layout: str, rank: int | None) -> str:
    name = str(layout).upper()
    if name not in _LAYOUTS:
        raise TransformError(f"layout={layout!r} is not valid: use one of {', '.join(_LAYOUTS)}.")
    if rank is not None and rank != len(name) and (rank, len(name)) != (4, 3):
        raise TransformError(f"layout={layout!r} does not fit data with {rank} axes.")
    return name


def _is_tensor(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def _as_array(value: Any) -> Array:
    if not isinstance(value, np.ndarray):
        value = _converted(value)
    array = np.asarray(value)
    if array.dtype.kind not in "biufc":
        raise TransformError(f"An image holds numbers, not {array.dtype} values.")
    if array.dtype.isnative and array.flags.aligned:
        return array
    return array.astype(array.dtype.newbyteorder("="))


def _converted(value: Any) -> Any:
    if _is_tensor(value):
        if value.requires_grad or value.device.type != "cpu":
            raise TransformError(
                "A tensor must be on the CPU and need no gradient. Use .detach().cpu(), "
                "or gluonaug.pipelines.torch to let gradients flow."
            )
        try:
            return value.numpy()
        except TypeError:
            raise TransformError(f"NumPy has no {value.dtype}. Pass tensor.float().") from None
    if "PIL.Image" in sys.modules and isinstance(value, sys.modules["PIL.Image"].Image):
        if value.mode in ("P", "PA", "CMYK", "YCbCr", "HSV", "LAB"):
            return value.convert("RGBA" if value.has_transparency_data else "RGB")
        return value.convert("L") if value.mode == "1" else value
    if not hasattr(value, "__array__"):
        raise TransformError(
            f"An image is an array, a PIL image or a tensor, not {type(value).__name__}. "
            "Read a file with pipelines.read_image, and keep Samples and bare images apart."
        )
    return value


def _non_empty(images: Array) -> Array:
    if 0 in images.shape[-3:]:
        raise TransformError(
            f"An image needs a pixel and a channel; this has shape {images.shape}."
        )
    return images
