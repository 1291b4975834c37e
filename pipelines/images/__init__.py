"""Image files to arrays and back.

`read_image` and `write_image` do the whole job. `open_image` reads a header alone, so that a plan
can be drawn before any pixel is decoded, and `encode_image` gives a file's bytes.
"""

from .content import Content, large_file, read_content
from .copying import copy_unchanged
from .fitting import Background, Picture, background_rgb, is_stretched
from .formats import EXTENSIONS, FORMATS, Format, find_format, sniff
from .masks import decode_mask, encode_mask, encode_mask_like, mask_format
from .metadata import Keep, Metadata
from .reading import open_image, read_image
from .source import MAX_PIXELS, WINDOW_BYTES, Mode, Source, check_size
from .writing import PALETTE_FORMATS, Encoding, encode_image, encode_pictures, write_image

__all__ = [
    "EXTENSIONS",
    "FORMATS",
    "MAX_PIXELS",
    "PALETTE_FORMATS",
    "WINDOW_BYTES",
    "Background",
    "Content",
    "Encoding",
    "Format",
    "Keep",
    "Metadata",
    "Mode",
    "Picture",
    "Source",
    "background_rgb",
    "check_size",
    "copy_unchanged",
    "decode_mask",
    "encode_image",
    "encode_mask",
    "encode_mask_like",
    "encode_pictures",
    "find_format",
    "is_stretched",
    "large_file",
    "mask_format",
    "open_image",
    "read_content",
    "read_image",
    "sniff",
    "write_image",
]
