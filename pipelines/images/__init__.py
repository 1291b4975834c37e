"""Image files to arrays and back.

`read_image` and `write_image` do the whole job. `open_image` reads a header alone, so that a plan
can be drawn before any pixel is decoded, and `encode_image` gives a file's bytes.
"""

from .copying import copy_unchanged
from .formats import EXTENSIONS, FORMATS, Format, find_format, sniff
from .masks import decode_mask, encode_mask_like, mask_format
from .metadata import Metadata
from .reading import open_image, read_image
from .source import MAX_PIXELS, Mode, Source
from .tiff import encode_stack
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
    "copy_unchanged",
    "decode_mask",
    "encode_image",
    "encode_mask",
    "encode_mask_like",
    "encode_stack",
    "find_format",
    "is_stretched",
    "mask_format",
    "open_image",
    "read_image",
    "sniff",
    "write_image",
]
