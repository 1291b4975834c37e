"""The formats that Pillow handles from end to end: WebP, AVIF, GIF, BMP and PPM."""

import importlib
import io
import math
import re
import struct
from collections.abc import Iterator
from typing import Any

import imagecodecs
import numpy as np
from PIL import Image

from . import avif, declared, pixels
from .formats import FORMATS
from .metadata import Metadata, Samples, Timing, directory, orientation
from .pixels import Array
from .resolution import Resolution
from .source import TRUNCATED, Source

# Plugins are called directly: `Image.open` has a pixel limit of its own, which is a global.
_PLUGINS = {"webp": "WebP", "avif": "Avif", "gif": "Gif", "bmp": "Bmp", "ppm": "Ppm"}
_GREY_MODES = {"1", "L", "LA", "I"}
_PPM_MAXIMUM = re.compile(rb"P[2356](?:(?:\s|#.*\n)+(\d+)){3}")


class PillowSource(Source):
    """A file that Pillow opens, and decodes unless it has more than 8 bits."""

    _file: Any = None  # frames share it, to seek onwards

    def _read_header(self) -> None:
        if self._file is None:
            plugin = _PLUGINS[self.format]
            module = importlib.import_module(f"PIL.{plugin}ImagePlugin")
            self._file = getattr(module, f"{plugin}ImageFile")(io.BytesIO(self.data))
            self._loops = avif.loops(self.data) if plugin == "Avif" else self._file.info.get("loop")
            self._metadata, self.is_animated = self._read_metadata(), FORMATS[self.format].animates
            self._orientation = orientation(directory(self._metadata.exif), self._metadata.xmp)
        file = self._file
        file.seek(self.frame)
        self._size, self._indexed = (file.height, file.width), file.mode == "P"
        self.alpha = file.has_transparency_data
        self._keyed = self.alpha and file.mode in ("L", "RGB")
        self._channels = (1 if file.mode in _GREY_MODES else 3) + self.alpha
        self.bits = 1 if file.mode == "1" else 8
        self._white = self._stored_white()
        if self.format == "avif" and self._count_frames() > 1:
            self._white = 255  # as Pillow decodes and encodes animations
        self.dtype = np.dtype(np.uint16 if self._white > 255 else np.uint8)

    def _read_metadata(self) -> Metadata:
        """Read what holds for all frames."""
        data, info = self.data, self._file.info
        profile, exif, xmp = (info.get(key) or b"" for key in ("icc_profile", "exif", "xmp"))
        hdr, resolution = b"", None
        if self.format == "avif" and (code_points := avif.code_points(data)):
            profile, hdr = declared.from_code_points(*code_points, profile)
        elif self.format == "bmp" and data[14] >= 40:
            resolution = Resolution.of_metres(*struct.unpack_from("<ii", data, 38))
            if data[14] == 124 and data[70:74] == b"DEBM":  # "embedded"
                start, size = struct.unpack_from("<II", data, 126)
                profile = data[14 + start : 14 + start + size]
        elif self.format == "gif":
            profile = b"".join(_gif_blocks(data, b"\x21\xff\x0bICCRGBG1012"))
        text = {"Comment": info["comment"]} if info.get("comment") else {}
        lossy = self.format == "avif" or (self.format == "webp" and _is_lossy_webp(data))
        bits = self._stored_white().bit_length() if self.format == "avif" else 8
        samples = Samples(1 if self._file.mode == "1" else bits)
        return Metadata(profile, exif, xmp, b"", text, lossy, hdr, b"", resolution, samples)

    def _stored_white(self) -> int:
        if self.format == "ppm" and (match := _PPM_MAXIMUM.match(self.data)):
            return int(match[1])
        if self.format == "avif":
            flags = int.from_bytes(self.data[:4096].partition(b"av1C")[2][2:3])
            if flags & 0x40:
                return 4095 if flags & 0x20 else 1023
        return 255

    @property
    def palette(self) -> bytes | None:
        """The RGB triples that the values of mode "mask" point to, if the file has a palette."""
        if not self._indexed:
            return None
        self._file.seek(self.frame)
        return bytes(self._file.getpalette())

    def _count_frames(self) -> int:
        return getattr(self._file, "n_frames", 1)

    def _read_pixels(self, mask: bool, reduction: int) -> Array:
        if self._white > 255:
            image = self._deep_pixels()
            if image.shape[2] != self._channels:
                image = image[..., :1] if self._channels == 1 else pixels.to_rgb(image)
            scale = 1.0 if mask else 65535 / self._white
            return pixels.rounded(image * np.float32(scale), np.uint16)
        file = self._file
        file.seek(self.frame)
        image = pixels_of(file, mask, self.alpha and not (mask and self._keyed))
        if self.is_animated and (self.frame or self._count_frames() > 1):
            timing = Timing.of(file.info.get("duration") or 0, self._loops, self.format == "gif")
            self._metadata = self._metadata._replace(timing=timing)
        return image

    def _deep_pixels(self) -> Array:
        if self.format == "avif":
            return pixels.with_channels(imagecodecs.avif_decode(self.data, numthreads=1))
        start, count = self._file.tile[0].offset, math.prod(self._size) * self._channels
        if self.data[:2] in (b"P2", b"P3"):
            values = np.array(re.sub(rb"#.*", b"", self.data[start:]).split()[:count], np.uint16)
        else:
            values = np.frombuffer(
                self.data, ">u2", min(count, (len(self.data) - start) // 2), start
            )
        if len(values) < count:
            raise ValueError(TRUNCATED)
        return values.clip(max=self._white).reshape(*self._size, self._channels)


def _gif_blocks(data: bytes, introduction: bytes) -> Iterator[bytes]:
    if (start := data.find(introduction)) >= 0:
        start += len(introduction)
        while size := int.from_bytes(data[start : start + 1]):
            yield data[start + 1 : (start := start + 1 + size)]


def _is_lossy_webp(data: bytes) -> bool:
    position = 12
    while (kind := data[position : position + 4]) not in (b"VP8 ", b"VP8L", b""):
        size = int.from_bytes(data[position + 4 : position + 8], "little")
        position += 8 + (16 if kind == b"ANMF" else size + size % 2)  # step into a frame
    return kind == b"VP8 "


def pixels_of(file: Image.Image, mask: bool, alpha: bool) -> Array:
    """Load a Pillow image of up to 8 bits as grey or RGB, or as indices for a mask."""
    mode = ("L" if file.mode in _GREY_MODES else "RGB") + "A" * alpha
    as_stored = file.mode in (mode, "CMYK") or (mask and file.mode == "P")
    return pixels.with_channels(np.array(file if as_stored else file.convert(mode)))


def save(image: Array | Image.Image, format: str, **options: Any) -> bytes:
    """Encode with Pillow."""
    file = io.BytesIO()
    picture = image if isinstance(image, Image.Image) else pixels.to_pillow(image)
    picture.save(file, format, **options)
    return file.getvalue()
