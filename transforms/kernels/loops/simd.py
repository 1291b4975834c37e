"""Pointers and 16-lane vectors for Numba.

LLVM maps the vectors to whatever the processor has. Arithmetic broadcasts plain numbers. Pointers
count in elements and are not checked, so every loop bounds its own indices.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, lower_builtin, models, register_model, type_callable, unbox

Function = TypeVar("Function", bound=Callable[..., Any])
Pointer: TypeAlias = Any
Vector: TypeAlias = Any
Constant: TypeAlias = Any

LANES = 16


def helper(function: Function) -> Function:
    """Make a function callable from the loops."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"vector({dtype})")


def _vector_model(manager: Any, kind: VectorType) -> Any:
    element = manager.lookup(kind.dtype).get_value_type()
    return models.PrimitiveModel(manager, kind, ir.VectorType(element, LANES))


register_model(VectorType)(_vector_model)


class ConstantType(types.Opaque):  # type: ignore[misc]
    """An argument whose value is built into the code. `constant` reads it."""

    def __init__(self, value: int) -> None:
        self.value = value
        super().__init__(f"constant({value})")


register_model(ConstantType)(models.OpaqueModel)
unbox(ConstantType)(lambda _kind, _object, c: NativeValue(c.context.get_dummy_value()))


class Emitter:
    """Writes the instructions of one primitive."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context, self.ir = context, builder
        self.kinds, self.result = signature.args, signature.return_type

    def shuffle(self, first: Any, order: list[int], second: Any = None) -> Any:
        mask = ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
        return self.ir.shuffle_vector(first, first if second is None else second, mask)

    def vectors(self, values: Any) -> list[Any]:
        """The arguments as vectors of the result's type."""
        return [self._broadcast(v, kind) for v, kind in zip(values, self.kinds, strict=True)]

    def _broadcast(self, value: Any, kind: Any) -> Any:
        if isinstance(kind, VectorType):
            return value
        value = self.context.cast(self.ir, value, kind, self.result.dtype)
        empty = ir.Constant(ir.VectorType(value.type, LANES), None)
        return self.shuffle(self.ir.insert_element(empty, value, ir.IntType(32)(0)), [0] * LANES)

    def call(self, name: str, *values: Any) -> Any:
        kind = values[0].type
        suffix = f"v{LANES}f{self.result.dtype.bitwidth}"
        signature = ir.FunctionType(kind, [kind] * len(values))
        function = cgutils.get_or_insert_function(self.ir.module, signature, f"{name}.{suffix}")
        return self.ir.call(function, values)

    def at(self, pointer: Any, step: Any, times: int = 1) -> Any:
        return self.ir.gep(pointer, [self.ir.mul(step, step.type(times))])

    def load(self, pointer: Any, kind: Any, count: int) -> Any:
        vector = ir.VectorType(self.context.get_value_type(kind.dtype), count)
        return self.ir.load(self.ir.bitcast(pointer, vector.as_pointer()), align=1, typ=vector)

    def store(self, pointer: Any, value: Any) -> None:
        self.ir.store(value, self.ir.bitcast(pointer, value.type.as_pointer()), align=1)

    def convert(self, value: Any, source: Any, target: Any) -> Any:
        """Change the element type. Floats become integers by rounding and saturating."""
        if source == target:
            return value
        build, count = self.ir, value.type.count
        result = ir.VectorType(self.context.get_value_type(target), count)
        integers = ir.VectorType(ir.IntType(32), count)
        if isinstance(source, types.Integer):
            return build.sitofp(build.zext(value, integers), result)
        if isinstance(target, types.Float):
            wider = target.bitwidth > source.bitwidth
            return build.fpext(value, result) if wider else build.fptrunc(value, result)
        # Adding this number rounds, and leaves the integer in the low bits.
        shift = 2.0 ** (23 if source.bitwidth == 32 else 52)
        low, high, shift = (value.type([n] * count) for n in (0.0, float(target.maxval), shift))
        value = build.select(build.fcmp_ordered(">", value, low), value, low)
        value = build.select(build.fcmp_ordered("<", value, high), value, high)
        bits = ir.VectorType(ir.IntType(source.bitwidth), count)
        return build.trunc(build.bitcast(build.fadd(value, shift), bits), result)

    def joined(self, parts: list[Any]) -> Any:
        """Vectors of one length end to end, padded to a power of two."""
        while len(parts) > 1:
            both = list(range(2 * parts[0].type.count))
            pairs = zip(parts[::2], [*parts[1::2], None], strict=False)
            parts = [self.shuffle(first, both, second) for first, second in pairs]
        return parts[0]

    def transposed(self, rows: list[Any]) -> list[Any]:
        half = LANES // 2
        zips = [[at + i // 2 + LANES * (i % 2) for i in range(LANES)] for at in (0, half)]
        for _ in range(4):
            rows = [self.shuffle(rows[i], zip, rows[i + half]) for i in range(half) for zip in zips]
        return rows


def primitive(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Declare a primitive, given its result type as a function of its argument types."""

    def declare(emit: Callable[..., Any]) -> Any:
        def name(*_: object) -> None:
            raise NotImplementedError(f"{emit.__name__} exists in compiled loops only")

        name.__doc__ = emit.__doc__
        _implement(name, result, emit, (types.VarArg(types.Any),))
        return name

    return declare


def _implement(
    name: Any, result: Callable[..., Any], emit: Callable[..., Any], *overloads: tuple[Any, ...]
) -> None:
    def typer(a: Any, b: Any = None, c: Any = None, d: Any = None, e: Any = None) -> Any:
        return result(*(kind for kind in (a, b, c, d, e) if kind is not None))

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = emit(Emitter(context, builder, signature), *values)
        return context.get_dummy_value() if value is None else value

    type_callable(name)(lambda _: typer)
    for kinds in overloads:
        lower_builtin(name, *kinds)(lower)


def nothing(*_: Any) -> Any:
    return types.none


def _first_vector(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, VectorType)), None)


def _arithmetic(function: Any, instruction: str) -> None:
    def emit(e: Emitter, *values: Any) -> Any:
        return getattr(e.ir, instruction)(*e.vectors(values))

    vector, number = VectorType, types.Number
    _implement(function, _first_vector, emit, (vector, vector), (vector, number), (number, vector))


_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
_arithmetic(operator.truediv, "fdiv")
_implement(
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
    """16 consecutive values, as floats of the type of the second argument."""
    return e.convert(e.load(address, e.kinds[0], LANES), e.kinds[0].dtype, e.result.dtype)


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


@primitive(_first_vector)
def fma(e: Emitter, *values: Any) -> Any:
    """`a * b + c`."""
    return e.call("llvm.fmuladd", *e.vectors(values))


@primitive(_first_vector)
def floor(e: Emitter, vector: Any) -> Any:
    return e.call("llvm.floor", vector)


@primitive(_first_vector)
def absolute(e: Emitter, vector: Any) -> Any:
    return e.call("llvm.fabs", vector)


@primitive(_first_vector)
def if_less(e: Emitter, *values: Any) -> Any:
    """`c if a < b else d`, lane by lane."""
    a, b, c, d = e.vectors(values)
    return e.ir.select(e.ir.fcmp_ordered("<", a, b), c, d)


@primitive(_first_vector)
def clip(e: Emitter, *values: Any) -> Any:
    """`clip(x, low, high)`; NaN stays."""
    x, low, high = e.vectors(values)
    x = e.ir.select(e.ir.fcmp_ordered("<", x, low), low, x)
    return e.ir.select(e.ir.fcmp_ordered(">", x, high), high, x)


@primitive(nothing)
def split(e: Emitter, pixels: Any, planes: Any, stride: Any, _: Any) -> None:
    """`split(pixels, planes, stride, channels)`: 16 pixels to planes that lie `stride` apart."""
    channels = e.kinds[3].value
    values = e.load(pixels, e.kinds[0], LANES * channels)
    for channel in range(channels):
        plane = e.shuffle(values, list(range(channel, LANES * channels, channels)))
        e.store(e.at(planes, stride, channel), e.convert(plane, e.kinds[0].dtype, e.kinds[1].dtype))


@primitive(nothing)
def merge(e: Emitter, pixels: Any, planes: Any, stride: Any, _: Any) -> None:
    """The reverse of `split`."""
    channels = e.kinds[3].value
    loaded = [e.load(e.at(planes, stride, c), e.kinds[1], LANES) for c in range(channels)]
    parts = [e.convert(plane, e.kinds[1].dtype, e.kinds[0].dtype) for plane in loaded]
    order = [i % channels * LANES + i // channels for i in range(LANES * channels)]
    e.store(pixels, e.shuffle(e.joined(parts), order))


@primitive(nothing)
def transpose(e: Emitter, source: Any, step: Any, target: Any, target_step: Any) -> None:
    """Transpose a 16×16 tile, given each side's first element and row step. It converts too."""
    rows = [e.load(e.at(source, step, i), e.kinds[0], LANES) for i in range(LANES)]
    for i, row in enumerate(e.transposed(rows)):
        e.store(e.at(target, target_step, i), e.convert(row, e.kinds[0].dtype, e.kinds[2].dtype))


@primitive(nothing)
def transpose_pixels(e: Emitter, *values: Any) -> None:
    """`transpose` on byte pointers; the last argument is the size of a pixel, up to 4."""
    source, step, target, target_step, _ = values
    size = min(max(e.kinds[4].value, 1), 4)
    slot = 4 if size == 3 else size
    widen = [i // slot * size + min(i % slot, size - 1) for i in range(LANES * slot)]
    narrow = [i // size * slot + i % size for i in range(LANES * size)]
    loaded = [e.load(e.at(source, step, i), e.kinds[0], LANES * size) for i in range(LANES)]
    words = ir.VectorType(ir.IntType(8 * slot), LANES)
    rows = [e.ir.bitcast(e.shuffle(row, widen), words) for row in loaded]
    for i, row in enumerate(e.transposed(rows)):
        row = e.ir.bitcast(row, ir.VectorType(ir.IntType(8), LANES * slot))
        e.store(e.at(target, target_step, i), e.shuffle(row, narrow))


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


@primitive(nothing)
def prefetch(e: Emitter, address: Any) -> None:
    """Start loading a cache line. Any address will do: nothing is read from it."""
    word = ir.IntType(32)
    signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
    hint = cgutils.get_or_insert_function(e.ir.module, signature, "llvm.prefetch.p0")
    e.ir.call(hint, [e.ir.bitcast(address, cgutils.voidptr_t), word(0), word(2), word(1)])
