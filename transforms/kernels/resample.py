"""Separable resizing."""

from collections.abc import Callable
from functools import cache

from .arrays import FLOAT64, NATIVE, Array, DType, is_packed, packed, through_floats, working_type
from .compiling import loop


@cache
def _loop(source: DType, target: DType) -> Callable[..., None] | None:
    if source not in NATIVE or target not in NATIVE:
        return None
    work = working_type(source, target)
    return loop("resample.resample", (source, 4), (target, 4), (FLOAT64, 2), int, bool, work)


def resample(images: Array, out: Array, table: Array, method: int) -> None:
    """Resize as `table` says. `out` is packed, or a view of contiguous planes."""
    if compiled := _loop(images.dtype, out.dtype):
        compiled(packed(images), out, table, method, not is_packed(out), 0.0)
    else:
        through_floats(resample, images, out, table, method)
