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
_SIZE_IN_HEADER = 7
_NARROWEST = 5
"""In narrower pictures, the decoder repeats subsampled colour and does not blend it."""


class Fields(NamedTuple):
    """What a re-packed file begins with. Sizes are as stored, before the orientation applies."""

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

    def as_stored(self, window: Window) -> Window:
        return window if self.orientation == 1 else self._mirrored(self._transposed(window))

    def as_shown(self, window: Window) -> Window:
        return window if self.orientation == 1 else self._transposed(self._mirrored(window))

    def _mirrored(self, window: Window) -> Window:
        x, y, width, height = window
        rows, columns, _ = ORIENTATIONS[self.orientation]
        x = self.width - x - width if columns else x
        return x, self.height - y - height if rows else y, width, height

    def _transposed(self, window: Window) -> Window:
        x, y, width, height = window
        return (y, x, height, width) if ORIENTATIONS[self.orientation][2] else window


def joined(fields: Fields, scan: support.Scan, profile: bytes, index: Array, coded: Array) -> Array:
    """Lay out a re-packed file. Its header begins with the start marker and the frame header."""
    front = _FIELDS.pack(_MAGIC, *fields) + scan.components.data + scan.header.data + profile
    return np.frombuffer(b"".join([front, bytes(len(front) % 2), index.data, coded.data]), np.uint8)


def is_repacked(data: Array) -> bool:
    return data[: len(_MAGIC)].tobytes() == _MAGIC


class Repacked:
    """Gives the pixels that the file's own `Source` gives."""

    dtype = Source.dtype

    def __init__(self, data: Array, name: str, keep_profile: bool) -> None:
        self.name, self.keep_profile = name, keep_profile
        self.fields = fields = Fields._make(_FIELDS.unpack_from(data.data)[1:])
        components = np.ndarray((fields.channels, 3), np.uint16, data, _FIELDS.size)
        start = _FIELDS.size + components.nbytes
        self._scan = fields.scan(data[start : (start := start + fields.header_size)], components)
        self.profile = data[start : (start := start + fields.profile_size)].tobytes()
        start += start % 2
        self._index = np.ndarray(self._scan.index_shape, np.uint16, data, start)
        self._coded = data[start + self._index.nbytes :]

    def shape(self, mode: Mode) -> tuple[int, int, int]:
        height, width, channels, orientation = self.fields[:4]
        channels = 3 if mode == "rgb" else 1 if mode == "gray" else channels
        return (height, width, channels) if orientation < 5 else (width, height, channels)

    def decode(self, mode: Mode, window: Window | None = None) -> Array:
        """As `Source.decode`, but only the units under the window are read."""
        fields, shape = self.fields, self.shape(mode)
        x, y, width, height = window = window or (0, 0, shape[1], shape[0])
        stored = _with_whole_units(fields.as_stored(window), fields)
        left, top, across, down = fields.as_shown(stored)
        image = _overlapping(shape, across)
        room = image[top : top + down, left : left + across]
        part = _Part(self, stored, room).decode(mode, (x - left, y - top, width, height))
        if part is not room:
            room[...] = part
        return image

    def jpeg(self, window: Window) -> Array:
        """Give a JPEG file of a stored window of whole units."""
        x, y, width, height = window
        across, down = self.fields.unit_width, self.fields.unit_height
        units = x // across, y // down, -(-(x + width) // across), -(-(y + height) // down)
        file = support.splice(self._scan, self._coded, self._index, units)
        struct.pack_into(">2H", file.data, _SIZE_IN_HEADER, height, width)
        return file


def _with_whole_units(window: Window, fields: Fields) -> Window:
    x, width = _widened(window[0], window[2], fields.unit_width, fields.width)
    y, height = _widened(window[1], window[3], fields.unit_height, fields.height)
    return x, y, width, height


def _widened(start: int, length: int, unit: int, side: int) -> tuple[int, int]:
    margin = unit > 8  # Subsampled colour is blended with its neighbour.
    first = max(min(start - margin, side - _NARROWEST), 0) // unit * unit
    return first, min(-(-(start + length + margin) // unit) * unit, side) - first


def _overlapping(shape: tuple[int, int, int], across: int) -> Array:
    """An image whose rows begin `across` pixels apart.

    A window of that width is then one stretch of memory, which the decoder can fill in place.
    """
    height, width, channels = shape
    memory = np.empty(((height - 1) * across + width) * channels, np.uint8)
    return np.ndarray(shape, np.uint8, memory, 0, (across * channels, channels, 1))


class _Part(Source):
    """A window as a picture of its own, which is turned and converted as the whole would be."""

    def __init__(self, whole: Repacked, window: Window, room: Array) -> None:
        self._whole, self._window, self._room = whole, window, room
        super().__init__(b"", whole.name, "jpeg", whole.keep_profile)

    def _read_header(self) -> None:
        self._size = self._window[3], self._window[2]
        self._channels, self._orientation = self._whole.fields[2:4]
        if profile := self._whole.profile:
            self._metadata = Metadata(profile)

    def _read_pixels(self, mask: bool, reduction: int) -> Array:
        shape, colours = (*self._size, self._channels), "RGB" if self._channels == 3 else "GRAY"
        image = self._room if self._room.shape == shape else np.empty(shape, np.uint8)
        simplejpeg.decode_jpeg(self._whole.jpeg(self._window), colours, buffer=image)
        return image
