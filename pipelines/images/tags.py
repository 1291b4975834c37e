"""TIFF tag directories, of which both TIFF files and EXIF blocks are made.

Pillow's reader is not used: it warns about the slightly damaged blocks that many cameras write,
and it spoils text that is not ASCII, such as a copyright sign, on the way back out.
"""

import struct
from collections.abc import Iterator, Mapping
from enum import IntEnum
from typing import NamedTuple

import numpy as np

TEXT, SHORT, LONG, OPAQUE = 2, 3, 4, 7

# For each type of tag: the bytes in a number, and the numbers in a value (two for a fraction).
_SIZES = {
    1: (1, 1), 2: (1, 1), 3: (2, 1), 4: (4, 1), 5: (4, 2), 6: (1, 1), 7: (1, 1), 8: (2, 1),
    9: (4, 1), 10: (4, 2), 11: (4, 1), 12: (8, 1), 13: (4, 1), 16: (8, 1), 18: (8, 1),
}  # fmt: skip


class Tag(IntEnum):
    """The tags that are looked at by name."""

    SUBFILE_TYPE = 254
    WIDTH = 256
    HEIGHT = 257
    BITS = 258
    COMPRESSION = 259
    PHOTOMETRIC = 262
    FILL_ORDER = 266
    STRIP_OFFSETS = 273
    ORIENTATION = 274
    SAMPLES = 277
    ROWS_PER_STRIP = 278
    STRIP_SIZES = 279
    PLANAR = 284
    DATE = 306
    ARTIST = 315
    PREDICTOR = 317
    TILE_WIDTH = 322
    TILE_HEIGHT = 323
    TILE_OFFSETS = 324
    TILE_SIZES = 325
    EXTRA_SAMPLES = 338
    SAMPLE_FORMAT = 339
    XMP = 700
    COPYRIGHT = 33432
    IPTC = 33723
    EXIF = 34665
    PROFILE = 34675
    GPS = 34853
    CAPTURE_DATE = 36867


class Value(NamedTuple):
    """A tag's type and its little-endian bytes."""

    type: int
    data: bytes

    @classmethod
    def of(cls, type: int, *numbers: int) -> "Value":
        """Make a SHORT or LONG value."""
        return cls(type, np.array(numbers, f"<u{_SIZES[type][0]}").tobytes())


class Directory:
    """The tags at `offset` in `data`, by default the first ones. Values are read on demand."""

    def __init__(self, data: bytes, offset: int | None = None) -> None:
        self.data = data
        self.order = order = "<" if data.startswith(b"II") else ">"
        big = b"+" in data[2:4]
        self._pointer = struct.Struct(order + ("Q" if big else "I"))
        counter = struct.Struct(order + ("Q" if big else "H"))
        entry = struct.Struct(order + ("HHQ8s" if big else "HHI4s"))
        if offset is None:
            (offset,) = self._pointer.unpack_from(data, self._pointer.size)
        self.offset = offset
        start = offset + counter.size
        self._end = start + counter.unpack_from(data, offset)[0] * entry.size
        self._entries = {row[0]: row[1:] for row in entry.iter_unpack(data[start : self._end])}

    def __iter__(self) -> Iterator[int]:
        return iter(self._entries)

    def __contains__(self, tag: int) -> bool:
        return tag in self._entries

    @property
    def next(self) -> int:
        """The offset of the next page's directory, or 0."""
        return int(self._pointer.unpack_from(self.data, self._end)[0])

    def get(self, tag: int) -> Value | None:
        """Give a tag's value, or None if it is absent or damaged."""
        type, count, field = self._entries.get(tag, (0, 0, b""))
        if type not in _SIZES:
            return None
        width, numbers = _SIZES[type]
        size = width * numbers * count
        if size > len(field):
            (start,) = self._pointer.unpack(field)
            field = self.data[start : start + size]
        if not 0 < size <= len(field):
            return None
        if self.order == ">" and width > 1:
            return Value(type, np.frombuffer(field[:size], f"u{width}").byteswap().tobytes())
        return Value(type, field[:size])

    def bytes_of(self, tag: int) -> bytes:
        """Give a tag's bytes, which are empty if it is absent."""
        value = self.get(tag)
        return value.data if value else b""

    def numbers(self, tag: int) -> list[int]:
        """Give a tag's whole numbers, which are none if it is absent."""
        value = self.get(tag)
        return np.frombuffer(value.data, f"<u{_SIZES[value.type][0]}").tolist() if value else []

    def number(self, tag: int, default: int = 0) -> int:
        """Give a tag's first whole number."""
        return next(iter(self.numbers(tag)), default)


Tags = Mapping[int, "Value | Tags"]
HEADER_SIZE = 8


def pack(tags: Tags, body: bytes | memoryview = b"") -> bytes:
    """Make a little-endian TIFF structure, in which `body` starts at HEADER_SIZE."""
    padding = bytes(len(body) % 2)
    offset = HEADER_SIZE + len(body) + len(padding)
    return b"".join([b"II*\0", struct.pack("<I", offset), body, padding, _pack_at(tags, offset)])


def _pack_at(tags: Tags, offset: int) -> bytes:
    table, heap = bytearray(struct.pack("<H", len(tags))), bytearray()
    heap_offset = offset + 2 + 12 * len(tags) + 4
    for tag, value in sorted(tags.items()):
        here = heap_offset + len(heap)
        if not isinstance(value, Value):
            heap += _pack_at(value, here)
            value = Value.of(LONG, here)
        width, numbers = _SIZES[value.type]
        field = value.data
        if len(field) > 4:
            heap += field + bytes(len(field) % 2)
            field = struct.pack("<I", here)
        table += struct.pack("<HHI4s", tag, value.type, len(value.data) // width // numbers, field)
    return bytes(table + bytes(4) + heap)
