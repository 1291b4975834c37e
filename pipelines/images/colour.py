"""Colour management: CMYK and profiled RGB to sRGB.

Nearly every RGB profile is three curves and a matrix. Those are applied here, because Pillow's
LittleCMS binding takes twice as long as decoding a JPEG does, and is limited to 8 bits.
"""

import contextlib
import io
import struct
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

from ...transforms import support
from .declared import hdr_light
from .pixels import Array, bands, rounded, to_pillow, white_of

# The sRGB primaries as columns, in the D50 XYZ space that profiles refer to.
_SRGB_TO_XYZ = np.array(
    [[0.43607, 0.38515, 0.14307], [0.22249, 0.71687, 0.06061], [0.01392, 0.09708, 0.71410]]
)
_LEVELS = np.linspace(0, 1, 65536)


def profile_fits(profile: bytes, colours: int) -> bool:
    """Tell whether a profile describes pixels of this many colour channels."""
    return profile[16:20] == {1: b"GRAY", 3: b"RGB ", 4: b"CMYK"}.get(colours)


def cmyk_to_rgb(inks: Array, profile: bytes) -> Array:
    """Convert 8-bit inks through their profile, or without one as (1 - C)(1 - K). Alpha stays."""
    if inks.shape[2] > 4:
        return np.dstack([cmyk_to_rgb(inks[..., :4], profile), inks[..., 4:]])
    image = Image.frombytes("CMYK", inks.shape[1::-1], inks.tobytes())
    transform = _littlecms(profile, "CMYK") if profile_fits(profile, 4) else None
    return np.array(transform.apply(image) if transform else image.convert("RGB"))


def convert_to_srgb(image: Array, profile: bytes) -> None:
    """Convert the first three channels of an unsigned or floating-point image in place."""
    if not profile_fits(profile, 3) or image.dtype.kind not in "uf" or not image.size:
        return
    if shaper := _shaper(profile):
        if not shaper.is_srgb:
            shaper.apply(image)
    elif transform := _littlecms(profile, "RGB"):
        level = white_of(image.dtype) / 255
        for rows in bands(image):
            # Deeper samples move as their nearest 8-bit colour does, and keep their fine steps.
            fine = image[rows, :, :3] / level
            coarse = rounded(fine.clip(0, 255), np.uint8)
            moved = fine - coarse + np.asarray(transform.apply(to_pillow(coarse)))
            image[rows, :, :3] = rounded(moved.clip(0, 255) * level, image.dtype)


def convert_grey_to_srgb(image: Array, profile: bytes) -> None:
    """Give the first channel of an 8-bit or 16-bit image sRGB's curve, in place."""
    if profile_fits(profile, 1) and image.dtype in (np.uint8, np.uint16):
        with contextlib.suppress(struct.error, LookupError, ValueError):  # as viewers do
            white = int(white_of(image.dtype))
            light = _curve(_tags(profile)[b"kTRC"])[:: 65535 // white]
            image[..., 0] = rounded(_srgb(light) * white, image.dtype)[image[..., 0]]


def convert_hdr_to_srgb(colours: Array, hdr: bytes) -> None:
    """Convert grey or RGB in place. Paper white becomes white, and so does all that is brighter."""
    white = white_of(colours.dtype)
    for rows in bands(colours):
        light = hdr_light(colours[rows] / np.float32(white), hdr)
        colours[rows] = rounded(_srgb(light.clip(0, 1)) * white, colours.dtype)


@dataclass(frozen=True)
class _Shaper:
    """A profile of curves and a matrix."""

    curves: Array  # (65536, 3) linear light for each 16-bit level
    matrix: Array  # linear light to linear sRGB
    shares: Array  # both in one, for 8-bit levels
    is_srgb: bool

    def apply(self, image: Array) -> None:
        if image.dtype == np.uint8 and image.strides[2] == 1:
            support.recolour(image, self.shares, _srgb_table())
            return
        white = white_of(image.dtype)
        for rows in bands(image):
            colours = np.nan_to_num(image[rows, :, :3] / np.float32(white)).clip(0, 1)
            light = self.curves[rounded(colours * 65535, np.uint16), range(3)] @ self.matrix.T
            image[rows, :, :3] = rounded(_srgb(light.clip(0, 1)) * white, image.dtype)


@lru_cache(maxsize=32)
def _shaper(profile: bytes) -> _Shaper | None:
    """Read a profile's curves and matrix, unless it is of another kind or damaged."""
    try:
        tags = _tags(profile)
        if b"A2B0" in tags:
            return None
        primaries = [_fixed_point(tags[name][8:20]) for name in (b"rXYZ", b"gXYZ", b"bXYZ")]
        curves = np.stack([_curve(tags[name]) for name in (b"rTRC", b"gTRC", b"bTRC")], axis=1)
        matrix = np.linalg.solve(_SRGB_TO_XYZ, np.transpose(primaries))
    except (struct.error, LookupError, ValueError):
        return None
    coarse = curves[::257]
    is_srgb = np.allclose(matrix, np.eye(3), atol=0.002) and np.allclose(
        _srgb(coarse), _LEVELS[::257, None], atol=1 / 255
    )
    return _Shaper(curves.astype(np.float32), matrix, support.light_shares(coarse, matrix), is_srgb)


def _tags(profile: bytes) -> dict[bytes, bytes]:
    (count,) = struct.unpack_from(">I", profile, 128)
    rows = struct.iter_unpack(">4sII", profile[132 : 132 + 12 * count])
    return {name: profile[start : start + size] for name, start, size in rows}


@lru_cache(maxsize=4)  # a profile's three curves are usually one
def _curve(tag: bytes) -> Array:
    """Evaluate a `curv` or `para` tag at every 16-bit level."""
    if tag.startswith(b"curv"):
        points = np.frombuffer(tag, ">u2", int.from_bytes(tag[8:12]), 12)
        if len(points) < 2:
            return _LEVELS ** float(points[0] / 256 if len(points) else 1)
        return np.asarray(np.interp(_LEVELS, np.linspace(0, 1, len(points)), points / 65535))
    kind = int.from_bytes(tag[8:10])
    given = _fixed_point(tag[12 : 12 + 4 * (1, 3, 4, 5, 7)[kind]]).tolist()
    gamma, a, b, c, d, e, f = given + [1, 1, 0, 0, 0, 0, 0][len(given) :]
    power = np.maximum(a * _LEVELS + b, 0) ** gamma
    light = power + c if kind < 3 else np.where(d <= _LEVELS, power + e, c * _LEVELS + f)
    return np.asarray(light.clip(0, 1))


def _fixed_point(data: bytes) -> Array:
    return np.asarray(np.frombuffer(data, ">i4") / 65536)


def _srgb(light: Array) -> Array:
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


@lru_cache(maxsize=1)
def _srgb_table() -> Array:
    return rounded(_srgb(_LEVELS) * 255, np.uint8)


@lru_cache(maxsize=8)
def _littlecms(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """Build a transform to sRGB. A damaged profile is ignored, as viewers do."""
    flags = ImageCms.Flags.BLACKPOINTCOMPENSATION | ImageCms.Flags.NOCACHE  # threads share it
    try:
        return ImageCms.buildTransform(
            io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB", flags=flags
        )
    except ImageCms.PyCMSError:
        return None
