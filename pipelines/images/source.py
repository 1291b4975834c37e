"""An opened image file: everything about reading that does not depend on the format."""

import copy
import math
from abc import ABC, abstractmethod
from typing import Any, Literal, Self, get_args

import numpy as np

from ..errors import ImageError, PipelineError, StorageError
from . import colour, pixels
from .metadata import Keep, Metadata, directory
from .pixels import Array, Window
from .resolution import Resolution

Mode = Literal["keep", "rgb", "gray", "mask"]
_MODES = get_args(Mode)

MAX_PIXELS = 2**29  # 537 megapixels
_MAX_BYTES = 8 * MAX_PIXELS
WINDOW_BYTES = 1 << 27  # of decoded tiles or strips, kept for the next window
TRUNCATED = "the file is truncated; copy or download it again"


class Source(ABC):
    """An image file of which only the header has been read. Use it from one thread at a time.

    With `keep_profile`, RGB values are decoded as stored and `metadata` carries their profile to
    the output. Without it they are converted to sRGB, and `metadata` has no profile.
    """

    # A subclass sets these in `_read_header`.
    alpha = False  # whether the last channel is alpha in mode "keep"
    is_suspect = False  # set by `decode` if the file has a flaw that may or may not show
    dtype: np.dtype[Any] = np.dtype(np.uint8)
    has_channel_axis = False  # even for one channel, as only an array can
    bits = 8  # fewer if grey values are stored so, and scaled up in every mode but "mask"
    white_is_zero = False  # if grey values are stored so, and inverted in every mode but "mask"
    reads_windows = False  # whether `decode_window` spares the rest of the picture
    has_unmarked_end = False  # what follows the pixels is then not known to be no part of them
    is_animated = False  # as opposed to having pages
    has_extras = False  # further pictures that are no frames, such as depth or gain maps
    _size: tuple[int, int]  # height and width as stored
    _channels: int  # in mode "keep"
    _orientation = 1
    _cmyk = False  # `_read_pixels` then gives four inks
    _indexed = False  # a mask is then one channel of palette indices
    _keyed = False  # alpha comes from a transparent colour, which a mask ignores
    _metadata = Metadata()

    def __init__(self, data: bytes, name: str, format: str, keep_profile: bool) -> None:
        self.name, self.format, self.keep_profile = name, format, keep_profile
        self.data = data
        self._select(0)

    @abstractmethod
    def _read_header(self) -> None:
        """Describe frame `self.frame`, decoding nothing."""

    @abstractmethod
    def _read_pixels(self, mask: bool, reduction: int) -> Array:
        """Decode that frame into a new HWC array, not yet turned upright."""

    def _read_window(self, mask: bool, window: Window) -> Array:
        raise NotImplementedError

    def _count_frames(self) -> int:
        return 1

    @property
    def frames(self) -> int:
        """The number of frames or pages in the file."""
        try:
            return self._count_frames()
        except Exception as error:
            raise self._unreadable(error) from error

    @property
    def palette(self) -> bytes | None:
        """The RGB triples that the values of mode "mask" point to, if the file has a palette."""
        return None

    @property
    def is_upright(self) -> bool:
        """Whether the pixels are stored as they are shown."""
        return self._orientation == 1

    @property
    def has_profile(self) -> bool:
        """Whether the file declares colours, which `keep_profile` would keep."""
        return bool(self._metadata.profile or self._metadata.hdr)

    @property
    def is_hdr(self) -> bool:
        return bool(self._metadata.hdr)

    @property
    def metadata(self) -> Metadata:
        """What to hand to `encode_image` along with the decoded pixels."""
        found = self._metadata
        if (self._cmyk or not self.keep_profile) and self.has_profile:
            found = found._replace(profile=b"", hdr=b"")
        if found.exif and not found.resolution and (tags := directory(found.exif)):
            found = found._replace(resolution=Resolution.of_tags(tags))
        is_oblong = found.resolution and found.resolution.x != found.resolution.y
        if self._orientation > 1 and (is_oblong or found.georeference or found.series):
            plan = pixels.turn(self._orientation).plan_batch([self._size], np.uint8)
            found = found.after(plan.record(0))
        return found

    def whole_if_clean(self, keep: Keep, keep_location: bool) -> bytes | None:
        """Give a file whose tags are part of its structure, if an output would drop none."""
        return None

    def by_planes(self) -> Self:
        """Give a source in which channels that are pages of their own are frames."""
        return self

    def with_pages_joined(self) -> Self:
        """Give a source in which grey pages that are all alike are the channels of one picture."""
        return self

    def at(self, frame: int) -> Self:
        """Give the source of another frame or page, whose shape and dtype may differ."""
        if frame == self.frame:
            return self
        if not 0 <= frame < self.frames:
            raise ImageError(f"{self.name}: no frame {frame}; it has 0 to {self.frames - 1}")
        other = copy.copy(self)
        other._select(frame)
        return other

    def shape(self, mode: Mode = "keep") -> tuple[int, int, int]:
        """Give the upright (height, width, channels) that `decode` returns at full size."""
        if mode not in _MODES:
            raise ImageError(f"Unknown mode {mode!r}. The modes are {', '.join(_MODES)}.")
        height, width = self._size if self._orientation < 5 else self._size[::-1]
        if mode == "mask":
            return height, width, 1 if self._indexed else self._channels - self._keyed
        return height, width, {"rgb": 3, "gray": 1}.get(mode, self._channels)

    def reduction_for(self, shrink: float) -> int:
        """Choose the `reduction` to decode at, for a plan that shrinks by `shrink` anyway."""
        return 1

    def decode(
        self, mode: Mode = "keep", window: Window | None = None, reduction: int = 1, frame: int = 0
    ) -> Array:
        """Decode into a new, upright HWC array.

        Outside `window`, an (x, y, width, height) of the full-size upright picture, the result may
        hold anything. `reduction` comes from `reduction_for` and divides each side, rounding up.
        `frame` counts on from this source's own.
        """
        if frame:
            return self.at(self.frame + frame).decode(mode, window, reduction)
        channels = self.shape(mode)[2]
        try:
            if self.reads_windows:
                check_size((*self._size, self._channels), self.dtype)
            image = self._read_pixels(mode == "mask", reduction)
            height, width = self._size
            if image.shape[:2] != (-(-height // reduction), -(-width // reduction)):
                raise ValueError("the picture is not of the size that its header gives")
        except MemoryError:
            raise
        except Exception as error:  # decoders raise all kinds on damaged data
            raise self._unreadable(error) from error
        return self._finished(image, mode, channels, window if reduction == 1 else None)

    def decode_window(self, window: Window, mode: Mode = "keep") -> Array:
        """Give just an (x, y, width, height) of the upright picture, which must hold it."""
        x, y, width, height = window
        if not self.reads_windows:
            return self.decode(mode, window)[y : y + height, x : x + width].copy()
        try:
            check_size((height, width, self._channels), self.dtype)
            image = self._read_window(mode == "mask", window)
        except MemoryError:
            raise
        except Exception as error:
            raise self._unreadable(error) from error
        return self._finished(image, mode, self.shape(mode)[2], None)

    def _finished(self, image: Array, mode: Mode, channels: int, window: Window | None) -> Array:
        profile, hdr = self._metadata.profile, self._metadata.hdr
        if self._cmyk:
            image = colour.cmyk_to_rgb(image, profile)
        image = pixels.upright(image, self._orientation)
        if mode == "mask":
            if self.white_is_zero:
                image[..., 0] = ~image[..., 0]
            return image // (255 // (2**self.bits - 1)) if self.bits < 8 else image
        # A profile for RGB cannot travel with grey pixels.
        if profile and self._channels >= 3 and (mode == "gray" or not self.keep_profile):
            colour.convert_to_srgb(_inside(image, window), profile)
        elif hdr and not self.keep_profile:
            colours = _inside(image, window)[..., : self._channels - self.alpha]
            colour.convert_hdr_to_srgb(colours, hdr)
        return image if channels == image.shape[2] else self._with_channels(image, channels)

    def _with_channels(self, image: Array, channels: int) -> Array:
        if self.alpha:
            image = pixels.flatten(image)
        if image.shape[2] == channels:
            return image
        if image.shape[2] == 1:
            return pixels.to_rgb(image)
        if image.shape[2] == 2:
            raise ImageError(f"{self.name}: two channels make no colour; read it in mode 'keep'")
        image = np.ascontiguousarray(image[..., :3])
        return image if channels == 3 else pixels.to_gray(image)

    def _select(self, frame: int) -> None:
        self.frame = frame
        try:
            self._read_header()
            if not self.reads_windows:  # or else the limit is on what is decoded at once
                check_size((*self._size, self._channels), self.dtype)
        except Exception as error:
            raise self._unreadable(error) from error
        if min(*self._size, self._channels) <= 0:
            height, width = self._size
            raise ImageError(f"{self.name}: the picture is empty ({width}×{height} pixels)")

    def _unreadable(self, error: Exception) -> PipelineError:
        if isinstance(error, StorageError):  # from reading a large file in parts
            return StorageError(*error.args)
        if isinstance(error, ImageError):
            return ImageError(f"{self.name}: {error}")
        return ImageError(f"{self.name}: cannot be read as {self.format.upper()}: {error}")


def check_size(shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    """Refuse an HWC picture, or NHWC frames, that would be too large to hold at once."""
    *frames, height, width, _ = shape
    if height * width > MAX_PIXELS or math.prod(shape) * dtype.itemsize > _MAX_BYTES:
        count = f"{frames[0]:,} frames of " if math.prod(frames) > 1 else ""
        remedy = (
            "write stills with --format npy, or add --first-frame"
            if count
            else "split it into tiles, as Tile can if it is a TIFF"
        )
        raise ImageError(
            f"{count}{width}×{height} pixels are over the limit of "
            f"{MAX_PIXELS / 1e6:.0f} megapixels or {_MAX_BYTES >> 30} GiB; {remedy}"
        )


def _inside(image: Array, window: Window | None) -> Array:
    if window is None:
        return image
    x, y, width, height = window
    return image[y : y + height, x : x + width]
