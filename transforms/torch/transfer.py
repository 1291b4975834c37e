"""Take arrays to a device, without waiting for it."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..arrays import BFLOAT16, FLOAT32, FLOAT64, UINT8, Array, DType

_ALIGNMENT = 16


@cache
def torch_dtype(dtype: DType) -> torch.dtype:
    found: torch.dtype = torch.bfloat16 if dtype == BFLOAT16 else getattr(torch, dtype.name)
    return found


def has_values(tensor: Tensor) -> bool:
    """Meta and fake tensors have only a shape."""
    return tensor.untyped_storage().device.type != "meta"


def host_buffer(shape: tuple[int, ...], dtype: DType, device: torch.device) -> Array:
    """Memory to fill and send. CUDA copies it in the background only if it is pinned."""
    if not _pins(device):
        return np.empty(shape, dtype)
    return torch.empty(shape, dtype=torch_dtype(dtype), pin_memory=True).numpy()


def sent(buffer: Array, device: torch.device) -> Tensor:
    """A whole `host_buffer` on the device."""
    # Torch keeps pinned memory until the copy is done, if that is made from the owning tensor.
    owner = buffer.base if isinstance(buffer.base, Tensor) else torch.from_numpy(buffer)
    return owner.to(device, non_blocking=_pins(device))


def _pins(device: torch.device) -> bool:
    return device.type == "cuda" and torch.cuda.is_available()


def uploaded(value: Any, device: torch.device) -> Any:
    """The same tuples, lists and dicts, with a tensor on `device` for each array, in one copy."""
    arrays: list[Array] = []

    def noted(each: Array | Tensor) -> Array | Tensor:
        if isinstance(each, Tensor):
            return each.to(device)
        arrays.append(each)
        return each

    value = _mapped(value, noted, (np.ndarray, Tensor))
    if not arrays:
        return value
    dtypes = [array.dtype.newbyteorder("=") for array in arrays]
    if device.type == "mps":  # It has no float64.
        dtypes = [FLOAT32 if dtype == FLOAT64 else dtype for dtype in dtypes]
    lengths = [array.size * dtype.itemsize for array, dtype in zip(arrays, dtypes, strict=True)]
    *starts, end = np.cumsum([0, *(n + -n % _ALIGNMENT for n in lengths)]).tolist()
    buffer = host_buffer((end + _ALIGNMENT,), UINT8, device)
    parts = []
    for array, dtype, start in zip(arrays, dtypes, starts, strict=True):
        part: Array = np.ndarray(array.shape, dtype, buffer, start)
        part[...] = array
        strides = [stride // dtype.itemsize for stride in part.strides]
        parts.append((dtype, (part.shape, strides, start // dtype.itemsize)))
    whole = sent(buffer, device)
    typed = {dtype: whole.view(torch_dtype(dtype)) for dtype in set(dtypes)}
    tensors = (typed[dtype].as_strided(*layout) for dtype, layout in parts)
    return _mapped(value, lambda _: next(tensors), np.ndarray)


def _mapped(value: Any, function: Callable[[Any], object], kinds: Any) -> Any:
    if isinstance(value, kinds):
        return function(value)
    if isinstance(value, dict):
        return {name: _mapped(part, function, kinds) for name, part in value.items()}
    if not isinstance(value, tuple | list):
        return value
    parts = [_mapped(part, function, kinds) for part in value]
    return value._make(parts) if hasattr(value, "_make") else type(value)(parts)
