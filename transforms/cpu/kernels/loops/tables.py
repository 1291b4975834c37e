"""Byte tables: counting values, and looking them up."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from ....arrays import Array
from .emitter import Emitter, nothing, primitive
from .simd import Constant, allocate, constant, copy, pointer, release

BLOCK = 64
_BYTES = ir.VectorType(ir.IntType(8), BLOCK)


@primitive(lambda _: types.boolean)
def has_block_look_up(e: Emitter, _: Any) -> Any:
    return ir.IntType(1)(e.has("avx512vbmi"))


@primitive(nothing)
def look_up_block(e: Emitter, source: Any, target: Any, tables: Any, owners: Any, _: Any) -> None:
    """Map 64 bytes, each by the table that `owners` names. The last argument counts the tables."""
    if not e.has("avx512vbmi"):
        return
    build, kind = e.ir, e.kinds[0]
    signature, name = ir.FunctionType(_BYTES, [_BYTES] * 3), "llvm.x86.avx512.vpermi2var.qi.512"
    permute = cgutils.get_or_insert_function(build.module, signature, name)
    values, owner = e.load(source, kind, BLOCK), e.load(owners, kind, BLOCK)
    result, upper = values, build.icmp_signed("<", values, _BYTES(None))
    for table in range(e.kinds[4].value):
        a, b, c, d = (
            e.load(e.at(tables, cgutils.intp_t(BLOCK), 4 * table + i), kind, BLOCK)
            for i in range(4)
        )
        low, high = build.call(permute, [a, values, b]), build.call(permute, [c, values, d])
        owned = build.icmp_unsigned("==", owner, _BYTES([table] * BLOCK))
        result = build.select(owned, build.select(upper, high, low), result)
    e.store(target, result)


def look_up(image: Array, out: Array, tables: Array, known: Constant) -> None:
    """Map each channel by its row of `tables`. `known` is their number, or 0 for any."""
    source, target, size = pointer(image), pointer(out), image.size
    channels, done = constant(known) or tables.shape[0], 0
    run = BLOCK * channels
    table = allocate(256 * channels + run, source[0])  # Aligned, so that no load is split.
    copy(pointer(tables), table, 256 * channels)
    if constant(known) and has_block_look_up(known):
        owners, done = table + 256 * channels, size - size % run
        for i in range(run):
            owners[i] = i % channels
        for first in range(0, done, run):
            for at in range(first, first + run, BLOCK):
                look_up_block(source + at, target + at, table, owners + (at - first), known)
    for first in range(done, size, channels):
        for c in range(channels):
            target[first + c] = table[256 * c + source[first + c]]
    release(table)


def equalizing(image: Array, tables: Array, known: Constant) -> None:
    """Fill `tables` with Pillow's equalisation of each channel. `known` is their number, or 0."""
    source, size, channels = pointer(image), image.size, constant(known) or tables.shape[0]
    # Neighbours are often equal. They get separate histograms, so no count waits for the last.
    ways = channels * (8 if channels == 1 else 4 if channels < 5 else 1)
    pitch = 256 + 16
    counts, whole = allocate(ways * pitch, np.uint32(0)), size - size % ways
    for first in range(0, whole, ways):
        for way in range(ways):
            counts[way * pitch + source[first + way]] += 1
    for way in range(size - whole):
        counts[way * pitch + source[whole + way]] += 1
    for c in range(channels):
        histogram, table, last = counts + c * pitch, pointer(tables) + 256 * c, 255
        for way in range(c + channels, ways, channels):
            for value in range(256):
                histogram[value] += counts[way * pitch + value]
        while not histogram[last]:
            last -= 1
        step = (size // channels - np.int64(histogram[last])) // 255
        below = step // 2
        for value in range(256):
            level = (below + 0.5) / step if step else value
            table[value] = int(level) if level < 255 else 255
            below += histogram[value]
    release(counts)
