"""Image files to arrays and back.

`read_image` and `write_image` do the whole job. `open_image` reads a header alone, so that a plan
can be drawn before any pixel is decoded, and `encode_image` gives a file's bytes.
"""

from .formats import EXTENSIONS, FORMATS, Format, find_format, sniff
from .metadata import Metadata
from .reading import open_image, read_image
from .source import MAX_PIXELS, Mode, Source
from .writing import (
    Background,
    background_rgb,
    encode_image,
    encode_mask,
    is_stretched,
    write_image,
)

__all__ = [
    "EXTENSIONS",
    "FORMATS",
    "MAX_PIXELS",
    "Background",
    "Format",
    "Metadata",
    "Mode",
    "Source",
    "background_rgb",
    "encode_image",
    "encode_mask",
    "find_format",
    "is_stretched",
    "open_image",
    "read_image",
    "sniff",
    "write_image",
]
