"""Finding the picture that a label file names, however its path was written."""

import posixpath
import re

from ..errors import DatasetError
from ..images import EXTENSIONS
from .names import extension, fold, folder_of, split_of, stem
from .pairing import Index

_MOST_RANKED = 16


class Ambiguous(DatasetError):
    """Two pictures fit a name equally well."""


def parts_of(written: str) -> list[str]:
    return re.split(r"[\\/]", written.strip())


def shared_end(path: str, written: str) -> int:
    """Count the parts at the end of two paths that are the same."""
    ours, theirs = fold(path).split("/")[::-1], parts_of(fold(written))[::-1]
    return len(posixpath.commonprefix([ours, theirs]))


class Locator:
    """Resolves the names in the label file at `path`: absolute, relative, or without extension."""

    def __init__(self, index: Index, path: str) -> None:
        self._index, self._folder = index, folder_of(path)
        self._words = set(re.split(r"[/_.-]", path.lower()))
        self._split = split_of(stem(path))[0]
        self.home = ""  # if set, bare names are looked for in this folder alone
        self._known: dict[tuple[str, ...], str] = {}  # where written folders have led

    def find(self, written: str) -> str | None:
        *folders, name = parts_of(written)
        ending = extension(name) if extension(name) in EXTENSIONS else ""
        key = fold(stem(name) if ending else name)
        is_common = self._index.count(key) > _MOST_RANKED
        if is_common and (found := self._directly(folders, key, ending)):
            return found
        namesakes = self._index.called(key, "" if folders else self.home)
        ranked = sorted(
            (self._fit(path, written if ending else written.strip() + extension(path)), path)
            for path in namesakes
            if ending in ("", extension(path))
        )
        if len(ranked) > 1 and ranked[-2][0] == ranked[-1][0]:
            raise Ambiguous(
                f"{written!r} could be {ranked[-2][1]} or {ranked[-1][1]}; put the folder in it"
            )
        if ranked and is_common:
            self._known[tuple(folders)] = folder_of(ranked[-1][1])
        return ranked[-1][1] if ranked else None

    def _directly(self, folders: list[str], key: str, ending: str) -> str | None:
        """Ranking each of a thousand namesakes for every row would take quadratic time."""
        relative = posixpath.normpath(posixpath.join(self._folder, *folders))
        folder = self._known.get(tuple(folders), relative)
        found = (p for p in self._index.in_folder(key, folder) if ending in ("", extension(p)))
        return next(found, None)

    def _fit(self, path: str, written: str) -> tuple[int, ...]:
        folders = path.split("/")[:-1]
        named = sum(w in self._words for each in folders for w in re.split(r"[_.-]", each.lower()))
        in_split = bool(self._split) and any(split_of(each)[0] == self._split for each in folders)
        inside = bool(self._folder) and path.startswith(f"{self._folder}/")
        is_exact = path.endswith(parts_of(written)[-1])
        return shared_end(path, written), inside, in_split, named, -len(folders), is_exact
