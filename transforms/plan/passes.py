"""A pass is one call of a kernel: the plain data that folding leaves, and how it is carried out."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..kernels import each
from ..kernels.arrays import Array
from ..kernels.memory import empty
from .columns import pick
from .frame import Frame


class Pass(NamedTuple):
    kernel: Callable[..., None]
    table: Array
    settings: tuple[Any, ...]
    before: Frame
    after: Frame


def run_passes(passes: Sequence[Pass], images: Array, out: Array, first: int = 0) -> None:
    """Take NHWC `images` into `out`. They are the planned samples from number `first` on."""
    count, last = len(images), len(passes) - 1
    if 1 in out.shape[2:] and out.flags.c_contiguous:
        out = out.ravel().reshape(
            out.shape
        )  # OpenCV refuses the strides of one CHW plane or pixel.
    while passes[last].kernel is each.paint:
        last -= 1
    for index, (kernel, table, settings, _, frame) in enumerate(passes):
        if index >= last:
            result = out
        elif kernel is each.paint:
            result = images
        else:
            shape = (count, pick(frame.height, first), pick(frame.width, first), frame.channels)
            result = empty(shape, frame.dtype)
        kernel(
            images, result, table if len(table) == 1 else table[first : first + count], *settings
        )
        images = result
