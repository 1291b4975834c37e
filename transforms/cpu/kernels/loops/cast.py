"""Floats to narrower types."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from ....arrays import Array
from .emitter import Emitter, primitive
from .simd import LANES, pointer


def truncate(values: Array, out: Array, low: float, high: float) -> None:
    """Drop the fraction and saturate, between contiguous arrays. NaN becomes 0."""
    source, target = pointer(values), pointer(out)
    for i in range(out.size):
        value = source[i] if source[i] == source[i] else low - low
        value = value if value > low else low
        target[i] = np.int32(value if value < high else high)


@primitive(lambda *_: types.boolean)
def _halve_vector(e: Emitter, source: Any, target: Any) -> Any:
    """Convert 16 values, if the processor has an instruction for it. Returns whether it has."""
    if has_instruction := e.has("f16c") or e.has("neon"):
        halves = ir.VectorType(ir.HalfType(), LANES)
        e.store(target, e.ir.fptrunc(e.load(source, e.kinds[0], LANES), halves))
    return ir.IntType(1)(has_instruction)


def halve(values: Array, out: Array) -> None:
    """float32 to the bits of float16, rounded to even. NumPy does this one value at a time."""
    source, target, done = pointer(values), pointer(out), 0
    while done + LANES <= out.size and _halve_vector(source + done, target + done):
        done += LANES
    for i in range(done, out.size):
        size = np.float32(abs(source[i]))
        bits = size.view(np.int32)
        # Move the exponent's bias, and round off 13 bits; adding 0.5 does both for tiny values.
        normal = np.int32(bits - (112 << 23) + 0xFFF + (bits >> 13 & 1)) >> 13
        tiny = np.float32(size + np.float32(0.5)).view(np.int32) - (126 << 23)
        half = tiny if bits < 113 << 23 else normal if bits < 143 << 23 else 0x7C00
        sign = np.float32(source[i]).view(np.int32) >> 16 & 0x8000
        target[i] = sign | (0x7E00 if bits > 255 << 23 else half)
