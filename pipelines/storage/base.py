"""What the runner and the datasets need from a folder, wherever it is."""

from __future__ import annotations

import errno
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO, NamedTuple


class File(NamedTuple):
    """One file of a listing."""

    path: str  # relative to the storage's root, with forward slashes
    size: int
    modified: int  # in nanoseconds since 1970
    stamp: int  # 63 bits that change when the content does
    identity: int  # 63 bits that are the same under every name of this file


# What archivers and Windows leave among a user's files.
_SYSTEM_FOLDERS = {"__MACOSX", "$RECYCLE.BIN", "$Recycle.Bin", "System Volume Information"}

# Told of what a walk passes over: the path, and the error if it is unreadable rather than hidden.
OnSkip = Callable[[str, OSError | None], None]


def fingerprint(*parts: object) -> int:
    """Hash plain values to 63 bits, alike in every process."""
    digest = hashlib.blake2b(ascii(parts).encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


def is_hidden(path: str) -> bool:
    """Whether a relative path is, or lies under, a dot file or a folder of the system's."""
    return any(part.startswith(".") or part in _SYSTEM_FOLDERS for part in path.split("/"))


_LEAVING = frozenset(["", ".", ".."])


def check_inside(path: str) -> None:
    """Refuse a relative path that could lead out of its folder."""
    has_anchor = (":" in path or "\\" in path) and Path(path).anchor  # as only Windows' can
    if has_anchor or not _LEAVING.isdisjoint(path.split("/")):
        raise OSError(errno.EINVAL, "this name does not stay inside the folder", path)


class Storage(ABC):
    """A tree of files. Paths are relative with forward slashes, failures are `OSError`s.

    A failure that no file is to blame for is a `StorageError`.
    Storages pickle, and may be used from several threads at once.
    """

    name: str  # the root as messages show it; never holds credentials
    address: str  # the same, but absolute
    is_remote: bool
    has_parts = True  # whether part of a file can be read without the rest
    excluded: str | None = None  # the `address` of a folder that walks leave out

    def describe(self, path: str) -> str:
        """Return a file's name for a message."""
        return f"{self.name.rstrip('/')}/{path}" if self.name != "." else path

    def is_at(self, address: str) -> bool:
        """Whether another storage's `address` leads to this very folder."""
        return address == self.address

    def check_name(self, path: str) -> None:
        """Refuse a path under which no file can be written here."""
        check_inside(path)

    def confuses(self, one: str, other: str) -> bool:
        """Whether two names would lead to one folder here, as `Cat` and `cat` do on a Mac."""
        return False

    @abstractmethod
    def walk(
        self, under: str = "", on_skip: OnSkip | None = None, depth: int | None = None
    ) -> Iterator[File]:
        """Yield the files below the folder `under`, at most `depth` levels down, in any order.

        Hidden files and folders are left out. A missing folder is empty.
        """

    @abstractmethod
    def stat(self, path: str) -> File | None:
        """Describe a file, or return None if `path` is a folder or missing."""

    @abstractmethod
    def is_folder(self) -> bool:
        """Whether the root is an existing folder."""

    def empty_folders(self, under: str) -> list[str]:
        """Name the folders directly in `under` that hold nothing, or only hidden files."""
        return []

    def exists(self, path: str) -> bool:
        """Whether there is a file at `path`."""
        return self.stat(path) is not None

    @abstractmethod
    def read(self, path: str) -> bytes:
        """Return a file's content."""

    def read_part(self, path: str, start: int, size: int) -> bytes:
        """Return so many bytes of a file, if this storage `has_parts`."""
        with self.open(path) as stream:
            stream.seek(start)
            return stream.read(size)

    @abstractmethod
    def open(self, path: str) -> AbstractContextManager[IO[bytes]]:
        """Open a file for reading piece by piece."""

    @abstractmethod
    def write(self, path: str, content: bytes | Path) -> None:
        """Store bytes, or a copy of a local file, whole or not at all. Makes the folders."""

    def create(self, path: str, content: bytes | Path) -> None:
        """Write a file that was missing. If it is there now, this may raise `FileExistsError`."""
        self.write(path, content)

    @abstractmethod
    def remove(self, path: str) -> None:
        """Delete a file if it is there."""
