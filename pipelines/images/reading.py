"""Opening a file with the reader that its content calls for."""

import os
from pathlib import Path

from ..errors import ImageError
from ..storage import open_storage
from .content import Content
from .formats import FORMATS, sniff
from .heic import HeicSource
from .jpeg import JpegSource
from .npy import NpySource
from .pillow import PillowSource
from .pixels import Array
from .png import PngSource
from .source import Mode, Source

_READERS: dict[str, type[Source]] = {
    "jpeg": JpegSource,
    "png": PngSource,
    "heic": HeicSource,
    "npy": NpySource,
}


def open_image(data: Content, name: str = "image", *, keep_profile: bool = False) -> Source:
    """Read the header of a file's bytes. Errors call the file `name`.

    Colours are decoded to sRGB, unless `keep_profile` promises that the source's `metadata` goes to
    `encode_image` with them.
    """
    if not isinstance(data, bytes) or (format := sniff(data)) == "tiff":
        from .tiff import TiffSource  # tifffile takes a while to import

        return TiffSource(data, name, "tiff", keep_profile)
    if format is None:
        problem = f"not an image in a known format ({', '.join(FORMATS)})"
        raise ImageError(f"{name}: {problem if data else 'the file is empty'}")
    return _READERS.get(format, PillowSource)(data, name, format, keep_profile)


def read_image(
    source: str | os.PathLike[str] | bytes, mode: Mode = "keep", *, frame: int = 0
) -> Array:
    """Read a file, a URL or a file's bytes as an upright HWC array in sRGB.

    `mode` is "keep" for the file's own channels, "rgb" or "gray" for three or one (with alpha laid
    over white), or "mask" for the stored values, such as palette indices. Depth is always kept.
    `frame` chooses a further frame or page. A missing or damaged file raises `ImageError`.
    """
    if isinstance(source, bytes | bytearray | memoryview):
        return open_image(bytes(source)).decode(mode, frame=frame)
    file = open_storage(source)
    try:
        data = file.read("") if file.is_remote else Path(source).read_bytes()  # which may be a pipe
    except OSError as error:
        raise ImageError(f"{file.name}: {error.strerror}") from error
    return open_image(data, file.name).decode(mode, frame=frame)
