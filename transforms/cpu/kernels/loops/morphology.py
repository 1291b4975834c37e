"""The largest or smallest of each value's neighbours."""

from typing import Any

from numba import types
from numba.core import cgutils

from ....arrays import Array
from .emitter import Emitter, nothing, primitive
from .simd import Constant, allocate, as_bytes, copy, pointer, release

_BLOCK_BYTES = 128


@primitive(nothing)
def _extreme_block(e: Emitter, *arguments: Any) -> None:
    """`(first, values, starts, taps, target, largest)`, in the values' own type.

    Stores the extremes of the block at `first` and of those at each `values + starts[k]`.
    """
    first, values, starts, taps, target, _ = arguments
    dtype, build = e.kinds[0].dtype, e.ir
    lanes, sign = _BLOCK_BYTES * 8 // dtype.bitwidth, ">" if e.kinds[5].value else "<"
    compare = build.fcmp_ordered if isinstance(dtype, types.Float) else build.icmp_unsigned
    best = cgutils.alloca_once_value(build, e.load(first, e.kinds[0], lanes))
    with cgutils.for_range(build, taps) as tap:
        start = build.load(build.gep(starts, [tap.index]))
        new, old = e.load(build.gep(values, [start]), e.kinds[0], lanes), build.load(best)
        build.store(build.select(compare(sign, new, old), new, old), best)
    e.store(target, build.load(best))


def extreme(image: Array, out: Array, spans: Array, neutral: float, largest: Constant) -> None:
    """`spans` are the shape's rows, the widest first. A NaN stays, and is nobody's extreme.

    Each width of the shape gets a line with the extremes of all rows that are at least so wide.
    Each column of the shape then reads one line, so the work grows with the sides, not the area.
    """
    height, width, channels = image.shape
    count, size, rows = width * channels, image.itemsize, len(spans)
    block, below, columns = _BLOCK_BYTES // size, (rows - 1) // 2, spans[0, 2] - spans[0, 1] + 1
    indent = (columns * channels // block + 1) * block
    pitch = (count // block + 1) * block + indent
    ring = allocate((2 * rows + 2) * pitch, pointer(image)[0])
    lines, short = ring + (rows * pitch + indent), ring + (2 * rows + 1) * pitch + indent
    for i in range((2 * rows + 2) * pitch):
        ring[i] = neutral
    across, down = allocate(columns, 0), allocate(rows, 0)
    for k in range(rows):
        for x in range(spans[k, 1], spans[k, 2] + 1):
            across[x - spans[0, 1]] = (k + 1) * pitch + x * channels
    for y in range(-below, height):
        if y + below < height:
            row = ring + (y + below) % rows * pitch
            copy(as_bytes(pointer(image) + (y + below) * count), as_bytes(row), count * size)
        if y < 0:
            continue
        slot, taps, before = y % rows, 0, lines
        for k in range(rows):
            if 0 <= y + spans[k, 0] < height:
                at = slot + spans[k, 0]
                down[taps] = (at + rows if at < 0 else at if at < rows else at - rows) * pitch
                taps += 1
            if k + 1 == rows or spans[k + 1, 1] != spans[k, 1]:
                line = lines + (k + 1) * pitch
                for i in range(0, count, block):
                    _extreme_block(before + i, ring + i, down, taps, line + i, largest)
                taps, before = 0, line
        centre, target = ring + slot * pitch, pointer(out) + y * count
        for i in range(0, count, block):
            result = target + i if i + block <= count else short
            _extreme_block(centre + i, lines + i, across, columns, result, largest)
        copy(as_bytes(short), as_bytes(target + (count - count % block)), count % block * size)
    release(ring)
    release(across)
    release(down)
