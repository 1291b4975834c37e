"""What Windows asks of a program that writes files."""

from __future__ import annotations

import errno
import ntpath
import os
import re
import time
from collections.abc import Callable

IS_WINDOWS = os.name == "nt"

# Windows does not refuse all of these: `a:b.png` becomes a hidden stream of the file `a`,
# `nul.png` a device, `a.` the file `a`, and a backslash starts a folder.
_RESERVED = re.compile(
    r'[<>:"\\|?*\x00-\x1f]|[. ](?=/|$)'
    r"|(?<![^/])(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[1-9¹²³])(?= *(?:[./]|$))",
    re.IGNORECASE,
)
_LONG = 240  # a folder's path may have 247 characters, and a file's 259
_IN_USE = (5, 32)  # ERROR_ACCESS_DENIED and ERROR_SHARING_VIOLATION
_PAUSES = (0.01, 0.04, 0.15, 0.3, 0.5, 1.0)


def check_name(path: str) -> None:
    """On Windows, refuse a relative path that would not name a plain file there."""
    if IS_WINDOWS and (found := _RESERVED.search(path)):
        reason = f"Windows cannot have {found[0]!r} there in a name; rename the source"
        raise OSError(errno.EINVAL, reason, path)


def unlimited(path: str) -> str:
    r"""Spell an absolute path so that Windows takes it at any length.

    >>> print(unlimited("C:\\photos/a.png"), unlimited("C:\\photos/" + "a" * 240)[:16])
    C:\photos\a.png \\?\C:\photos\aa
    """
    path = ntpath.normpath(path)
    if len(path) < _LONG or path.startswith("\\\\?\\"):
        return path
    return "\\\\?\\UNC" + path[1:] if path.startswith("\\\\") else "\\\\?\\" + path


def patiently(change: Callable[..., None], *paths: str) -> None:
    """Replace or delete a file, waiting while a virus scanner or another shard has it open."""
    for pause in _PAUSES:
        try:
            return change(*paths)
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _IN_USE:
                raise
        time.sleep(pause)
    return change(*paths)
