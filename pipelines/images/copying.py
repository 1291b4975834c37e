"""Handing on a picture that nothing has changed, without compressing it again.

A file is copied as it is if it holds nothing that an output would drop. Otherwise, where the format
allows, its compressed pixels are kept and only its metadata is replaced.
"""

import re
import struct
from collections.abc import Callable, Iterator

from . import jpeg, png, tags
from .metadata import holds_only_kept
from .source import Source

_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_JPEG_NEEDS = re.compile(rb"\xff(?:[\xc0-\xdf]|\xe2..ICC_PROFILE\0|\xee..Adobe)", re.DOTALL)
_JFIF_SIZE = 18  # without a thumbnail
_PNG_NEEDS = {
    *(b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND", b"iCCP", b"sRGB", b"gAMA", b"cHRM", b"cICP"),
    *(b"sBIT", b"bKGD", b"pHYs"),
}
_WEBP_NEEDS = {b"VP8X", b"ICCP", b"ALPH", b"VP8 ", b"VP8L"}
_WEBP_EXIF, _WEBP_XMP = 8, 4  # flags in the VP8X chunk


def copy_unchanged(source: Source, keep_location: bool) -> bytes | None:
    """Give a file with the source's very pixels, or None if they have to be encoded anew."""
    has_frames = source.frames > 1 and source.format != "jpeg"  # a JPEG's are previews and the like
    if has_frames or source.frame or not source.is_upright:
        return None
    data, metadata = source.data, source.metadata
    is_clean = not (metadata.xmp or metadata.iptc) and holds_only_kept(metadata.exif, keep_location)
    if source.format in _REPACKERS:
        kept = metadata.tags(keep_location)
        repacked, drops_more = _REPACKERS[source.format](data, tags.pack(kept) if kept else b"")
        return data if is_clean and not drops_more else repacked
    has_comments = (source.format == "ppm" and b"#" in data[:1024]) or (
        source.format == "gif" and re.search(rb"\x21(?:\xfe|\xff\x0bXMP)", data)
    )
    return data if is_clean and not has_comments else None


def _jpeg_segments(data: bytes) -> Iterator[bytes]:
    """Yield the first picture's segments, each scan with its coded data, up to the end marker."""
    position = 2
    while (match := _MARKER.search(data, position)) and match[0] != b"\xff\xd9":
        position = match.end() + int.from_bytes(data[match.end() : match.end() + 2])
        if match[0] == b"\xff\xda" and (following := _MARKER.search(data, position)):
            position = following.start()
        yield data[match.start() : position]


def _repack_jpeg(data: bytes, exif: bytes) -> tuple[bytes, bool]:
    """Each repacker gives the new file, and whether it lacks more than the old EXIF block."""
    jfif, kept, old_exif = b"", [], 0
    for segment in _jpeg_segments(data):
        if segment.startswith(b"\xff\xe0") and segment[4:9] == b"JFIF\0":
            jfif = b"\xff\xe0\0\x10" + segment[4 : _JFIF_SIZE - 2] + b"\0\0"
        elif _JPEG_NEEDS.match(segment):
            kept.append(segment)
        elif segment.startswith(b"\xff\xe1") and segment[4:9] == b"Exif\0":
            old_exif = old_exif or len(segment)
    new_exif = jpeg.exif_segment(exif)
    repacked = b"".join([b"\xff\xd8", jfif, new_exif, *kept, b"\xff\xd9"])
    return repacked, len(repacked) - len(new_exif) + old_exif != len(data)


def _repack_png(data: bytes, exif: bytes) -> tuple[bytes, bool]:
    chunks = list(png.split(data))
    header, *rest = (chunk for kind, chunk in chunks if kind in _PNG_NEEDS)
    old_exif = next((len(chunk) for kind, chunk in chunks if kind == b"eXIf"), 0)
    new_exif = png.chunk(b"eXIf", exif) if exif else b""
    repacked = b"".join([data[:8], header, new_exif, *rest])
    return repacked, len(repacked) - len(new_exif) + old_exif != len(data)


def _repack_webp(data: bytes, exif: bytes) -> tuple[bytes, bool]:
    body, position, old_exif = bytearray(b"WEBP"), 12, 0
    while position + 8 <= len(data):
        kind, size = struct.unpack_from("<4sI", data, position)
        chunk = data[position : position + 8 + size + size % 2]
        position += len(chunk)
        body += chunk if kind in _WEBP_NEEDS else b""
        old_exif = old_exif or len(chunk) * (kind == b"EXIF")
    drops_more = 8 + len(body) + old_exif != len(data)
    if body[4:8] == b"VP8X":  # the simple layout has no room for metadata
        body[12] = body[12] & ~(_WEBP_EXIF | _WEBP_XMP) | _WEBP_EXIF * bool(exif)
        body += struct.pack("<4sI", b"EXIF", len(exif)) + exif if exif else b""
    return struct.pack("<4sI", b"RIFF", len(body)) + body, drops_more


_REPACKERS: dict[str, Callable[[bytes, bytes], tuple[bytes, bool]]] = {
    "jpeg": _repack_jpeg,
    "png": _repack_png,
    "webp": _repack_webp,
}
