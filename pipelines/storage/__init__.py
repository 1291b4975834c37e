"""Folders on disk and behind URLs, with one small interface."""

from __future__ import annotations

import os
import re

from .base import File, Storage, check_inside, fingerprint, is_hidden
from .local import LocalStorage
from .remote import REQUESTS_IN_FLIGHT, RemoteStorage

__all__ = [
    "REQUESTS_IN_FLIGHT",
    "File",
    "LocalStorage",
    "Location",
    "RemoteStorage",
    "Storage",
    "check_inside",
    "fingerprint",
    "is_hidden",
    "open_storage",
]

Location = str | os.PathLike[str]


def open_storage(location: Location | Storage) -> Storage:
    """Return the storage rooted at a path or an fsspec URL. Nothing is read or created yet."""
    if isinstance(location, Storage):
        return location
    text = os.fspath(location).removeprefix("file://")
    return RemoteStorage(text) if re.match(r"[A-Za-z][\w+]+://", text) else LocalStorage(text)
