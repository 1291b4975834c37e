"""The largest or smallest of each value's neighbours."""

from typing import Any

from numba import types
from numba.core import cgutils

from ....arrays import Array
from .emitter import Emitter, primitive
from .simd import Constant, allocate, as_bytes, copy, pointer, release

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


def extreme(image: Array, out: Array, neighbours: Array, largest: Constant) -> None:
    """`neighbours` are (down, right), row by row. A NaN stays, and is nobody's extreme.

    Rows lie in a ring, with their outermost pixels repeated, which brings in no new value.
    """
    height, width, channels = image.shape
    count, size, margin = width * channels, image.itemsize, 0
    for k in range(len(neighbours)):
        margin = max(margin, abs(neighbours[k, 1]) * channels)
    block, above, below = _BLOCK_BYTES // size, -neighbours[0, 0], neighbours[-1, 0]
    rows, indent = above + below + 1, (margin // block + 1) * block
    pitch = (count // block + 1) * block + 2 * indent
    ring = allocate(rows * pitch + indent + block, pointer(image)[0])
    starts, short = allocate(len(neighbours), 0), ring + (rows * pitch + indent)
    for y in range(-below, height):
        if y + below < height:
            row = ring + ((y + below) % rows * pitch + indent)
            copy(as_bytes(pointer(image) + (y + below) * count), as_bytes(row), count * size)
            for i in range(margin):
                row[-1 - i], row[count + i] = row[channels - 1 - i], row[count - channels + i]
        if y < 0:
            continue
        slot, taps = y % rows, 0
        for k in range(len(neighbours)):
            down = neighbours[k, 0]
            if 0 <= y + down < height:
                down += rows if slot + down < 0 else -rows if slot + down >= rows else 0
                starts[taps] = down * pitch + neighbours[k, 1] * channels
                taps += 1
        source, target = ring + (slot * pitch + indent), pointer(out) + y * count
        for i in range(0, count, block):
            is_whole = i + block <= count
            _extreme_block(source + i, starts, taps, target + i if is_whole else short, largest)
            if not is_whole:
                copy(as_bytes(short), as_bytes(target + i), (count - i) * size)
    release(ring)
    release(starts)
