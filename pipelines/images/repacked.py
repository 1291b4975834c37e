"""Decoding a window of a JPEG that is re-packed in tiles, without the rest.

The window is spliced into a small JPEG for the usual decoder. Cache folders store re-packed files,
so a change to their layout needs a new format version there.
"""

import struct
from typing import NamedTuple

import numpy as np
import simplejpeg

from ...transforms import support
from .metadata import Metadata
from .pixels import ORIENTATIONS, Array, Window
from .source import Mode, Source

_MAGIC = b"gluonaug jpg"  # No image format begins so.
_FIELDS = struct.Struct(f"<{len(_MAGIC)}s2H5Bx2I")
_END = b"\xff\xd9" + bytes(5120)
"""Padded, since libjpeg-turbo leaves its fast path when fewer bytes than these are left."""
_NARROWEST = 5
"""In narrower pictures, the decoder repeats subsampled colour and does not blend it."""


class Fields(NamedTuple):
    """Sizes are as stored, before the orientation applies."""

    height: int
    width: int
    channels: int
    orientation: int
    unit_height: int
    unit_width: int
    tile: int
    header_size: int
    profile_size: int

    def scan(self, header: Array, components: Array) -> support.Scan:
        across, down = -(-self.width // self.unit_width), -(-self.height // self.unit_height)
        return support.Scan(header, components, across, down, self.tile)


def joined(fields: Fields, scan: support.Scan, profile: bytes, index: Array, coded: Array) -> Array:
    """Lay out a re-packed file. Its header begins with the start marker and the frame header."""
    front = b"".join(
        [_FIELDS.pack(_MAGIC, *fields), scan.components.data, scan.header.data, profile]
    )
    return np.frombuffer(b"".join([front, bytes(len(front) % 2), index.data, coded.data]), np.uint8)


class Repacked:
    """Gives the pixels that the file's own `Source` gives."""

    dtype = Source.dtype

    def __init__(self, data: Array, name: str, keep_profile: bool) -> None:
        self.name, self.keep_profile = name, keep_profile
        self.fields = fields = Fields(*_FIELDS.unpack_from(data.data)[1:])
        components = np.ndarray((fields.channels, 3), np.uint16, data, _FIELDS.size)
        start = _FIELDS.size + components.nbytes
        header = data[start : (start := start + fields.header_size)]
        self.profile = data[start : (start := start + fields.profile_size)].tobytes()
        self._scan = fields.scan(header, components)
        start += start % 2
        self._index = np.ndarray(self._scan.index_shape, np.uint16, data, start)
        self._coded = data[start + self._index.nbytes :]

    def shape(self, mode: Mode) -> tuple[int, int, int]:
        height, width, channels, orientation = self.fields[:4]
        size = (height, width) if orientation < 5 else (width, height)
        return *size, {"rgb": 3, "gray": 1}.get(mode, channels)

    def decode(self, mode: Mode, window: Window | None = None) -> Array:
        """As `Source.decode`. Only the units under the window are read."""
        shape = self.shape(mode)
        x, y, width, height = window = window or (0, 0, shape[1], shape[0])
        stored = self._with_whole_units(self._as_stored(window))
        left, top, *_ = self.as_shown(stored)
        inside = (x - left, y - top, width, height)
        part = _Part(self, stored).decode(mode, inside)
        if part.shape == shape:
            return part
        image = support.empty(shape, self.dtype)
        image[top : top + part.shape[0], left : left + part.shape[1]] = part
        return image

    def jpeg(self, window: Window) -> bytes:
        """Give a JPEG file of a window of whole units, as stored."""
        header, size = self._scan.header.data, struct.pack(">2H", window[3], window[2])
        return b"".join([header[:7], size, header[11:], self.coded(window), _END])

    def coded(self, window: Window) -> bytes:
        x, y, width, height = window
        across, down = self.fields.unit_width, self.fields.unit_height
        units = x // across, y // down, -(-(x + width) // across), -(-(y + height) // down)
        return support.splice(self._scan, self._coded, self._index, units).replace(
            b"\xff", b"\xff\0"
        )

    def _with_whole_units(self, window: Window) -> Window:
        x, y, width, height = window
        fields = self.fields
        x, width = _widened(x, width, fields.unit_width, fields.width)
        y, height = _widened(y, height, fields.unit_height, fields.height)
        return x, y, width, height

    def _as_stored(self, window: Window) -> Window:
        return self._mirrored(self._transposed(window))

    def as_shown(self, window: Window) -> Window:
        return self._transposed(self._mirrored(window))

    def _mirrored(self, window: Window) -> Window:
        x, y, width, height = window
        rows, columns, _ = ORIENTATIONS[self.fields.orientation]
        x = self.fields.width - x - width if columns else x
        return x, self.fields.height - y - height if rows else y, width, height

    def _transposed(self, window: Window) -> Window:
        x, y, width, height = window
        return (y, x, height, width) if ORIENTATIONS[self.fields.orientation][2] else window


def _widened(start: int, length: int, unit: int, side: int) -> tuple[int, int]:
    margin = unit > 8  # Subsampled colour is blended with its neighbour.
    first = max(min(start - margin, side - _NARROWEST), 0) // unit * unit
    return first, min(-(-(start + length + margin) // unit) * unit, side) - first


class _Part(Source):
    """A window as a picture of its own, which is turned and converted as the whole would be."""

    def __init__(self, whole: Repacked, window: Window) -> None:
        self._whole, self._window = whole, window
        super().__init__(b"", whole.name, "jpeg", whole.keep_profile)

    def _read_header(self) -> None:
        self._size = self._window[3], self._window[2]
        self._channels, self._orientation = self._whole.fields[2:4]
        if profile := self._whole.profile:
            self._metadata = Metadata(profile)

    def _read_pixels(self, mask: bool, reduction: int) -> Array:
        colours = "RGB" if self._channels == 3 else "GRAY"
        image: Array = simplejpeg.decode_jpeg(self._whole.jpeg(self._window), colours)
        return image


def is_repacked(data: Array) -> bool:
    return data.ravel()[: len(_MAGIC)].tobytes() == _MAGIC
