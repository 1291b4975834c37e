"""JPEG, the format that has to be fast.

simplejpeg drives libjpeg-turbo, and reports damage as an error where most decoders print a
warning and pad the picture with grey. The header is read here, and a decoder that complains is
handed only the segments that it needs, so that harmless quirks in the rest never count as damage.
"""

import contextlib
import io
import re
import struct
from functools import lru_cache

import numpy as np
import simplejpeg

from .jpeg_scans import end_of_scans
from .metadata import Kept, Metadata, directory, implied_profile, orientation
from .pixels import ORIENTATIONS, Array, with_channels
from .resolution import Resolution
from .source import TRUNCATED, Source, check_size
from .tags import Directory, pack

_START, _END = b"\xff\xd8", b"\xff\xd9"
_SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
_SCAN, _JFIF, _EXIF, _ICC, _PHOTOSHOP, _ADOBE = 0xDA, 0xE0, 0xE1, 0xE2, 0xED, 0xEE
_QUANTISATION, _RESTARTS, _COMMENT = 0xDB, 0xDD, 0xFE
_TABLES = {0xC4, 0xCC, _QUANTISATION, _RESTARTS}
_SEQUENTIAL = {0xC0, 0xC1, 0xC9}
_PLAIN_JFIF = b"\xff\xe0\0\x10JFIF\0\1\1\0\0\1\0\1\0\0"
_ICC_NAME, _ICC_CHUNK = b"ICC_PROFILE\0", 65519
_XMP_NAME = b"http://ns.adobe.com/xap/1.0/\0"
_PICTURE_LIST = 0xB002
_COLOURSPACES = {1: "GRAY", 3: "RGB", 4: "CMYK"}

_STRAY_BYTES = re.compile(r"(\d+) extraneous bytes before marker 0x(..)")
_HOLE = bytes(256)  # what a lost disk sector leaves

# For each reduction, how much shrinking must be left after it for photos to stay within 45 dB of
# their full decode. Small photos have been shrunk and sharpened once already, so they need more.
_SHRINK_LEFT = {2: 3.0, 4: 4.0, 8: 5.0}
_SHRINK_LEFT_IF_SOFT = {2: 1.9, 4: 2.5, 8: 3.0}
_CAMERA_PIXELS = 4_000_000
_MAX_SOFT_DETAIL = 10  # bits a pixel, times the root of the mean quantisation step
_LONG_SIDE = 1000


class JpegSource(Source):
    """A JPEG file, or one picture of a multi-picture file."""

    _index: tuple[int, int] | None = None  # where a multi-picture file lists its pictures

    def _read_header(self) -> None:
        data = self.data
        position = self._pictures()[self.frame] if self.frame else 0
        self._tables: list[bytes] = []
        self._frame_header = exif = xmp = iptc = b""
        profile, text, resolution = [], {}, None
        while match := _SEGMENT.search(data, position):
            marker, start = match[1][0], match.end()
            position = start + max(0, int.from_bytes(match[2]) - 2)
            if marker in _TABLES or (marker == _ADOBE and data.startswith(b"Adobe", start)):
                self._tables.append(data[start - 4 : position])
            elif marker == _SCAN:
                break
            elif marker < _SCAN:
                self._frame_header = data[start - 4 : position]
            elif marker == _JFIF and data.startswith(b"JFIF", start):
                self._tables.append(_PLAIN_JFIF)
                resolution = Resolution.of_jfif(data[start:position][:12])
            elif marker == _EXIF and data.startswith(b"Exif\0", start):
                exif = exif or data[start + 6 : position]
            elif marker == _EXIF and data.startswith(b"http://ns.adobe.com/xap/", start):
                xmp = data[start:position]
            elif marker == _ICC and data.startswith(_ICC_NAME, start):
                profile.append(data[start + len(_ICC_NAME) : position])
            elif marker == _ICC and data.startswith(b"MPF\0", start) and not self.frame:
                self._index = start + 4, position
            elif marker == _PHOTOSHOP:
                iptc += data[start:position]
            elif marker == _COMMENT:
                text["Comment"] = data[start:position].rstrip(b"\0")
        self._scan, self._end = position, data.rfind(_END, position)
        if not match:
            raise ValueError(TRUNCATED)
        if len(self._frame_header) < 10:
            raise ValueError("the header is damaged")
        bits, height, width, self._components = struct.unpack_from(">BHHB", self._frame_header, 4)
        if bits != 8 or self._components not in _COLOURSPACES:
            raise ValueError(f"{self._components} channels of {bits} bits are not supported")
        self._scan_header = data[start - 4 : position]
        if self._frame_header[1] in _SEQUENTIAL:  # some phones write zeros in these unused fields
            self._scan_header = self._scan_header[:-3] + b"\0\x3f\0"
        self._size, self._orientation = (height, width), orientation(directory(exif), xmp)
        self._channels, self._cmyk = min(self._components, 3), self._components == 4
        icc = b"".join(chunk[2:] for chunk in sorted(profile)) if profile else implied_profile(exif)
        self._metadata = Metadata(icc, exif, xmp, iptc, text, lossy=True, resolution=resolution)
        if self._end < 0 and not self._find_unmarked_end():
            raise ValueError(TRUNCATED)

    def _find_unmarked_end(self) -> bool:
        """Tell a whole picture that lacks the end marker from one that is cut short."""
        kind, start = self._frame_header[1], self._scan - len(self._scan_header)
        end = end_of_scans(self.data, start, self._components, kind not in _SEQUENTIAL)
        # Arithmetic coding gives no sign of missing data.
        if end is None or kind > 0xC2:
            return False
        self._end = end
        check_size((*self._size, self._channels), self.dtype)
        for _ in range(2):  # once more without the trailer, since a complaint hides later ones
            try:
                _decompress(self._tidied(), self._empty(8))
                break
            except ValueError as error:
                stray = _STRAY_BYTES.search(str(error))
                if not (stray and stray[2] == "d9"):
                    return False
                self._end -= int(stray[1])
        self.is_suspect, self.has_unmarked_end = self._end < len(self.data), True
        # A download that was broken off may be padded with zeros, which decode as pixels.
        return _HOLE[:32] not in self.data[self._end - 256 : self._end]

    def _pictures(self) -> list[int]:
        """Find where each picture starts. Editors often keep the list but drop the pictures."""
        if not self._index:
            return [0]
        start, end = self._index
        try:
            entries = Directory(self.data[start:end])
            rows = struct.iter_unpack(entries.order + "8xI4x", entries.bytes_of(_PICTURE_LIST))
        except struct.error:
            return [0]
        offsets = [start + offset for (offset,) in rows if offset]
        return [0, *(offset for offset in offsets if self.data.startswith(_START, offset))]

    def _count_frames(self) -> int:
        return len(self._pictures())

    def reduction_for(self, shrink: float) -> int:
        """Choose the `reduction` to decode at, for a plan that shrinks by `shrink` anyway."""
        if shrink < 2 * _SHRINK_LEFT_IF_SOFT[2]:
            return 1
        needed = _SHRINK_LEFT_IF_SOFT if self._is_soft() else _SHRINK_LEFT
        reverses = ORIENTATIONS[self._orientation]
        for reduction in (8, 4, 2):
            # A side that is rounded up ends in a partial pixel. That shows on a short side, and
            # shifts the whole picture if the orientation puts it first.
            fits = (
                side >= _LONG_SIDE and not reverse if side % reduction else side >= 8 * reduction
                for side, reverse in zip(self._size, reverses, strict=False)
            )
            if shrink >= reduction * needed[reduction] and all(fits):
                return reduction
        return 1

    def _is_soft(self) -> bool:
        """Tell a camera's picture, with little contrast between neighbours, from a crisp one."""
        pixels = self._size[0] * self._size[1]
        steps = next((table[5:69] for table in self._tables if table[1] == _QUANTISATION), b"")
        detail = 8 * (self._end - self._scan) / pixels * (sum(steps) / 64) ** 0.5
        return pixels >= _CAMERA_PIXELS and detail <= _MAX_SOFT_DETAIL

    def _read_pixels(self, mask: bool, reduction: int) -> Array:
        image = self._empty(reduction)
        self._decode_into(image, reduction)
        return np.invert(image, out=image) if self._cmyk else image

    def _empty(self, reduction: int) -> Array:
        height, width = self._size
        shape = (-(-height // reduction), -(-width // reduction), self._components)
        return np.empty(shape, np.uint8)

    def _decode_into(self, image: Array, reduction: int) -> None:
        if not self.frame:  # most files have no quirks, and need no tidied copy
            with contextlib.suppress(ValueError):
                return _decompress(self.data, image)
        stream = self._tidied()
        try:
            _decompress(stream, image)
        except ValueError as error:
            if "subsampling" in str(error):  # a rare layout that only the lower-level API takes
                image[:] = _decompress_with_pillow(stream, reduction)
            elif (stray := _STRAY_BYTES.search(str(error))) and self._tolerates(*stray.groups()):
                _decompress(stream, image, strict=False)
            elif self._ends_before_its_marker():
                self._decode_into(image, reduction)
            else:
                raise

    def _ends_before_its_marker(self) -> bool:
        """Whether the end marker is that of a trailer, such as a preview, and none is ours."""
        marked, has_trailer = self._end, self.data.find(_START, self._scan, self._end) >= 0
        if has_trailer and self._find_unmarked_end() and self._end < marked:
            return True
        self._end = marked
        return False

    def _tolerates(self, number: str, marker: str) -> bool:
        """Tell the stray bytes that cameras and editors leave from those that damage leaves."""
        count = int(number)
        if marker != "d9":  # in mid-picture, where the decoder would not report further trouble
            return count <= 4
        coded, stray = (
            self.data[self._scan : self._end - count],
            self.data[self._end - count : self._end],
        )
        if count <= 32 or len(set(stray)) <= 2:  # padding
            return True
        self.is_suspect = True
        return count <= len(coded) // 10 and _HOLE not in coded + stray

    def _tidied(self) -> bytes:
        coded = memoryview(self.data)[self._scan : self._end]
        return b"".join([_START, *self._tables, self._frame_header, self._scan_header, coded, _END])


def _decompress(stream: bytes, image: Array, strict: bool = True) -> None:
    """Decode at the scale that fills `image`."""
    height, width, channels = image.shape
    result = simplejpeg.decode_jpeg(
        stream,
        _COLOURSPACES[channels],
        min_height=height,
        min_width=width,
        buffer=image,
        strict=strict,
    )
    if result.shape != image.shape:
        raise ValueError(f"it cannot be decoded at {width}×{height} pixels")


def _decompress_with_pillow(stream: bytes, reduction: int) -> Array:
    from PIL.JpegImagePlugin import JpegImageFile  # it would slow down every start

    file = JpegImageFile(io.BytesIO(stream))
    file.draft(None, (file.width // reduction, file.height // reduction))
    image = with_channels(np.asarray(file))
    return ~image if file.mode == "CMYK" else image


def encode(image: Array, quality: int, profile: bytes, kept: Kept) -> bytes:
    """Encode a grey or RGB image. From quality 90 on, colour is kept at full resolution."""
    channels = image.shape[2]
    subsampling = "Gray" if channels == 1 else "444" if quality >= 90 else "420"
    data: bytes = simplejpeg.encode_jpeg(
        np.ascontiguousarray(image), quality, _COLOURSPACES[channels], subsampling, fastdct=False
    )
    if not (profile or any(kept)):
        return data
    rest = memoryview(data)[len(_START + _PLAIN_JFIF) :]
    return b"".join([_START, jfif(kept.resolution), *metadata_segments(profile, kept), rest])


@lru_cache(64)
def jfif(resolution: Resolution | None) -> bytes:
    return _PLAIN_JFIF[:11] + resolution.jfif + b"\0\0" if resolution else _PLAIN_JFIF


def metadata_segments(profile: bytes, kept: Kept) -> list[bytes]:
    segments = [_segment(_EXIF, b"Exif\0\0" + pack(kept.tags))] if kept.tags else []
    if kept.xmp:
        segments.append(_segment(_EXIF, _XMP_NAME + kept.xmp))
    starts = range(0, len(profile), _ICC_CHUNK)
    for number, start in enumerate(starts, 1):
        chunk = profile[start : start + _ICC_CHUNK]
        segments.append(_segment(_ICC, _ICC_NAME + bytes([number, len(starts)]) + chunk))
    if "Comment" in kept.text:
        segments.append(_segment(_COMMENT, kept.text["Comment"]))
    return segments


def _segment(marker: int, content: bytes) -> bytes:
    if len(content) > 65533:
        raise ValueError("its metadata is too long for a JPEG; write PNG, or use --metadata safe")
    return struct.pack(">BBH", 0xFF, marker, len(content) + 2) + content
