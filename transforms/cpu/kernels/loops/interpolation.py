"""Primitives that fetch the pixels around 16 positions, and interpolate between them.

`taps` is how many pixels take part along each axis: 1 for nearest, 2 for bilinear, 4 for bicubic.
A share says how far a position lies from the middle tap towards the next.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .emitter import LANES, Emitter, VectorType, nothing, primitive

OVERREAD = 16
"""How many bytes past its last tap `interpolate_pixels` may read."""
_SHARPNESS = -0.75
"""The slope of the cubic kernel at 1, as in OpenCV and torch."""
_HALF_LEVEL = 128 + 3
"""Rounds a fixed-point value, and gives back what its products lost on average."""


def _cubic_weights(e: Emitter, share: Any) -> list[Any]:
    """The weights of the first, third and fourth tap. The second takes the rest."""
    build = e.ir
    one, sharpness = (share.type([number] * LANES) for number in (1.0, _SHARPNESS))
    rest = build.fsub(one, share)
    outer = build.fmul(build.fmul(share, rest), sharpness)
    first, fourth = build.fmul(outer, rest), build.fmul(outer, share)
    smooth = build.fmul(build.fmul(share, share), build.fadd(one, build.fadd(rest, rest)))
    return [first, build.fsub(smooth, first), fourth]


def _along_axis(e: Emitter, values: list[Any], share: Any) -> Any:
    """Floats add weighted differences to one tap, so that a flat area keeps its exact value."""
    if len(values) == 1:
        return values[0]
    if isinstance(share.type.element, ir.IntType):
        return e.ir.add(e.high_half(values[0], e.ir.not_(share)), e.high_half(values[1], share))
    others = values.copy()
    total = middle = others.pop(len(values) // 2 - 1)
    weights = _cubic_weights(e, share) if len(values) == 4 else [share]
    for value, weight in zip(others, weights, strict=True):
        total = e.call("llvm.fmuladd", e.ir.fsub(value, middle), weight, total)
    return total


def _whole(e: Emitter, value: Any) -> Any:
    """Round a fixed-point value to a level. Floats are rounded when they are stored."""
    if not isinstance(value.type.element, ir.IntType):
        return value
    return e.ir.lshr(e.ir.add(value, value.type([_HALF_LEVEL] * LANES)), value.type([8] * LANES))


def _gathered(e: Emitter, addresses: list[Any], kind: Any, lanes: Any) -> Iterator[Any]:
    """Yield the first value at each of 16 addresses, then the second, and so on."""
    word = types.CPointer(lanes if kind == lanes else types.Integer(f"uint{lanes.bitwidth}"))
    size, each = lanes.bitwidth // 8, lanes.bitwidth // kind.bitwidth
    word_pointer = e.context.get_value_type(word)

    def piece(lane: int, first: int, count: int) -> Any:
        start = e.ir.bitcast(addresses[lane], word_pointer)
        return e.load(e.at(start, cgutils.intp_t(first)), word, count)

    for words in e.columns(piece, size, 16 // size):
        if kind == lanes:
            yield words
        elif lanes == types.uint16:
            yield e.ir.shl(words, words.type([8] * LANES))
            yield e.ir.and_(words, words.type([0xFF00] * LANES))
        else:
            yield from (e.field(words, number, kind, lanes) for number in range(each))


@primitive(nothing)
def interpolate_pixels(e: Emitter, *values: Any) -> None:
    """`(source, stride, offsets, across, down, planes, channels, taps)`: a vector a channel.

    `offsets` has each position's first tap. All its taps must lie inside the image.
    """
    source, stride, offsets, across, down, planes, _, _ = values
    kind, lanes = e.kinds[0].dtype, e.kinds[3].dtype
    channels, taps = e.kinds[6].value, e.kinds[7].value
    places = [e.ir.load(e.at(offsets, cgutils.intp_t(lane))) for lane in range(LANES)]
    places = [e.ir.zext(place, cgutils.intp_t) for place in places]
    rows = []
    for row in range(taps):
        addresses = [e.at(e.at(source, stride, row), place) for place in places]
        line = list(islice(_gathered(e, addresses, kind, lanes), taps * channels))
        rows.append([_along_axis(e, line[c::channels], across) for c in range(channels)])
    for c, column in enumerate(zip(*rows, strict=True)):
        blended = _whole(e, _along_axis(e, list(column), down))
        e.store(e.at(planes, cgutils.intp_t(c * LANES)), blended)


@primitive(lambda grid, *_: VectorType(grid.dtype))
def interpolate_grid(e: Emitter, grid: Any, across: Any, down: Any, _: Any) -> Any:
    """`(grid, across, down, taps)`, where `grid` has a vector for each tap, row by row."""
    taps = e.kinds[3].value
    starts = (e.at(grid, cgutils.intp_t(tap * LANES)) for tap in range(taps * taps))
    values = [e.load(start, e.kinds[0], LANES) for start in starts]
    rows = [_along_axis(e, values[at : at + taps], across) for at in range(0, len(values), taps)]
    return _whole(e, _along_axis(e, rows, down))


@primitive(lambda _, like: VectorType(like))
def as_shares(e: Emitter, fractions: Any, _: Any) -> Any:
    """Floats from 0 to 1 as weights, in lanes of the second argument's type."""
    if e.result.dtype != types.uint16:
        return fractions
    scaled = e.ir.fmul(fractions, fractions.type([65535.0] * LANES))
    return e.ir.fptoui(scaled, ir.VectorType(ir.IntType(16), LANES))
