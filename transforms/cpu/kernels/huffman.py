"""The coded data of a sequential JPEG, with an index by which any window can be cut out of it.

A unit is JPEG's minimum coded unit: the blocks of all components for one patch of the picture. A
tile is a run of units within one row. The index has four uint16 for each tile, and for the end: the
bits of the tile before, and the DC values reached so far, plus 1024.

Restart markers would do without an index, but libjpeg-turbo leaves its fast path if there are any.
Coded data is kept without the zero that a file stuffs in behind each byte 255.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ...arrays import UINT8, Array
from .compiling import loop

_SLACK = 8
"""The loops read and write whole words."""
_MOST_DC_BYTES = 4
_END = b"\xff\xd9"
_UINT16, _INT64 = np.dtype(np.uint16), np.dtype(np.int64)


class Scan(NamedTuple):
    """How coded data is to be read."""

    header: Array
    """All that comes before it in a file. DC tables have a code for each size up to 11."""
    components: Array
    """Rows of uint16: the blocks in a unit, and where in the header the DC and AC tables begin."""
    across: int
    down: int
    tile: int
    """The units in a row, in a column, and in a tile."""

    @property
    def index_shape(self) -> tuple[int, int]:
        return -(-self.across // self.tile) * self.down + 1, 4


def repack(scan: Scan, intervals: Sequence[bytes], interval: int) -> tuple[Array, Array]:
    """Join the stretches between restart markers, of `interval` units each, and index the result.

    Raises ValueError unless each holds exactly its units.
    """
    units = scan.across * scan.down
    coded = np.frombuffer(b"".join([*intervals, bytes(_SLACK)]), UINT8)
    # Each unit takes two bits at least, so a false header cannot ask for much memory.
    _require(_is_sound(scan) and interval > 0 and units <= 4 * len(coded))
    _require(len(intervals) == -(-units // interval))
    ends = np.cumsum(list(map(len, intervals)), dtype=_INT64)
    index, out = np.empty(scan.index_shape, _UINT16), _room(coded, len(intervals))
    size = _loop("repack", int, (_INT64, 1))(*scan, coded, index, out, interval, ends)
    _require(size >= 0)
    out[size : size + _SLACK] = 0
    return out[: size + _SLACK], index


def splice(scan: Scan, coded: Array, index: Array, units: tuple[int, int, int, int]) -> Array:
    """Give the header, then the coded data of the units within left, top, right and bottom.

    That is a JPEG file, once the header states its size.

    Raises ValueError if `coded` and `index` are plainly not what `repack` gave.
    """
    left, top, right, bottom = units
    _require(
        _is_sound(scan)
        and 0 <= left < right <= scan.across
        and 0 <= top < bottom <= scan.down
        and _is_flat(coded, UINT8)
        and coded.size >= _SLACK
        and _is_flat(index, _UINT16)
        and index.shape == scan.index_shape
    )
    plain, start = _room(coded, bottom - top), scan.header.size
    size = _loop("splice", int, int, int, int)(*scan, coded, index, plain, *units)
    _require(size >= 0)
    out = np.empty(start + 2 * size + len(_END), UINT8)
    end = start + loop("bits.stuff", (UINT8, 1), int, (UINT8, 1))(plain, size, out[start:])
    out.data[:start], out.data[end : end + len(_END)] = scan.header.data, _END
    return out[: end + len(_END)]


@cache
def _loop(name: str, *kinds: type | tuple[np.dtype[np.int64], int]) -> Callable[..., int]:
    scan = (UINT8, 1), (_UINT16, 2), int, int, int
    return loop(f"huffman.{name}", *scan, (UINT8, 1), (_UINT16, 2), (UINT8, 1), *kinds)


def _room(coded: Array, joints: int) -> Array:
    """At each joint, the DC difference of three components may need a longer code."""
    return np.empty(coded.size + 3 * _MOST_DC_BYTES * joints, UINT8)


def _is_sound(scan: Scan) -> bool:
    header, components, *counts = scan
    flat = _is_flat(header, UINT8) and _is_flat(components, _UINT16)
    return flat and components.shape in ((1, 3), (3, 3)) and min(counts) > 0


def _is_flat(array: Array, dtype: np.dtype[np.generic]) -> bool:
    return array.dtype == dtype and array.flags.c_contiguous


def _require(sound: bool) -> None:
    if not sound:
        raise ValueError("the coded data does not match its header")
