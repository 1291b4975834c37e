"""A folder behind an fsspec URL."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, TypeVar

from ..errors import PipelineError, StorageError
from .base import File, OnSkip, Storage, fingerprint, is_hidden
from .urls import scheme_of, secrets_in, without_credentials

REQUESTS_IN_FLIGHT = 32

Answer = TypeVar("Answer")
Request = Callable[[Any, str], Answer]  # of the file system and a full path in it
Listed = tuple[str, dict[str, Any]]  # a path below the listed folder, and what the driver says

# Here an object appears only once its upload is complete. Elsewhere it is renamed into place.
_OBJECT_STORES = ("gs", "abfs")
_SECRET_VARIABLES = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")


class RemoteStorage(Storage):
    """Connects on first use, in each process, with the credentials that fsspec finds there."""

    is_remote = True

    def __init__(self, url: str) -> None:
        self._url = self._driver_url = url
        self._scheme = scheme_of(url)
        self.name = without_credentials(url).rstrip("/")
        self.address = re.sub(r"^(?:\w+::)*[\w+]+", self._scheme, self.name)  # s3a is s3
        # By process, because a client that a fork has copied cannot be used, or even closed.
        self._connections: dict[int, tuple[Any, str]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_connections": {}}

    def describe(self, path: str) -> str:
        return super().describe(path) if path else self.name

    def _options(self) -> dict[str, Any]:
        """Give the driver's arguments."""
        return {}

    def _connect(self, **options: Any) -> tuple[Any, str]:
        """Give a new file system, and the root's path in it."""
        try:
            import fsspec

            system, root = fsspec.url_to_fs(self._driver_url, **self._options(), **options)
        except ImportError as error:
            remedy = "pip install 'gluonaug[s3]'"
            if self._scheme != "s3":
                remedy = f"pip install fsspec, and its driver for {self._scheme}:// ({error})"
            raise PipelineError(f"{self.name}: remote folders need an extra: {remedy}") from None
        except Exception as error:
            raise PipelineError(f"{self.name}: {self._redact(error)}") from None
        connection = self._connections[os.getpid()] = system, root.rstrip("/")
        return connection

    def _locate(self, root: str, path: str) -> str:
        return f"{root}/{path}".rstrip("/")

    def _ask(self, path: str, request: Request[Answer], permission: str = "") -> Answer:
        """Make a request about a path, with the driver's errors made plain."""
        system, root = self._connections.get(os.getpid()) or self._connect()
        try:
            return request(system, self._locate(root, path))
        except Exception as error:
            raise self._explain(error, path, permission) from None

    def _explain(self, error: Exception, path: str, permission: str) -> Exception:
        """Give an `OSError` if one file is to blame, or else a `StorageError`."""
        if isinstance(error, FileNotFoundError):
            return FileNotFoundError(errno.ENOENT, "no such file", self.describe(path))
        return OSError(errno.EIO, self._redact(error), self.describe(path))

    def _redact(self, error: BaseException) -> str:
        text = getattr(error, "strerror", None) or str(error) or type(error).__name__
        text = re.sub(r"\?\S+=[^\s'\"]*", "", text)
        secrets = [
            *(os.environ.get(name, "") for name in _SECRET_VARIABLES),
            *secrets_in(self._url),
        ]
        for secret in sorted(secrets, key=len, reverse=True):
            text = text.replace(secret, "***") if len(secret) > 3 else text
        return text

    def walk(
        self, under: str = "", on_skip: OnSkip | None = None, depth: int | None = None
    ) -> Iterator[File]:
        start = f"{under.rstrip('/')}/" if under else ""
        excluded = f"{self.excluded}/"
        excludes = not f"{self.address}/".startswith(excluded)
        for below, info in self._list(under, depth):
            is_file = below and not below.endswith("/")
            if not is_file or (depth is not None and below.count("/") >= depth):
                continue
            if excludes and f"{self.address}/{start}{below}".startswith(excluded):
                continue
            if not is_hidden(below):
                yield self._describe(start + below, info)
            elif on_skip:
                on_skip(start + below, None)

    def _list(self, under: str, depth: int | None) -> Iterator[Listed]:
        def find(system: Any, folder: str) -> Iterator[Listed]:
            found = system.find(folder, maxdepth=depth, detail=True)
            return ((name[len(folder) + 1 :], info) for name, info in found.items())

        return self._ask(under, find)

    def _describe(self, path: str, info: dict[str, Any]) -> File:
        names = ("LastModified", "last_modified", "mtime", "created")
        time = next((info[name] for name in names if name in info), 0)
        seconds = time.timestamp() if hasattr(time, "timestamp") else float(time)
        size = next((info[name] for name in ("size", "Size", "ContentLength") if name in info), 0)
        stamp = fingerprint(size, info.get("ETag", seconds))
        identity = fingerprint(f"{self.address}/{path}".rstrip("/"))
        return File(path, size or 0, int(seconds * 1e9), stamp, identity)

    def _info(self, path: str) -> dict[str, Any]:
        with contextlib.suppress(FileNotFoundError):
            return dict(self._ask(path, lambda system, full: system.info(full)))
        return {"type": "missing"}

    def stat(self, path: str) -> File | None:
        info = self._info(path)
        return self._describe(path, info) if info["type"] == "file" else None

    def is_folder(self) -> bool:
        return bool(self._info("")["type"] == "directory")

    def _get(self, path: str, request: Request[Answer]) -> Answer:
        """Make a request for a file's content."""
        return self._ask(path, request)

    def read(self, path: str) -> bytes:
        return bytes(self._get(path, lambda system, full: system.cat_file(full)))

    def read_part(self, path: str, start: int, size: int) -> bytes:
        span = {"start": start, "end": start + size}
        data = self._get(path, lambda system, full: system.cat_file(full, **span)) if size else b""
        if len(data) > size:
            raise StorageError(f"{self.describe(path)}: the server sends no parts. Download it.")
        return bytes(data)

    def open(self, path: str) -> IO[bytes]:
        stream = self._get(path, lambda system, full: system.open(full))
        return io.BufferedReader(_Download(self, path, stream), 1 << 20)

    def write(self, path: str, content: bytes | Path) -> None:
        def store(system: Any, target: str) -> None:
            if self._scheme in _OBJECT_STORES:
                upload(system, target, content)
                return
            folder = target.rpartition("/")[0]
            system.makedirs(folder, exist_ok=True)
            upload(system, staged := f"{folder}/.{os.urandom(8).hex()}.tmp", content)
            system.mv(staged, target)

        self.check_name(path)
        self._ask(path, store)

    def remove(self, path: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            self._ask(path, lambda system, full: system.rm_file(full), "DeleteObject")


def upload(system: Any, target: str, content: bytes | Path, **options: Any) -> None:
    if isinstance(content, Path):
        system.put_file(str(content), target, **options)
    else:
        system.pipe_file(target, content, **options)


class _Download(io.RawIOBase):
    """A driver's open file, with its errors made plain like those of any other request."""

    def __init__(self, storage: RemoteStorage, path: str, stream: IO[bytes]) -> None:
        self._storage, self._path, self._stream = storage, path, stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._storage._get(self._path, lambda *_: self._stream.read(len(buffer)))
        buffer[: len(data)] = data
        return len(data)
