"""Output names: mirrored where possible, and never shared by two sources."""

from __future__ import annotations

import posixpath
import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from ..storage import fingerprint

_PARTS = re.compile(r"(?:_(?:frame|crop)\d+)+$", re.IGNORECASE)


def fold(name: str) -> str:
    """Return what is left of a name on a file system that ignores case and Unicode form."""
    return unicodedata.normalize("NFD", name).casefold()


def split_suffix(path: str) -> tuple[str, str]:
    """Split off the extension.

    >>> split_suffix("a/b.c.JPG"), split_suffix("shard.tar.gz")
    (('a/b.c', '.JPG'), ('shard', '.tar.gz'))
    """
    stem, suffix = posixpath.splitext(path)
    if stem[-4:].lower() == ".tar" and suffix.lower() in (".gz", ".bz2", ".xz"):
        return stem[:-4], stem[-4:] + suffix
    return stem, suffix


def copy_tag(copy: int, copies: int) -> str:
    return f"_{copy}" if copies > 1 else ""


class Name(NamedTuple):
    """An output's name but for the extension, which only the file's content settles."""

    stem: str
    exceptions: tuple[str, ...] = ()  # whole names; the first that has the extension is used
    parts_are_taken: bool = False  # another source is called as this one's frames or crops would be

    def with_suffix(self, suffix: str, part: str = "") -> str:
        """Give the whole name, or that of a further `part`, such as "_frame002"."""
        name = next((name for name in self.exceptions if name.endswith(suffix)), self.stem + suffix)
        if not part:
            return name
        is_taken = self.parts_are_taken and re.match(r"_(frame|crop)\d", part)
        return (name if is_taken else split_suffix(name)[0]) + part + suffix


class Namer:
    """Gives `a.jpg` the stem `a`; if another source has that, `a.jpg`; failing that, a hash.

    `taken(stem, source)` lists the existing outputs of other sources with that stem.
    """

    def __init__(
        self,
        sources: Sequence[str],
        taken: Callable[[str, str], Collection[str]],
        unique_stems: bool,
    ) -> None:
        self._taken = taken
        self._unique_stems = unique_stems  # label files are named by the stem alone
        stems = np.fromiter((_hash(split_suffix(path)[0]) for path in sources), np.int64)
        wholes = np.fromiter(map(_hash, sources), np.int64)
        self._shared_stems = _repeated(stems)
        self._shared_wholes = _repeated(wholes) | set(np.intersect1d(stems, wholes).tolist())
        found = (_PARTS.subn("", split_suffix(path)[0]) for path in sources)
        self._stems_of_parts = {_hash(stem) for stem, parts in found if parts}

    def name(self, source: str, tag: str, earlier: Sequence[str] = ()) -> Name:
        """Name one copy of a source. Names that it had `earlier` are kept."""
        stem, suffix = split_suffix(source)
        taken, exceptions = self._taken(stem + tag, source), tuple(earlier)
        if not taken and _hash(stem) not in self._shared_stems:
            chosen = stem + tag
        elif _hash(source) in self._shared_wholes or self._taken(source + tag, source):
            chosen = f"{stem}-{fingerprint(source):016x}{tag}"
        else:
            chosen, own = source + tag, stem + tag + suffix
            if not self._unique_stems and fold(own) not in map(fold, taken):
                exceptions += (own,)  # a.jpg stays a.jpg beside a.png, if it stays a JPEG
        return Name(chosen, exceptions, _hash(stem + tag) in self._stems_of_parts)


def _hash(name: str) -> int:
    return hash(fold(name))


def _repeated(hashes: np.ndarray) -> set[int]:
    values, counts = np.unique(hashes, return_counts=True)
    return set(values[counts > 1].tolist())
