"""Finding the inputs in a folder, a file or a glob."""

from __future__ import annotations

import fnmatch
import os
import re
import unicodedata
from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from ..datasets import Choices, Dataset, Kind, Root, find_root, survey
from ..datasets.formats.map_files import is_map_file, map_files_of
from ..errors import PipelineError
from ..images import EXTENSIONS, sniff
from ..storage import File, Location, Storage, WebStorage, fingerprint, open_storage, split_location
from .job import Failure
from .manifest import MANIFEST, STATE, outputs_made_from
from .naming import split_suffix
from .tars import is_tar

_WILDCARD = re.compile(r"[*?[]")


class Sources:
    """The listing of an input: sorted `paths`, and eight bytes each of four facts about them."""

    def __init__(self, location: Location, output: Storage) -> None:
        self.skipped: Counter[str] = Counter()
        self.failures: list[Failure] = []
        self.named: str | None = None  # the file, if the input is just one
        self.is_folder = False
        self.tars: list[str] = []
        paths, facts = [], array("q")
        for file in self._find(os.fspath(location), output):
            paths.append(file.path)
            facts.extend(file[1:])
        if output.is_at(self.storage.address):  # `photos` may be `Photos`, or mounted twice
            self.storage.address = output.address
        order = np.argsort(np.array(paths, object))
        if earlier := self._earlier_outputs(paths):
            order = order[[paths[place] not in earlier for place in order]]
        self.paths = [paths[place] for place in order]
        columns = np.asarray(facts).reshape(-1, 4)[order].T
        self._sizes, self._dates, self._stamps = columns[:3]
        self._identities: np.ndarray = columns[3]

    def _find(self, text: str, output: Storage) -> Iterable[File]:
        self.storage, self._description = find_root(text)
        whole = self.storage
        self.name = whole.name
        whole.excluded = output.address
        if file := whole.stat(""):
            folder, self.named = split_location(text)
            self.storage = open_storage(folder)
            return [file._replace(path=self.named), *self._map_files_beside(self.named)]
        if whole.is_folder():  # before globbing, as a folder may be called "trip [2024]"
            self.is_folder = True
            return whole.walk(on_skip=self._skip)
        if not _WILDCARD.search(whole.name):
            raise PipelineError(f"{whole.name}: there is no such file or folder.")
        return self._glob(text, output)

    def _map_files_beside(self, picture: str) -> Iterator[File]:
        """A web address names one file, so its server is asked for no other."""
        for name in () if isinstance(self.storage, WebStorage) else map_files_of(picture):
            # A bucket that may not be listed denies access to what does not exist.
            with suppress(PermissionError):
                if file := self.storage.stat(name):
                    yield file

    def _glob(self, text: str, output: Storage) -> Iterator[File]:
        root, pattern = text, list[str]()
        while _WILDCARD.search(self.storage.name) and not self.storage.is_folder():
            above, part = split_location(root)
            if above == root:
                raise PipelineError(f"{self.name}: there is no such file or folder.")
            root, pattern = above, [part, *pattern] if part else pattern
            self.storage = open_storage(root)
        self.storage.excluded = output.address
        depth = None if "**" in pattern else len(pattern)
        files = self.storage.walk(depth=depth, on_skip=self._skip)
        pattern = list(map(self._comparable, pattern))
        matched, map_files = [], {}
        for file in files:
            if _matches([*map(self._comparable, file.path.split("/"))], pattern):
                matched.append(file.path)
                yield file
            elif is_map_file(file.path):
                map_files[file.path] = file
        for path in matched if map_files else ():
            yield from (map_files.pop(name) for name in map_files_of(path) if name in map_files)

    def _comparable(self, name: str) -> str:
        """An é is typed as one character and may be stored as two. Windows ignores case too."""
        name = unicodedata.normalize("NFC", name)
        return name if self.storage.is_remote else os.path.normcase(name)

    def _earlier_outputs(self, paths: list[str]) -> set[str]:
        """Find manifests, and what other runs on this input wrote to folders inside it."""
        manifests = {path for path in paths if path.rpartition("/")[2] == MANIFEST}
        nested = manifests - {MANIFEST}
        present, outputs = set(paths if nested else ()), set()
        for manifest in nested:
            for output, source in outputs_made_from(self.storage, manifest):
                # Once its source is gone, an output is the only copy. A dataset's files have none.
                if source in present or not source:
                    outputs.add(manifest.removesuffix(MANIFEST) + output)
        if outputs := outputs & present:
            self.skipped["written by earlier runs"] = len(outputs)
        return outputs | manifests

    def _skip(self, path: str, error: OSError | None) -> None:
        if error:
            self.failures.append(Failure(path, f"{self.storage.describe(path)}: {error.strerror}"))
        elif self.is_folder and STATE not in path.split("/"):
            self.skipped["hidden"] += 1

    def identities(self, paths: Iterable[str]) -> np.ndarray:
        return self._identities[np.fromiter((bisect_left(self.paths, p) for p in paths), np.intp)]

    def size_and_date(self, paths: Sequence[str]) -> tuple[int, int]:
        """Give the bytes of some files together, and the first one's modification time."""
        places = [bisect_left(self.paths, path) for path in paths]
        return sum(map(self._sizes.item, places)), self._dates.item(places[0])

    def stamp(self, paths: Sequence[str]) -> str:
        """Return a text that changes when any of these files does, or comes or goes."""
        stamps = [self._stamps.item(bisect_left(self.paths, path)) for path in paths]
        return f"{stamps[0] if len(paths) == 1 else fingerprint(paths, stamps):016x}"

    def survey(self, kind: Kind, choices: Choices) -> Dataset:
        """Find the pictures, their labels and the tars. The other files count as skipped."""
        readable = list(filter(self._is_readable, self.paths))
        self.tars = list(filter(is_tar, readable))
        pictures = [path for path in readable if not is_tar(path)] if self.tars else readable
        if not self.is_folder and kind not in ("auto", "none"):
            raise PipelineError(f"{self.name}: a {kind} dataset must be a folder.")
        if not pictures:  # then the options name fields in tars
            kind, choices = "none", Choices()
        dataset = survey(
            Root(self.storage, self._description), self.paths, kind, pictures, self.tars, **choices
        )
        self.tars = [] if dataset.has_geometry else self.tars
        if len(dataset.images) + len(self.tars) < len(self.paths):
            for path in set(self.paths).difference(dataset.files, dataset.images, self.tars):
                suffix = split_suffix(path)[1].lower() or "no extension"
                self.skipped["not in the dataset" if suffix in EXTENSIONS else suffix] += 1
        return dataset

    def _is_readable(self, path: str) -> bool:
        suffix = split_suffix(path)[1].lower()
        is_known = suffix in EXTENSIONS or is_tar(path) or path == self.named
        return is_known or self._starts_like_image(path, suffix)

    def _starts_like_image(self, path: str, suffix: str) -> bool:
        """Look into `IMG_1` or `scan.001`, but not `a.cr2`: raw photos start like TIFFs."""
        if re.fullmatch(r"\.[a-z0-9]*[a-z][a-z0-9]*", suffix):
            return False
        try:
            with self.storage.open(path) as stream:
                return sniff(stream.read(64)) is not None
        except OSError:
            return False


def _matches(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    if not pattern or not parts:
        return not pattern and not parts
    if pattern[0] == "**":
        rest = pattern[1:] or ["*"]
        return any(_matches(parts[start:], rest) for start in range(len(parts)))
    return fnmatch.fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])
