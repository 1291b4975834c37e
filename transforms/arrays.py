"""Arrays, tensors and number types, as every layer speaks of them."""

import sys
from collections.abc import Sequence
from functools import cache
from typing import Any, Protocol, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]

UINT8, UINT16, INT64 = np.dtype(np.uint8), np.dtype(np.uint16), np.dtype(np.int64)
FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
BFLOAT16 = np.dtype(np.float16).newbyteorder()
"""NumPy has no such type. This stands for it in plans, since arrays are put in native order."""


class _Strided(Protocol):
    def swapaxes(self, first: int, second: int, /) -> Self: ...
    def __getitem__(self, index: Any, /) -> Self: ...


Pixels = TypeVar("Pixels", bound=_Strided)
"""An array or a torch tensor."""


def is_tensor(value: object) -> bool:
    """Torch may be absent, or half imported by another thread."""
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def is_beyond_numpy(value: Any) -> bool:
    """Whether it is a tensor whose memory NumPy cannot share, or whose gradient it would lose."""
    if not is_tensor(value):
        return False
    return bool(value.device.type != "cpu" or value.requires_grad or dtype_of(value) == BFLOAT16)


def is_array(value: object) -> bool:
    """Whether it is an array or a tensor, and not a list of them."""
    return isinstance(value, np.ndarray) or is_tensor(value)


def on_host(values: Any) -> Any:
    """Something that NumPy can read. For a tensor on a device, this waits for its values."""
    if not is_beyond_numpy(values):
        return values
    return (values.float() if dtype_of(values) == BFLOAT16 else values).detach().cpu()


def dtype_of(values: Any) -> DType:
    """The NumPy type of an array or a tensor. One that NumPy lacks counts as no number."""
    return values.dtype if isinstance(values.dtype, np.dtype) else _named(str(values.dtype))


@cache
def _named(torch_name: str) -> DType:
    name = torch_name.removeprefix("torch.")
    return BFLOAT16 if name == "bfloat16" else np.dtype(np.sctypeDict.get(name, object))


def stacked(parts: Sequence[Any], axis: int = 0) -> Any:
    return (sys.modules["torch"] if is_tensor(parts[0]) else np).stack(list(parts), axis)


def contiguous(values: Any) -> Any:
    return values.contiguous() if is_tensor(values) else np.ascontiguousarray(values)


@cache
def working_type(*dtypes: DType) -> DType:
    """The narrowest float type that holds all of these."""
    return np.result_type(FLOAT32, *dtypes) if max(d.itemsize for d in dtypes) <= 8 else FLOAT64


@cache
def largest(dtype: DType) -> float:
    """Where a number type saturates."""
    return float("inf") if dtype.kind == "f" else int(np.iinfo(dtype).max)


def channels_last(images: Pixels, channels_first: bool = True) -> Pixels:
    """An HWC or NHWC view of images, which are CHW or NCHW if `channels_first`."""
    return images.swapaxes(-3, -1).swapaxes(-3, -2) if channels_first else images


def in_layout(images: Pixels, channels_first: bool) -> Pixels:
    """The reverse of `channels_last`."""
    return images.swapaxes(-1, -2).swapaxes(-2, -3) if channels_first else images


def as_stored(images: Pixels, channels_first: bool, no_channel_axis: bool) -> Pixels:
    """A view of HWC or NHWC images in the form that their owner has: HW, CHW or HWC."""
    return images[..., 0] if no_channel_axis else in_layout(images, channels_first)
