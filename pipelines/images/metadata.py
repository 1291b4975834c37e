"""What a file says about its picture, and which part of that goes into an output."""

import html
import re
import struct
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from .tags import TEXT, Directory, Tag, Tags, Value

# Tags are kept by name, because maker notes, thumbnails and free text can all give a place away.
_KEPT = {271, 272, Tag.DATE, Tag.ARTIST, Tag.COPYRIGHT}  # 271 and 272: the camera's make and model
_KEPT_CAPTURE = {
    *(36864, Tag.CAPTURE_DATE, 36868, 36880, 36881, 36882, 37520, 37521, 37522),  # version, times
    *(33434, 33437, 34850, 34855, 37377, 37378, 37380, 37383, 37385, 41986, 41987),  # exposure
    *(37386, 41989, 42034, 42035, 42036),  # lens
}
# These say only how the pixels are stored: sizes, strips, tiles, colour spaces and resolution.
_STRUCTURAL = {
    *(254, 256, 257, 258, 259, 262, 266, 273, 274, 277, 278, 279, 280, 281, 282, 283, 284, 296),
    *(317, 318, 319, 320, 322, 323, 324, 325, 338, 339, 347, 529, 530, 531, 532, Tag.PROFILE),
    *(37121, 40960, 40961, 40962, 40963, Tag.EXIF),
}
_LONGEST_VALUE = 4096  # so that the block fits a JPEG segment

_XMP_FIELDS = {
    Tag.COPYRIGHT: rb"<dc:rights>\s*<rdf:Alt>\s*<rdf:li[^>]*>([^<]+)",
    Tag.ARTIST: rb"<dc:creator>\s*<rdf:Seq>\s*<rdf:li[^>]*>([^<]+)",
    Tag.CAPTURE_DATE: rb"(?:exif:DateTimeOriginal|photoshop:DateCreated)(?:>|=.)(\d[\dT:-]{18})",
}
_IPTC_FIELDS = {Tag.COPYRIGHT: b"\x1c\x02\x74", Tag.ARTIST: b"\x1c\x02\x50"}


@dataclass(frozen=True)
class Metadata:
    """A source's metadata, unparsed until an output needs it."""

    profile: bytes = field(default=b"", repr=False)  # the ICC profile of the decoded pixels
    exif: bytes = field(default=b"", repr=False)
    xmp: bytes = field(default=b"", repr=False)
    iptc: bytes = field(default=b"", repr=False)
    text: Mapping[int, bytes] = field(default_factory=dict)  # a PNG's text, by EXIF tag
    lossy: bool = False  # whether the source's compression had already lost detail

    def tags(self, keep_location: bool) -> Tags:
        """Give the EXIF tags of an output: dates, authorship, the camera and its settings."""
        main: dict[int, Value | Tags] = {}
        capture: dict[int, Value] = {}
        for tag, text in self._notices().items():
            value = Value(TEXT, text[:_LONGEST_VALUE] + b"\0")
            (capture if tag in _KEPT_CAPTURE else main)[tag] = value
        if root := _directory(self.exif):
            main |= _values(root, _KEPT)
            capture |= _values(root, _KEPT_CAPTURE) | _values(_below(root, Tag.EXIF), _KEPT_CAPTURE)
            if keep_location and (location := _values(_below(root, Tag.GPS), range(32))):
                main[Tag.GPS] = location
        if capture:
            main[Tag.EXIF] = capture
        return main

    def _notices(self) -> dict[int, bytes]:
        """Find the authorship and the capture date that editors store outside EXIF."""
        found = dict(self.text)
        for tag, marker in _IPTC_FIELDS.items():
            if record := self.iptc.partition(marker)[2]:
                found[tag] = record[2 : 2 + int.from_bytes(record[:2])]
        for tag, pattern in _XMP_FIELDS.items() if self.xmp else ():
            if match := re.search(pattern, self.xmp):
                text = html.unescape(match[1].decode(errors="replace"))
                if tag == Tag.CAPTURE_DATE:
                    text = text.replace("-", ":").replace("T", " ")
                found[tag] = text.encode()
        return found


def holds_only_kept(exif: bytes, keep_location: bool) -> bool:
    """Whether an output would drop nothing of an EXIF block or a TIFF, not even a thumbnail."""
    if not (root := _directory(exif)):
        return not exif
    allowed = _STRUCTURAL | _KEPT | _KEPT_CAPTURE | ({Tag.GPS} if keep_location else set())
    try:
        return not root.next and allowed.issuperset([*root, *(_below(root, Tag.EXIF) or ())])
    except struct.error:
        return False


def orientation(exif: bytes, offset: int | None = None) -> int:
    """Give the orientation in an EXIF block; anything but 1 to 8 means upright."""
    root = _directory(exif, offset)
    value = root.number(Tag.ORIENTATION) if root else 1
    return value if 1 <= value <= 8 else 1


def _directory(exif: bytes, offset: int | None = None) -> Directory | None:
    """Open a directory. Damaged metadata is no reason to refuse a sound picture."""
    try:
        return Directory(exif.removeprefix(b"Exif\0\0"), offset) if exif else None
    except (struct.error, OverflowError):
        return None


def _below(root: Directory, pointer: Tag) -> Directory | None:
    offset = root.number(pointer)
    return _directory(root.data, offset) if offset else None


def _values(directory: Directory | None, kept: Collection[int]) -> dict[int, Value]:
    values = {tag: directory.get(tag) for tag in directory if tag in kept} if directory else {}
    return {
        tag: value
        for tag, value in values.items()
        if value and len(value.data) <= _LONGEST_VALUE and value.data.strip(b" ") != b"\0"
    }
