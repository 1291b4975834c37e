"""A stored file as a stream that can seek, for formats of which only parts are read."""

import io
from typing import Any

from .base import Storage

_LARGEST_PART = 1 << 26


class SeekableFile(io.RawIOBase):
    """Asks the storage for each part by itself, so that no file is left open."""

    def __init__(self, storage: Storage, path: str, size: int) -> None:
        self._storage, self._path, self._size, self._position = storage, path, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def read(self, size: int = -1, /) -> bytes:
        left = self._size - self._position
        size = left if size < 0 else min(size, left)
        data = self._storage.read_part(self._path, self._position, size) if size > 0 else b""
        self._position += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(min(len(buffer), _LARGEST_PART))
        buffer[: len(data)] = data
        return len(data)
