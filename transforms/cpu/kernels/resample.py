"""Separable resizing."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ...arrays import FLOAT64, UINT8, UINT16, Array, DType, working_type
from .codes import BILINEAR, BOX, CV_AREA, CV_BILINEAR
from .compiling import loop
from .layouts import NATIVE, is_packed, outgrows_caches, packed, through_floats

_TOGETHER = np.empty((0, 4), np.int64)


_NEVER_NEGATIVE = {BILINEAR, BOX, CV_BILINEAR, CV_AREA}


@cache
def _loop(source: DType, target: DType, is_fixed: bool) -> Callable[..., bool] | None:
    if source not in NATIVE or target not in NATIVE:
        return None
    work = working_type(source, target)
    arrays = (source, 4), (_TOGETHER.dtype, 2), (target, 4), (FLOAT64, 2)
    return loop("resample.resample", *arrays, int, bool, bool, work, UINT16 if is_fixed else work)


def in_fixed_point(source: DType, method: int) -> bool:
    """Whether such a resize is blended in 16 bits, unless it shrinks more than 22 times."""
    return source == UINT8 and method in _NEVER_NEGATIVE


def _layout(out: Array) -> tuple[bool, bool]:
    """Whether the result is planar, and whether it is streamed. Tensors fill whole cache lines."""
    planar = not is_packed(out)
    return planar, planar and outgrows_caches(out)


def resample(images: Array, out: Array, table: Array, method: int) -> None:
    """Resize as `table` says. `out` is packed, or a view of contiguous planes."""
    is_fixed = in_fixed_point(images.dtype, method)
    if not (compiled := _loop(images.dtype, out.dtype, is_fixed)):
        return through_floats(resample, images, out, table, method)
    arguments = packed(images), _TOGETHER, out, table, method, *_layout(out), 0.0, 0
    if compiled(*arguments):
        return None
    if len(table) > 1:  # How an image is blended must not depend on the others.
        return _one_by_one(list(images), out, table, method)
    in_floats = _loop(images.dtype, out.dtype, False)
    assert in_floats
    in_floats(*arguments)
    return None


def _one_by_one(images: list[Array], out: Array, table: Array, method: int) -> None:
    for n, image in enumerate(images):
        resample(image[None], out[n, None], table[n, None], method)


def resample_list(images: list[Array], out: Array, table: Array, method: int) -> None:
    """The same for HWC images of any sizes and one native dtype.

    One call for several images spares threads from waiting for the GIL after each.
    """
    compiled = _loop(images[0].dtype, out.dtype, in_fixed_point(images[0].dtype, method))
    sources = [packed(image[None]) for image in images]
    assert compiled
    places = np.array([(s.ctypes.data, *s.shape[1:3], s.strides[1]) for s in sources], np.int64)
    places[:, 0] -= places[0, 0]
    rows = table if len(table) > 1 else table.repeat(len(images), 0)
    if not compiled(sources[0], places, out, rows, method, *_layout(out), 0.0, 0):
        _one_by_one(images, out, rows, method)
