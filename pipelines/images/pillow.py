"""The formats that Pillow handles from end to end: WebP, AVIF, GIF, BMP and PPM."""

import importlib
import io
import math
import re
import struct
from typing import Any

import imagecodecs
import numpy as np
from PIL import Image

from . import pixels
from .metadata import Metadata, orientation
from .pixels import Array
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
        file = self._file
        file.seek(self.frame)
        self._size, self._indexed = (file.height, file.width), file.mode == "P"
        self.alpha = file.has_transparency_data
        self._keyed = self.alpha and file.mode in ("L", "RGB")
        self._channels = (1 if file.mode in _GREY_MODES else 3) + self.alpha
        self.bits = 1 if file.mode == "1" else 8
        self._white = self._stored_white()
        self.dtype = np.dtype(np.uint16 if self._white > 255 else np.uint8)
        profile, exif, xmp = (file.info.get(key) or b"" for key in ("icc_profile", "exif", "xmp"))
        self._orientation = orientation(exif)
        lossy = self.format == "avif" or (self.format == "webp" and _is_lossy_webp(self.data))
        self._metadata = Metadata(profile, exif, xmp, lossy=lossy)

    def _stored_white(self) -> int:
        if self.format == "ppm" and (match := _PPM_MAXIMUM.match(self.data)):
            return int(match[1])
        if self.format == "avif" and self._count_frames() == 1:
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
        self._file.seek(self.frame)
        return pixels_of(self._file, mask, self.alpha and not (mask and self._keyed))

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


def encode_gif(image: Array, background: tuple[int, ...]) -> bytes:
    """Encode a GIF: exactly if 256 colours are enough, and with alpha either on or off."""
    clear = image[..., -1] < 128 if image.shape[2] % 2 == 0 else None
    colours = image if clear is None else pixels.flatten(image, background)
    if clear is None or not clear.any():
        return save(pixels.to_pillow(colours).convert("RGB").quantize(256), "GIF")
    colours[clear] = colours[np.unravel_index(clear.argmin(), clear.shape)]  # spend no entry on it
    picture = pixels.to_pillow(colours).convert("RGB").quantize(255)
    picture.putpalette(bytes(picture.getpalette() or ()).ljust(768, b"\0"))
    picture.paste(255, mask=Image.fromarray(clear))
    return save(picture, "GIF", transparency=255)


def encode_bmp(image: Array) -> bytes:
    """Encode a BMP. Pillow's header cannot declare alpha, so that case gets a version 4 header."""
    if image.shape[2] % 2:
        return save(image, "BMP")
    height, width, _ = image.shape
    body = image[::-1, :, [2, 1, 0, 3]].tobytes()
    masks = (0xFF0000, 0xFF00, 0xFF, 0xFF000000)
    info = struct.pack(
        "<IiiHHII16x4I4s48x", 108, width, height, 1, 32, 3, len(body), *masks, b"BGRs"
    )
    start = 14 + len(info)
    return struct.pack("<2sI4xI", b"BM", start + len(body), start) + info + body


def encode_ppm(image: Array) -> bytes:
    """Encode grey or RGB of 8 or 16 bits."""
    height, width, channels = image.shape
    kind, white = 5 if channels == 1 else 6, pixels.white_of(image.dtype)
    header = b"P%d\n%d %d\n%d\n" % (kind, width, height, white)
    return header + image.astype(image.dtype.newbyteorder(">")).tobytes()
