"""Kernels that call a function on one image at a time."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .arrays import Array, rounded, saturated
from .shade import copy


def _with_arguments(images: Array, table: Array) -> Iterator[tuple[int, Array, list[Any]]]:
    rows = table.tolist()
    for n in range(len(images)):
        yield n, images[n], rows[n if len(rows) > 1 else 0]


def call(images: Array, out: Array, table: Array, function: Callable[..., Array]) -> None:
    """Store `function(image, *row)`. It gets a read-only view, since that may be the caller's."""
    images = images.view()
    images.flags.writeable = False
    for n, image, row in _with_arguments(images, table):
        result = np.asarray(function(image, *row))
        result = result[..., None] if result.ndim == 2 else result
        if result.shape != out.shape[1:]:
            raise ValueError(
                f"{function.__name__} returned shape {result.shape}, not {out.shape[1:]}. "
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
    result = out if out.flags.c_contiguous else np.empty(out.shape, out.dtype)
    for n, image, row in _with_arguments(np.ascontiguousarray(images), table):
        function(image, result[n], *row)
    if result is not out:
        copy(result, out)


def paint(_: Array, out: Array, table: Array, function: Callable[..., object]) -> None:
    """Have `function(image, *row)` change the result of the pass before, whatever its layout."""
    for _n, image, row in _with_arguments(out, table):
        function(image, *row)
