"""The largest or smallest of each value's neighbours."""

from typing import Any

from numba import types
from numba.core import cgutils

from ....arrays import Array
from .emitter import Emitter, primitive
from .simd import Constant, Pointer, allocate, constant, helper, pointer, release

_BLOCK_BYTES = 128


@primitive(lambda *_: types.void)
def _extreme_block(e: Emitter, values: Any, starts: Any, taps: Any, target: Any, _: Any) -> None:
    """Store the extremes of the blocks at `values + starts[k]`, in the values' own type."""
    dtype, build = e.kinds[0].dtype, e.ir
    lanes, sign = _BLOCK_BYTES * 8 // dtype.bitwidth, ">" if e.kinds[4].value else "<"
    compare = build.fcmp_ordered if isinstance(dtype, types.Float) else build.icmp_unsigned
    best = cgutils.alloca_once_value(build, e.load(values, e.kinds[0], lanes))
    with cgutils.for_range(build, taps) as tap:
        start = build.load(build.gep(starts, [tap.index]))
        new, old = e.load(build.gep(values, [start]), e.kinds[0], lanes), build.load(best)
        build.store(build.select(compare(sign, new, old), new, old), best)
    e.store(target, build.load(best))


@helper
def _extreme_pixel(
    image: Array, target: Pointer, y: int, x: int, neighbours: Array, largest: Constant
) -> None:
    height, width, channels = image.shape
    for c in range(channels):
        best = image[y, x, c]
        for k in range(len(neighbours)):
            row, column = y + neighbours[k, 0], x + neighbours[k, 1]
            if 0 <= row < height and 0 <= column < width:
                value = image[row, column, c]
                best = value if (value > best if constant(largest) else value < best) else best
        target[x * channels + c] = best


def extreme(image: Array, out: Array, neighbours: Array, largest: Constant) -> None:
    """`neighbours` are (down, right). A NaN stays where it is, and is nobody's extreme."""
    height, width, channels = image.shape
    count, block, margin = width * channels, _BLOCK_BYTES // image.itemsize, 0
    for k in range(len(neighbours)):
        margin = max(margin, abs(neighbours[k, 1]))
    first, last = margin * channels, count - margin * channels - block
    starts = allocate(len(neighbours), 0)
    for y in range(height):
        source, target, taps = pointer(image) + y * count, pointer(out) + y * count, 0
        for k in range(len(neighbours)):
            if 0 <= y + neighbours[k, 0] < height:
                starts[taps] = neighbours[k, 0] * count + neighbours[k, 1] * channels
                taps += 1
        if last < first:
            for x in range(width):
                _extreme_pixel(image, target, y, x, neighbours, largest)
            continue
        for i in range(first, last + block, block):
            i = i if i < last else last
            _extreme_block(source + i, starts, taps, target + i, largest)
        for x in range(margin):
            _extreme_pixel(image, target, y, x, neighbours, largest)
            _extreme_pixel(image, target, y, width - 1 - x, neighbours, largest)
    release(starts)
