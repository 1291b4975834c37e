"""Re-packing a JPEG without loss in tiles, for `Repacked` to decode windows of."""

import re
import struct
from typing import NamedTuple

import numpy as np

from ...transforms import support
from ..errors import ImageError
from .jpeg import JpegSource
from .pixels import Array
from .repacked import Fields, Repacked, joined
from .source import Mode, Source

_BASELINE, _EXTENDED, _HUFFMAN, _SCAN, _RESTARTS = 0xC0, 0xC1, 0xC4, 0xDA, 0xDD
_RESTART_MARKER = re.compile(rb"\xff[\xd0-\xd7]")
_OTHER_MARKER = re.compile(rb"\xff[^\0\xd0-\xd7]")
_AC = 16
"""Added to the number of a table that is not for DC values."""
_DC_SIZES = range(12)

_TILE_BYTES = 88
"""What a tile should hold on average. Its entry in the index takes 8 more."""
_MOST_TILE_BLOCKS = 48
"""The index has 16 bits for the length of a tile."""


class _Parts(NamedTuple):
    """A JPEG file, taken apart. Segments are whole, with marker and length."""

    frame: bytes
    others: list[bytes]
    tables: dict[int, bytes]
    """Huffman tables by number: how many codes there are of each length, then their symbols."""
    interval: int
    """The units between restart markers, or 0."""
    scan: bytes
    coded: bytes


def repack(source: Source, mode: Mode, image: Array) -> Array | None:
    """Re-pack a file that has decoded to `image`. None if that cannot be done without loss."""
    if not isinstance(source, JpegSource) or source.is_suspect:
        return None
    try:
        parts = _taken_apart(source._tidied())
        data = _repacked(parts, source._orientation, source._metadata.profile)
        result = Repacked(data, source.name, source.keep_profile)
        return data if _is_faithful(result, parts.coded, mode, image) else None
    except (ValueError, LookupError, struct.error, ImageError):
        return None


def _taken_apart(stream: bytes) -> _Parts:
    others: list[bytes] = []
    tables: dict[int, bytes] = {}
    frame, interval, end = b"", 0, 2
    while True:
        marker, length = struct.unpack_from(">xBH", stream, end)
        segment = stream[end : (end := end + 2 + length)]
        if marker == _SCAN:
            return _Parts(frame, others, tables, interval, segment, stream[end:-2])
        if marker in (_BASELINE, _EXTENDED):
            frame = segment
        elif marker == _RESTARTS:
            interval = int.from_bytes(segment[4:6])
        elif marker == _HUFFMAN:
            start = 4
            while start < len(segment):
                stop = start + 17 + sum(segment[start + 1 : start + 17])
                tables[segment[start]], start = segment[start + 1 : stop], stop
        else:
            others.append(segment)


def _repacked(parts: _Parts, orientation: int, profile: bytes) -> Array:
    if not parts.frame or parts.frame[10::3] != parts.scan[5:-3:2]:
        raise ValueError("it is not one sequential scan of all components")
    height, width, channels = struct.unpack_from(">2HB", parts.frame, 5)
    # A lone component has one block to a unit, whatever the frame says.
    wide, high = zip(*(divmod(n, 16) for n in parts.frame[11::3]), strict=True)
    wide, high = (wide, high) if channels > 1 else ((1,), (1,))
    header, starts = _header(parts)
    components = [
        (x * y, starts[numbers >> 4], starts[_AC + (numbers & 15)])
        for x, y, numbers in zip(wide, high, parts.scan[6:-3:2], strict=True)
    ]
    unit = 8 * max(high), 8 * max(wide)
    # Whatever follows the scan, such as a second picture, is left out.
    coded = (
        parts.coded[: end.start()] if (end := _OTHER_MARKER.search(parts.coded)) else parts.coded
    )
    tile = -(-_TILE_BYTES * height * width // (unit[0] * unit[1] * max(len(coded), 1)))
    tile = min(tile, _MOST_TILE_BLOCKS // sum(blocks for blocks, _, _ in components))
    fields = Fields(height, width, channels, orientation, *unit, tile, len(header), len(profile))
    scan = fields.scan(np.frombuffer(header, np.uint8), np.array(components, np.uint16))
    intervals = _RESTART_MARKER.split(coded) if parts.interval else [coded]
    unstuffed = [each.replace(b"\xff\0", b"\xff") for each in intervals]
    bits, index = support.repack(scan, unstuffed, parts.interval or scan.across * scan.down)
    return joined(fields, scan, profile, index, bits)


def _header(parts: _Parts) -> tuple[bytes, dict[int, int]]:
    """Give a header without restarts, and where each Huffman table begins in it."""
    header, starts = b"\xff\xd8" + parts.frame, {}
    for number, table in parts.tables.items():
        whole = table if number >= _AC else _with_every_size(table)
        header += struct.pack(">2BHB", 0xFF, _HUFFMAN, len(whole) + 3, number)
        starts[number], header = len(header), header + whole
    return b"".join([header, *parts.others, parts.scan]), starts


def _with_every_size(table: bytes) -> bytes:
    """An optimised DC table lacks the differences that the picture lacks, but a window has others.

    Codes are given out in order of length, so adding some of the longest changes none.
    """
    missing = bytes(size for size in _DC_SIZES if size not in table[16:])
    counts = [*table[:15], table[15] + len(missing)]
    if sum(count << 15 - place for place, count in enumerate(counts)) >= 1 << 16:
        raise ValueError("its DC table has no room for more codes")
    return bytes(counts) + table[16:] + missing


def _is_faithful(result: Repacked, coded: bytes, mode: Mode, image: Array) -> bool:
    """Most files give back their very bytes. A strip of pixels then tries the header and index."""
    fields = result.fields
    whole, strip = (0, 0, fields.width, fields.height), (fields.width // 2, 0, 1, fields.height)
    is_same = result.jpeg(whole)[fields.header_size : -2].tobytes() == coded
    x, y, width, height = window = fields.as_shown(strip if is_same else whole)
    inside = np.s_[y : y + height, x : x + width]
    return np.array_equal(result.decode(mode, window)[inside], image[inside])
