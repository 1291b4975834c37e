"""Output names: mirrored where possible, and never shared by two sources."""

from __future__ import annotations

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
    stem, dot, suffix = path.rpartition(".")  # several times as quick as `splitext`
    if "/" in suffix or stem.rstrip(".")[-1:] in ("", "/"):
        return path, ""
    suffix = dot + suffix
    if stem[-4:].lower() == ".tar" and suffix.lower() in (".gz", ".bz2", ".xz"):
        return stem[:-4], stem[-4:] + suffix
    return stem, suffix


def copy_tag(copy: int, copies: Collection[int]) -> str:
    """Number one of a source's `copies`, unless it is the only one or the source as it is."""
    return f"_{copy}" if copy >= 0 and len(copies) > 1 else ""


class Name(NamedTuple):
    """An output's name but for the extension, which only the file's content settles."""

    stem: str
    exceptions: tuple[str, ...] = ()  # whole names that win over the stem, if the extension fits
    parts_are_taken: bool = False  # another source has the name of this one's frame or crop
    ending: str = ""  # stays at the end of the stem, as loaders look for `_leftImg8bit.png`

    def with_suffix(self, suffix: str, part: str = "") -> str:
        """Give the whole name, or that of a further `part`, such as "_frame002"."""
        name = next((name for name in self.exceptions if name.endswith(suffix)), "")
        name = name or self.stem + self.ending + suffix
        if not part:
            return name
        is_taken = self.parts_are_taken and re.match(r"_(frame|crop)\d", part)
        start = name if is_taken else split_suffix(name)[0].removesuffix(self.ending)
        return start + part + self.ending + suffix


class Namer:
    """Gives `a.jpg` the stem `a`; if another source has that, `a.jpg`; failing that, a hash.

    `taken(stem, source)` lists the existing outputs of other sources with that stem. `place` gives
    a source's path in the output, and the end of its stem that nothing may follow.
    """

    def __init__(
        self,
        sources: Sequence[str],
        taken: Callable[[str, str], Collection[str]],
        place: Callable[[str], tuple[str, str]] | None,
        has_originals: bool,
    ) -> None:
        self._taken, self._place = taken, place
        paths = [self._split(source)[0] for source in sources] if place else sources
        stems = np.fromiter((_hash(split_suffix(path)[0]) for path in paths), np.int64)
        wholes = np.fromiter(map(_hash, paths), np.int64)
        self._shared_stems = _repeated(stems)
        self._shared_wholes = _repeated(wholes) | set(np.intersect1d(stems, wholes).tolist())
        found = (_PARTS.subn("", split_suffix(path)[0]) for path in paths if "_" in path)
        self._stems_of_parts = {_hash(stem) for stem, parts in found if parts}
        # The source `a_0.jpg`, kept as it is, has the name that a copy of `a.jpg` would get.
        self._reserved = set(stems.tolist()) if has_originals else set()

    def _split(self, source: str) -> tuple[str, str]:
        path, ending = self._place(source) if self._place else (source, "")
        stem, suffix = split_suffix(path)
        return stem.removesuffix(ending) + suffix, ending

    def name(self, source: str, tag: str, earlier: Sequence[str] = ()) -> Name:
        """Name one copy of a source. Names that it had `earlier` are kept."""
        path, ending = self._split(source)
        stem, suffix = split_suffix(path)
        taken, exceptions = self._taken(stem + tag + ending, source), tuple(earlier)
        is_reserved = bool(tag) and _hash(stem + tag) in self._reserved
        if not (taken or is_reserved or (self._shared_stems and _hash(stem) in self._shared_stems)):
            chosen = stem + tag
        elif _hash(path) in self._shared_wholes or self._taken(path + tag + ending, source):
            chosen = f"{stem}-{fingerprint(source):016x}{tag}"
        else:
            chosen, own = path + tag, stem + tag + suffix
            # Label files are named by the stem alone. Without them, a.jpg may stay beside a.png.
            if not (self._place or is_reserved) and fold(own) not in map(fold, taken):
                exceptions += (own,)
        has_parts = bool(self._stems_of_parts) and _hash(stem + tag) in self._stems_of_parts
        return Name(chosen, exceptions, has_parts, ending)


def _hash(name: str) -> int:
    return hash(fold(name))


def _repeated(hashes: np.ndarray) -> set[int]:
    values, counts = np.unique(hashes, return_counts=True)
    return set(values[counts > 1].tolist())
