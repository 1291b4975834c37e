"""Separable resizing."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ...arrays import FLOAT64, Array, DType, working_type
from .compiling import loop
from .layouts import NATIVE, is_packed, outgrows_caches, packed, through_floats

_TOGETHER = np.empty((0, 4), np.int64)


@cache
def _loop(source: DType, target: DType) -> Callable[..., None] | None:
    if source not in NATIVE or target not in NATIVE:
        return None
    work = working_type(source, target)
    arrays = (source, 4), (_TOGETHER.dtype, 2), (target, 4), (FLOAT64, 2)
    return loop("resample.resample", *arrays, int, bool, bool, work)


def _layout(out: Array) -> tuple[bool, bool]:
    """Whether the result is planar, and whether it is streamed. Tensors fill whole cache lines."""
    planar = not is_packed(out)
    return planar, planar and outgrows_caches(out)


def resample(images: Array, out: Array, table: Array, method: int) -> None:
    """Resize as `table` says. `out` is packed, or a view of contiguous planes."""
    if compiled := _loop(images.dtype, out.dtype):
        compiled(packed(images), _TOGETHER, out, table, method, *_layout(out), 0.0)
    else:
        through_floats(resample, images, out, table, method)


def resample_list(images: list[Array], out: Array, table: Array, method: int) -> None:
    """The same for HWC images of any sizes and one native dtype.

    One call for several images spares threads from waiting for the GIL after each.
    """
    compiled, sources = _loop(images[0].dtype, out.dtype), [packed(i[None]) for i in images]
    assert compiled
    places = np.array([(s.ctypes.data, *s.shape[1:3], s.strides[1]) for s in sources], np.int64)
    places[:, 0] -= places[0, 0]
    rows = table if len(table) > 1 else table.repeat(len(images), 0)
    compiled(sources[0], places, out, rows, method, *_layout(out), 0.0)
