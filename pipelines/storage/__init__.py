"""Folders on disk and behind URLs, with one small interface."""

from __future__ import annotations

import os
import re

from ..errors import PipelineError
from .base import File, Storage, check_inside, fingerprint, is_hidden
from .local import LocalStorage
from .parts import SeekableFile
from .remote import REQUESTS_IN_FLIGHT, RemoteStorage
from .s3 import S3Storage
from .urls import scheme_of, split_name, split_query
from .web import WebStorage

__all__ = [
    "REQUESTS_IN_FLIGHT",
    "File",
    "LocalStorage",
    "Location",
    "RemoteStorage",
    "SeekableFile",
    "Storage",
    "WebStorage",
    "check_inside",
    "fingerprint",
    "is_hidden",
    "open_file",
    "open_storage",
    "split_location",
    "split_root",
]

Location = str | os.PathLike[str]

_REMOTE: dict[str, type[RemoteStorage]] = {"s3": S3Storage, "http": WebStorage, "https": WebStorage}
_FILE_URL = re.compile(r"^(?:file|local)://(?:/(?=[A-Za-z]:[/\\]))?")
_URL_AS_PATH = re.compile(r"(s3a?|gs|gcs|az|abfss?|https?):[/\\](?!/)")


def _text(location: Location) -> str:
    text = _FILE_URL.sub("", os.fspath(location))
    if (found := _URL_AS_PATH.match(text)) and not os.path.isdir(found[0]):  # noqa: PTH112
        raise PipelineError(
            f"{found[0]}...: this URL has lost a slash, as it does in a pathlib.Path. "
            f"Give it as text that starts with {found[1]}://."
        )
    return text


def open_storage(location: Location | Storage) -> Storage:
    """Return the storage rooted at a path or an fsspec URL. Nothing is read or created yet."""
    if isinstance(location, Storage):
        return location
    scheme = scheme_of(text := _text(location))
    return _REMOTE.get(scheme, RemoteStorage)(text) if scheme else LocalStorage(text)


def split_location(location: Location) -> tuple[str, str]:
    """Split a path or a URL into its folder and its last name, which holds no credentials."""
    if scheme_of(text := _text(location)):
        return split_name(text)
    folder, name = os.path.split(text)
    return folder or ".", name


def split_root(location: Location) -> tuple[str, str]:
    """Split as `split_location` does, but after the bucket, so that its files share a client."""
    text = os.fspath(location)
    if (found := re.fullmatch(r"(s3a?://[^/:@]+)/(.+)", text)) and not split_query(text)[1]:
        return found[1], found[2]
    return split_location(text)


def open_file(location: Location) -> tuple[Storage, str]:
    """Return the storage that holds one file, and the file's path in it. Links are followed."""
    whole = open_storage(location)
    folder, name = split_location(location if whole.is_remote else whole.address)
    return open_storage(folder), name
