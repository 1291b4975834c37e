"""What it takes to add a primitive to Numba: types, and the writing of LLVM instructions."""

from collections.abc import Callable, Iterator
from inspect import Parameter, Signature
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, lower_builtin, models, register_model, type_callable, unbox

LANES = 16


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
        return [self.broadcast(v, kind) for v, kind in zip(values, self.kinds, strict=True)]

    def broadcast(self, value: Any, kind: Any) -> Any:
        if isinstance(kind, VectorType):
            return value
        value = self.context.cast(self.ir, value, kind, self.result.dtype)
        empty = ir.Constant(ir.VectorType(value.type, LANES), None)
        return self.shuffle(self.ir.insert_element(empty, value, ir.IntType(32)(0)), [0] * LANES)

    def call(self, name: str, *values: Any) -> Any:
        kind = values[0].type
        suffix = f"v{LANES}{kind.element.intrinsic_name}"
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
        """Change the element type. Floats become integers by rounding and saturating.

        Bytes are whole levels, and so are shifted on their way into and out of int16.
        """
        if source == target:
            return value
        build, count = self.ir, value.type.count
        result = ir.VectorType(self.context.get_value_type(target), count)
        integers = ir.VectorType(ir.IntType(32), count)
        if (source, target) == (types.uint8, types.int16):
            return build.shl(build.zext(value, result), result([7] * count))
        if (source, target) == (types.int16, types.uint8):
            half, shift = value.type([64] * count), value.type([7] * count)
            return build.trunc(build.lshr(build.add(value, half), shift), result)
        if isinstance(source, types.Integer) and isinstance(target, types.Integer):
            wider = target.bitwidth > source.bitwidth
            return build.zext(value, result) if wider else build.trunc(value, result)
        if isinstance(source, types.Integer):
            return build.sitofp(build.zext(value, integers), result)
        if isinstance(target, types.Float):
            wider = target.bitwidth > source.bitwidth
            return build.fpext(value, result) if wider else build.fptrunc(value, result)
        # Adding this number rounds, and leaves the integer in the low bits.
        shift = 2.0 ** (23 if source.bitwidth == 32 else 52)
        # The lower bound rounds to 0. With 0 itself, LLVM would use two instructions for one.
        low, high, shift = (value.type([n] * count) for n in (-0.125, float(target.maxval), shift))
        value = build.select(build.fcmp_ordered(">", value, low), value, low)
        value = build.select(build.fcmp_ordered("<", value, high), value, high)
        bits = ir.VectorType(ir.IntType(source.bitwidth), count)
        return build.trunc(build.bitcast(build.fadd(value, shift), bits), result)

    def high_half(self, first: Any, second: Any, signed: bool = False) -> Any:
        """The upper 16 bits of each product of two 16-bit lanes, which is one instruction."""
        wide = ir.VectorType(ir.IntType(32), first.type.count)
        extend = self.ir.sext if signed else self.ir.zext
        product = self.ir.mul(extend(first, wide), extend(second, wide))
        return self.ir.trunc(self.ir.lshr(product, wide([16] * wide.count)), first.type)

    def less(self, first: Any, second: Any) -> Any:
        """Compare floats or signed integers, lane by lane."""
        if isinstance(first.type.element, ir.IntType):
            return self.ir.icmp_signed("<", first, second)
        return self.ir.fcmp_ordered("<", first, second)

    def has(self, feature: str) -> bool:
        """Whether the processor has one of LLVM's features."""
        return f"+{feature}" in self.context.codegen().magic_tuple()[2].split(",")

    @property
    def has_wide_shuffles(self) -> bool:
        """Whether one instruction can shuffle two whole vectors of floats, as with AVX-512."""
        return self.has("avx512bw")

    def joined(self, parts: list[Any]) -> Any:
        """Vectors of one length end to end, padded to a power of two."""
        while len(parts) > 1:
            both = list(range(2 * parts[0].type.count))
            pairs = zip(parts[::2], [*parts[1::2], None], strict=False)
            parts = [self.shuffle(first, both, second) for first, second in pairs]
        return parts[0]

    def pixel_words(self, pixels: Any, size: int, first: int = 0, count: int = LANES) -> Any:
        """Load some of 16 pixels of `size` bytes, each as one integer. Three bytes widen to four.

        Nothing beyond the 16 pixels is read.
        """
        byte = types.CPointer(types.uint8)
        if size != 3:
            values = self.load(self.at(pixels, cgutils.intp_t(first * size)), byte, count * size)
            return self.ir.bitcast(values, ir.VectorType(ir.IntType(8 * size), count))
        if count > 4 and not self.has_wide_shuffles:
            return self.joined([self.pixel_words(pixels, 3, at, 4) for at in range(0, count, 4)])
        length = min(4 * count, 3 * LANES)
        start = min(3 * first, 3 * LANES - length)
        values = self.load(self.at(pixels, cgutils.intp_t(start)), byte, length)
        order = [3 * (first + i // 4) - start + min(i % 4, 2) for i in range(4 * count)]
        return self.ir.bitcast(self.shuffle(values, order), ir.VectorType(ir.IntType(32), count))

    def store_pixel_words(self, pixels: Any, words: Any, size: int) -> None:
        """The reverse of `pixel_words`, for all 16."""
        if size != 3:
            return self.store(pixels, words)
        values = self.ir.bitcast(words, ir.VectorType(ir.IntType(8), 4 * LANES))
        order = [i // 3 * 4 + i % 3 for i in range(3 * LANES)]
        if self.has_wide_shuffles:
            return self.store(pixels, self.shuffle(values, order))
        # Each 16 bytes close their own gaps, and then whole words move.
        within = [i // 16 * 16 + order[min(i % 16, 11)] for i in range(4 * LANES)]
        words = self.ir.bitcast(self.shuffle(values, within), words.type)
        return self.store(pixels, self.shuffle(words, order[:12]))

    def colours(self, pixels: Any) -> Iterator[Any]:
        """Yield red, green and blue of 16 pixels of bytes, in the upper halves of 16-bit lanes.

        No byte leaves its half of a vector, as only such shuffles are cheap with AVX2.
        """
        byte, words = types.CPointer(types.uint8), ir.VectorType(ir.IntType(16), LANES)
        pieces = [self.load(self.at(pixels, cgutils.intp_t(at)), byte, 16) for at in (0, 24, 8, 32)]
        heads, tails = self.joined(pieces[:2]), self.joined(pieces[2:])
        for channel in range(3):
            places = [(i // 16 * 16, i % 16 // 2 * 3 + channel, i % 2) for i in range(32)]
            early = [half + at if upper and at < 16 else 32 for half, at, upper in places]
            late = [half + at - 8 if upper and at >= 16 else 32 for half, at, upper in places]
            parts = (
                self.shuffle(*each, heads.type(None)) for each in ((heads, early), (tails, late))
            )
            yield self.ir.or_(*(self.ir.bitcast(part, words) for part in parts))

    def store_colours(self, pixels: Any, colours: list[Any]) -> None:
        """Write 16 RGB pixels of bytes from three vectors of 16-bit lanes, half by half too."""
        red, green, blue = colours
        pairs = self.ir.or_(red, self.ir.shl(green, green.type([8] * LANES)))
        pairs, blue = (self.ir.bitcast(v, ir.VectorType(ir.IntType(8), 32)) for v in (pairs, blue))
        for start in (0, 8):
            places = [(i // 16 * 16, *divmod(start + i % 16, 3)) for i in range(32)]
            order = [half + 2 * pixel + (32 if c == 2 else c) for half, pixel, c in places]
            both = self.shuffle(pairs, order, blue)
            for half in range(2):
                piece = self.shuffle(both, list(range(16 * half, 16 * half + 16)))
                self.store(self.at(pixels, cgutils.intp_t(start + 24 * half)), piece)

    def field(self, words: Any, number: int, source: Any, target: Any) -> Any:
        """One of the small integers that each 32-bit word holds, as a float."""
        shifted = self.ir.lshr(words, words.type([number * source.bitwidth] * LANES))
        return self.convert(
            self.ir.and_(shifted, words.type([source.maxval] * LANES)), types.int32, target
        )

    def transposed(self, rows: list[Any], block: int = LANES) -> list[Any]:
        """Transpose `block` vectors, in squares of that many lanes."""
        half = block // 2
        zips = [
            [i // block * block + at + i % block // 2 + LANES * (i % 2) for i in range(LANES)]
            for at in (0, half)
        ]
        for _ in range(block.bit_length() - 1):
            rows = [self.shuffle(rows[i], zip, rows[i + half]) for i in range(half) for zip in zips]
        return rows

    def columns(
        self, piece: Callable[[int, int, int], Any], size: int, block: int = 0
    ) -> Iterator[Any]:
        """Yield the columns of a tile, given `piece(row, first, count)` with lanes of `size` bytes.

        Most processors shuffle cheaply only within 16 bytes. So loading puts each such piece where
        it belongs, and the shuffles never leave it. Few vectors are alive at once, too.
        `block` fixes the lanes in a piece, for a caller that takes only the first few columns.
        """
        block = block or (LANES if size >= 4 and self.has_wide_shuffles else 16 // size)
        for first in range(0, LANES, block):
            pieces = [
                [piece(r, first, block) for r in range(row, LANES, block)] for row in range(block)
            ]
            yield from self.transposed(list(map(self.joined, pieces)), block)


def primitive(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Declare a primitive, given its result type as a function of its argument types."""

    def declare(emit: Callable[..., Any]) -> Any:
        def name(*_: object) -> None:
            raise NotImplementedError(f"{emit.__name__} exists in compiled loops only")

        name.__doc__ = emit.__doc__
        implement(name, result, emit, (types.VarArg(types.Any),))
        return name

    return declare


def implement(
    name: Any, result: Callable[..., Any], emit: Callable[..., Any], *overloads: tuple[Any, ...]
) -> None:
    def typer(*kinds: Any) -> Any:
        return result(*kinds)

    # Numba cannot call with *arguments, so it is shown as many optional ones as any call needs.
    optional = [Parameter(f"_{n}", Parameter.POSITIONAL_ONLY, default=None) for n in range(8)]
    typer.pysig = Signature(optional)  # type: ignore[attr-defined]

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = emit(Emitter(context, builder, signature), *values)
        return context.get_dummy_value() if value is None else value

    type_callable(name)(lambda _: typer)
    for kinds in overloads:
        lower_builtin(name, *kinds)(lower)


def nothing(*_: Any) -> Any:
    return types.none


def first_vector(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, VectorType)), None)
