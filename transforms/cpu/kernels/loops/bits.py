"""Read and write strings of bits, most significant first, as JPEG has them.

A buffer is a pointer and a size in bytes, of which the last `SLACK` are spare. A position beyond
the rest is held back, so nothing outside a buffer is ever touched. Callers ask `fits` afterwards.
"""

from typing import Any, TypeAlias

from llvmlite import ir
from numba import types

from ....arrays import Array
from .emitter import Emitter, nothing, primitive
from .simd import Pointer, helper, pointer

Buffer: TypeAlias = tuple[Pointer, int]

SLACK = 8
_WORD = ir.IntType(64)
_LOWEST_BITS = 0x0101010101010101
_STEP = 56
"""The whole bytes that a word holds, wherever in a byte it begins."""


@primitive(lambda _: types.int64)
def _load_word(e: Emitter, address: Any) -> Any:
    return e.ir.bswap(e.ir.load(e.ir.bitcast(address, _WORD.as_pointer()), align=1, typ=_WORD))


@primitive(nothing)
def _store_word(e: Emitter, address: Any, word: Any) -> None:
    e.store(address, e.ir.bswap(word))


@helper
def fits(buffer: Buffer, position: int) -> bool:
    return position <= 8 * (buffer[1] - SLACK)


@helper
def _byte_at(buffer: Buffer, position: int) -> Pointer:
    start, size = buffer
    return start + (position >> 3 if position >> 3 < size - SLACK else size - SLACK)


@helper
def peek(buffer: Buffer, position: int) -> int:
    """A word that begins with the 57 bits from `position` on."""
    word: int = _load_word(_byte_at(buffer, position))
    return word << (position & 7)


@helper
def put(buffer: Buffer, position: int, word: int) -> None:
    """Write the first 57 bits of a word. What follows them is lost."""
    address, used = _byte_at(buffer, position), position & 7
    earlier = (0xFF00 >> used) << 56
    _store_word(address, (address[0] << 56) & earlier | (word >> used) & ~earlier)


@helper
def append(source: Buffer, start: int, stop: int, target: Buffer, position: int) -> int:
    """Copy the bits from `start` to `stop`, and give the position behind them."""
    put(target, position, peek(source, start))
    done = _STEP - (position & 7)
    end = position + stop - start
    if fits(source, stop) and fits(target, end):
        read, write = source[0] + (start + done >> 3), target[0] + (position + done >> 3)
        for i in range(0, stop - start - done + 7 >> 3, _STEP // 8):
            _store_word(write + i, _load_word(read + i) << (start + done & 7))
    return end


def stuff(plain: Array, size: int, out: Array) -> int:
    """Copy `size` bytes with a zero behind each 255, into twice the room. Gives the new size."""
    source, target, read, written = pointer(plain), pointer(out), 0, 0
    while read < size:
        word = full = _load_word(source + read)
        for shift in (4, 2, 1):  # This leaves the lowest bit of a byte set only if all were.
            full &= full >> shift
        if read + 8 <= size and not full & _LOWEST_BITS:
            _store_word(target + written, word)
            read, written = read + 8, written + 8
            continue
        for i in range(read, read + 8 if read + 8 < size else size):
            target[written], target[written + 1] = source[i], 0
            written += 1 + (source[i] == 255)
        read += 8
    return written
