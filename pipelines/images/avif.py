"""AVIF beyond what Pillow writes: more than 8 bits, lossless, and HDR."""

import re
import struct
from collections.abc import Iterator

import imagecodecs

from .pixels import Array

_LOSSLESS = 100
_CODE_POINTS = re.compile(rb"(?<=\0\0\0\x13colrnclx)\0(.)\0(.)", re.DOTALL)
_REPEATS = re.compile(rb"tkhd\x01.{27}(.{8}).*?elst\x01..(.).{4}(.{8})", re.DOTALL)
_FOR_EVER = 2**64 - 1


def _header(data: bytes) -> bytes:
    return b"".join(_box(kind, body) for kind, body in _boxes(data) if kind in (b"meta", b"moov"))


def code_points(data: bytes) -> tuple[int, int] | None:
    """Give the numbers of the colour primaries and of the transfer curve."""
    match = _CODE_POINTS.search(_header(data))
    return (match[1][0], match[2][0]) if match else None


def loops(data: bytes) -> int:
    """Give how often an animation plays, with 0 for ever."""
    if not (match := _REPEATS.search(_header(data))):
        return 0
    whole, repeats, once = map(int.from_bytes, match.groups())
    return 1 if not repeats & 1 else 0 if whole == _FOR_EVER or not once else -(-whole // once)


def with_loops(data: bytes, count: int, hdr: bytes) -> bytes:
    """Amend an animation of Pillow's, which plays for ever in sRGB."""
    amended, end = bytearray(data), len(data) - len(dict(_boxes(data))[b"mdat"])
    for match in _REPEATS.finditer(data, 0, end) if count else ():
        length = (count * int.from_bytes(match[3])).to_bytes(8)
        amended[match.start(1) : match.end(1)] = length
        movie = data.index(b"mvhd") + 28
        amended[movie : movie + 8] = length
    for match in _CODE_POINTS.finditer(data, 0, end) if hdr else ():
        amended[match.start() : match.end()] = bytes([0, hdr[0], 0, hdr[1]])
    return bytes(amended)


def encode(
    image: Array,
    bits: int,
    quality: int | None,
    hdr: bytes,
    profile: bytes,
    exif: bytes,
    xmp: bytes,
) -> bytes:
    """Encode values of so many `bits`. Without a quality, nothing is lost."""
    primaries, transfer = hdr or ((2, 2) if profile else (1, 13))  # unspecified, or sRGB
    data = imagecodecs.avif_encode(
        image if image.shape[2] > 1 else image[..., 0],
        _LOSSLESS if quality is None else min(quality, _LOSSLESS - 1),
        speed=8,
        bitspersample=bits,
        pixelformat="yuv444" if quality is None or quality >= 90 else "yuv420",
        primaries=primaries,
        transfer=transfer,
        numthreads=1,
    )
    return _with_metadata(bytes(data), profile, exif, xmp)


def _with_metadata(data: bytes, profile: bytes, exif: bytes, xmp: bytes) -> bytes:
    """Add what imagecodecs does not write to its still, whose first item is the picture."""
    top = dict(_boxes(data))
    meta, coded = dict(_boxes(top[b"meta"][4:])), top[b"mdat"]
    start = len(data) - len(coded)
    places = [
        (n, at - start, size) for n, at, size in struct.iter_unpack(">H4xII", meta[b"iloc"][8:])
    ]
    infos, references = meta[b"iinf"][6:], meta.get(b"iref", bytes(4))
    items = {b"ExifExif\0": exif and bytes(4) + exif, b"mimeXMP\0application/rdf+xml\0": xmp}
    for kind, content in items.items():
        if content:
            places.append((number := len(places) + 1, len(coded), len(content)))
            coded += content
            infos += _box(b"infe", struct.pack(">B3xH2x", 2, number) + kind)
            references += _box(b"cdsc", struct.pack(">3H", number, 1, 1))
    meta[b"iinf"] = struct.pack(">4xH", len(places)) + infos
    meta |= {b"iref": references} if references[4:] else {}
    if profile:
        meta[b"iprp"] = _with_property(meta[b"iprp"], _box(b"colr", b"prof" + profile))

    def head(start: int) -> bytes:
        rows = (struct.pack(">3HII", n, 0, 1, start + at, size) for n, at, size in places)
        meta[b"iloc"] = meta[b"iloc"][:6] + len(places).to_bytes(2) + b"".join(rows)
        boxes = b"".join(_box(*each) for each in meta.items())
        return _box(b"ftyp", top[b"ftyp"]) + _box(b"meta", bytes(4) + boxes)

    return head(len(head(0)) + 8) + _box(b"mdat", coded)


def _with_property(properties: bytes, added: bytes) -> bytes:
    parts = dict(_boxes(properties))
    number, links = len(list(_boxes(parts[b"ipco"]))) + 1, bytearray(parts[b"ipma"])
    links.insert(11 + links[10], number)  # byte 10 counts the first item's properties
    links[10] += 1
    return _box(b"ipco", parts[b"ipco"] + added) + _box(b"ipma", bytes(links))


def _boxes(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    position = 0
    while position + 8 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, position)
        size = int.from_bytes(data[position + 8 : position + 16]) if size == 1 else size
        end = position + size if size >= 8 else len(data)
        yield kind, data[position + 8 : end]
        position = end


def _box(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I4s", len(body) + 8, kind) + body
