"""A folder on a mounted file system."""

# Plain strings and descriptors: on small files, pathlib and io cost more than the system calls.
# ruff: noqa: PTH102, PTH103, PTH108, PTH111, PTH112, PTH116, PTH120, PTH123

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from . import windows
from .base import File, OnSkip, Storage, fingerprint, is_hidden

_BINARY = getattr(os, "O_BINARY", 0)
_READ = os.O_RDONLY | _BINARY | getattr(os, "O_NONBLOCK", 0)
_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY
# Windows calls a path with a wildcard invalid, where others find nothing there.
_MISSING = (errno.ENOENT, errno.ENOTDIR, errno.EINVAL)
_native = windows.unlimited if windows.IS_WINDOWS else str


class LocalStorage(Storage):
    """Follows symbolic links, but never round a loop."""

    is_remote = False

    def __init__(self, root: str) -> None:
        self.name = root
        self.address = _resolved(os.path.expanduser(root))
        # Where files wait until they are complete. None: beside their destination.
        self.scratch: str | None = None

    def locate(self, path: str) -> str:
        """Return the absolute path."""
        return _native(f"{self.address}/{path}" if path else self.address)

    def is_at(self, address: str) -> bool:
        return address == self.address or _is_same_folder(self.address, address)

    def check_name(self, path: str) -> None:
        windows.check_name(path)
        super().check_name(path)

    def confuses(self, one: str, other: str) -> bool:
        """Try it, since that depends on the disk and even on the folder, and not on the system."""
        root = Path(self.locate(""))
        existing = next(folder for folder in (root, *root.parents) if folder.is_dir())
        # Whatever keeps this from being tried is reported when the files are written.
        with (
            contextlib.suppress(OSError),
            TemporaryDirectory(prefix=".", dir=existing, ignore_cleanup_errors=True) as folder,
        ):
            os.mkdir(f"{folder}/{one}")
            return os.path.isdir(f"{folder}/{other}")
        return False

    def walk(
        self, under: str = "", on_skip: OnSkip | None = None, depth: int | None = None
    ) -> Iterator[File]:
        skip = on_skip or (lambda path, error: None)
        start = f"{under.rstrip('/')}/" if under else ""
        pending: list[tuple[str, tuple[str, ...]]] = [(start, ())]
        while pending:
            folder, ancestors = pending.pop()
            real = _resolved(self.locate(folder))
            if real in ancestors or (ancestors and self._leads_back(real)):
                continue
            try:
                with os.scandir(real) as entries:
                    for entry in entries:
                        path = folder + entry.name
                        if is_hidden(entry.name):
                            skip(path, None)
                        elif file := _describe_entry(path, entry):
                            yield file
                        elif depth is None or len(ancestors) + 1 < depth:
                            pending.append((f"{path}/", (*ancestors, real)))
            except OSError as error:
                if ancestors or error.errno not in (errno.ENOENT, errno.ENOTDIR):
                    if on_skip is None:
                        raise
                    on_skip(folder, error)

    def _leads_back(self, real: str) -> bool:
        """Whether a subfolder is the excluded one, or a link to a folder above the root."""
        root, folder = Path(self.address), Path(real)
        if root.is_relative_to(folder):
            return True
        if not self.excluded or root.is_relative_to(self.excluded):
            return False
        return folder.is_relative_to(self.excluded) or _is_same_folder(real, self.excluded)

    def stat(self, path: str) -> File | None:
        try:
            return _describe(path, self.locate(path))
        except OSError as error:
            if error.errno not in _MISSING:
                raise
            return None

    def is_folder(self) -> bool:
        return os.path.isdir(self.locate(""))

    def empty_folders(self, under: str) -> list[str]:
        return [
            folder.name
            for folder in Path(self.locate(under)).iterdir()
            if folder.is_dir()
            and not is_hidden(folder.name)
            and all(is_hidden(entry.name) for entry in folder.iterdir())
        ]

    def read(self, path: str) -> bytes:
        descriptor, size = _open_regular(self.locate(path))
        try:
            data = os.read(descriptor, size + 1)
            if len(data) != size:  # over 2 GiB, or still being written
                data += b"".join(iter(lambda: os.read(descriptor, 1 << 26), b""))
            return data
        finally:
            os.close(descriptor)

    def read_part(self, path: str, start: int, size: int) -> bytes:
        descriptor = os.open(self.locate(path), _READ)
        try:
            os.lseek(descriptor, start, os.SEEK_SET)
            data = os.read(descriptor, size)
        finally:
            os.close(descriptor)
        # One read gives at most 2 GiB.
        return data if len(data) == size else super().read_part(path, start, size)

    def open(self, path: str) -> IO[bytes]:
        return open(_open_regular(self.locate(path))[0], "rb")

    def write(self, path: str, content: bytes | Path) -> None:
        self.check_name(path)
        target = self.locate(path)
        try:
            _write_through(self.scratch or os.path.dirname(target), target, content)
        except OSError as error:
            # The folder is missing, or on another file system than the scratch folder.
            if error.errno not in (errno.ENOENT, errno.EXDEV):
                raise
            os.makedirs(os.path.dirname(target), exist_ok=True)
            _write_through(os.path.dirname(target), target, content)

    def remove(self, path: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            windows.patiently(os.unlink, self.locate(path))


def _resolved(path: str) -> str:
    try:
        return os.path.realpath(path)
    except OSError:  # on Windows, some RAM disks and virtual drives cannot tell
        return os.path.abspath(path)  # noqa: PTH100


def _is_same_folder(one: str, other: str) -> bool:
    """See through what `realpath` does not: letter case, Unicode form and a second mount."""
    try:
        status = os.stat(one)
        return bool(status.st_ino) and os.path.samestat(status, os.stat(other))
    except (OSError, ValueError):
        return False


def _describe(path: str, absolute: str) -> File | None:
    """Give None for a folder."""
    status = os.stat(absolute)
    if stat.S_ISDIR(status.st_mode):
        return None
    size, modified = status.st_size, status.st_mtime_ns
    stamp = fingerprint(size, modified)
    if not status.st_ino:  # network and cloud drives may have no file numbers, and so no hard links
        name = os.path.normcase(_resolved(absolute))
        return File(path, size, modified, stamp, fingerprint(name))
    # Device numbers differ between the machines that mount one file system, so they are left out.
    return File(path, size, modified, stamp, stamp ^ (status.st_ino & (2**63 - 1)))


def _describe_entry(path: str, entry: os.DirEntry[str]) -> File | None:
    try:
        # On Windows, the entry's own `stat` has no file number, and its size may be out of date.
        return _describe(path, _native(entry.path))
    except OSError:  # a dangling link is listed, so that reading it reports it by name
        return None if entry.is_dir(follow_symlinks=False) else File(path, 0, 0, 0, 0)


def _open_regular(path: str) -> tuple[int, int]:
    """Return a descriptor and the size, but neither wait on a pipe nor read an endless device."""
    descriptor = os.open(path, _READ)
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode):
        os.close(descriptor)
        raise OSError(errno.EINVAL, "not a regular file", path)
    return descriptor, status.st_size


def _write_through(scratch: str, target: str, content: bytes | Path) -> None:
    temporary = _native(f"{scratch}/.{os.urandom(8).hex()}.tmp")
    try:
        if isinstance(content, Path):
            shutil.copyfile(content, temporary)
        else:
            descriptor, rest = os.open(temporary, _CREATE, 0o666), memoryview(content)
            try:
                while rest:
                    rest = rest[os.write(descriptor, rest) :]
            finally:
                os.close(descriptor)
        windows.patiently(os.replace, temporary, target)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise
