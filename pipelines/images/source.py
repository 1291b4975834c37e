"""An opened image file: everything about reading that does not depend on the format."""

import copy
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, Literal, Self, get_args

import numpy as np

from ..errors import ImageError
from . import colour, pixels
from .metadata import Metadata
from .pixels import Array, Window

Mode = Literal["keep", "rgb", "gray", "mask"]
_MODES = get_args(Mode)

MAX_PIXELS = 2**29  # 537 megapixels
_MAX_BYTES = 8 * MAX_PIXELS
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
        return bool(self._metadata.profile)

    @property
    def metadata(self) -> Metadata:
        """What to hand to `encode_image` along with the decoded pixels."""
        stays = self.keep_profile and not self._cmyk
        if self._metadata.profile and not stays:
            return replace(self._metadata, profile=b"")
        return self._metadata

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
            image = self._read_pixels(mode == "mask", reduction)
            if image.shape[:2] != tuple(-(-side // reduction) for side in self._size):
                raise ValueError("the picture is not of the size that its header gives")
        except MemoryError:
            raise
        except Exception as error:  # decoders raise all kinds on damaged data
            raise self._unreadable(error) from error
        profile = self._metadata.profile
        if self._cmyk:
            image = colour.cmyk_to_rgb(image, profile)
        image = pixels.upright(image, self._orientation)
        if mode == "mask":
            if self.white_is_zero:
                image[..., 0] = ~image[..., 0]
            return image // (255 // (2**self.bits - 1)) if self.bits < 8 else image
        # A profile for RGB cannot travel with grey pixels.
        if profile and self._channels >= 3 and (mode == "gray" or not self.keep_profile):
            colour.convert_to_srgb(_inside(image, window, reduction), profile)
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
        except Exception as error:
            raise self._unreadable(error) from error
        height, width = self._size
        size = height * width * self._channels * self.dtype.itemsize
        if size <= 0:
            raise ImageError(f"{self.name}: the picture is empty ({width}×{height} pixels)")
        if height * width > MAX_PIXELS or size > _MAX_BYTES:
            raise ImageError(
                f"{self.name}: {width}×{height} pixels are over the limit of "
                f"{MAX_PIXELS / 1e6:.0f} megapixels or {_MAX_BYTES >> 30} GiB; split it into tiles"
            )

    def _unreadable(self, error: Exception) -> ImageError:
        return ImageError(f"{self.name}: cannot be read as {self.format.upper()}: {error}")


def _inside(image: Array, window: Window | None, reduction: int) -> Array:
    if window is None or reduction > 1:
        return image
    x, y, width, height = window
    return image[y : y + height, x : x + width]
