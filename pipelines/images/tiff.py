"""TIFF, with any number of channels of any numeric type.

Pillow reads the pages that are pictures of a special kind: bilevel, palette, CMYK, YCbCr. It has no
modes for deep colour or many bands, so plain samples are handed to it as a page of grey bytes, to
be decompressed only, and are put together here.
"""

import io
import struct
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image
from PIL.TiffImagePlugin import TiffImageFile

from . import pixels
from .metadata import Metadata, orientation
from .pillow import pixels_of
from .pixels import Array
from .source import TRUNCATED, Source
from .tags import HEADER_SIZE, LONG, OPAQUE, SHORT, Directory, Tag, Tags, Value, pack

_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB = 0, 1, 2
_PREMULTIPLIED, _STRAIGHT = 1, 2
_DIFFERENCES, _FLOAT_DIFFERENCES = 2, 3
_DEFLATE, _JPEG = 8, 7
_BYTE_CODECS = {1, 5, _DEFLATE, 32773, 32946, 34925, 50000}  # none, LZW, PackBits, LZMA, Zstandard
_KINDS = {1: "u", 2: "i", 3: "f"}
_THUMBNAIL_OR_MASK = 0b101
_MAX_PAGES = 100_000


class TiffSource(Source):
    """One page of a TIFF file."""

    def _read_header(self) -> None:
        if not self.frame:
            self._pages = _pages(self.data)
        self._page = page = Directory(self.data, self._pages[self.frame][1])
        self._size = page.number(Tag.HEIGHT), page.number(Tag.WIDTH)
        tiled = Tag.TILE_OFFSETS in page
        self._offsets = page.numbers(Tag.TILE_OFFSETS if tiled else Tag.STRIP_OFFSETS)
        self._sizes = page.numbers(Tag.TILE_SIZES if tiled else Tag.STRIP_SIZES)
        ends = map(sum, zip(self._offsets, self._sizes, strict=False))
        if max(ends, default=0) > len(self.data) or not self._offsets:
            raise ValueError(TRUNCATED)
        bits, compression = set(page.numbers(Tag.BITS)), page.number(Tag.COMPRESSION, 1)
        photometric = page.number(Tag.PHOTOMETRIC, _BLACK_IS_ZERO)
        self._plain = (
            photometric <= _RGB
            and compression in _BYTE_CODECS
            and bits in ({8}, {16}, {32}, {64})
            and len(self._sizes) == len(self._offsets)
        )
        self._orientation = orientation(self.data, self._pages[self.frame][1])
        is_grey = photometric <= _BLACK_IS_ZERO and page.number(Tag.SAMPLE_FORMAT, 1) == 1
        self.white_is_zero = is_grey and photometric == _WHITE_IS_ZERO
        self.bits = min(page.number(Tag.BITS, 1), 8) if is_grey else 8
        if self._plain:
            kind = _KINDS[page.number(Tag.SAMPLE_FORMAT, 1)]
            self.dtype = np.dtype(f"{kind}{bits.pop() // 8}")
            self._channels = page.number(Tag.SAMPLES, 1)
            self._indexed = self._cmyk = False
            # OpenCV writes RGBA without saying what the fourth channel is.
            extra = page.number(Tag.EXTRA_SAMPLES, _STRAIGHT if photometric == _RGB else 0)
            colours = 3 if photometric == _RGB else 1
            self.alpha = self._channels == colours + 1 and extra in (_PREMULTIPLIED, _STRAIGHT)
        else:
            mode = self._opened().mode
            self._indexed, self._cmyk, self.alpha = mode == "P", mode == "CMYK", mode[-1] == "A"
            self.dtype = np.dtype(np.uint16 if mode.startswith("I;16") else np.uint8)
            self._channels = (1 if photometric <= _BLACK_IS_ZERO else 3) + self.alpha
        profile, xmp, iptc = map(page.bytes_of, (Tag.PROFILE, Tag.XMP, Tag.IPTC))
        self._metadata = Metadata(profile, self.data, xmp, iptc, lossy=compression == _JPEG)

    @property
    def palette(self) -> bytes | None:
        """The RGB triples that the values of mode "mask" point to, if the file has a palette."""
        return bytes(_loaded(self._opened()).getpalette() or ()) if self._indexed else None

    def _count_frames(self) -> int:
        return len(self._pages)

    def _opened(self) -> TiffImageFile:
        file = TiffImageFile(io.BytesIO(self.data))
        file.seek(self._pages[self.frame][0])
        return file

    def _read_pixels(self, mask: bool, reduction: int) -> Array:
        if not self._plain:
            file = _loaded(self._opened())
            if self.dtype == np.uint16:
                return pixels.with_channels(np.array(file, np.uint16))
            # Pillow turns a TIFF upright unasked. Only 6 and 8 are not their own inverses.
            inverse = {6: 8, 8: 6}.get(self._orientation, self._orientation)
            return pixels.upright(pixels_of(file, mask, self.alpha), inverse)
        image = self._samples()
        if self.white_is_zero:
            image[..., 0] = ~image[..., 0]
        if self.alpha and self._page.number(Tag.EXTRA_SAMPLES) == _PREMULTIPLIED:
            return pixels.unpremultiplied(image)
        return image

    def _samples(self) -> Array:
        """Put a plain page together from its planes, each of strips or of tiles."""
        page, (height, width) = self._page, self._size
        planes = self._channels if page.number(Tag.PLANAR) == 2 else 1
        blocks = len(self._offsets) // planes
        block_width = page.number(Tag.TILE_WIDTH, width)
        across = -(-width // block_width)
        if block_height := page.number(Tag.TILE_HEIGHT):
            rows = across * -(-height // block_height) * block_height  # all tiles, stacked
        else:
            rows, block_height = height, page.number(Tag.ROWS_PER_STRIP, height)
        row_bytes = block_width * self._channels // planes * self.dtype.itemsize
        if rows * block_width > 4 * height * width + 2**24 or blocks < -(-rows // block_height):
            raise ValueError("its strips or tiles do not match its size")
        image = np.empty((height, width, self._channels), self.dtype)
        for plane, target in enumerate(np.split(image, planes, axis=2)):
            chosen = slice(plane * blocks, (plane + 1) * blocks)
            stack = self._decompress(chosen, rows, row_bytes, block_height)
            stack = self._numbers(stack.reshape(rows, -1, target.shape[2]))
            if across > 1:
                tiles = stack.reshape(-1, across, block_height, *stack.shape[1:]).swapaxes(1, 2)
                stack = tiles.reshape(-1, across * block_width, target.shape[2])
            target[:] = stack[:height, :width]
        return image

    def _decompress(self, blocks: slice, rows: int, row_bytes: int, block_height: int) -> Array:
        tags: Tags = {
            Tag.WIDTH: Value.of(LONG, row_bytes),
            Tag.HEIGHT: Value.of(LONG, rows),
            Tag.BITS: Value.of(SHORT, 8),
            Tag.COMPRESSION: Value.of(SHORT, self._page.number(Tag.COMPRESSION, 1)),
            Tag.PHOTOMETRIC: Value.of(SHORT, _BLACK_IS_ZERO),
            Tag.FILL_ORDER: Value.of(SHORT, self._page.number(Tag.FILL_ORDER, 1)),
            Tag.ROWS_PER_STRIP: Value.of(LONG, min(block_height, rows)),
            Tag.STRIP_OFFSETS: Value.of(LONG, *self._offsets[blocks]),
            Tag.STRIP_SIZES: Value.of(LONG, *self._sizes[blocks]),
        }
        page = pack(tags, memoryview(self.data)[HEADER_SIZE:])
        return np.asarray(_loaded(TiffImageFile(io.BytesIO(page))))

    def _numbers(self, stack: Array) -> Array:
        """Turn rows of bytes, shaped (rows, -1, channels), into samples, undoing any predictor."""
        rows, _, channels = stack.shape
        compressed = self._page.number(Tag.COMPRESSION, 1) not in (1, 32773)
        predictor = self._page.number(Tag.PREDICTOR) if compressed else 1
        order, size = self._page.order, self.dtype.itemsize
        if predictor == _FLOAT_DIFFERENCES:  # a row holds all its high bytes, then the next ones
            stack = stack.cumsum(axis=1, dtype=np.uint8).reshape(rows, size, -1).swapaxes(1, 2)
            order = ">"
        words: Array = np.ascontiguousarray(stack).reshape(rows, -1).view(f"{order}u{size}")
        words = words.reshape(rows, -1, channels).astype(f"u{size}", copy=False)
        if predictor == _DIFFERENCES:
            words = words.cumsum(axis=1, dtype=words.dtype)
        return words.view(self.dtype)


def _pages(data: bytes) -> list[tuple[int, int]]:
    """Give the number and the offset of each directory that is a page."""
    pages: list[tuple[int, int]] = []
    seen: set[int] = set()
    try:
        page = Directory(data)
        while page.offset not in seen:
            if not page.number(Tag.SUBFILE_TYPE) & _THUMBNAIL_OR_MASK:
                pages.append((len(seen), page.offset))
            seen.add(page.offset)
            if len(seen) > _MAX_PAGES:
                raise ValueError(f"it has more than {_MAX_PAGES} pages")
            page = Directory(data, page.next) if page.next else page
    except struct.error:
        raise ValueError(TRUNCATED) from None
    if not pages:
        raise ValueError("it shows only a thumbnail, as a camera's raw files do; develop it first")
    return pages


def _loaded(file: Any) -> Image.Image:
    """Load a page into memory made here, which leaves the pixel limit to `Source`."""
    file.im = Image.new(file.mode, (file.tag_v2[Tag.WIDTH], file.tag_v2[Tag.HEIGHT]), None).im
    file.load()
    loaded: Image.Image = file
    return loaded


def encode_stack(pages: Sequence[Array], alpha: bool, white_is_zero: bool = False) -> bytes:
    """Encode HWC arrays as the pages of one file. Flags take one bit each."""
    import tifffile

    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        for page in pages:
            channels = page.shape[2]
            colours = 3 if channels >= 3 else 1
            writer.write(
                page if channels > 1 else page[..., 0],
                photometric=_RGB if colours == 3 else int(not white_is_zero),
                planarconfig="contig" if channels > 1 else None,
                extrasamples=[_STRAIGHT * alpha] * (channels - colours),
                compression="zlib",
                metadata=None,
                software=False,
            )
    return file.getvalue()


def encode(image: Array, alpha: bool, profile: bytes, metadata: Tags) -> bytes:
    """Encode any HWC array of numbers, with Deflate."""
    height, width, channels = image.shape
    image = np.ascontiguousarray(image, image.dtype.newbyteorder("<"))
    differences = image.dtype.kind != "f" and image.itemsize < 8
    bands = pixels.bands(image)
    strips = []
    for rows in bands:
        strip = image[rows].copy()
        if differences:
            strip[:, 1:] -= image[rows, :-1]
        strips.append(zlib.compress(strip.data, 1))
    sizes = [len(strip) for strip in strips]
    colours = 3 if channels >= 3 else 1
    sample_format = next(code for code, kind in _KINDS.items() if kind == image.dtype.kind)
    tags: dict[int, Value | Tags] = {
        **metadata,
        Tag.WIDTH: Value.of(LONG, width),
        Tag.HEIGHT: Value.of(LONG, height),
        Tag.BITS: Value.of(SHORT, *[8 * image.itemsize] * channels),
        Tag.COMPRESSION: Value.of(SHORT, _DEFLATE),
        Tag.PHOTOMETRIC: Value.of(SHORT, _RGB if colours == 3 else _BLACK_IS_ZERO),
        Tag.STRIP_OFFSETS: Value.of(LONG, *np.cumsum([HEADER_SIZE, *sizes[:-1]])),
        Tag.SAMPLES: Value.of(SHORT, channels),
        Tag.ROWS_PER_STRIP: Value.of(LONG, min(bands[0].stop, height)),
        Tag.STRIP_SIZES: Value.of(LONG, *sizes),
        Tag.PLANAR: Value.of(SHORT, 1),
        Tag.PREDICTOR: Value.of(SHORT, _DIFFERENCES if differences else 1),
        Tag.SAMPLE_FORMAT: Value.of(SHORT, *[sample_format] * channels),
    }
    if channels > colours:
        tags[Tag.EXTRA_SAMPLES] = Value.of(SHORT, *[_STRAIGHT * alpha] * (channels - colours))
    if profile:
        tags[Tag.PROFILE] = Value(OPAQUE, profile)
    return pack(tags, b"".join(strips))
