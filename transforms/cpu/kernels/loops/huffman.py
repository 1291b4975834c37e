"""Walk over the Huffman codes of a sequential JPEG, to index its tiles or to cut out a window.

No coefficient is transformed. A block's codes are copied as they are, except the first, which holds
the difference between its DC value and that of the block before. `kernels/huffman.py` describes the
arguments, and checks their shapes. Their content may be anything: each loop returns the number of
bytes that it wrote, or -1 if the content makes no sense.
"""

import numpy as np

from ....arrays import Array
from .bits import Buffer, append, fits, peek, put
from .simd import Pointer, allocate, helper, pointer, prefetch, release

_COMPONENTS = 3
_DC_SIZES = 12
_DC_LIMIT = 1024
"""Of 8-bit samples. The difference of two values within it has at most 11 bits."""

# A table has an entry for whatever the next few bits are, and the file's own lists for longer
# codes. An entry holds the bits to skip, the coefficients that they cover, and the value's size.
_QUICK_BITS = 10
_COUNTS = 1 << _QUICK_BITS
_SYMBOLS = _COUNTS + 16
_CODES = _SYMBOLS + 256
_BLOCKS = _CODES + 16
_TABLE = _BLOCKS + 1
_NO_CODE = 255 << 8

# A walk's state is its position in the source and the target, then the latest DC values in each.
_READ, _WRITTEN, _READ_DC, _WRITTEN_DC, _STATE = 0, 1, 2, 5, 8
_AHEAD = 4096
"""The bytes to prefetch. A window leaps from row to row, which the processor cannot foresee."""


@helper
def _entry(length: int, symbol: int) -> int:
    zeros, size = symbol >> 4, symbol & 15
    return length + size | (zeros + 1 if size or zeros == 15 else 64) << 8 | size << 16


@helper
def _tables(header: Buffer, components: Pointer, count: int) -> Pointer:
    """A DC and an AC table for each component. The caller releases them."""
    tables = allocate(2 * _COMPONENTS * _TABLE, np.int32(0))
    for number in range(2 * count):
        table, component = tables + number * _TABLE, components + 3 * (number >> 1)
        table[_BLOCKS], start = component[0] & 15, component[1 + (number & 1)]
        for i in range(16 + 256):
            table[_COUNTS + i] = header[0][start + i] if 0 <= start + i < header[1] else 0
        code = listed = 0
        for length in range(1, 17):
            for _ in range(table[_COUNTS + length - 1]):
                symbol, spare = table[_SYMBOLS + (listed & 255)], _QUICK_BITS - length
                table[_CODES + (symbol & 15)] = (code & 0xFFFF) << 8 | length
                if spare >= 0 and code >> length == 0:
                    for i in range(code << spare, code + 1 << spare):
                        table[i] = _entry(length, symbol)
                code, listed = code + 1, listed + 1
            code <<= 1
    return tables


@helper
def _search(table: Pointer, word: int) -> int:
    first = listed = 0
    for length in range(1, 17):
        count, rank = table[_COUNTS + length - 1], (word >> 64 - length & (1 << length) - 1) - first
        if rank < count:
            return _entry(length, table[_SYMBOLS + (listed + rank & 255)])
        first, listed = first + count << 1, listed + count
    return _NO_CODE


@helper
def _look_up(table: Pointer, word: int) -> int:
    """The entry for the code that a word begins with."""
    entry: int = table[word >> 64 - _QUICK_BITS & _COUNTS - 1]
    return entry if entry else _search(table, word)


@helper
def _put_difference(table: Pointer, difference: int, target: Buffer, position: int) -> int:
    size = 0
    while (difference if difference > 0 else -difference) >> size:
        size += 1
    code = table[_CODES + (size & 15)]
    value = (difference if difference > 0 else difference - 1) & (1 << size) - 1
    length: int = (code & 255) + size
    put(target, position, (code >> 8 << size | value) << (64 - length & 63))
    return position + length


@helper
def _walk(
    tables: Pointer, source: Buffer, target: Buffer, state: Pointer, units: int, copied: int
) -> bool:
    """Read on for some units, and copy the last ones. Returns whether they were sound."""
    position = state[_READ]
    for unit in range(units):
        for component in range(_COMPONENTS):
            table = tables + 2 * component * _TABLE
            for _ in range(table[_BLOCKS]):
                word = peek(source, position)
                entry = _look_up(table, word)
                length, size = entry & 255, entry >> 16
                value, span = word >> (64 - length & 63) & (1 << size) - 1, 1 << size
                dc = state[_READ_DC + component] + (
                    value if 2 * value + 1 >= span else value - span + 1
                )
                if not length or size >= _DC_SIZES or not -_DC_LIMIT <= dc < _DC_LIMIT:
                    return False
                start = position = position + length
                word, covered = word << length, 1
                while covered < 64:
                    # Reading from the old position keeps the load from waiting for the look-up.
                    entry = _look_up(table + _TABLE, word)
                    word = peek(source, position) << (entry & 63)
                    position, covered = position + (entry & 63), covered + (entry >> 8 & 255)
                if entry == _NO_CODE or not fits(source, position):
                    return False
                state[_READ_DC + component] = dc
                if unit >= units - copied:
                    difference = dc - state[_WRITTEN_DC + component]
                    end = _put_difference(table, difference, target, state[_WRITTEN])
                    state[_WRITTEN] = append(source, start, position, target, end)
                    state[_WRITTEN_DC + component] = dc
    state[_READ] = position
    return True


@helper
def _finish(tables: Pointer, target: Buffer, state: Pointer, sound: bool) -> int:
    """Fill the last byte with ones, and release the memory."""
    end: int = state[_WRITTEN]
    put(target, end, -1)
    release(tables)
    release(state)
    return end + 7 >> 3 if sound and fits(target, end) else -1


def repack(
    header: Array,
    components: Array,
    across: int,
    down: int,
    tile: int,
    coded: Array,
    index: Array,
    out: Array,
    interval: int,
    ends: Array,
) -> int:
    """Join restart intervals, which end at the bytes `ends`, and fill the index on the way."""
    tables = _tables((pointer(header), header.size), pointer(components), components.shape[0])
    source, target = (pointer(coded), coded.size), (pointer(out), out.size)
    state, entry, units = allocate(_STATE, np.int64(0)), pointer(index), across * down
    unit, tile_start, sound = 0, 0, True
    while sound:
        if unit % across % tile == 0:
            entry[0] = length = state[_WRITTEN] - tile_start
            for component in range(_COMPONENTS):
                entry[1 + component] = state[_WRITTEN_DC + component] + _DC_LIMIT
            entry, tile_start, sound = entry + 4, tile_start + length, length <= 0xFFFF
        if unit == units:
            break
        run = tile - unit % across % tile
        for limit in (across - unit % across, interval - unit % interval):
            run = limit if limit < run else run
        sound &= _walk(tables, source, target, state, run, run)
        unit += run
        if unit % interval == 0 or unit == units:
            end = state[_READ] + 7 >> 3
            sound &= end == pointer(ends)[(unit - 1) // interval]
            state[_READ] = 8 * end
            for component in range(_COMPONENTS):
                state[_READ_DC + component] = 0
    return _finish(tables, target, state, sound)


def splice(
    header: Array,
    components: Array,
    across: int,
    down: int,
    tile: int,
    coded: Array,
    index: Array,
    out: Array,
    left: int,
    top: int,
    right: int,
    bottom: int,
) -> int:
    """In each row, write the window's first unit afresh, find its last, and copy up to there."""
    tables = _tables((pointer(header), header.size), pointer(components), components.shape[0])
    source, target = (pointer(coded), coded.size), (pointer(out), out.size)
    state, entry, tiles = allocate(_STATE, np.int64(0)), pointer(index), (across - 1) // tile + 1
    reached, tile_start, start, fetched, sound = 0, 0, 0, 0, True
    for edge in range(2 * top, 2 * bottom):
        column, copied = (right, 0) if edge & 1 else (left, 1)
        number, rest = (tiles, 0) if column == across else (column // tile, column % tile)
        while reached < (edge >> 1) * tiles + number:
            entry, reached = entry + 4, reached + 1
            tile_start += entry[0]
        state[_READ] = tile_start
        for component in range(_COMPONENTS):
            state[_READ_DC + component] = entry[1 + component] - _DC_LIMIT
        sound &= _walk(tables, source, target, state, rest + copied, copied)
        if copied:
            start = state[_READ]
            fetched = fetched if fetched > tile_start >> 3 else tile_start >> 3
            while fetched < (tile_start >> 3) + _AHEAD:
                prefetch(source[0] + fetched)
                fetched += 64
        elif sound and start <= state[_READ] and fits(source, state[_READ]):
            state[_WRITTEN] = append(source, start, state[_READ], target, state[_WRITTEN])
            for component in range(_COMPONENTS):
                state[_WRITTEN_DC + component] = state[_READ_DC + component]
        else:
            sound = False
    return _finish(tables, target, state, sound)
