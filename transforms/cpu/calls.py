"""A pass as the kernels take it, and how a row of such calls is run."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..arrays import Array
from ..plan.columns import pick
from ..plan.passes import Pass
from .kernels.each import paint
from .kernels.memory import empty
from .kernels.shade import copy


class KernelCall(NamedTuple):
    """Stands for `kernel(images, out, table, *settings)`."""

    kernel: Callable[..., None]
    table: Array
    settings: tuple[Any, ...]
    of: Pass


def run_calls(calls: Sequence[KernelCall], images: Array, out: Array, first: int = 0) -> None:
    """Take NHWC `images` into `out`. They are the plan's members from number `first` on."""
    count, last, given = len(images), len(calls) - 1, images
    while last >= 0 and calls[last].kernel is paint:
        last -= 1
    if last < 0:
        copy(images, images := out)
    for index, (kernel, table, settings, planned) in enumerate(calls):
        if index >= last:
            result = out
        elif kernel is paint:
            result = images.copy() if images is given else images
        else:
            frame = planned.after
            shape = (count, pick(frame.height, first), pick(frame.width, first), frame.channels)
            result = empty(shape, frame.dtype)
        rows = table if len(table) == 1 else table[first : first + count]
        kernel(images, result, rows, *settings)
        images = result
