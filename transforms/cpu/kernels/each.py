"""Kernels that call a function on one image at a time."""

from collections.abc import Callable

import numpy as np

from ...arrays import Array
from .layouts import rounded, saturated
from .memory import empty
from .shade import copy


def call(images: Array, out: Array, table: Array, function: Callable[..., Array]) -> None:
    """Store `function(image, *row)`. It gets a read-only view, since that may be the caller's."""
    images = images.view()
    images.flags.writeable = False
    rows = table.tolist()
    for n in range(len(images)):
        result = np.asarray(function(images[n], *rows[n % len(rows)]))
        result = result[..., None] if result.ndim == 2 else result
        if result.shape != out.shape[1:]:
            raise ValueError(
                f"{function!r} returned shape {result.shape}, not {out.shape[1:]}. "
                "State a new shape with Filter(..., result=frame._replace(...))."
            )
        if result.dtype != out.dtype:
            result = (
                rounded(result, out.dtype)
                if result.dtype.kind == "f"
                else saturated(result, out.dtype)
            )
        copy(result[None], out[n : n + 1])


def call_into(images: Array, out: Array, table: Array, function: Callable[..., object]) -> None:
    """Have `function(image, out, *row)` write its result. Both are contiguous."""
    result = out
    if not (in_place := out.flags.c_contiguous):
        result = empty(out.shape, out.dtype)
    elif out.strides[3] != out.itemsize or out.shape[2] == 1:
        result = out.ravel().reshape(out.shape)  # OpenCV refuses the strides of one CHW plane.
    images, rows = np.ascontiguousarray(images), table.tolist()
    for n in range(len(images)):
        function(images[n], result[n], *rows[n % len(rows)])
    if not in_place:
        copy(result, out)


def call_into_all(images: Array, out: Array, table: Array, function: Callable[..., object]) -> None:
    """`call_into` for a pointwise function. Images that share their arguments go as one."""
    if len(images) > len(table) and images.flags.c_contiguous and out.flags.c_contiguous:
        images, out = (each.reshape(1, -1, *each.shape[2:]) for each in (images, out))
    call_into(images, out, table, function)


def paint(_: Array, out: Array, table: Array, function: Callable[..., object]) -> None:
    """Have `function(image, *row)` change the result of the pass before, whatever its layout."""
    rows = table.tolist()
    for n in range(len(out)):
        function(out[n], *rows[n % len(rows)])
