"""A YOLO dataset's data.yaml: read for names, keypoints and splits, and rewritten for a copy."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Any

import yaml

from ..errors import DatasetError
from .tree import Files, Json, Tree, read, read_text, stem

_SPLITS = ("train", "val", "test")
_NAME_LISTS = {"classes.txt", "obj.names", "classes.names", "_darknet.labels"}
_MEANINGS = ("names", "kpt_shape", "flip_idx")
_YAML_LIMIT = 2**22


class Description:
    """What is known of a YOLO dataset beyond its label files, which may be nothing."""

    def __init__(self, tree: Tree) -> None:
        self._storage = tree.storage
        self._name_lists = [p for p in tree.paths if posixpath.basename(p).lower() in _NAME_LISTS]
        self._path = "data.yaml"
        self._document: Json = {}
        self.names: dict[int, str] = {}
        self.keypoints, self.keypoint_depth = 0, 3
        self.flip_pairs: tuple[tuple[int, int], ...] = ()
        self.unknown_twins = ""
        self.layout_files: list[str] = []  # what decides how a label file is read
        # For each split, the folders and the lists of images that make it up.
        self._places: dict[str, list[str]] = {}
        self._lists: dict[str, set[str]] = {}
        self.files = set(self._name_lists)
        if found := _find_document(tree):
            self._path, self._document = found
            if "/" in self._path:  # its splits are relative to somewhere else
                self._document = {k: v for k, v in self._document.items() if k not in _SPLITS}
            self.files.add(self._path)
            self.layout_files.append(self._path)
            self._read_names()
            self._read_keypoints()
            self._read_splits(tree)
            if self.keypoints > 1 and "flip_idx" not in self._document:
                self.unknown_twins = f"add flip_idx to {self._path} (0, 1, 2... exchanges none)"
        if not any(split in self._document for split in _SPLITS):
            self._places = _guess_splits(tree.images)
        if not self.names and self._name_lists:
            lines = read_text(self._storage, self._name_lists[0]).strip().splitlines()
            self.names = dict(enumerate(line.strip() for line in lines))

    def _error(self, problem: str) -> DatasetError:
        return DatasetError(f"{self._storage.describe(self._path)}: {problem}")

    def _read_names(self) -> None:
        names = self._document.get("names") or {}
        names = dict(enumerate(names)) if isinstance(names, list) else names
        if not isinstance(names, dict) or not all(
            str(number).isdecimal() and isinstance(name, str) for number, name in names.items()
        ):
            raise self._error("names must be a list of names, or map class numbers to names")
        self.names = {int(number): name for number, name in names.items()}

    def _read_keypoints(self) -> None:
        match self._document.get("kpt_shape"):
            case None:
                return
            case [int(count), (2 | 3) as depth] if 0 < count < 2**16:
                self.keypoints, self.keypoint_depth = count, int(depth)
            case _:
                raise self._error("kpt_shape must be [keypoints, 2 or 3], such as [17, 3]")
        order = self._document.get("flip_idx") or list(range(count))
        if not (
            isinstance(order, list)
            and len(order) == count
            and all(isinstance(other, int) and 0 <= other < count for other in order)
            and all(order[other] == index for index, other in enumerate(order))
        ):
            raise self._error(
                f"flip_idx must give the mirror twin of each of the {count} keypoints"
            )
        self.flip_pairs = tuple((i, other) for i, other in enumerate(order) if i < other)

    def _read_splits(self, tree: Tree) -> None:
        folders = {"", *(folder for image in tree.images for folder in _folders_of(image))}
        known, images = folders | set(tree.ending_in(".txt")), set(tree.images)
        for split in _SPLITS:
            value = self._document.get(split) or []
            for written in value if isinstance(value, list) else [value]:
                place = _locate(written, known) if isinstance(written, str) else None
                if place is None:
                    tree.note([str(written)[:200]], f"The {split} split is not in this folder")
                    continue
                self._places.setdefault(split, []).append(place)
                if place not in folders:
                    lines = read_text(self._storage, place).splitlines()
                    found = (_locate(line, images, posixpath.dirname(place)) for line in lines)
                    self._lists[place] = set(filter(None, found))
                    self.files.add(place)

    def splits(self, images: Sequence[str]) -> dict[str, list[str]]:
        """Group images as data.yaml does."""
        return {
            split: [image for image in images if any(self._holds(p, image) for p in places)]
            for split, places in self._places.items()
        }

    def _holds(self, place: str, image: str) -> bool:
        if place in self._lists:
            return image in self._lists[place]
        return not place or image.startswith(f"{place}/")

    def rewrite(self, entries: Sequence[Json]) -> Files:
        """Describe the outputs, with paths relative to data.yaml so that the folder can move."""
        files = {path: read(self._storage, path) for path in self._name_lists}
        # A list's lines are relative to it, and may only lead downwards, so lists go on top.
        moved = {place: place.replace("/", "_") for place in self._lists}
        for place, members in self._lists.items():
            lines = [f"./{entry['output']}\n" for entry in entries if entry["source"] in members]
            if lines:  # a run over one split leaves the lists of the others alone
                files[moved[place]] = "".join(lines).encode(errors="surrogateescape")
        document: dict[str, Any] = {}
        for split, where in self._places.items():
            paths = [moved.get(place, place) or "." for place in where]
            document[split] = paths[0] if len(paths) == 1 else paths
        stale = {"path", "download", *_SPLITS}
        document |= {key: value for key, value in self._document.items() if key not in stale}
        if self.names:
            document["names"] = self.names
        elif "nc" not in document:
            document["nc"] = max((entry["classes"] for entry in entries), default=0)
        text = yaml.safe_dump(document, sort_keys=False, allow_unicode=True)
        return files | {posixpath.basename(self._path): text.encode()}


def _find_document(tree: Tree) -> tuple[str, Json] | None:
    """Find the YAML file that describes the dataset: on top, or else the only one further down."""
    paths = tree.ending_in(".yaml", ".yml")
    paths.sort(key=lambda path: stem(path).lower() not in ("data", "dataset"))
    if on_top := next(_documents(tree, [path for path in paths if "/" not in path]), None):
        return on_top
    below = list(_documents(tree, [path for path in paths if "/" in path]))
    for path, document in below[1:]:
        if any(document.get(key) != below[0][1].get(key) for key in _MEANINGS):
            raise DatasetError(
                f"{tree.storage.name}: {below[0][0]} and {path} describe different datasets. "
                "Give the folder of one of them."
            )
    return below[0] if below else None


def _documents(tree: Tree, paths: Sequence[str]) -> Iterator[tuple[str, Json]]:
    """Read descriptions, passing over other YAML files such as a pipeline's config."""
    for path in paths:
        text = read_text(tree.storage, path, _YAML_LIMIT)
        if not re.search(r"\b(names|nc|kpt_shape)\W?\s*:", text):
            continue
        try:
            document = yaml.safe_load(text)
            if isinstance(document, dict):
                if document.get("names"):  # as text, or a class called "no" would become False
                    document["names"] = yaml.load(text, yaml.BaseLoader).get("names")
                yield path, document
        except (yaml.YAMLError, RecursionError, ValueError) as error:
            problem = " ".join(str(error).split())
            raise DatasetError(
                f"{tree.storage.describe(path)}: not valid YAML: {problem}"
            ) from None


def _folders_of(path: str) -> Iterator[str]:
    while path := posixpath.dirname(path):
        yield path


def _locate(written: str, known: set[str], start: str = "") -> str | None:
    """Find a path that may be absolute, or relative to somewhere else, by its longest known end."""
    parts = [part for part in re.split(r"[\\/]", written.strip()) if part not in ("", ".")]
    ends = ["/".join(parts[index:]) for index in range(len(parts) or 1)]
    return next((path for path in (posixpath.join(start, ends[0]), *ends) if path in known), None)


def _guess_splits(images: Sequence[str]) -> dict[str, list[str]]:
    """Name splits by their folders. Trainers insist on `val`, so it falls back on `train`."""
    places: dict[str, list[str]] = {split: [] for split in _SPLITS}
    for folder in sorted(set(map(posixpath.dirname, images))):
        match = re.search(r"(?:^|/)(val|test)", folder.lower())
        places[match[1] if match else "train"].append(folder)
    places["val"] = places["val"] or places["train"]
    return {split: where for split, where in places.items() if where}
