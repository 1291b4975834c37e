"""A folder behind an fsspec URL, such as s3://bucket/prefix."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from ..errors import PipelineError
from .base import File, OnSkip, Storage, check_inside, fingerprint, is_hidden

REQUESTS_IN_FLIGHT = 32

_S3 = ("s3", "s3a")
# Here an object appears only once its upload is complete. Elsewhere it is renamed into place.
_OBJECT_STORES = (*_S3, "gs", "gcs", "az", "abfs")
_CREDENTIALS = re.compile(r"(?<=://)[^/:]*(?::.*)?@|\?[^/]*=.*")
_SECRET_VARIABLES = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")


def without_credentials(url: str) -> str:
    """Drop the user, password and query from a URL.

    >>> without_credentials("sftp://me:hunter2@host/photos?token=abc")
    'sftp://host/photos'
    """
    return _CREDENTIALS.sub("", url)


class RemoteStorage(Storage):
    """Connects on first use, in each process, with the credentials that fsspec finds there."""

    is_remote = True

    def __init__(self, url: str) -> None:
        self._url = url
        self._protocol = url.partition("://")[0].lower()
        self.name = self.address = without_credentials(url).rstrip("/")
        if self._protocol in _S3 and _CREDENTIALS.search(url):
            raise PipelineError(
                f"{self.name}: an S3 URL cannot hold credentials or options. Set "
                "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL, or AWS_PROFILE."
            )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_connection"}

    @cached_property
    def _connection(self) -> tuple[Any, str]:
        """The file system, and the root's path in it."""
        options: dict[str, Any] = {}
        if self._protocol in _S3:
            options = {
                "use_listings_cache": False,
                "skip_instance_cache": True,
                "max_concurrency": 1,  # more would ask for each object's size before reading it
                "config_kwargs": {"max_pool_connections": 4 * REQUESTS_IN_FLIGHT},
            }
        try:
            import fsspec

            system, root = fsspec.url_to_fs(self._url, **options)
        except ImportError as error:
            remedy = "pip install 'gluonaug[s3]'"
            if self._protocol not in _S3:
                remedy = f"pip install fsspec, and its driver for {self._protocol}:// ({error})"
            raise PipelineError(f"{self.name}: remote folders need an extra: {remedy}") from None
        except Exception as error:
            raise PipelineError(f"{self.name}: {self._redact(error)}") from None
        return system, root.rstrip("/")

    def _redact(self, error: Exception) -> str:
        text = str(error) or type(error).__name__
        secrets = [os.environ.get(name, "") for name in _SECRET_VARIABLES]
        for found in _CREDENTIALS.findall(self._url):
            secrets += re.split("[:@?&=]", found)
        for secret in sorted(secrets, key=len, reverse=True):
            text = text.replace(secret, "***") if len(secret) > 3 else text
        return text

    @contextlib.contextmanager
    def _request(self, path: str) -> Iterator[tuple[Any, str]]:
        """Give the file system and the full path; turn any driver's errors into `OSError`s."""
        system, root = self._connection
        try:
            yield system, f"{root}/{path}".rstrip("/")
        except FileNotFoundError as error:
            reason = "no such bucket" if "bucket does not" in str(error) else "no such file"
            raise FileNotFoundError(errno.ENOENT, reason, self.describe(path)) from None
        except Exception as error:
            raise OSError(errno.EIO, self._redact(error), self.describe(path)) from None

    def walk(
        self, under: str = "", on_skip: OnSkip | None = None, depth: int | None = None
    ) -> Iterator[File]:
        start = f"{under.rstrip('/')}/" if under else ""
        excluded = f"{self.excluded}/"
        excludes = not f"{self.address}/".startswith(excluded)
        for below, info in self._list(under, depth):
            if excludes and self.describe(start + below).startswith(excluded):
                continue
            if not is_hidden(below):
                yield self._describe(start + below, info)
            elif on_skip:
                on_skip(start + below, None)

    def _list(self, under: str, depth: int | None) -> Iterator[tuple[str, dict[str, Any]]]:
        with self._request(under) as (system, folder):
            if self._protocol in _S3:
                found = _list_s3(system, folder, flat=depth == 1)
            else:
                found = iter(system.find(folder, maxdepth=depth, detail=True).items())
            for name, info in found:
                below = name[len(folder) + 1 :]
                is_file = below and not below.endswith("/")
                if is_file and (depth is None or below.count("/") < depth):
                    yield below, info

    def _describe(self, path: str, info: dict[str, Any]) -> File:
        names = ("LastModified", "last_modified", "mtime", "created")
        time = next((info[name] for name in names if name in info), 0)
        seconds = time.timestamp() if hasattr(time, "timestamp") else float(time)
        size = info["size" if "size" in info else "Size"]
        stamp = fingerprint(size, info.get("ETag", seconds))
        return File(path, size, int(seconds * 1e9), stamp, fingerprint(self.describe(path)))

    def stat(self, path: str) -> File | None:
        with contextlib.suppress(FileNotFoundError), self._request(path) as (system, full):
            info = system.info(full)
            if info["type"] == "file":
                return self._describe(path, info)
        return None

    def is_folder(self) -> bool:
        with contextlib.suppress(FileNotFoundError), self._request("") as (system, full):
            return bool(system.info(full)["type"] == "directory")
        return False

    def read(self, path: str) -> bytes:
        with self._request(path) as (system, full):
            return bytes(system.cat_file(full))

    def open(self, path: str) -> IO[bytes]:
        with self._request(path) as (system, full):
            return io.BufferedReader(_Download(self, path, system.open(full)), 1 << 20)

    def write(self, path: str, content: bytes | Path) -> None:
        check_inside(path)
        with self._request(path) as (system, target):
            staged = target
            if self._protocol not in _OBJECT_STORES:
                folder = target.rpartition("/")[0]
                system.makedirs(folder, exist_ok=True)
                staged = f"{folder}/.{os.urandom(8).hex()}.tmp"
            if isinstance(content, Path):
                system.put_file(str(content), staged)
            else:
                system.pipe_file(staged, content)
            if staged != target:
                system.mv(staged, target)

    def remove(self, path: str) -> None:
        with contextlib.suppress(FileNotFoundError), self._request(path) as (system, full):
            system.rm_file(full)


class _Download(io.RawIOBase):
    """A driver's open file, with its errors made plain like those of any other request."""

    def __init__(self, storage: RemoteStorage, path: str, stream: IO[bytes]) -> None:
        self._storage, self._path, self._stream = storage, path, stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with self._storage._request(self._path):
            data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def _list_s3(system: Any, folder: str, flat: bool) -> Iterator[tuple[str, dict[str, Any]]]:
    """List a page at a time; `find` would hold about a kilobyte for every object at once."""
    bucket, _, prefix = f"{folder}/".partition("/")
    request = {"Bucket": bucket, "Prefix": prefix, "Delimiter": "/" if flat else ""}
    while True:
        page = system.call_s3("list_objects_v2", **request)
        for info in page.get("Contents", []):
            yield f"{bucket}/{info['Key']}", info
        if not page.get("IsTruncated"):
            return
        request["ContinuationToken"] = page["NextContinuationToken"]
