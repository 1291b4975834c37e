"""A file's content: its bytes, or for a large TIFF a stream from which parts are read."""

import io
from typing import TypeAlias

from ..storage import SeekableFile, Storage
from .formats import FORMATS, sniff

LARGE_FILE = 1 << 26
_TIFF = FORMATS["tiff"].extensions


class LargeFile:
    """Gives slices as bytes do."""

    def __init__(self, storage: Storage, path: str, size: int) -> None:
        least = 1 << (20 if storage.is_remote else 16)
        self.stream, self._size = io.BufferedReader(SeekableFile(storage, path, size), least), size

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, part: slice) -> bytes:
        start, stop, _ = part.indices(self._size)
        self.stream.seek(start)
        return self.stream.read(max(stop - start, 0))


Content: TypeAlias = bytes | LargeFile


def large_file(storage: Storage, path: str) -> LargeFile | None:
    """Open a file, if it is a TIFF that is better not held in memory."""
    may_be = path.lower().endswith(_TIFF) and storage.has_parts
    if may_be and (file := storage.stat(path)) and file.size > LARGE_FILE:
        large = LargeFile(storage, path, file.size)
        return large if sniff(large[:64]) == "tiff" else None
    return None


def read_content(storage: Storage, path: str) -> Content:
    """Give what `open_image` takes."""
    return large_file(storage, path) or storage.read(path)
