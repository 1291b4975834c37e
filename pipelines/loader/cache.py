"""Decoded pixels, kept in memory or in a memory-mapped folder.

Neither cache evicts: under shuffling every image is as likely to be wanted as any other.
"""

import hashlib
import mmap
import os
import shutil
import struct
import threading
import zlib
from abc import ABC, abstractmethod
from contextlib import suppress
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock
from pydantic import ByteSize, TypeAdapter, ValidationError

from ..errors import PipelineError
from ..images.pixels import Array
from ..storage import LocalStorage
from .order import ranks_here
from .sources import ImageFile

FORMAT_VERSION = 1
_MAGIC = b"gluonaug pixel cache"
_HEADER = struct.Struct(f"<{len(_MAGIC)}sI")
_FIELDS = struct.Struct("<16sQ3I4sQ")  # digest, offset, shape, dtype, sum of the pixels
_ENTRY_SIZE = _FIELDS.size + 4  # with a CRC of the fields
_ALIGNMENT = 64


class Key(NamedTuple):
    """Which pixels are meant."""

    file: tuple[object, ...]
    version: tuple[int, ...]


def key_of(file: ImageFile, *settings: object) -> Key | None:
    """Identify a file's present content without reading it; None if it is out of reach."""
    storage, path = file
    address = f"{storage.address}/{path}"
    try:
        if isinstance(storage, LocalStorage):
            # Unlike the modification time, the change time cannot be carried over by a copy.
            status = os.stat(address := storage.locate(path))  # noqa: PTH116
            version = status.st_size, status.st_mtime_ns, status.st_ctime_ns
            return Key((address, *settings), version)
        found = storage.stat(path)
    except OSError:
        return None
    return Key((address, *settings), (found.stamp,)) if found else None


class Cache(ABC):
    """Threads may share a cache. What it hands out is read-only."""

    def __init__(self, budget: int) -> None:
        self.budget, self.used = budget, 0
        self._lock = threading.Lock()

    def has_room(self, size: int) -> bool:
        return self.used + size <= self.budget

    @abstractmethod
    def get(self, key: Key) -> Array | None:
        """Give the pixels, if they are kept and the file has not changed since."""

    @abstractmethod
    def put(self, key: Key, image: Array) -> None:
        """Keep the pixels if there is room. The caller must not change them afterwards."""


class MemoryCache(Cache):
    def __init__(self, budget: int) -> None:
        super().__init__(budget)
        self._images: dict[object, tuple[object, Array]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return MemoryCache, (self.budget,)

    def get(self, key: Key) -> Array | None:
        version, image = self._images.get(key.file, (None, None))
        if version == key.version:
            return image
        if image is not None:
            with self._lock:
                self._forget(key)
        return None

    def put(self, key: Key, image: Array) -> None:
        with self._lock:
            self._forget(key)
            if self.has_room(image.nbytes):
                image.flags.writeable = False
                self._images[key.file] = key.version, image
                self.used += image.nbytes

    def _forget(self, key: Key) -> None:
        if kept := self._images.pop(key.file, None):
            self.used -= kept[1].nbytes


class FolderCache(Cache):
    """Two files that only grow: the pixels, and an index of entries of one size.

    Writers take turns under a file lock, and add the entry after the pixels, so a killed one leaves
    at most a tail that the next overwrites. Checksums catch what a power cut leaves.
    """

    def __init__(self, folder: Path, budget: int | None) -> None:
        self._folder = folder.expanduser().absolute()
        try:
            self._open(budget)
        except OSError as error:
            raise PipelineError(f"{folder}: cannot hold a cache: {error.strerror}") from error

    def __reduce__(self) -> tuple[Any, ...]:
        return FolderCache, (self._folder, self.budget)

    def _open(self, budget: int | None) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        super().__init__(budget or 0)
        self._process, self._turn = os.getpid(), FileLock(self._folder / "gluonaug.lock")
        self._entries: dict[bytes, bytes] = {}
        self._verified: set[bytes] = set()
        self._map: mmap.mmap | bytes = b""
        self._read_to = _HEADER.size
        with self._turn:
            self._index, self._pixels = self._file("gluonaug.index"), self._file("gluonaug.pixels")
            self._check_header()
            self._catch_up()
        if budget is None:
            self.budget = (self.used + shutil.disk_usage(self._folder).free) // 2

    def _file(self, name: str) -> Any:
        path = self._folder / name
        path.touch()
        return path.open("r+b", buffering=0)

    def __del__(self) -> None:
        for name in ("_index", "_pixels"):
            if file := vars(self).get(name):
                file.close()

    def _check_header(self) -> None:
        header = self._index.read(_HEADER.size)
        if len(header) < _HEADER.size or not any(header):
            _write(self._index, 0, _HEADER.pack(_MAGIC, FORMAT_VERSION))
            return
        magic, version = _HEADER.unpack(header)
        if magic != _MAGIC:
            raise PipelineError(f"{self._folder}: the cache is damaged. Delete its folder.")
        if version != FORMAT_VERSION:
            raise PipelineError(
                f"{self._folder}: the cache has format version {version}, not {FORMAT_VERSION}. "
                "Upgrade gluonaug, or use another folder."
            )

    def _catch_up(self) -> None:
        """Read the entries added since last time, up to the first that is incomplete."""
        self._index.seek(self._read_to)
        tail = self._index.read()
        for start in range(0, len(tail) - _ENTRY_SIZE + 1, _ENTRY_SIZE):
            fields = tail[start : start + _FIELDS.size]
            if _sealed(fields) != tail[start : start + _ENTRY_SIZE]:
                break
            digest, offset, *shape, dtype, _ = _FIELDS.unpack(fields)
            self._entries[digest] = fields
            size = prod(shape) * np.dtype(dtype.strip()).itemsize
            self.used = max(self.used, offset + size + -size % _ALIGNMENT)
            self._read_to += _ENTRY_SIZE

    def get(self, key: Key) -> Array | None:
        if self._process != os.getpid():  # a forked child must not share file positions
            self.__del__()
            self._open(self.budget)
        digest = _digest(key)
        if digest not in self._entries:
            with self._lock:
                self._catch_up()
        if (fields := self._entries.get(digest)) is None:
            return None
        _, offset, *shape, name, total = _FIELDS.unpack(fields)
        dtype, mapped = np.dtype(name.strip()), self._map
        end = offset + prod(shape) * dtype.itemsize
        if len(mapped) < end <= os.fstat(self._pixels.fileno()).st_size:
            mapped = self._map = mmap.mmap(self._pixels.fileno(), 0, access=mmap.ACCESS_READ)
        if end <= len(mapped):
            image: Array = np.ndarray(shape, dtype, mapped, offset)
            if fields in self._verified or _total(image) == total:
                self._verified.add(fields)
                return image
        self._entries.pop(digest, None)
        return None

    def put(self, key: Key, image: Array) -> None:
        image, digest = np.ascontiguousarray(image), _digest(key)
        rest = (*image.shape, image.dtype.str.encode().ljust(4), _total(image))
        try:
            with self._lock, self._turn:
                self._catch_up()
                if digest not in self._entries and self.has_room(image.nbytes):
                    fields = _FIELDS.pack(digest, self.used, *rest)
                    _write(self._pixels, self.used, image.data.cast("B"))
                    _write(self._index, self._read_to, _sealed(fields))
                    self._catch_up()
                    self._verified.add(fields)
        except OSError:  # A full disk ends the filling, not the training.
            self.budget = 0


def _digest(key: Key) -> bytes:
    return hashlib.blake2b(ascii(tuple(key)).encode(), digest_size=16).digest()


def _sealed(fields: bytes) -> bytes:
    return fields + zlib.crc32(fields).to_bytes(4)


def _total(image: Array) -> int:
    """A checksum at the speed of memory, which is enough to notice lost or foreign blocks."""
    data = image.reshape(-1).view(np.uint8)
    whole = len(data) // 8 * 8
    return int(data[:whole].view(np.uint64).sum()) ^ zlib.crc32(data[whole:].data)


def _write(file: Any, position: int, data: bytes | memoryview) -> None:
    file.seek(position)
    rest = memoryview(data)
    while rest:
        rest = rest[file.write(rest) :]


def open_cache(cache: bool | str | os.PathLike[str] | None, size: int | str | None) -> Cache | None:
    """Make the cache that a loader's `cache` and `cache_size` ask for."""
    try:
        budget = None if size is None else int(TypeAdapter(ByteSize).validate_python(size))
    except ValidationError:
        raise PipelineError(
            f'cache_size={size!r} is not valid: give bytes, or a size such as "8 GB".'
        ) from None
    if cache is None or cache is False:
        return None
    if cache is True or (isinstance(cache, str) and cache.lower() in ("memory", "ram")):
        return MemoryCache(_memory() // (4 * ranks_here()) if budget is None else budget)
    if not isinstance(cache, str | os.PathLike) or not cache or "://" in os.fspath(cache):
        raise PipelineError(f'cache={cache!r} is not valid: give "memory" or a local folder.')
    return FolderCache(Path(cache), budget)


def _memory() -> int:
    """The bytes that this machine or container has."""
    limits = []
    with suppress(AttributeError, ValueError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limits, default=8 << 30)
