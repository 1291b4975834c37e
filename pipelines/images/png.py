"""PNG. Pillow decodes up to 8 bits and imagecodecs 16. The other chunks are handled here."""

import io
import re
import struct
import zlib
from collections.abc import Iterator, Sequence

import imagecodecs
import numpy as np
from PIL.PngImagePlugin import PngImageFile

from . import declared
from .metadata import Kept, Metadata, Samples, Timing, directory, orientation
from .pillow import pixels_of, save
from .pixels import Array, to_pillow, white_of, with_channels
from .quiet import quietly
from .resolution import NO_UNIT, Resolution
from .source import TRUNCATED, Source
from .tags import decoded, pack

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by number of channels
_CHANNELS = {kind: channels for channels, kind in _COLOUR_TYPES.items()}
_PALETTE = 3
_HEADER_END = 33
_ESSENTIAL = {b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND", b"acTL", b"fcTL", b"fdAT"}
_XMP = "XML:com.adobe.xmp"
_RAW = "Raw profile type "  # how ImageMagick and GIMP store blocks as text
_LARGEST_METADATA = 2**24
_COMPRESSION = 3  # on photos, level 6 takes half as long again and is no smaller
_FILTER_UP = 2  # the row filter that subtracts the row above


class PngSource(Source):
    """A PNG file, or one frame of an animated one."""

    def _read_header(self) -> None:
        if self.frame:
            return  # all frames are alike
        self._essential: list[memoryview] = []
        self._file: list[PngImageFile] = []  # once opened, frames share it to seek onwards
        self._chunks: dict[bytes, bytes] = {}
        text: dict[str, bytes] = {}
        room = 2 * _LARGEST_METADATA
        for kind, chunk in split(self.data):
            if kind in _ESSENTIAL:
                self._essential.append(chunk)
            if kind in (b"tEXt", b"zTXt", b"iTXt"):
                keyword, _, content = bytes(chunk[8:-4]).partition(b"\0")
                if room > 0:
                    text[keyword.decode("latin-1")] = found = _text(kind, content)
                    room -= len(found)
            elif kind not in (b"IDAT", b"fdAT"):
                self._chunks.setdefault(kind, bytes(chunk[8:-4]))
        width, height, self._bits, kind = struct.unpack_from(">IIBB", self._chunks[b"IHDR"])
        self._size, self._indexed = (height, width), kind == _PALETTE
        stored = 3 if self._indexed else _CHANNELS[kind]
        self._keyed = stored % 2 == 1 and b"tRNS" in self._chunks
        self._channels = stored + self._keyed
        self.alpha = self._channels % 2 == 0
        self.dtype = np.dtype(np.uint16 if self._bits == 16 else np.uint8)
        self.bits = 8 if self._indexed else min(self._bits, 8)
        self.is_animated = b"acTL" in self._chunks
        self._metadata = self._read_metadata(text)
        self._orientation = orientation(directory(self._metadata.exif), self._metadata.xmp)

    def _read_metadata(self, text: dict[str, bytes]) -> Metadata:
        raw = {
            name.removeprefix(_RAW).lower(): _from_hex(text.pop(name))
            for name in list(text)
            if name.startswith(_RAW)
        }
        profile, hdr, gamma = self._read_colours(raw.get("icc") or raw.get("icm", b""))
        x, y, is_metric = struct.unpack(">IIB", self._chunks.get(b"pHYs", b"").ljust(9, b"\0")[:9])
        return Metadata(
            profile,
            self._chunks.get(b"eXIf") or raw.get("exif") or raw.get("app1", b""),
            text.pop(_XMP, b"") or raw.get("xmp", b""),
            raw.get("iptc") or raw.get("8bim", b""),
            text,
            hdr=hdr,
            gamma=gamma,
            resolution=Resolution.of_metres(x, y) if is_metric else Resolution.of(x, y, NO_UNIT),
            samples=Samples(self.bits),
        )

    def _read_colours(self, raw_profile: bytes) -> tuple[bytes, bytes, bytes]:
        """Give the profile, the HDR tag and the gamma, by the precedence of their chunks."""
        chunks = self._chunks
        profile = _inflate(chunks.get(b"iCCP", b"").partition(b"\0")[2][1:]) or raw_profile
        if len(code_points := chunks.get(b"cICP", b"")) == 4:
            if not code_points[3]:
                raise ValueError("its values have video's narrow range; export it in full range")
            return *declared.from_code_points(code_points[0], code_points[1], profile), b""
        if profile or b"sRGB" in chunks:
            return profile, b"", b""
        gamma = int.from_bytes(chunks.get(b"gAMA", b"")) / 1e5
        if len(chunks.get(b"cHRM", b"")) == 32 and self._channels >= 3:
            points = tuple(number / 1e5 for number in struct.unpack(">8I", chunks[b"cHRM"]))
            if not declared.has_srgb_primaries(points):
                curve = (1 / gamma,) if gamma else declared.SRGB_CURVE
                return declared.profile_of(points, curve), b"", b""
        return b"", b"", chunks[b"gAMA"] if gamma and abs(gamma - 1 / 2.2) > 0.01 else b""

    @property
    def palette(self) -> bytes | None:
        """The RGB triples that the values of mode "mask" point to, if the file has a palette."""
        return self._chunks.get(b"PLTE") if self._indexed else None

    def _count_frames(self) -> int:
        return int(self._opened().n_frames) if self.is_animated else 1

    def _read_pixels(self, mask: bool, reduction: int) -> Array:
        for chunk in self._essential:
            if zlib.crc32(chunk[4:-4]) != int.from_bytes(chunk[-4:]):
                raise ValueError("its checksum is wrong, so the file is damaged")
        if self._bits < 16:
            file = self._opened()
            file.seek(self.frame)
            is_in_animation = file.is_animated and (self.frame or not file.default_image)
            timing = (
                Timing.of(file.info["duration"], file.info["loop"]) if is_in_animation else None
            )
            self._metadata = self._metadata._replace(timing=timing)
            if self._indexed:
                return pixels_of(file, mask, self.alpha)
            image = pixels_of(file, mask, alpha=self.alpha and not self._keyed)
        elif self.frame:
            raise ValueError("animations of 16 bits are not supported")
        else:
            still = (c for c in self._essential if bytes(c[4:8]) in (b"IHDR", b"IDAT", b"IEND"))
            with quietly():
                image = with_channels(imagecodecs.png_decode(b"".join([_SIGNATURE, *still])))
        return self._with_key(image) if self._keyed and not mask else image

    def _with_key(self, image: Array) -> Array:
        """Turn the transparent colour into alpha."""
        white = int(white_of(self.dtype))
        key = np.frombuffer(self._chunks[b"tRNS"], ">u2", image.shape[2]).astype(int)
        opaque = (image != key * (white // (2**self._bits - 1))).any(axis=2, keepdims=True)
        return np.concatenate([image, opaque * self.dtype.type(white)], axis=2)

    def _opened(self) -> PngImageFile:
        if not self._file:
            self._file.append(PngImageFile(io.BytesIO(b"".join([_SIGNATURE, *self._essential]))))
        return self._file[0]


def split(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """Give the kind and the whole of each chunk."""
    view, start, kind = memoryview(data), len(_SIGNATURE), b""
    while kind != b"IEND":
        end = start + 12 + int.from_bytes(view[start : start + 4])
        if end > len(data):
            raise ValueError(TRUNCATED)
        kind = data[start + 4 : start + 8]
        yield kind, view[start:end]
        start = end


def _text(kind: bytes, content: bytes) -> bytes:
    """Give the text of a text chunk, less its keyword, as UTF-8."""
    if kind == b"iTXt":
        text = content[2:].split(b"\0", 2)[-1]
        return _inflate(text) if content.startswith(b"\1") else text
    return (_inflate(content[1:]) if kind == b"zTXt" else content).decode("latin-1").encode()


def _from_hex(text: bytes) -> bytes:
    """Decode a raw profile: its name, its length, and then lines of hexadecimal digits."""
    digits = re.sub(rb"[^0-9a-fA-F]", b"", text.split(None, 2)[-1]) if text.strip() else b""
    return bytes.fromhex(digits[: len(digits) // 2 * 2].decode())


def _inflate(data: bytes) -> bytes:
    try:
        return zlib.decompressobj().decompress(data, _LARGEST_METADATA)
    except zlib.error:  # damaged metadata is no reason to refuse a sound picture
        return b""


def encode(image: Array, chunks: Sequence[bytes] = (), palette: bytes = b"") -> bytes:
    """Encode one to four channels of 8 or 16 bits, or 8-bit indices into `palette`."""
    if image.dtype == np.uint8:
        picture = to_pillow(image)
        if palette:
            # Pillow picks the bit depth by the palette's length, which must cover every index.
            picture.putpalette(palette.ljust(3 * (int(image.max()) + 1), b"\0"))
        return _with_chunks(save(picture, "PNG", compress_level=_COMPRESSION), chunks)
    # Neither Pillow nor imagecodecs writes every 16-bit layout.
    height, width, channels = image.shape
    rows = np.full((height, 1 + 2 * width * channels), _FILTER_UP, np.uint8)
    rows[:, 1:] = image.astype(">u2", order="C").reshape(height, -1).view(np.uint8)
    rows[1:, 1:] -= rows[:-1, 1:].copy()
    return _assemble(rows, width, 16, channels, chunks)


def encode_shallow(values: Array, bits: int, chunks: Sequence[bytes] = ()) -> bytes:
    """Encode HW grey values in 1, 2 or 4 bits each."""
    rows = np.pad(packed(values, bits), ((0, 0), (1, 0)))
    return _assemble(rows, values.shape[1], bits, 1, chunks)


def encode_animation(
    frames: Sequence[Array], durations: Sequence[float], loops: int, chunks: Sequence[bytes]
) -> bytes:
    first, *rest = map(to_pillow, frames)
    options = {"duration": list(durations), "loop": loops, "compress_level": _COMPRESSION}
    return _with_chunks(save(first, "PNG", save_all=True, append_images=rest, **options), chunks)


def packed(values: Array, bits: int) -> Array:
    """Pack each row of HW values into whole bytes."""
    if bits == 1:
        return np.packbits(values, axis=1)
    digits = np.unpackbits(values[..., None], axis=2)[..., 8 - bits :]
    return np.packbits(digits.reshape(len(values), -1), axis=1)


def colour_chunks(metadata: Metadata) -> list[bytes]:
    if metadata.hdr:
        return [chunk(b"cICP", metadata.hdr + b"\0\1")]
    if metadata.profile:
        return [chunk(b"iCCP", b"ICC profile\0\0" + zlib.compress(metadata.profile))]
    return [chunk(b"gAMA", metadata.gamma)] if metadata.gamma else []


def metadata_chunks(kept: Kept) -> list[bytes]:
    chunks = [chunk(b"eXIf", pack(kept.tags))] if kept.tags else []
    if resolution := kept.resolution:
        density = struct.pack(">IIB", *resolution.per_metre, resolution.unit != NO_UNIT)
        chunks.append(chunk(b"pHYs", density))
    for keyword, text in {**kept.text, _XMP: kept.xmp}.items():
        name = keyword.encode("latin-1")
        chunks += [chunk(b"iTXt", name + bytes(5) + decoded(text).encode())] if text else []
    return chunks


def _with_chunks(data: bytes, chunks: Sequence[bytes]) -> bytes:
    return b"".join([data[:_HEADER_END], *chunks, data[_HEADER_END:]]) if chunks else data


def chunk(kind: bytes, content: bytes) -> bytes:
    return len(content).to_bytes(4) + kind + content + zlib.crc32(kind + content).to_bytes(4)


def _assemble(
    rows: Array, width: int, bits: int, channels: int, metadata: Sequence[bytes]
) -> bytes:
    """Make a file of rows of bytes, each of which starts with its filter."""
    header = chunk(b"IHDR", struct.pack(">IIBB3x", width, len(rows), bits, _COLOUR_TYPES[channels]))
    coded = zlib.compress(rows.data, _COMPRESSION)
    body = (chunk(b"IDAT", coded[start : start + 2**20]) for start in range(0, len(coded), 2**20))
    return b"".join([_SIGNATURE, header, *metadata, *body, chunk(b"IEND", b"")])
