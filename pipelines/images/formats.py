"""The file formats: how each is recognised, and what it can hold."""

import re
from dataclasses import dataclass

from ...transforms import support
from ..errors import ImageError


@dataclass(frozen=True)
class Format:
    """A file format. New files get the first of its `extensions`."""

    name: str
    extensions: tuple[str, ...]
    signature: bytes  # a pattern for the start of a file
    alpha: bool = True
    profile: bool = True  # can embed an ICC profile
    dtypes: tuple[str, ...] | None = ("uint8",)  # shallowest first; None holds any array
    animates: bool = False
    hdr: bool = False  # can say that its values are PQ or HLG
    max_side: int = 2**31 - 1

    @property
    def extension(self) -> str:
        """The usual extension, with its dot."""
        return self.extensions[0]


_DEEP = ("uint8", "uint16")
_BRANDS = rb"....ftyp(?:....){0,8}?"  # the major brand, a version, then compatible brands

FORMATS = {
    format.name: format
    for format in (
        Format(
            "jpeg", (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"), rb"\xff\xd8\xff",
            alpha=False, max_side=65500,
        ),
        Format(
            "png", (".png", ".apng"), rb"\x89PNG\r\n\x1a\n", dtypes=_DEEP, animates=True, hdr=True
        ),
        Format("webp", (".webp",), rb"RIFF....WEBP", animates=True, max_side=16383),
        Format("tiff", (".tif", ".tiff"), rb"II[*+]\0|MM\0[*+]", dtypes=None),
        Format("bmp", (".bmp",), rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0", profile=False),
        Format("gif", (".gif",), rb"GIF8[79]a", profile=False, animates=True, max_side=65535),
        Format(
            "avif", (".avif",), _BRANDS + rb"avi[fs]",
            dtypes=_DEEP, animates=True, hdr=True, max_side=32768,
        ),
        Format(
            "heic", (".heic", ".heif", ".hif"), _BRANDS + rb"he[iv][cxms]", dtypes=_DEEP, hdr=True
        ),
        Format(
            "ppm", (".ppm", ".pgm", ".pbm", ".pnm"), rb"P[1-6]\s+[#\d]",
            alpha=False, profile=False, dtypes=_DEEP,
        ),
        Format("npy", (".npy",), rb"\x93NUMPY", profile=False, dtypes=None),
    )
}  # fmt: skip

# The name of the format that each lower-case extension stands for.
EXTENSIONS = {suffix: format.name for format in FORMATS.values() for suffix in format.extensions}

_SIGNATURES = re.compile(
    b"|".join(b"(?P<%s>%s)" % (name.encode(), f.signature) for name, f in FORMATS.items()),
    re.DOTALL,
)


def sniff(data: bytes) -> str | None:
    """Name the format of a file from its first 64 bytes, or give None if it is no image.

    >>> sniff(b"GIF89a"), sniff(b"Dear reader")
    ('gif', None)
    """
    match = _SIGNATURES.match(data)
    return match.lastgroup if match else None


def find_format(name: str) -> Format:
    """Look a format up by its name or by an extension, in any letter case.

    >>> find_format("JPG").name
    'jpeg'
    """
    if name in FORMATS:
        return FORMATS[name]
    word = name.lower().removeprefix(".")
    if format := FORMATS.get(EXTENSIONS.get(f".{word}", word)):
        return format
    raise ImageError(
        f"Unknown image format {name!r}.{support.suggest(word, FORMATS)} "
        f"The formats are {', '.join(FORMATS)}."
    )
