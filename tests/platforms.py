"""The file systems of Windows and macOS, imitated by wrapping the functions of `os`."""

import builtins
import contextlib
import io
import os
import unicodedata
from pathlib import Path

import pytest

from gluonaug.pipelines.storage import windows


def renumbered(status, number):
    exact = {"st_mtime_ns": status.st_mtime_ns, "st_ctime_ns": status.st_ctime_ns}
    return os.stat_result((status[0], number, *status[2:]), exact)


class _Entry:
    """As `os.DirEntry` on Windows, whose own `stat` has no file number."""

    def __init__(self, entry):
        self._entry = entry

    def __getattr__(self, name):
        return getattr(self._entry, name)

    def __fspath__(self):
        return self._entry.path

    def stat(self, **options):
        return renumbered(self._entry.stat(**options), 0)


@pytest.fixture
def on_windows(monkeypatch, tmp_path):
    """Listings without file numbers, and reserved names."""
    scandir = os.scandir

    @contextlib.contextmanager
    def listing(path):
        with scandir(path) as entries:
            yield map(_Entry, entries)

    monkeypatch.setattr(os, "scandir", listing)
    monkeypatch.setattr(windows, "IS_WINDOWS", True)


def _folded(name):
    return unicodedata.normalize("NFD", name).casefold()


@pytest.fixture
def on_macos(monkeypatch, tmp_path):
    """Below `tmp_path`, a name is found in any letter case and Unicode form, as on APFS."""
    find_names_by(_folded, monkeypatch, tmp_path)


def find_names_by(key, monkeypatch, tmp_path):
    """Below `tmp_path`, names with the same `key` lead to one file."""
    root = f"{tmp_path}{os.sep}"

    def stored(path):
        if not isinstance(path, str | os.PathLike) or not os.fspath(path).startswith(root):
            return path
        found = str(tmp_path)
        for part in Path(path).relative_to(root).parts:
            try:
                names = os.listdir(found)  # noqa: PTH208
            except OSError:
                names = []
            found += os.sep + next((n for n in names if key(n) == key(part)), part)
        return found

    def wrap(module, name, paths=1):
        function = getattr(module, name)

        def wrapped(*given, **options):
            return function(*map(stored, given[:paths]), *given[paths:], **options)

        monkeypatch.setattr(module, name, wrapped)

    for name in ("stat", "lstat", "open", "scandir", "mkdir", "unlink", "rmdir", "utime"):
        wrap(os, name)
    wrap(os, "replace", 2)
    wrap(io, "open")
    wrap(builtins, "open")
