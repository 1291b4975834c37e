"""HEIC, through the optional pillow-heif."""

import io
import re
from typing import Any

import numpy as np

from . import declared
from .metadata import Metadata, Samples
from .pixels import Array, unpremultiplied, with_channels
from .source import Source


def _library() -> Any:
    try:
        import pillow_heif
    except ImportError:
        raise ValueError('it needs an extra: pip install "gluonaug[heif]"') from None
    return pillow_heif


class HeicSource(Source):
    """A HEIC file. The decoder turns it upright, so the EXIF orientation is not applied again."""

    _pictures: list[Any]

    def _read_header(self) -> None:
        if not self.frame:
            file = _library().open_heif(io.BytesIO(self.data), convert_hdr_to_8bit=False)
            self._pictures = sorted(file, key=lambda picture: not picture.info["primary"])
        picture = self._pictures[self.frame]
        layout, _, bits = picture.mode.partition(";")
        self._size, self._channels, self.alpha = picture.size[::-1], len(layout), picture.has_alpha
        self.dtype = np.dtype(np.uint16 if bits else np.uint8)
        profile, exif, xmp = (picture.info.get(k) or b"" for k in ("icc_profile", "exif", "xmp"))
        hdr, samples = b"", Samples(picture.info["bit_depth"])
        if nclx := picture.info.get("nclx_profile"):
            code_points = nclx["color_primaries"], nclx["transfer_characteristics"]
            profile, hdr = declared.from_code_points(*code_points)
        self._metadata = Metadata(profile, exif, xmp, lossy=True, hdr=hdr, samples=samples)
        self.has_extras = bool(picture.info.get("aux") or picture.info.get("depth_images"))

    @property
    def is_upright(self) -> bool:
        """Whether the pixels are stored as they are shown."""
        return not re.search(rb"irot[\1-\3]|imir", self.data[: 2**16])

    def _count_frames(self) -> int:
        return len(self._pictures)

    def _read_pixels(self, mask: bool, reduction: int) -> Array:
        picture = self._pictures[self.frame]
        image = with_channels(np.array(picture))
        if self.dtype == np.uint16:  # the decoder only shifts, which leaves white short of 65535
            image |= image >> int(picture.info["bit_depth"])
        return unpremultiplied(image) if picture.premultiplied_alpha else image


def encode(
    image: Array,
    bits: int,
    quality: int | None,
    hdr: bytes,
    profile: bytes,
    exif: bytes,
    xmp: bytes,
) -> bytes:
    """Encode grey, RGB or RGBA. Sixteen bits are stored as `bits`. No quality means lossless."""
    height, width, channels = image.shape
    mode = {1: "L", 3: "RGB", 4: "RGBA"}[channels] + (";16" if image.dtype == np.uint16 else "")
    colours = {}
    if hdr or quality is None:  # matrix 0 stores RGB itself, and 6 is the usual one
        primaries, transfer = hdr or (1, 13)
        colours = {"color_primaries": primaries, "transfer_characteristics": transfer}
        colours["matrix_coefficients"] = 0 if quality is None and channels > 1 else 6
    file = io.BytesIO()
    _library().encode(
        mode,
        (width, height),
        image.tobytes(),
        file,
        quality=-1 if quality is None else quality,
        bit_depth=bits,
        chroma=444 if quality is None or quality >= 90 else 420,
        icc_profile=profile or None,
        exif=b"Exif\0\0" + exif if exif else None,
        xmp=xmp or None,
        **colours,
    )
    return file.getvalue()
