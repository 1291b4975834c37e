"""TIFF tag directories, of which both TIFF files and EXIF blocks are made.

Pillow's reader is not used: it warns about the slightly damaged blocks that many cameras write,
and it spoils text that is not ASCII, such as a copyright sign, on the way back out.
"""

import struct
from collections.abc import Iterator, Mapping
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from .content import Content

BYTE, TEXT, SHORT, LONG, FRACTION, DOUBLE = 1, 2, 3, 4, 5, 12

# For each type of tag: the bytes in a number, and the numbers in a value (two for a fraction).
_SIZES = {
    1: (1, 1), 2: (1, 1), 3: (2, 1), 4: (4, 1), 5: (4, 2), 6: (1, 1), 7: (1, 1), 8: (2, 1),
    9: (4, 1), 10: (4, 2), 11: (4, 1), 12: (8, 1), 13: (4, 1), 16: (8, 1), 18: (8, 1),
}  # fmt: skip
_CODES = {1: "B", 2: "H", 4: "I", 8: "Q"}  # of unsigned numbers, by their bytes
# A pointer, a count of entries and an entry, by byte order and by whether the file is a BigTIFF.
_STRUCTS = {
    (order, is_big): [struct.Struct(order + code) for code in codes]
    for order in "<>"
    for is_big, codes in enumerate([("I", "H", "HHI4s"), ("Q", "Q", "HHQ8s")])
}


class Tag(IntEnum):
    """The tags that are looked at by name."""

    SUBFILE_TYPE = 254
    WIDTH = 256
    HEIGHT = 257
    BITS = 258
    COMPRESSION = 259
    PHOTOMETRIC = 262
    FILL_ORDER = 266
    DESCRIPTION = 270
    STRIP_OFFSETS = 273
    ORIENTATION = 274
    STRIP_SIZES = 279
    X_RESOLUTION = 282
    Y_RESOLUTION = 283
    RESOLUTION_UNIT = 296
    DATE = 306
    ARTIST = 315
    WHITE_POINT = 318
    PRIMARIES = 319
    XMP = 700
    COPYRIGHT = 33432
    EXPOSURE_TIME = 33434
    PIXEL_SCALE = 33550
    IPTC = 33723
    TIE_POINTS = 33922
    TRANSFORMATION = 34264
    EXIF = 34665
    PROFILE = 34675
    GEO_KEYS = 34735
    GEO_NUMBERS = 34736
    GEO_TEXT = 34737
    GPS = 34853
    CAPTURE_DATE = 36867
    INTEROPERABILITY = 40965
    GDAL_METADATA = 42112
    NO_DATA = 42113
    SENSOR_MODEL = 50844


class Value(NamedTuple):
    """A tag's type and its little-endian bytes."""

    type: int
    data: bytes

    @classmethod
    def of(cls, type: int, *numbers: int) -> "Value":
        """Make a SHORT, LONG or FRACTION value."""
        return cls(type, struct.pack(f"<{len(numbers)}{_CODES[_SIZES[type][0]]}", *numbers))

    @property
    def length(self) -> int:
        width, numbers = _SIZES[self.type]
        return len(self.data) // width // numbers


class Directory:
    """The tags at `offset` in `data`, by default the first ones. Values are read on demand."""

    def __init__(self, data: Content, offset: int | None = None) -> None:
        head = data[:16]
        self.data, self.order = data, "<" if head.startswith(b"II") else ">"
        self._pointer, counter, entry = _STRUCTS[self.order, b"+" in head[2:4]]
        if offset is None:
            (offset,) = self._pointer.unpack_from(head, self._pointer.size)
        self.offset = offset
        start = offset + counter.size
        self._end = start + min(counter.unpack(data[offset:start])[0], 2**16) * entry.size
        self._entries = {row[0]: row[1:] for row in entry.iter_unpack(data[start : self._end])}

    def __iter__(self) -> Iterator[int]:
        return iter(self._entries)

    def __contains__(self, tag: int) -> bool:
        return tag in self._entries

    @property
    def next(self) -> int:
        """The offset of the next page's directory, or 0."""
        return int(self._pointer.unpack(self.data[self._end : self._end + self._pointer.size])[0])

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
        if not (value := self.get(tag)):
            return []
        width = _SIZES[value.type][0]
        return list(struct.unpack(f"<{len(value.data) // width}{_CODES[width]}", value.data))

    def number(self, tag: int, default: int = 0) -> int:
        """Give a tag's first whole number."""
        return next(iter(self.numbers(tag)), default) if tag in self._entries else default

    def fractions(self, tag: int) -> list[float]:
        numbers = self.numbers(tag)
        return [a / b if b else 0 for a, b in zip(numbers[::2], numbers[1::2], strict=False)]

    def fraction(self, tag: int) -> float:
        """Give a tag's first fraction, or 0."""
        return next(iter(self.fractions(tag)), 0)

    def below(self, pointer: int) -> "Directory | None":
        """Open the directory that a tag points to, if it is there and sound."""
        try:
            return Directory(self.data, offset) if (offset := self.number(pointer)) else None
        except struct.error:
            return None


Tags = Mapping[int, "Value | Tags"]


def decoded(text: bytes) -> str:
    """Read a text as UTF-8, or else as the Latin-1 that older programs wrote without saying so."""
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text.decode("latin-1")


def pack(tags: Tags) -> bytes:
    """Make a little-endian EXIF block, which is empty if there are no tags."""
    return b"II*\0\x08\0\0\0" + pack_at(tags, 8) if tags else b""


def pack_at(tags: Tags, offset: int) -> bytes:
    """Make a directory that is to stand at `offset`."""
    table, heap = bytearray(struct.pack("<H", len(tags))), bytearray()
    heap_offset = offset + 2 + 12 * len(tags) + 4
    for tag, value in sorted(tags.items()):
        here = heap_offset + len(heap)
        if not isinstance(value, Value):
            heap += pack_at(value, here)
            value = Value.of(LONG, here)
        field = value.data
        if len(field) > 4:
            heap += field + bytes(len(field) % 2)
            field = struct.pack("<I", here)
        table += struct.pack("<HHI4s", tag, value.type, value.length, field)
    return bytes(table + bytes(4) + heap)
