"""Take apart what a caller passes: arrays, lists, Samples, PIL images and torch tensors."""

import sys
from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..arrays import UINT8, Array, DType, channels_last, dtype_of, is_beyond_numpy, is_tensor
from ..declare.habits import call_rewrite
from ..errors import TransformError
from ..labels.sample import Sample
from .tv_tensors import is_tv_tensor

_LAYOUTS = ("HW", "HWC", "CHW", "NHWC", "NCHW")
CLIP_LAYOUTS = ("THWC", "TCHW", "NTHWC", "NTCHW")
_dtype, _shape_and_dtype = attrgetter("dtype"), attrgetter("shape", "dtype")

ImageType: TypeAlias = tuple[tuple[int, ...], DType]
"""A shape, HW or HWC, and a dtype."""
Split: TypeAlias = Callable[..., list[Any]]
"""Runs outputs as an executor does, from images on the host to results on a device."""


class Inputs(NamedTuple):
    images: Array | Sequence[Array]
    """An NHWC array, or HWC arrays. They are tensors if the torch executor is to run."""
    samples: list[Sample] | None
    types: list[ImageType]
    which: list[int]
    """Image i came as `types[which[i]]`."""
    single: bool = False
    channels_first: bool = False
    tensor: bool = False
    split: Split | None = None

    def with_defaults(self, options: Mapping[str, Any]) -> "Inputs":
        """Give the Samples a pipeline's `labels`."""
        if not (options and self.samples):
            return self
        return self._replace(samples=[sample.with_defaults(options) for sample in self.samples])


def unpack(
    data: Any, layout: str | None, channels_first: bool = False, executor: str | None = None
) -> Inputs:
    """`channels_first` is what holds for arrays if `layout` says nothing.

    Tensors become arrays, unless `executor` is "torch", or is "auto" and NumPy cannot read them.
    """
    many = isinstance(data, (list, tuple))
    items = list(data) if many else [data]
    classes = set(map(type, items))
    samples = items if items and all(issubclass(each, Sample) for each in classes) else None
    if samples:
        items = [sample.image for sample in samples]
        classes = set(map(type, items))
    tensor = classes != {np.ndarray} and any(map(is_tensor, items))
    if layout is not None:
        rank = None if many or samples else items[0].ndim if tensor else np.ndim(items[0])
        channels_first = is_channels_first(layout, rank)
    elif tensor:
        raise TransformError(
            'The layout of a torch tensor is never guessed. State it, as in layout="CHW".'
        )
    stays = tensor and executor and (executor == "torch" or any(map(is_beyond_numpy, items)))
    if stays:
        items = _plain_tensors(items)
    # Bytes are always aligned and in the native order, so plain arrays of them need no closer look.
    elif classes != {np.ndarray} or set(map(_dtype, items)) != {UINT8}:
        items = list(map(_as_array, items))
    if not many and not samples and items[0].ndim == 4:
        batch = channels_last(items[0], channels_first)
        types = [image_type(tuple(batch.shape[1:]), dtype_of(batch))]
        return Inputs(batch, None, types, [0] * len(batch), False, channels_first, tensor)
    if channels_first:
        items = [channels_last(item, item.ndim == 3) for item in items]
    types, which = distinct_types(list(map(type_of if stays else _shape_and_dtype, items)))
    if any(len(shape) == 2 for shape, _ in types):
        items = [item[..., None] if item.ndim == 2 else item for item in items]
    return Inputs(items, samples, types, which, not many, channels_first, tensor)


def type_of(image: Any) -> ImageType:
    return tuple(image.shape), dtype_of(image)


def _plain_tensors(items: list[Any]) -> list[Any]:
    places = sorted({str(item.device) if is_tensor(item) else "NumPy" for item in items})
    if len(places) > 1:
        raise TransformError(
            f"These images are on {' and '.join(places)}. Move them all to one device."
        )
    plain = sys.modules["torch"].Tensor
    return [item.as_subclass(plain) if is_tv_tensor(item) else item for item in items]


def distinct_types(given: list[ImageType]) -> tuple[list[ImageType], list[int]]:
    """The checked types among these, and the number of each one given."""
    if given and given.count(given[0]) == len(given):
        return [image_type(*given[0])], [0] * len(given)
    numbers = {each: number for number, each in enumerate(dict.fromkeys(given))}
    which = list(map(numbers.__getitem__, given))
    return [image_type(*each) for each in numbers], which


def image_type(shape: tuple[int, ...], dtype: DType) -> ImageType:
    if len(shape) not in (2, 3):
        raise TransformError(
            f"An image is HW or HWC, and a batch is NHWC or a list of images; "
            f"this has shape {shape}."
        )
    if min(shape) < 1:
        raise TransformError(f"An image needs a pixel and a channel; this has shape {shape}.")
    if dtype.kind not in "biufc":
        raise TransformError(f"An image holds numbers, not {dtype} values.")
    return shape, dtype


def is_channels_first(layout: str, rank: int | None = None) -> bool:
    name = str(layout).upper()
    if name in CLIP_LAYOUTS:
        raise TransformError(
            f"layout={layout!r} is for calls only. Take one frame: with the clip's key, it has "
            "the clip's draw."
        )
    if name not in _LAYOUTS:
        valid = ", ".join(_LAYOUTS + CLIP_LAYOUTS)
        raise TransformError(f"layout={layout!r} is not valid: use one of {valid}.")
    if rank is not None and rank != len(name) and (rank, len(name)) != (4, 3):
        raise TransformError(f"layout={layout!r} does not fit data with {rank} axes.")
    return "CHW" in name


def _as_array(value: Any) -> Array:
    if not isinstance(value, np.ndarray):
        value = _converted(value)
    array = np.asarray(value)
    if array.dtype.isnative and array.flags.aligned:
        return array
    return array.astype(array.dtype.newbyteorder("="))


def _converted(value: Any) -> Any:
    if is_tensor(value):
        if is_beyond_numpy(value) or dtype_of(value).kind == "O":
            raise TransformError(
                f"This needs a tensor that NumPy can read, and not one of {value.dtype} on "
                f"{value.device}{' with a gradient' * value.requires_grad}. "
                "Use .detach().cpu().float()."
            )
        return value.numpy()
    if "PIL.Image" in sys.modules and isinstance(value, sys.modules["PIL.Image"].Image):
        if value.mode in ("P", "PA", "CMYK", "YCbCr", "HSV", "LAB"):
            return value.convert("RGBA" if value.has_transparency_data else "RGB")
        return value.convert("L") if value.mode == "1" else value
    if isinstance(value, Mapping) and (rewrite := call_rewrite(value)):
        raise TransformError(f"A call takes no dict.{rewrite}")
    if not hasattr(value, "__array__"):
        raise TransformError(
            f"An image is an array, a PIL image or a tensor, not {type(value).__name__}. "
            "Read a file with pipelines.read_image, and keep Samples and bare images apart."
        )
    return value
