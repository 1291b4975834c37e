"""Reading TIFF, with any number of channels of any numeric type.

tifffile gives the stored samples. Pillow decodes the pages that it cannot show as they look:
faxes, Lab, and YCbCr that is not a modern JPEG.
"""

import copy
from typing import Any, Self

import numpy as np
from PIL import Image
from PIL.TiffImagePlugin import TiffImageFile

from . import declared, geo, pixels
from .content import Content
from .metadata import Keep, Metadata, Samples, exif_of_page, holds_only_kept, orientation
from .pillow import pixels_of
from .pixels import Array, Window
from .quiet import quietly
from .resolution import NO_UNIT, Resolution
from .source import Source
from .tags import Directory, Tag, pack
from .tiff_file import Frame, TiffFile

WHITE_IS_ZERO, BLACK_IS_ZERO, RGB, PALETTE, _CMYK, _YCBCR = 0, 1, 2, 3, 5, 6
_PREMULTIPLIED, STRAIGHT = 1, 2
_FAX, _OLD_JPEG, _JPEG = {2, 3, 4, 32771}, 6, 7
_COLOURS = {WHITE_IS_ZERO: 1, BLACK_IS_ZERO: 1, RGB: 3, PALETTE: 1, _CMYK: 4, _YCBCR: 3}


class TiffSource(Source):
    """One page of a TIFF file, or the pages that it declares to be one picture's channels."""

    def __init__(self, content: Content, name: str, format: str, keep_profile: bool) -> None:
        self.content = content
        super().__init__(content if isinstance(content, bytes) else b"", name, format, keep_profile)

    @quietly()
    def _read_header(self) -> None:
        if not hasattr(self, "_file"):
            self._file = TiffFile(self.content)
            self._frames = self._file.frames(joins_channels=True)
        self._frame = frame = self._frames[self.frame]
        self._page = page = self._file.page(frame.pages[0])
        self._size = int(page.imagelength), int(page.imagewidth)
        stored = page.samplesperpixel * len(frame.pages)
        if frame.series:
            self._size, stored = frame.series.frame_shape[:2], frame.series.frame_shape[2]
        photometric = page.photometric if Tag.PHOTOMETRIC in page.tags else BLACK_IS_ZERO
        is_measured = (
            frame.series and frame.series.kind == "imagej" and len(self._file.directories) > 1
        )
        if photometric == PALETTE and (is_measured or page.bitspersample > 8):
            photometric = BLACK_IS_ZERO  # the palette only tints the values
        self._is_for_pillow = (
            photometric not in _COLOURS
            or (photometric in (RGB, _CMYK) and page.bitspersample in range(8))
            or page.compression in (*_FAX, _OLD_JPEG)
            or (photometric == _YCBCR and (page.compression != _JPEG or page.planarconfig == 2))
        )
        if self._is_for_pillow:
            self._describe_for_pillow(photometric)
        else:
            self._describe(photometric, stored)
        is_grey = photometric <= BLACK_IS_ZERO and self.dtype.kind == "u"
        self.white_is_zero = is_grey and photometric == WHITE_IS_ZERO
        self.bits = min(page.bitspersample, 8) if is_grey else 8
        tags = self._file.directories[frame.pages[0]]
        self._orientation = orientation(tags, tags.bytes_of(Tag.XMP))
        self._metadata = self._read_metadata(tags, photometric <= BLACK_IS_ZERO)
        self.reads_windows = self.is_upright and not self._is_for_pillow and frame.part is None

    def _describe(self, photometric: int, stored: int) -> None:
        page, colours = self._page, _COLOURS[photometric]
        if page.dtype is None or page.dtype.kind not in "biuf":
            raise ValueError(f"samples of {page.bitspersample} bits in this form are not supported")
        if stored < colours:
            raise ValueError(f"its colours need {colours} channels, but it has {stored}")
        self._indexed, self._cmyk = photometric == PALETTE, photometric == _CMYK
        self.dtype = np.dtype(np.uint8 if page.dtype.kind == "b" or self._cmyk else page.dtype)
        # OpenCV writes RGBA without saying what the fourth channel is.
        self._extra = next(iter(page.extrasamples), STRAIGHT if photometric == RGB else 0)
        is_one_more = stored == page.samplesperpixel == colours + 1
        self.alpha = is_one_more and self._extra in (_PREMULTIPLIED, STRAIGHT)
        self._channels = 3 + self.alpha if self._indexed or self._cmyk else stored
        # A mask for compressed colours takes the place of a no-data value.
        self._keyed = self._frame.mask is not None and stored == colours and self.dtype == np.uint8
        self.alpha, self._channels = self.alpha or self._keyed, self._channels + self._keyed

    def _describe_for_pillow(self, photometric: int) -> None:
        mode = self._opened().mode
        self._indexed, self._cmyk, self.alpha = mode == "P", mode == "CMYK", mode[-1] == "A"
        self.dtype, self._keyed = np.dtype(np.uint8), False
        self._channels = (1 if photometric <= BLACK_IS_ZERO else 3) + self.alpha

    def _read_metadata(self, tags: Directory, is_grey: bool) -> Metadata:
        series, resolution = self._frame.series, Resolution.of_tags(tags)
        if series and not resolution and (x := tags.fraction(Tag.X_RESOLUTION)):
            is_calibrated = x != 1 or "unit" in series.fields
            resolution = Resolution(x, x, NO_UNIT) if is_calibrated else None
        if series and series.kind == "shaped" and series.axes in ("YX", "YXS"):
            series = None  # a plain page says as much
        chromaticities = (*tags.fractions(Tag.WHITE_POINT), *tags.fractions(Tag.PRIMARIES))
        profile = tags.bytes_of(Tag.PROFILE)
        if not profile and len(chromaticities) == 8 and not is_grey:
            profile = declared.profile_of(chromaticities, declared.SRGB_CURVE)
        compression = self._page.compression
        return Metadata(
            profile,
            pack(exif_of_page(tags, has_caption=not self._file.is_declared)),
            tags.bytes_of(Tag.XMP),
            tags.bytes_of(Tag.IPTC),
            lossy=compression in (_OLD_JPEG, _JPEG),
            resolution=resolution,
            samples=Samples(
                self.bits, self.white_is_zero, compression in _FAX, is_grey and self._channels > 2
            ),
            series=series,
            georeference=geo.Georeference.of(tags, self._size),
            no_data=geo.no_data_of(tags, self.dtype),
            bands=tags.bytes_of(Tag.GDAL_METADATA),
        )

    def by_planes(self) -> Self:
        other = copy.copy(self)
        with quietly():
            other._frames = self._file.frames(joins_channels=False)
        other._select(0)
        return other

    def with_pages_joined(self) -> Self:
        if self.frames == 1 or self._channels > 1 or self._is_for_pillow:
            return self
        if any(frame.part is not None for frame in self._frames):
            return self
        if len({(page.shape(), page.dtype) for page in map(self.at, range(self.frames))}) > 1:
            return self
        other = copy.copy(self)
        other._frames = [Frame([frame.pages[0] for frame in self._frames])]
        other._select(0)
        return other

    def whole_if_clean(self, keep: Keep, keep_location: bool) -> bytes | None:
        further = {Tag.NO_DATA, *(geo.GEO_TAGS if keep != "none" else ())}
        pages = self._file.directories
        is_clean = all(holds_only_kept(page, keep, keep_location, further) for page in pages)
        return self.content[:] if is_clean and not self._file.is_declared else None

    @property
    def palette(self) -> bytes | None:
        """The RGB triples that the values of mode "mask" point to, if the file has a palette."""
        if not self._indexed:
            return None
        colours = self._page.colormap.T
        # Some programs write 8-bit colours where 16 bits belong.
        return bytes((colours >> 8 if colours.max() > 255 else colours).astype(np.uint8).ravel())

    def _count_frames(self) -> int:
        return len(self._frames)

    def _read_pixels(self, mask: bool, reduction: int) -> Array:
        return (
            self._decoded_by_pillow(mask) if self._is_for_pillow else self._read_window(mask, None)
        )

    @quietly()
    def _read_window(self, mask: bool, window: Window | None) -> Array:
        image = self._file.samples(self._frame, window)
        if self._cmyk:
            image = pixels.to_depth(image[..., : 4 + self.alpha - self._keyed], ["uint8"])
        elif palette := self.palette:
            indices = image[..., 0].astype(np.uint8)
            if mask:
                return indices[..., None]
            colours = np.frombuffer(palette, np.uint8).reshape(-1, 3)[indices]
            image = np.dstack([colours, image[..., 1 : 1 + self.alpha]])
        elif self.bits < 8:
            image = image * np.uint8(255 // (2**self.bits - 1))
        if self.white_is_zero:
            image[..., 0] = ~image[..., 0]
        if self._keyed and self._frame.mask is not None and not mask:
            valid = self._file.page_samples(self._frame.mask, window) != 0
            return np.dstack([image, valid * np.uint8(255)])
        is_premultiplied = self.alpha and self._extra == _PREMULTIPLIED
        return pixels.unpremultiplied(image) if is_premultiplied else image

    def _opened(self) -> Any:
        file = TiffImageFile(self._file.stream())
        file.seek(self._frame.pages[0])
        return file

    def _decoded_by_pillow(self, mask: bool) -> Array:
        file = self._opened()
        # Memory that is made here leaves the pixel limit to `Source`.
        file.im = Image.new(file.mode, self._size[::-1], None).im
        file.load()
        # Pillow turns a TIFF upright unasked. Only 6 and 8 are not their own inverses.
        inverse = {6: 8, 8: 6}.get(self._orientation, self._orientation)
        return pixels.upright(pixels_of(file, mask, self.alpha), inverse)
