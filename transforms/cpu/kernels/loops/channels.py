"""Make contiguous pixels from the channels of two others."""

from ....arrays import Array
from .simd import LANES, Constant, allocate, constant, copy, merge, pointer, release, split

_RUN = 128
"""Pixels that stay in the nearest cache while each of their channels is copied."""


def pick(
    first: Array,
    second: Array,
    out: Array,
    order: Array,
    in_first: Constant,
    in_second: Constant,
    in_out: Constant,
) -> None:
    """`order` counts through the channels of both images. There are 16 pixels or more."""
    last, sources = out.shape[0] * out.shape[1] - LANES, constant(in_first) + constant(in_second)
    planes = allocate((sources + constant(in_out)) * LANES, pointer(out)[0])
    picked = planes + sources * LANES
    for x in range(0, last + LANES, LANES):
        x = x if x < last else last
        split(pointer(first) + x * constant(in_first), planes, LANES, in_first)
        more = planes + constant(in_first) * LANES
        split(pointer(second) + x * constant(in_second), more, LANES, in_second)
        for c in range(constant(in_out)):
            copy(planes + pointer(order)[c] * LANES, picked + c * LANES, LANES)
        merge(pointer(out) + x * constant(in_out), picked, LANES, in_out)
    release(planes)


def pick_singly(image: Array, out: Array, order: Array) -> None:
    """The same from one image, for any number of pixels and channels."""
    pixels, step, channels = out.shape[0] * out.shape[1], image.shape[2], out.shape[2]
    for first in range(0, pixels, _RUN):
        for c in range(channels):
            source = pointer(image) + (first * step + pointer(order)[c])
            target = pointer(out) + (first * channels + c)
            for x in range(_RUN if first + _RUN < pixels else pixels - first):
                target[x * channels] = source[x * step]
