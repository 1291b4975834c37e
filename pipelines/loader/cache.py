"""Decoded pixels or re-packed files, kept in memory or in a memory-mapped folder.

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
from collections.abc import Callable
from math import prod
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np
from filelock import FileLock
from pydantic import ByteSize, TypeAdapter, ValidationError

from ...transforms import support
from ..errors import PipelineError
from ..images.pixels import Array
from .files import Encoded

Form: TypeAlias = Literal["pixels", "jpeg"]
"""What is kept of a file: its decoded pixels, or its bytes, with a JPEG's re-packed in tiles."""

_HEADER = struct.Struct("<20sI")  # magic, version
_FIELDS = struct.Struct("<16sQ3I4sQ")  # digest, offset, shape, dtype, checksum of the data
_ENTRY_SIZE = _FIELDS.size + 4  # with a CRC of the fields
_ALIGNMENT = 64


class _Format(NamedTuple):
    """Each form has files of its own, so that none ever changes what the other has written."""

    magic: bytes
    version: int
    index_file: str
    data_file: str


_FORMATS: dict[Form, _Format] = {
    "pixels": _Format(b"gluonaug pixel cache", 1, "gluonaug.index", "gluonaug.pixels"),
    "jpeg": _Format(b"gluonaug tiled cache", 1, "gluonaug.jpeg-index", "gluonaug.jpeg-data"),
}


class Key(NamedTuple):
    """Which pixels are meant."""

    file: tuple[object, ...]
    version: tuple[int, ...]


def key_of(file: Encoded, *settings: object) -> Key | None:
    """Identify a file's present content without reading it; None if it is out of reach."""
    found = file.identify()
    return found and Key((found[0], *settings), found[1])


class Cache(ABC):
    """Threads may share a cache. It holds arrays of three axes, and hands them out read-only."""

    def __init__(self, form: Form, budget: int) -> None:
        self.form, self.budget, self.used = form, budget, 0
        self._lock = threading.Lock()

    def has_room(self, size: int) -> bool:
        return self.used + size <= self.budget

    def settle(self) -> None:  # noqa: B027 (most caches have nothing to do)
        """Take note of ranks that have been started since the cache was made."""

    def attach(self) -> None:  # noqa: B027
        """Get ready for this process, before several of its threads come at once."""

    @abstractmethod
    def get(self, key: Key) -> Array | None:
        """Give the array, if it is kept and the file has not changed since."""

    @abstractmethod
    def put(self, key: Key, image: Array) -> None:
        """Keep an array if there is room. The caller must not change it afterwards."""


class MemoryCache(Cache):
    def __init__(self, form: Form, budget: int) -> None:
        super().__init__(form, budget)
        self._images: dict[object, tuple[object, Array]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return MemoryCache, (self.form, self.budget)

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


class _ShareOfMemory(MemoryCache):
    """A quarter of the memory, divided among the ranks on this machine."""

    def __init__(self, form: Form | Literal["auto"], form_for: Callable[[int], Form]) -> None:
        self._wanted, self._form_for, self._ranks = form, form_for, 0
        self.settle()

    def __reduce__(self) -> tuple[Any, ...]:
        return _ShareOfMemory, (self._wanted, self._form_for)

    def settle(self) -> None:
        if self._ranks < (ranks := support.ranks_here()):
            self._ranks, budget = ranks, _memory() // (4 * ranks)
            form = self._form_for(budget) if self._wanted == "auto" else self._wanted
            super().__init__(form, budget)


class FolderCache(Cache):
    """Two files that only grow: the data, and an index of entries of one size.

    Writers take turns under a file lock, and add the entry after the data, so a killed one leaves
    at most a tail that the next overwrites. Checksums catch what a power cut leaves.
    """

    def __init__(self, folder: Path, form: Form, budget: int | None) -> None:
        self._folder, self._format = folder.absolute(), _FORMATS[form]
        self._open(form, budget)

    def __reduce__(self) -> tuple[Any, ...]:
        return FolderCache, (self._folder, self.form, self.budget)

    def _open(self, form: Form, budget: int | None) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        super().__init__(form, budget or 0)
        self._process, self._turn = os.getpid(), FileLock(self._folder / "gluonaug.lock")
        self._entries: dict[bytes, bytes] = {}
        self._verified: set[bytes] = set()
        self._map: mmap.mmap | bytes = b""
        self._read_to = _HEADER.size
        with self._turn:
            self._index = self._file(self._format.index_file)
            self._data = self._file(self._format.data_file)
            self._check_header()
            self._catch_up()
        if budget is None:
            self.budget = _share_of_disk(self._folder, self.used)

    def _file(self, name: str) -> Any:
        path = self._folder / name
        path.touch()
        return path.open("r+b", buffering=0)

    def __del__(self) -> None:
        for name in ("_index", "_data"):
            if file := vars(self).get(name):
                file.close()

    def _check_header(self) -> None:
        header, expected = self._index.read(_HEADER.size), self._format
        if len(header) < _HEADER.size or not any(header):
            _write(self._index, 0, _HEADER.pack(expected.magic, expected.version))
            return
        magic, version = _HEADER.unpack(header)
        if magic != expected.magic:
            raise PipelineError(f"{self._folder}: the cache is damaged. Delete its folder.")
        if version != expected.version:
            raise PipelineError(
                f"{self._folder}: the cache has format version {version}, not {expected.version}. "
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

    def attach(self) -> None:
        if self._process != os.getpid():  # a forked child must not share file positions
            self.__del__()
            self._open(self.form, self.budget)

    def get(self, key: Key) -> Array | None:
        self.attach()
        digest = _digest(key)
        if digest not in self._entries:
            with self._lock:
                self._catch_up()
        if (fields := self._entries.get(digest)) is None:
            return None
        _, offset, *shape, name, total = _FIELDS.unpack(fields)
        dtype, mapped = np.dtype(name.strip()), self._map
        end = offset + prod(shape) * dtype.itemsize
        # Reading a mapped page that has been cut off the file would end the process.
        if end <= os.fstat(self._data.fileno()).st_size:
            if len(mapped) < end:
                mapped = self._map = mmap.mmap(self._data.fileno(), 0, access=mmap.ACCESS_READ)
            image: Array = np.ndarray(shape, dtype, mapped, offset)
            if fields in self._verified or self._checksum(image) == total:
                self._trust(fields)
                return image
        self._entries.pop(digest, None)
        return None

    def _checksum(self, image: Array) -> int:
        return _total(image) if self.form == "pixels" else zlib.crc32(image.data)

    def _trust(self, fields: bytes) -> None:
        """Pixels are checked once. Coded data is small, and one wrong bit spoils the rest."""
        if self.form == "pixels":
            self._verified.add(fields)

    def put(self, key: Key, image: Array) -> None:
        image, digest = np.ascontiguousarray(image), _digest(key)
        rest = (*image.shape, image.dtype.str.encode().ljust(4), self._checksum(image))
        try:
            with self._lock, self._turn:
                self._catch_up()
                if digest not in self._entries and self.has_room(image.nbytes):
                    fields = _FIELDS.pack(digest, self.used, *rest)
                    _write(self._data, self.used, image.data.cast("B"))
                    # What follows a damaged entry is stale, and must not come back.
                    self._index.truncate(self._read_to)
                    _write(self._index, self._read_to, _sealed(fields))
                    self._catch_up()
                    self._trust(fields)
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


def open_cache(
    cache: bool | str | os.PathLike[str] | None,
    size: int | str | None,
    form: Form | Literal["auto"] = "auto",
    form_for: Callable[[int], Form] = lambda _: "pixels",
) -> Cache | None:
    """Make the cache that a loader's `cache`, `cache_size` and `cache_as` ask for.

    `form_for` chooses the form for a budget, unless the argument or a folder's content settles it.
    """
    if form != "auto" and form not in get_args(Form):
        raise PipelineError(f'cache_as={form!r} is not valid: use "auto", "pixels" or "jpeg".')
    try:
        budget = None if size is None else int(TypeAdapter(ByteSize).validate_python(size))
    except ValidationError:
        raise PipelineError(
            f'cache_size={size!r} is not valid: give bytes, or a size such as "8 GB".'
        ) from None
    if cache is None or cache is False:
        return None
    if cache is True or (isinstance(cache, str) and cache.lower() in ("memory", "ram")):
        if budget is None:
            return _ShareOfMemory(form, form_for)
        return MemoryCache(form_for(budget) if form == "auto" else form, budget)
    if not isinstance(cache, str | os.PathLike) or not cache or "://" in os.fspath(cache):
        raise PipelineError(f'cache={cache!r} is not valid: give "memory" or a local folder.')
    folder = Path(cache).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        form = _form_of(folder, budget, form_for) if form == "auto" else form
        return FolderCache(folder, form, budget)
    except OSError as error:
        raise PipelineError(f"{cache}: cannot hold a cache: {error.strerror}") from error


def _form_of(folder: Path, budget: int | None, form_for: Callable[[int], Form]) -> Form:
    """A folder goes on as it was begun."""
    files = {form: folder / format.data_file for form, format in _FORMATS.items()}
    used = {form: file.stat().st_size if file.exists() else 0 for form, file in files.items()}
    if len(begun := [form for form in used if used[form]]) == 1:
        return begun[0]
    return form_for(_share_of_disk(folder, used["pixels"]) if budget is None else budget)


def _share_of_disk(folder: Path, used: int) -> int:
    return (used + shutil.disk_usage(folder).free) // 2


def _memory() -> int:
    """The bytes that this machine, container or job has."""
    try:
        installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    except (AttributeError, ValueError):
        installed = 8 << 30
    return min([installed, *support.memory_limits()])
