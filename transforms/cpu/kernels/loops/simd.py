"""Pointers and 16-lane vectors for Numba.

LLVM maps the vectors to whatever the processor has. Arithmetic broadcasts plain numbers. Pointers
count in elements and are not checked, so every loop bounds its own indices.

Lanes are floats, or 16 bits in fixed point. There a weight has 16 bits after the point, and a value
has 8 in uint16 and 7 in int16. Sums of int16 saturate.
"""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, TypeAlias, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils

from .emitter import LANES as LANES
from .emitter import Emitter, VectorType, first_vector, implement, nothing, primitive
from .options import OPTIONS

Function = TypeVar("Function", bound=Callable[..., Any])
Pointer: TypeAlias = Any
Vector: TypeAlias = Any
Constant: TypeAlias = Any


def helper(function: Function) -> Function:
    """Make a function callable from the loops. It makes no arrays, and so counts no references."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, _nrt=False, **OPTIONS)(function))


def _arithmetic(function: Any, instruction: str) -> None:
    def emit(e: Emitter, *values: Any) -> Any:
        if e.result.dtype == types.int16 and instruction == "add":
            return e.call("llvm.sadd.sat", *e.vectors(values))
        prefix = "f" if isinstance(e.result.dtype, types.Float) else "s" * (instruction == "div")
        return getattr(e.ir, prefix + instruction)(*e.vectors(values))

    vector, number = VectorType, types.Number
    implement(function, first_vector, emit, (vector, vector), (vector, number), (number, vector))


_arithmetic(operator.add, "add")
_arithmetic(operator.sub, "sub")
_arithmetic(operator.mul, "mul")
_arithmetic(operator.truediv, "div")
implement(
    operator.add,
    lambda address, *_: address if isinstance(address, types.CPointer) else None,
    lambda e, address, count: e.at(address, count),
    (types.CPointer, types.Integer),
)


@primitive(lambda _: types.intp)
def constant(e: Emitter, _: Any) -> Any:
    return cgutils.intp_t(e.kinds[0].value)


@primitive(lambda array: types.CPointer(array.dtype))
def pointer(e: Emitter, array: Any) -> Any:
    """The address of an array's first element."""
    return e.context.make_array(e.kinds[0])(e.context, e.ir, array).data


@primitive(lambda pointer: types.CPointer(types.uint8))
def as_bytes(e: Emitter, address: Any) -> Any:
    """The same address, counting in bytes."""
    return e.ir.bitcast(address, cgutils.voidptr_t)


@primitive(lambda count, like: types.CPointer(types.unliteral(like)))
def allocate(e: Emitter, count: Any, like: Any) -> Any:
    """Zeroed memory for `count` numbers of the type of `like`, on a cache line. See `release`."""
    line, build = cgutils.intp_t(64), e.ir
    size = build.add(build.mul(count, count.type(e.result.dtype.bitwidth // 8)), line)
    signature = ir.FunctionType(cgutils.voidptr_t, [size.type, size.type])
    calloc = cgutils.get_or_insert_function(build.module, signature, "calloc")
    block = build.call(calloc, [size, size.type(1)])
    with cgutils.if_unlikely(build, cgutils.is_null(build, block)):
        e.context.call_conv.return_user_exc(build, MemoryError, ())
    gap = build.sub(line, build.urem(build.ptrtoint(block, line.type), line))
    start = build.gep(block, [gap])
    build.store(build.trunc(gap, ir.IntType(8)), build.gep(start, [line.type(-1)]))
    return build.bitcast(start, like.type.as_pointer())


@primitive(nothing)
def release(e: Emitter, address: Any) -> None:
    """Free what `allocate` gave."""
    start = e.ir.bitcast(address, cgutils.voidptr_t)
    gap = e.ir.zext(e.ir.load(e.ir.gep(start, [cgutils.intp_t(-1)])), cgutils.intp_t)
    signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])
    free = cgutils.get_or_insert_function(e.ir.module, signature, "free")
    e.ir.call(free, [e.at(start, gap, -1)])


@primitive(lambda pointer, like: VectorType(like))
def load(e: Emitter, address: Any, _: Any) -> Any:
    """16 consecutive values, in lanes of the type of the second argument."""
    source, target = e.kinds[0].dtype, e.result.dtype
    value = e.convert(e.load(address, e.kinds[0], LANES), source, target)
    is_byte_in_fixed_point = (source, target) == (types.uint8, types.uint16)
    return e.ir.shl(value, value.type([8] * LANES)) if is_byte_in_fixed_point else value


@primitive(lambda pointer, like: VectorType(types.uint16 if pointer.dtype == types.uint8 else like))
def load_term(e: Emitter, address: Any, _: Any) -> Any:
    """`load`, for a sum of up to 256 terms. Bytes stay integers, which are added sooner."""
    return e.convert(e.load(address, e.kinds[0], LANES), e.kinds[0].dtype, e.result.dtype)


@primitive(lambda _: types.intp)
def unit(e: Emitter, _: Any) -> Any:
    """What stands for the value 1 in lanes of the argument's type."""
    return cgutils.intp_t({types.uint16: 256, types.int16: 128}.get(e.kinds[0], 1))


@primitive(lambda _: types.float64)
def largest(e: Emitter, _: Any) -> Any:
    """Where `store` saturates at this pointer."""
    return ir.DoubleType()(getattr(e.kinds[0].dtype, "maxval", math.inf))


@helper
def lost(taps: int, like: float) -> int:
    """What rounding so many fixed-point products down takes from their sum, and a little more."""
    return taps // 2 + 1 if unit(like) > 1 else 0


@primitive(first_vector)
def whole(e: Emitter, vector: Any) -> Any:
    """Fixed-point values as integers, rounded down. Floats stay as they are."""
    is_fixed = e.result.dtype == types.uint16
    return e.ir.lshr(vector, vector.type([8] * LANES)) if is_fixed else vector


@primitive(lambda _, like: VectorType(like))
def as_lanes(e: Emitter, value: Any, _: Any) -> Any:
    """A number or a vector, converted as `store` does, in lanes of the second argument's type."""
    if isinstance(e.kinds[0], VectorType):
        return e.convert(value, e.kinds[0].dtype, e.result.dtype)
    return e.broadcast(value, e.kinds[0])


@primitive(nothing)
def store(e: Emitter, address: Any, vector: Any) -> None:
    """Write 16 consecutive values, converted to the pointer's type."""
    e.store(address, e.convert(vector, e.kinds[1].dtype, e.kinds[0].dtype))


@primitive(nothing)
def store_first(e: Emitter, address: Any, vector: Any) -> None:
    """Write the first lane alone, converted as `store` does."""
    e.store(address, e.convert(e.shuffle(vector, [0]), e.kinds[1].dtype, e.kinds[0].dtype))


@primitive(lambda value: VectorType(value))
def splat(e: Emitter, value: Any) -> Any:
    """One number in every lane."""
    return e.vectors([value])[0]


@primitive(first_vector)
def fma(e: Emitter, *values: Any) -> Any:
    """`a * b + c`. In fixed point, `b` is a weight, and the product is rounded down."""
    if isinstance(e.result.dtype, types.Integer):
        a, b, c = e.vectors(values)
        return e.ir.add(e.high_half(a, b, e.result.dtype.signed), c)
    return e.call("llvm.fmuladd", *e.vectors(values))


@primitive(first_vector)
def floor(e: Emitter, vector: Any) -> Any:
    return e.call("llvm.floor", vector)


@primitive(first_vector)
def part_of(e: Emitter, vector: Any, share: Any) -> Any:
    """Values that are not negative, times a float from 0 to 1. Fixed point rounds down."""
    if isinstance(e.result.dtype, types.Float):
        return e.ir.fmul(*e.vectors([vector, share]))
    weight = e.ir.fptoui(e.ir.fmul(share, share.type(65535.0)), vector.type.element)
    return e.high_half(vector, e.broadcast(weight, e.result.dtype))


@primitive(first_vector)
def if_less(e: Emitter, *values: Any) -> Any:
    """`c if a < b else d`, lane by lane."""
    a, b, c, d = e.vectors(values)
    return e.ir.select(e.less(a, b), c, d)


@primitive(first_vector)
def clip(e: Emitter, *values: Any) -> Any:
    """`clip(x, low, high)`; NaN stays."""
    x, low, high = e.vectors(values)
    x = e.ir.select(e.less(x, low), low, x)
    return e.ir.select(e.less(high, x), high, x)


def _fits_words(e: Emitter, channels: int) -> bool:
    """Whether a pixel is as wide as a float, so that shifts can do the work of shuffles."""
    pixels, planes = e.kinds[0].dtype, e.kinds[1].dtype
    return channels in (3, 4) and pixels == types.uint8 and planes == types.float32


def _fits_halves(e: Emitter, channels: int) -> bool:
    """Whether RGB bytes meet 16-bit lanes, so that each half of a vector holds 8 whole pixels."""
    pixels, planes = e.kinds[0].dtype, e.kinds[1].dtype
    return (channels, pixels, planes.bitwidth) == (3, types.uint8, 16) and not e.has_wide_shuffles


@primitive(nothing)
def split(e: Emitter, pixels: Any, planes: Any, stride: Any, _: Any) -> None:
    """`split(pixels, planes, stride, channels)`: 16 pixels to planes that lie `stride` apart."""
    channels = e.kinds[3].value
    source, target = e.kinds[0].dtype, e.kinds[1].dtype
    if not channels:
        return
    if _fits_words(e, channels):
        words = e.pixel_words(pixels, channels)
        parts = [e.field(words, channel, source, target) for channel in range(channels)]
    elif _fits_halves(e, channels):
        parts = [e.ir.lshr(part, part.type([1] * LANES)) for part in e.colours(pixels)]
    else:
        values = e.load(pixels, e.kinds[0], LANES * channels)
        orders = (list(range(c, LANES * channels, channels)) for c in range(channels))
        parts = [e.convert(e.shuffle(values, order), source, target) for order in orders]
    for channel, part in enumerate(parts):
        e.store(e.at(planes, stride, channel), part)


@primitive(nothing)
def merge(e: Emitter, pixels: Any, planes: Any, stride: Any, _: Any) -> None:
    """The reverse of `split`."""
    channels = e.kinds[3].value
    loaded = [e.load(e.at(planes, stride, c), e.kinds[1], LANES) for c in range(channels)]
    if _fits_halves(e, channels):
        if e.kinds[1].dtype == types.int16:
            half, shift = (loaded[0].type([n] * LANES) for n in (64, 7))
            loaded = [e.ir.lshr(e.ir.add(plane, half), shift) for plane in loaded]
        e.store_colours(pixels, loaded)
        return
    parts = [e.convert(plane, e.kinds[1].dtype, e.kinds[0].dtype) for plane in loaded]
    if _fits_words(e, channels):
        wide = ir.VectorType(ir.IntType(32), LANES)
        fields = [e.ir.shl(e.ir.zext(p, wide), wide([8 * c] * LANES)) for c, p in enumerate(parts)]
        e.store_pixel_words(pixels, reduce(e.ir.or_, fields), channels)
    else:
        order = [i % channels * LANES + i // channels for i in range(LANES * channels)]
        e.store(pixels, e.shuffle(e.joined(parts), order))


@primitive(nothing)
def transpose(e: Emitter, source: Any, step: Any, target: Any, target_step: Any) -> None:
    """Transpose a 16×16 tile to another place, given each side's first element and row step."""

    def piece(row: int, first: int, count: int) -> Any:
        return e.load(e.at(e.at(source, step, row), step.type(first)), e.kinds[0], count)

    for i, column in enumerate(e.columns(piece, e.kinds[0].dtype.bitwidth // 8)):
        e.store(e.at(target, target_step, i), column)


@primitive(nothing)
def transpose_pixels(e: Emitter, *values: Any) -> None:
    """`transpose` on byte pointers; the last argument is the size of a pixel, up to 4."""
    source, step, target, target_step, _ = values
    size = min(max(e.kinds[4].value, 1), 4)

    def piece(row: int, first: int, count: int) -> Any:
        return e.pixel_words(e.at(source, step, row), size, first, count)

    for i, column in enumerate(e.columns(piece, 4 if size == 3 else size)):
        e.store_pixel_words(e.at(target, target_step, i), column, size)


@primitive(nothing)
def reverse_pixels(e: Emitter, source: Any, target: Any, _: Any) -> None:
    """Copy 16 pixels in reverse order; the last argument is the size of a pixel."""
    size = max(e.kinds[2].value, 1)
    order = [(LANES - 1 - i // size) * size + i % size for i in range(LANES * size)]
    e.store(target, e.shuffle(e.load(source, e.kinds[0], LANES * size), order))


@primitive(nothing)
def copy(e: Emitter, source: Any, target: Any, size: Any) -> None:
    """Copy `size` elements."""
    cgutils.raw_memcpy(e.ir, target, source, size, e.kinds[0].dtype.bitwidth // 8)


@primitive(lambda *_: types.boolean)
def same(e: Emitter, first: Any, second: Any, size: Any) -> Any:
    """Whether `size` elements have the same bits at both places."""
    signature = ir.FunctionType(ir.IntType(32), [cgutils.voidptr_t] * 2 + [size.type])
    compare = cgutils.get_or_insert_function(e.ir.module, signature, "memcmp")
    places = [e.ir.bitcast(place, cgutils.voidptr_t) for place in (first, second)]
    length = e.ir.mul(size, size.type(e.kinds[0].dtype.bitwidth // 8))
    return cgutils.is_null(e.ir, e.ir.call(compare, [*places, length]))


@primitive(nothing)
def prefetch(e: Emitter, address: Any) -> None:
    """Start loading a cache line. Any address will do: nothing is read from it."""
    word = ir.IntType(32)
    signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
    hint = cgutils.get_or_insert_function(e.ir.module, signature, "llvm.prefetch.p0")
    e.ir.call(hint, [e.ir.bitcast(address, cgutils.voidptr_t), word(0), word(2), word(1)])


@primitive(lambda _: types.boolean)
def starts_line(e: Emitter, address: Any) -> Any:
    """Whether an address is at the start of a cache line."""
    within = e.ir.and_(e.ir.ptrtoint(address, cgutils.intp_t), cgutils.intp_t(63))
    return cgutils.is_null(e.ir, within)


@primitive(nothing)
def stream(e: Emitter, address: Any, vector: Any) -> None:
    """`store` past the caches, at a multiple of the vector's size or of a cache line.

    Taking the GIL again orders these writes for other threads.
    """
    target = e.kinds[0].dtype
    value = e.convert(vector, e.kinds[1].dtype, target)
    place = e.ir.bitcast(address, value.type.as_pointer())
    write = e.ir.store(value, place, align=min(64, LANES * target.bitwidth // 8))
    write.set_metadata("nontemporal", e.ir.module.add_metadata([ir.IntType(32)(1)]))
