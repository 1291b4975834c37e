"""A TIFF file's pages and frames, and their samples, which tifffile decodes."""

import copy
import io
import math
import struct
from collections import OrderedDict
from collections.abc import Callable
from itertools import product
from typing import IO, Any, NamedTuple

import imagecodecs
import numpy as np
import tifffile

from .content import Content
from .pixels import Array, Window
from .series import Series
from .source import TRUNCATED, WINDOW_BYTES, check_size
from .tags import LONG, Directory, Tag, Value, pack

_THUMBNAIL, _MASK = 1, 4
_LZW = 5
_MAX_PAGES = 100_000
_ROWS = 64  # in which a page that is one uncompressed strip is read


class Frame(NamedTuple):
    """One picture: its pages' samples, or else plane `part` of a series that is read whole."""

    pages: list[int]
    series: Series | None = None
    part: int | None = None
    mask: int | None = None  # a page that says which pixels are valid


class TiffFile:
    """What all the frames of a file share."""

    def __init__(self, content: Content) -> None:
        self.content, self.directories = content, _directories(content)
        # An OME file may name others, which are not to be looked for.
        self._file: Any = tifffile.TiffFile(self.stream(), name="image.tif", _multifile=False)
        self._segments: OrderedDict[tuple[int, int], Array] = OrderedDict()
        self._held = 0
        self._pages: dict[int, Any] = {}
        self._lzw: dict[int, int] = {}  # the bit order of each such page
        self._whole: dict[int, Array] = {}

    def stream(self) -> IO[bytes]:
        if isinstance(self.content, bytes):
            return io.BytesIO(self.content)
        self.content.stream.seek(0)
        return self.content.stream

    @property
    def is_declared(self) -> bool:
        """Whether the description gives the array's shape, and so is no caption."""
        return bool(self._file.is_shaped or self._file.is_imagej or self._file.is_ome)

    def frames(self, joins_channels: bool) -> list[Frame]:
        """List the pictures, as the file declares them or else page by page."""
        kinds = [page.number(Tag.SUBFILE_TYPE) & (_THUMBNAIL | _MASK) for page in self.directories]
        if 0 not in kinds:
            raise ValueError(
                "it shows only a thumbnail, as a camera's raw files do; develop it first"
            )
        # A description may be damaged, or left over from a file with other pages.
        try:
            frames = self._declared_frames(joins_channels) if self.is_declared else []
        except (ValueError, LookupError, TypeError, RuntimeError, SyntaxError):
            frames = []
        if frames and sum(len(frame.pages) for frame in frames) >= kinds.count(0):
            return frames
        masks = [at + 1 if kind == _MASK else None for at, kind in enumerate([*kinds[1:], 0])]
        return [Frame([at], mask=masks[at]) for at, kind in enumerate(kinds) if not kind]

    def _declared_frames(self, joins_channels: bool) -> list[Frame]:
        frames = []
        for number, found in enumerate(self._file.series):
            is_known = found.kind in ("shaped", "imagej", "ome") and {"X", "Y"} <= set(found.axes)
            if not is_known or any(page is None for page in found.pages):
                return []
            if found.keyframe.subfiletype & (_THUMBNAIL | _MASK):
                continue
            series = Series.of(found, number, self._file, joins_channels)
            pages, key = np.array([page.index for page in found.pages]), found.keyframe
            if series.frames > _MAX_PAGES:
                raise OverflowError(f"it has more than {_MAX_PAGES} pages")
            plane = "".join(axis for axis in series.axes if axis in "YXS")
            is_paged = (key.imagedepth, key.imagelength, key.imagewidth, key.axes) == (
                1, *series.frame_shape[:2], plane,
            ) and len(pages) * key.size == math.prod(series.shape)  # fmt: skip
            if is_paged:
                frames += [Frame(row, series) for row in pages[series.page_numbers()].tolist()]
            else:
                numbers = pages.tolist()
                frames += [Frame(numbers, series, part) for part in range(series.frames)]
        return frames

    def page(self, number: int) -> Any:
        """Give tifffile's page, if the file holds all of it."""
        if number not in self._pages:
            page = self._file.pages.get(number)
            ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))
            if max(ends, default=math.inf) > len(self.content):
                raise ValueError(TRUNCATED)
            if page.compression == _LZW:  # tifffile is to get it decompressed, by `_from_lzw`
                self._lzw[number] = page.fillorder
                page = copy.copy(page)
                page.compression = page.fillorder = 1
            self._pages[number] = page
        return self._pages[number]

    def samples(self, frame: Frame, window: Window | None) -> Array:
        """Decode a frame, or a window of one that has pages of its own, as HWC."""
        if frame.series and frame.part is not None:
            if frame.series.number not in self._whole:
                found = self._file.series[frame.series.number]
                check_size((frame.series.frames, *frame.series.frame_shape), found.dtype)
                self._whole[frame.series.number] = frame.series.split(self._array(found, frame))
            return np.array(self._whole[frame.series.number][frame.part], order="C")
        planes = [self.page_samples(number, window) for number in frame.pages]
        return planes[0] if len(planes) == 1 else np.concatenate(planes, axis=2, casting="no")

    def _array(self, series: Any, frame: Frame) -> Array:
        if series.keyframe.imagedepth == 1 and not series.is_truncated:
            return np.stack([self._planes(number, None) for number in frame.pages])
        for number in frame.pages:
            self._check_segments(self.page(number))
        if self._lzw:
            raise ValueError("volumes with LZW are not supported; save it as a stack of pages")
        return np.asarray(series.asarray(maxworkers=1))

    def page_samples(self, number: int, window: Window | None) -> Array:
        planes = self._planes(number, window)
        return np.ascontiguousarray(planes[0] if len(planes) == 1 else np.dstack(list(planes)))

    def _planes(self, number: int, window: Window | None) -> Array:
        """Give a page as it is stored: planes, rows, columns and samples."""
        page = self.page(number)
        self._check_segments(page)
        if page.imagedepth > 1:
            raise ValueError("a page is a volume; save it as a stack of pages")
        if window:
            return self._window(page, window, self._kept_segment)
        if number in self._lzw:
            return self._window(page, (0, 0, page.imagewidth, page.imagelength), self._segment)
        return np.asarray(page.asarray(squeeze=False, maxworkers=1)[:, 0])

    def _window(self, page: Any, window: Window, read: Callable[[Any, int], Array | None]) -> Array:
        x, y, width, height = window
        planes, _, _, _, samples = page.shaped
        rows, columns = self._segment_shape(page)
        down, across = -(-page.imagelength // rows), -(-page.imagewidth // columns)
        image = np.full((planes, height, width, samples), page.nodata, page.dtype)
        for plane, row, column in product(
            range(planes),
            range(y // rows, (y + height - 1) // rows + 1),
            range(x // columns, (x + width - 1) // columns + 1),
        ):
            segment = read(page, (plane * down + row) * across + column)
            if segment is not None:  # a sparse file leaves some out
                top, left = row * rows - y, column * columns - x
                part = segment[max(-top, 0) : height - top, max(-left, 0) : width - left]
                image[plane, max(top, 0) :, max(left, 0) :][: len(part), : part.shape[1]] = part
        return image

    def _kept_segment(self, page: Any, index: int) -> Array | None:
        """The latest are kept, as neighbouring windows share them."""
        key = page.index, index
        if key in self._segments:
            self._segments.move_to_end(key)
            return self._segments[key]
        if (segment := self._segment(page, index)) is not None:
            self._held += segment.nbytes
            while self._segments and self._held > WINDOW_BYTES:
                self._held -= self._segments.popitem(last=False)[1].nbytes
            self._segments[key] = segment
        return segment

    def _segment(self, page: Any, index: int) -> Array | None:
        """Decode a tile or a strip."""
        if self._is_one_run(page):
            return self._rows(page, index)
        start, size = page.dataoffsets[index], page.databytecounts[index]
        if not (start and size):
            return None
        data = self.content[start : start + size]
        if page.index in self._lzw:
            _, rows, columns, samples = page.decode(None, index)[2]
            row = -(-columns * int(np.broadcast_to(page.bitspersample, samples).sum()) // 8)
            data = _from_lzw(data, rows, row, self._lzw[page.index])
        tables = {"jpegtables": page.jpegtables, "jpegheader": page.jpegheader}
        return np.asarray(page.decode(data, index, **tables)[0][0])

    def _rows(self, page: Any, index: int) -> Array:
        _, _, height, width, samples = page.shaped
        plane, strip = divmod(index, -(-height // _ROWS))
        size = width * samples * page.dtype.itemsize
        start = page.dataoffsets[0] + (plane * height + strip * _ROWS) * size
        data = self.content[start : start + min(_ROWS, height - strip * _ROWS) * size]
        stored = page.dtype.newbyteorder(self._file.byteorder)
        return np.frombuffer(data, stored).reshape(-1, width, samples)

    def _is_one_run(self, page: Any) -> bool:
        return bool(page.index not in self._lzw and page.is_final and not page.is_tiled)

    def _segment_shape(self, page: Any) -> tuple[int, int]:
        if page.is_tiled:
            return page.tilelength, page.tilewidth
        return _ROWS if self._is_one_run(page) else page.rowsperstrip, page.imagewidth

    def _check_segments(self, page: Any) -> None:
        """tifffile would fill what is missing with zeros."""
        if min(len(page.dataoffsets), len(page.databytecounts)) < math.prod(page.chunked):
            raise ValueError("its strips or tiles do not match its size")
        check_size((*self._segment_shape(page), page.shaped[4]), page.dtype)


def _from_lzw(data: bytes, rows: int, row_bytes: int, bit_order: int) -> bytes:
    """Have libtiff decompress a page of bytes. tifffile's own decoder can crash on damaged data."""
    numbers = {Tag.WIDTH: row_bytes, Tag.HEIGHT: rows, Tag.BITS: 8, Tag.COMPRESSION: _LZW}
    numbers |= {Tag.PHOTOMETRIC: 1, Tag.FILL_ORDER: bit_order}
    numbers |= {Tag.STRIP_OFFSETS: 256, Tag.STRIP_SIZES: len(data)}
    header = pack({tag: Value.of(LONG, number) for tag, number in numbers.items()})
    return imagecodecs.tiff_decode(header.ljust(256, b"\0") + data).tobytes()


def _directories(content: Content) -> list[Directory]:
    """Follow the chain of pages. tifffile would take a broken link for its end."""
    found: dict[int, Directory] = {}
    try:
        page = Directory(content)
        while page.offset not in found:
            found[page.offset] = page
            if len(found) > _MAX_PAGES:
                raise ValueError(f"it has more than {_MAX_PAGES} pages")
            page = Directory(content, page.next) if page.next else page
    except struct.error:
        raise ValueError(TRUNCATED) from None
    return list(found.values())
