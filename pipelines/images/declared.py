"""Colours that a file declares by code points or chromaticities, in place of an ICC profile.

Each becomes a profile, which travels and is applied like any other. HDR has no such profile.
"""

import struct
from functools import lru_cache

import numpy as np

from .pixels import Array

Chromaticities = tuple[float, ...]  # x and y of white, red, green and blue
Curve = tuple[float, ...]  # the parameters of an ICC `para` tag: a gamma, or five numbers

_D65, _C, _D50 = (0.3127, 0.3290), (0.310, 0.316), np.array([0.9642, 1, 0.8249])
_P3 = (0.680, 0.320, 0.265, 0.690, 0.150, 0.060)
_SRGB = (*_D65, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06)
_ADOBE_RGB = (*_D65, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06)
# By their numbers in ITU-T H.273. Files use 2 for "unspecified", which viewers show as sRGB.
_PRIMARIES = {
    **dict.fromkeys((0, 1, 2), _SRGB),
    4: (*_C, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08),
    5: (*_D65, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06),
    **dict.fromkeys((6, 7), (*_D65, 0.630, 0.340, 0.310, 0.595, 0.155, 0.070)),
    8: (*_C, 0.681, 0.319, 0.243, 0.692, 0.145, 0.049),
    9: (*_D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, *_P3),
    12: (*_D65, *_P3),
    22: (*_D65, 0.630, 0.340, 0.295, 0.605, 0.155, 0.077),
}
SRGB_CURVE: Curve = (2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)
# Viewers show still pictures that have a video camera's curve with sRGB's.
_CURVES = {
    **dict.fromkeys((0, 1, 2, 6, 7, 13, 14, 15), SRGB_CURVE),
    4: (2.2,),
    5: (2.8,),
    8: (1.0,),
}
_PQ, _HLG = 16, 18
_PAPER_WHITE = 203  # nits, by ITU-R BT.2408
_BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)


def from_code_points(primaries: int, transfer: int, profile: bytes = b"") -> tuple[bytes, bytes]:
    """Give the profile and the HDR tag for what `nclx` or `cICP` says. Either may be empty.

    A `profile` that the file has too stands, unless the picture is HDR.
    """
    if profile and transfer not in (_PQ, _HLG):
        return profile, b""
    if primaries not in _PRIMARIES or transfer not in (*_CURVES, _PQ, _HLG):
        raise ValueError(
            f"its colours (primaries {primaries}, transfer {transfer}) are not supported; "
            "export it as sRGB"
        )
    if transfer in (_PQ, _HLG):
        return b"", bytes([primaries, transfer])
    return profile_of(_PRIMARIES[primaries], _CURVES[transfer]), b""


def adobe_rgb() -> bytes:
    return profile_of(_ADOBE_RGB, (563 / 256,))


def has_srgb_primaries(chromaticities: Chromaticities) -> bool:
    return np.allclose(chromaticities, _SRGB, atol=0.002)


@lru_cache(maxsize=16)
def profile_of(chromaticities: Chromaticities, curve: Curve) -> bytes:
    """Make an ICC profile. It is empty for sRGB, and for numbers that make no colour space."""
    if curve == SRGB_CURVE and has_srgb_primaries(chromaticities):
        return b""
    try:
        with np.errstate(all="raise"):
            adaptation, primaries = _matrices(chromaticities)
        para = b"para\0\0\0\0" + struct.pack(">H2x", 3 * (len(curve) > 1)) + _fixed_point(curve)
        tags = {b"chad": b"sf32\0\0\0\0" + _fixed_point(adaptation.ravel())}
        for name, xyz in zip(
            (b"wtpt", b"rXYZ", b"gXYZ", b"bXYZ"), (_D50, *primaries.T), strict=True
        ):
            tags[name] = b"XYZ \0\0\0\0" + _fixed_point(xyz)
    except (ArithmeticError, np.linalg.LinAlgError, struct.error):
        return b""
    tags |= dict.fromkeys((b"rTRC", b"gTRC", b"bTRC"), para)
    tags |= {b"desc": _text("Source RGB"), b"cprt": _text("None")}
    table, body, start = b"", b"", 132 + 12 * len(tags)
    for name, content in tags.items():
        table += struct.pack(">4sII", name, start + len(body), len(content))
        body += content
    header = struct.pack(
        ">I4xI12s3H6x4s28x", start + len(body), 4 << 24, b"mntrRGB XYZ ", 2025, 1, 1, b"acsp"
    )
    return (header + _fixed_point(_D50)).ljust(128, b"\0") + len(tags).to_bytes(4) + table + body


def _matrices(chromaticities: Chromaticities) -> tuple[Array, Array]:
    """Give the adaptation from this white to D50, and the primaries as columns of D50 XYZ."""
    x, y = np.reshape(chromaticities, (4, 2)).T
    xyz = np.array([x, y, 1 - x - y])
    white, primaries = xyz[:, 0] / y[0], xyz[:, 1:]
    gains = _BRADFORD @ _D50 / (_BRADFORD @ white)
    adaptation = np.linalg.solve(_BRADFORD, gains[:, None] * _BRADFORD)
    return adaptation, adaptation @ (primaries * np.linalg.solve(primaries, white))


def _fixed_point(values: Curve | Array) -> bytes:
    return struct.pack(f">{len(values)}i", *(round(value * 65536) for value in values))


def _text(text: str) -> bytes:
    return struct.pack(">4s4xII4sII", b"mluc", 1, 12, b"enUS", 2 * len(text), 28) + text.encode(
        "utf-16-be"
    )


def hdr_light(signal: Array, hdr: bytes) -> Array:
    """Turn grey or RGB from 0 to 1 into linear sRGB, in which paper white is 1."""
    primaries = _matrices(_PRIMARIES[hdr[0]])[1].astype(np.float32)
    is_rgb = signal.shape[2] == 3
    if hdr[1] == _PQ:  # both curves are those of ITU-R BT.2100
        root = signal ** (32 / 2523)
        ratio = np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)
        nits = 10_000 * ratio ** (8192 / 1305)
    else:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        scene = np.where(signal <= 0.5, signal**2 / 3, bright)
        nits = 1000 * scene * ((scene @ primaries[1])[..., None] if is_rgb else scene) ** 0.2
    light: Array = nits / _PAPER_WHITE
    return light @ np.linalg.solve(_matrices(_SRGB)[1], primaries).T if is_rgb else light
