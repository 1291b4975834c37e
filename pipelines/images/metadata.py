"""What a file says about its picture, and which part of that goes into an output."""

from __future__ import annotations

import html
import re
import struct
from collections.abc import Collection, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Literal, NamedTuple

from ... import transforms as T
from ...transforms import support
from .declared import adobe_rgb
from .resolution import Resolution
from .tags import TEXT, Directory, Tag, Tags, Value

if TYPE_CHECKING:
    from .geo import Georeference
    from .series import Series

Keep = Literal["safe", "all", "none"]

# Tags are kept by name, because maker notes, thumbnails and free text can all give a place away.
_KEPT = {271, 272, Tag.DATE, Tag.ARTIST, Tag.COPYRIGHT}  # 271 and 272: the camera's make and model
_KEPT_CAPTURE = {
    *(36864, Tag.CAPTURE_DATE, 36868, 36880, 36881, 36882, 37520, 37521, 37522),  # version, times
    *(33434, 33437, 34850, 34855, 37377, 37378, 37380, 37383, 37385, 41986, 41987),  # exposure
    *(37386, 41989, 42034, 42035, 42036),  # lens
}
# The names of the document and the page, the caption, the program, ratings, and Windows' texts.
_DESCRIPTIVE = {269, Tag.DESCRIPTION, 285, 305, 18246, 18249, *range(40091, 40096)}
_USER_COMMENT = 37510
_MAIN_TAGS = {"safe": _KEPT, "all": _KEPT | _DESCRIPTIVE, "none": set()}
_CAPTURE_TAGS = {"safe": _KEPT_CAPTURE, "all": _KEPT_CAPTURE | {_USER_COMMENT}, "none": set()}
# These say only how the pixels are stored: sizes, strips, tiles, colour spaces and resolution.
_STRUCTURAL = {
    *(254, 256, 257, 258, 259, 262, 266, 273, 274, 277, 278, 279, 280, 281, 282, 283, 284, 292),
    *(293, 296, 297, 317, 318, 319, 320, 322, 323, 324, 325, 338, 339, 347, 529, 530, 531, 532),
    *(37121, 40960, 40961, 40962, 40963, Tag.PROFILE, Tag.EXIF),
}
_LONGEST_VALUE = 4096  # so that the block fits a JPEG segment

_XMP_FIELDS = {
    Tag.COPYRIGHT: rb"<dc:rights>\s*<rdf:Alt>\s*<rdf:li[^>]*>([^<]+)",
    Tag.ARTIST: rb"<dc:creator>\s*<rdf:Seq>\s*<rdf:li[^>]*>([^<]+)",
    Tag.CAPTURE_DATE: rb"(?:exif:DateTimeOriginal|photoshop:DateCreated)(?:>|=.)(\d[\dT:-]{18})",
}
_XMP_ORIENTATION = re.compile(rb"tiff:Orientation\s*(?:=\s*[\"']|>)\s*(\d)")
_IPTC_FIELDS = {Tag.COPYRIGHT: b"\x1c\x02\x74", Tag.ARTIST: b"\x1c\x02\x50"}
_TEXT_FIELDS = {Tag.COPYRIGHT: "Copyright", Tag.ARTIST: "Author"}
# Converters spell out EXIF and XMP as text, under keywords such as "exif:GPSLatitude".
_LOCATED_TEXT = r"(?i)gps|geo|loca|latitude|longitude|\b(lat|lon|lng)\b|city|country|place|:"
_NOTHING: Mapping[str, bytes] = MappingProxyType({})


class Samples(NamedTuple):
    """How a file stores its values, which an output follows as far as it can."""

    bits: int = 8  # fewer than 8 for grey, or the 10 or 12 of an AVIF or HEIC
    white_is_zero: bool = False
    is_fax: bool = False
    are_bands: bool = False  # three or more channels that are not red, green and blue


class Timing(NamedTuple):
    """A frame's part in an animation."""

    milliseconds: float
    loops: int  # 0 is for ever
    gif_loops: int | None  # the same, but a GIF that plays once gives no count

    @classmethod
    def of(cls, milliseconds: float, loops: int | None, is_gif: bool = False) -> Timing:
        plays_once = loops is None or (loops == 1 and not is_gif)
        return cls(milliseconds, 1 if loops is None else loops, None if plays_once else loops)


class Kept(NamedTuple):
    """What an output says beyond its pixels."""

    tags: Tags = MappingProxyType({})
    xmp: bytes = b""
    text: Mapping[str, bytes] = _NOTHING
    resolution: Resolution | None = None

    @property
    def tags_with_resolution(self) -> Tags:
        """The tags for a format that has no other place for the resolution."""
        return {**self.tags, **self.resolution.tags} if self.resolution else self.tags


class Metadata(NamedTuple):
    """A source's metadata, unparsed until an output needs it."""

    profile: bytes = b""  # the ICC profile of the decoded pixels
    exif: bytes = b""
    xmp: bytes = b""
    iptc: bytes = b""
    text: Mapping[str, bytes] = _NOTHING  # a PNG's text by keyword, or a "Comment"
    lossy: bool = False  # whether the source's compression had already lost detail
    hdr: bytes = b""  # the code points of the primaries and of PQ or HLG, in place of a profile
    gamma: bytes = b""  # a PNG's chunk, if it is unlike sRGB and nothing overrides it
    resolution: Resolution | None = None
    samples: Samples = Samples()
    timing: Timing | None = None  # known once the frame is decoded
    series: Series | None = None  # the stack that the picture is a plane of
    georeference: Georeference | None = None
    no_data: float | None = None
    bands: bytes = b""  # GDAL's XML

    def __repr__(self) -> str:
        return f"Metadata({', '.join(name for name, value in self._asdict().items() if value)})"

    def after(self, record: T.Record, scale: int = 1) -> Metadata:
        """Give the metadata of what a record made of the picture, or of a twin `scale` as large."""
        resolution, series, place = self.resolution, self.series, self.georeference
        # A camera's resolution is no measure of anything either.
        is_measured = resolution and not resolution.is_nominal and not self._is_from_camera()
        if not (is_measured or series or place):
            return self
        matrix, obstacle, size = support.placement_of(record, scale)
        return self._replace(
            resolution=resolution.moved(matrix) if resolution and is_measured else resolution,
            series=series and series.moved(matrix),
            georeference=place and place.moved(matrix, obstacle, size),
        )

    def _is_from_camera(self) -> bool:
        capture = (root := directory(self.exif)) and root.below(Tag.EXIF)
        return capture is not None and Tag.EXPOSURE_TIME in capture and not self.series

    def kept(self, keep: Keep, keep_location: bool, format: str) -> Kept:
        """Choose what an output in this format says."""
        resolution = None if keep == "none" else self.resolution
        if not (self.exif or self.xmp or self.iptc or self.text):
            return Kept(resolution=resolution)
        packet, text = b"", {}
        if keep == "all":
            text = {
                k: v
                for k, v in self.text.items()
                if keep_location or not re.search(_LOCATED_TEXT, k)
            }
        if keep == "all" or (keep_location and (self.xmp or self.iptc)):
            from . import xmp

            # Texts go into XMP where the format has no place of its own for them.
            own = text if format == "png" else {"Comment"} if format == "jpeg" else ()
            captions = {name: value for name, value in text.items() if name not in own}
            packet = xmp.packet(self.xmp, self.iptc, captions, keep == "all", keep_location)
        return Kept(self._tags(keep, keep_location), packet, text, resolution)

    def _tags(self, keep: Keep, keep_location: bool) -> Tags:
        main: dict[int, Value | Tags] = {}
        capture: dict[int, Value] = {}
        for tag, text in self._notices().items() if keep != "none" else ():
            value = Value(TEXT, text[:_LONGEST_VALUE] + b"\0")
            (capture if tag in _KEPT_CAPTURE else main)[tag] = value
        if root := directory(self.exif):
            main |= _values(root, _MAIN_TAGS[keep])
            for each in (root, root.below(Tag.EXIF)):
                capture |= _values(each, _CAPTURE_TAGS[keep])
            if keep_location and (location := _values(root.below(Tag.GPS), range(32))):
                main[Tag.GPS] = location
        if capture:
            main[Tag.EXIF] = capture
        return main

    def _notices(self) -> dict[int, bytes]:
        """Find the authorship and the capture date that editors store outside EXIF."""
        found = {tag: self.text[name] for tag, name in _TEXT_FIELDS.items() if name in self.text}
        for tag, marker in _IPTC_FIELDS.items() if self.iptc else ():
            if record := self.iptc.partition(marker)[2]:
                found[tag] = record[2 : 2 + int.from_bytes(record[:2])]
        for tag, pattern in _XMP_FIELDS.items() if self.xmp else ():
            if match := re.search(pattern, self.xmp):
                text = html.unescape(match[1].decode(errors="replace"))
                if tag == Tag.CAPTURE_DATE:
                    text = text.replace("-", ":").replace("T", " ")
                found[tag] = text.encode()
        return {int(tag): text for tag, text in found.items()}


def holds_only_kept(
    tags: Directory, keep: Keep, keep_location: bool, further: Collection[int] = ()
) -> bool:
    """Whether an output would drop none of these tags. `further` ones are kept too."""
    allowed = {*_STRUCTURAL, *_MAIN_TAGS[keep], *_CAPTURE_TAGS[keep], *further}
    allowed |= {Tag.GPS} if keep_location else set()
    allowed -= {Tag.X_RESOLUTION} if keep == "none" else set()
    return allowed.issuperset([*tags, *(tags.below(Tag.EXIF) or ())])


def exif_of_page(page: Directory, has_caption: bool) -> Tags:
    """Give the tags of a TIFF page that an EXIF block would have."""
    names = _MAIN_TAGS["all"] - (set() if has_caption else {Tag.DESCRIPTION})
    found: dict[int, Value | Tags] = {**_values(page, names | _CAPTURE_TAGS["all"])}
    for pointer, kept in ((Tag.EXIF, _CAPTURE_TAGS["all"]), (Tag.GPS, range(32))):
        if values := _values(page.below(pointer), kept):
            found[pointer] = values
    return found


def orientation(tags: Directory | None, xmp: bytes) -> int:
    """Give the orientation, which may stand in XMP alone. Anything but 1 to 8 means upright."""
    if tags and Tag.ORIENTATION in tags:
        value = tags.number(Tag.ORIENTATION)
    else:
        value = int(match[1]) if xmp and (match := _XMP_ORIENTATION.search(xmp)) else 1
    return value if 1 <= value <= 8 else 1


def implied_profile(exif: bytes) -> bytes:
    """Give the profile that a camera set to Adobe RGB names in EXIF, and does not embed."""
    capture = (root := directory(exif)) and root.below(Tag.EXIF) if b"R03\0" in exif else None
    index = capture and capture.below(Tag.INTEROPERABILITY)
    return adobe_rgb() if index and index.bytes_of(1) == b"R03\0" else b""


def directory(exif: bytes) -> Directory | None:
    """Open an EXIF block. Damaged metadata is no reason to refuse a sound picture."""
    try:
        return Directory(exif.removeprefix(b"Exif\0\0")) if exif else None
    except struct.error:
        return None


def _values(tags: Directory | None, kept: Collection[int]) -> dict[int, Value]:
    values = {tag: tags.get(tag) for tag in tags if tag in kept} if tags else {}
    return {
        tag: value
        for tag, value in values.items()
        if value and len(value.data) <= _LONGEST_VALUE and value.data.strip(b" ") != b"\0"
    }
