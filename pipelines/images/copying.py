"""Handing on a picture that nothing has changed, without compressing it again.

A file is copied as it is if it holds nothing that an output would drop. Otherwise, where the format
allows, its compressed pixels are kept and only its metadata is replaced.
"""

import re
import struct
from collections.abc import Callable, Iterator

from . import jpeg, png, tags
from .metadata import Kept, directory, holds_only_kept
from .source import Source
from .writing import Encoding

_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_JPEG_NEEDS = re.compile(rb"\xff(?:[\xc0-\xdf]|\xe2..ICC_PROFILE\0|\xee..Adobe)", re.DOTALL)
_PNG_NEEDS = {
    *(b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND", b"iCCP", b"sRGB", b"gAMA", b"cHRM", b"cICP"),
    *(b"sBIT", b"bKGD", b"mDCV", b"cLLI", b"acTL", b"fcTL", b"fdAT"),
}
_GIF_NEEDS = (b"\x21\xf9", b"\x21\xff\x0bNETSCAPE2.0", b"\x21\xff\x0bICCRGBG1012")
_GIF_FRAME, _GIF_END = 0x2C, 0x3B
_WEBP_NEEDS = {b"VP8X", b"ICCP", b"ALPH", b"VP8 ", b"VP8L", b"ANIM", b"ANMF"}
_WEBP_EXIF, _WEBP_XMP = 8, 4  # flags in the VP8X chunk


def copy_unchanged(source: Source, asked: Encoding) -> bytes | None:
    """Give a file with the source's very pixels and frames, or None if they must be encoded."""
    if source.frame or not source.is_upright or source.has_unmarked_end:
        return None
    keep, keep_location = asked.keep, asked.keep_location
    if source.format == "tiff":
        return source.whole_if_clean(keep, keep_location)
    data, metadata = source.data, source.metadata
    is_clean = not (metadata.xmp or metadata.iptc) and _is_clean(metadata.exif, asked)
    is_clean &= not (keep == "none" and metadata.resolution)
    if source.format in _REPACKERS:
        kept = metadata.kept(keep, keep_location, source.format)
        repacked, drops_more = _REPACKERS[source.format](source, kept)
        return data if is_clean and not drops_more else repacked
    has_remarks = (source.format == "ppm" and b"#" in data[:1024]) or (
        source.format == "gif" and _gif_has_remarks(data)
    )
    is_one_file = source.is_animated or source.frames == 1
    return data if is_clean and is_one_file and not has_remarks else None


def _is_clean(exif: bytes, asked: Encoding) -> bool:
    """Whether an output would drop nothing of an EXIF block, not even a thumbnail."""
    if not (root := directory(exif)):
        return not exif
    try:
        return not root.next and holds_only_kept(root, asked.keep, asked.keep_location)
    except struct.error:
        return False


def _gif_has_remarks(data: bytes) -> bool:
    """Look for a comment, XMP or anything else that drawing the frames does not need."""

    def after_palette(position: int, flags: int) -> int:
        return position + (6 << (flags & 7) if flags & 0x80 else 0)

    position = after_palette(13, data[10])
    try:
        while data[position] != _GIF_END:
            if data[position] == _GIF_FRAME:
                position = after_palette(position + 11, data[position + 9])
            elif data.startswith(_GIF_NEEDS, position):
                position += 2
            else:
                return True
            while size := data[position]:
                position += 1 + size
            position += 1
    except IndexError:
        return True
    return position + 1 < len(data)


def _jpeg_segments(data: bytes) -> Iterator[bytes]:
    """Yield the first picture's segments, each scan with its coded data, up to the end marker."""
    position = 2
    while (match := _MARKER.search(data, position)) and match[0] != b"\xff\xd9":
        position = match.end() + int.from_bytes(data[match.end() : match.end() + 2])
        if match[0] == b"\xff\xda" and (following := _MARKER.search(data, position)):
            position = following.start()
        yield data[match.start() : position]


def _repack_jpeg(source: Source, kept: Kept) -> tuple[bytes, bool]:
    """Each repacker gives the new file, and whether it lacks more than the old EXIF block."""
    data, needed, old_exif, has_jfif = source.data, [], 0, False
    for segment in _jpeg_segments(data):
        if segment.startswith(b"\xff\xe0") and segment[4:9] == b"JFIF\0":
            has_jfif = True
        elif _JPEG_NEEDS.match(segment):
            needed.append(segment)
        elif segment.startswith(b"\xff\xe1") and segment[4:9] == b"Exif\0":
            old_exif = old_exif or len(segment)
    # A JFIF segment says that the colours are YCbCr, so none is added.
    jfif = jpeg.jfif(kept.resolution) if has_jfif else b""
    kept = kept if has_jfif else kept._replace(tags=kept.tags_with_resolution)
    implied = b"" if b"ICC_PROFILE\0" in data else source.metadata.profile
    added = b"".join(jpeg.metadata_segments(implied, kept))
    repacked = b"".join([b"\xff\xd8", jfif, added, *needed, b"\xff\xd9"])
    return repacked, len(repacked) - len(added) + old_exif != len(data)


def _repack_png(source: Source, kept: Kept) -> tuple[bytes, bool]:
    data, chunks = source.data, list(png.split(source.data))
    header, *rest = (chunk for kind, chunk in chunks if kind in _PNG_NEEDS)
    replaced = {kind: len(chunk) for kind, chunk in chunks if kind in (b"eXIf", b"pHYs")}
    added = png.metadata_chunks(kept)
    if not any(kind in (b"iCCP", b"cICP", b"cHRM", b"gAMA") for kind, _ in chunks):
        added += png.colour_chunks(source.metadata)  # a profile that stood in text
    repacked = b"".join([data[:8], header, *added, *rest])
    return repacked, len(repacked) - sum(map(len, added)) + sum(replaced.values()) != len(data)


def _repack_webp(source: Source, kept: Kept) -> tuple[bytes, bool]:
    data, body, position, old_exif = source.data, bytearray(b"WEBP"), 12, 0
    while position + 8 <= len(data):
        kind, size = struct.unpack_from("<4sI", data, position)
        chunk = data[position : position + 8 + size + size % 2]
        position += len(chunk)
        body += chunk if kind in _WEBP_NEEDS else b""
        old_exif = old_exif or len(chunk) * (kind == b"EXIF")
    drops_more = 8 + len(body) + old_exif != len(data)
    if body[4:8] == b"VP8X":  # the simple layout has no room for metadata
        exif = tags.pack(kept.tags_with_resolution)
        for kind, flag, content in ((b"EXIF", _WEBP_EXIF, exif), (b"XMP ", _WEBP_XMP, kept.xmp)):
            body[12] = body[12] & ~flag | flag * bool(content)
            padded = content + bytes(len(content) % 2)
            body += struct.pack("<4sI", kind, len(content)) + padded if content else b""
    return struct.pack("<4sI", b"RIFF", len(body)) + body, drops_more


_REPACKERS: dict[str, Callable[[Source, Kept], tuple[bytes, bool]]] = {
    "jpeg": _repack_jpeg,
    "png": _repack_png,
    "webp": _repack_webp,
}
