"""A YOLO dataset's data.yaml: its names, keypoints and splits."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Any

from ...errors import DatasetError
from ...storage import Storage
from ..labels import Written
from ..names import fold, folder_of, stem
from ..objects import Skeleton
from ..tree import Files, Json, Tree, read_text
from .class_lists import listed_classes

SPLITS = ("train", "val", "test")
_OTHER_KEYS = {"valid": "val", "validation": "val"}
_MEANINGS = ("names", "kpt_shape", "flip_idx")
_YAML_LIMIT = 2**22
_MOST_VALUES = 10**6  # once its aliases are expanded
_MOST_DOCUMENTS = 24


class Description:
    """What is known of a YOLO dataset beyond its label files, which may be nothing."""

    def __init__(self, tree: Tree) -> None:
        self.path, self._document = "data.yaml", Json()
        self.names: dict[int, str] = {}
        self.skeletons: list[Skeleton] = []
        self.keypoint_depth = 3
        self.files: set[str] = set()
        # A change in what decides how label files are read must make their outputs out of date.
        self.layout_files: list[str] = []
        self.outside_meaning: list[str] = []
        # For each split, the folders and the lists of images that make it up.
        self._places: dict[str, list[str]] = {}
        self._lists: dict[str, set[str]] = {}
        if tree.description:
            storage, self.path = tree.description
            self._document = load_description(storage, self.path) or {}
        elif found := _find_document(tree):
            storage, (self.path, self._document) = tree.storage, found
        if self._document:
            if storage.address == tree.storage.address:
                self.files.add(self.path)
                self.layout_files.append(self.path)
            else:
                self.outside_meaning = [str(self._document.get(key)) for key in _MEANINGS[1:]]
            try:
                self._read_names()
                self._read_keypoints()
            except ValueError as error:
                raise DatasetError(f"{storage.describe(self.path)}: {error}") from None
            self._read_splits(tree)
        self.task = str(self._document.get("task")).lower()
        self.names = self.names or dict(enumerate(listed_classes(tree)))
        if not self.names and isinstance(count := self._document.get("nc"), int):
            self.names = {n: f"class_{n}" for n in range(min(count, _MOST_VALUES))}

    def _read_names(self) -> None:
        names = self._document.get("names") or {}
        names = dict(enumerate(names)) if isinstance(names, list) else names
        if not isinstance(names, dict) or not all(
            str(number).isdecimal() and isinstance(name, str) for number, name in names.items()
        ):
            raise ValueError("names must be a list of names, or map class numbers to names")
        self.names = {int(number): name for number, name in names.items()}

    def _read_keypoints(self) -> None:
        match self._document.get("kpt_shape"):
            case None:
                return
            case [int(count), (2 | 3) as depth] if 0 < count < 2**16:
                self.keypoint_depth = int(depth)
            case _:
                raise ValueError("kpt_shape must be [keypoints, 2 or 3], such as [17, 3]")
        listed = self._document.get("kpt_names")
        listed = next(iter(listed.values()), None) if isinstance(listed, dict) else listed
        fits = isinstance(listed, list) and len(listed) == count
        names = tuple(map(str, listed)) if listed and fits else ("",) * count
        if "flip_idx" in self._document or count == 1:
            order = self._document.get("flip_idx") or list(range(count))
            self.skeletons = [Skeleton.ordered(names, order)]
        else:
            self.skeletons = [Skeleton(names, None)]

    def _read_splits(self, tree: Tree) -> None:
        folders = {
            "",
            *(f for folder in set(map(folder_of, tree.images)) for f in _and_above(folder)),
        }
        known = _by_spelling([*folders, *tree.ending_in(".txt")])
        home = "" if tree.description else folder_of(self.path)
        for split in SPLITS:
            value = self._document.get(split) or []
            for written in value if isinstance(value, list) else [value]:
                place = _locate(written, known, home) if isinstance(written, str) else None
                if place is None:
                    tree.note([str(written)[:200]], f"The {split} split is not in this folder")
                    continue
                self._places.setdefault(split, []).append(place)
                if place not in folders:
                    lines = read_text(tree.storage, place, 2**30).splitlines()
                    images = _by_spelling(tree.images)
                    found = (_locate(line, images, folder_of(place)) for line in lines)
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

    def places_for(self, outputs: Sequence[Written]) -> tuple[Json, Files]:
        """Give the declared splits as a copy has them, and the new lists of images among them."""
        # A list's lines are relative to it, and may only lead downwards, so lists go on top.
        moved, files, places = {place: place.replace("/", "_") for place in self._lists}, {}, Json()
        for place, members in self._lists.items():
            lines = [f"./{output}\n" for source, output, _ in outputs if source in members]
            files[moved[place]] = "".join(lines).encode(errors="surrogateescape")
        for split, where in self._places.items():
            paths = [moved.get(place, place) or "." for place in where]
            places[split] = paths[0] if len(paths) == 1 else paths
        return places, files

    def rest(self) -> Json:
        """Give what holds for a copy too."""
        stale = {"path", "download", *SPLITS}
        return {key: value for key, value in self._document.items() if key not in stale}


def as_yaml(places: Json, document: Json, remarks: list[str]) -> bytes:
    """Give a data.yaml. Its paths are relative to it, so that the folder can move."""
    import yaml

    if "val" not in places:
        remarks.append("There is no val split. Set `val` in the output's data.yaml to train on it.")
    places = {split: places.get(split) for split in SPLITS if split in places or split != "test"}
    return yaml.safe_dump(places | document, sort_keys=False, allow_unicode=True).encode()


def load_description(storage: Storage, path: str) -> Json | None:
    """Read a data.yaml, or give None for another YAML file, such as a pipeline's config."""
    import yaml

    text = read_text(storage, path, _YAML_LIMIT)
    if not re.search(r"\b(names|nc|kpt_shape)\W?\s*:", text, re.IGNORECASE):
        return None
    try:
        document = yaml.safe_load(text)
        if not isinstance(document, dict):
            return None
        _check_extent(document)
        # Names are read as text, or a class called "no" would become False.
        texts = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        problem = " ".join(str(error).split())
        raise DatasetError(f"{storage.describe(path)}: not valid YAML: {problem}") from None
    found = {}
    for key, value in document.items():
        meant = _OTHER_KEYS.get(str(key).lower(), str(key).lower())
        is_known = meant in (*SPLITS, *_MEANINGS, "nc", "path", "task")
        found[meant if is_known else key] = texts.get(key) if meant == "names" and value else value
    return found


def _check_extent(document: Json) -> None:
    """Aliases let a small file stand for a huge one."""
    level, count = list[Any]([document]), 0
    while level := [each for each in level if isinstance(each, dict | list)]:
        if (count := count + sum(map(len, level))) > _MOST_VALUES:
            raise ValueError(f"it stands for more than {_MOST_VALUES:,} values")
        level = [v for each in level for v in (each.values() if isinstance(each, dict) else each)]


def _find_document(tree: Tree) -> tuple[str, Json] | None:
    """Find the YAML file that describes the dataset: on top, or else the only one further down."""
    paths = sorted(tree.ending_in(".yaml", ".yml"))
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
    if len(below) > 1:  # each has only its own splits
        return below[0][0], {k: v for k, v in below[0][1].items() if k not in SPLITS}
    return below[0] if below else None


def _documents(tree: Tree, paths: Sequence[str]) -> Iterator[tuple[str, Json]]:
    for path in paths[:_MOST_DOCUMENTS]:
        if document := load_description(tree.storage, path):
            yield path, document


def _and_above(folder: str) -> Iterator[str]:
    while folder:
        yield folder
        folder = folder_of(folder)


def _by_spelling(paths: Sequence[str]) -> dict[str, str]:
    return {fold(path): path for path in paths} | {path: path for path in paths}


def _locate(written: str, known: dict[str, str], start: str = "") -> str | None:
    """Find a path that may be absolute, or relative to somewhere else, by its longest known end."""
    parts = [part for part in re.split(r"[\\/]", written.strip()) if part not in ("", ".")]
    ends = ["/".join(parts[index:]) for index in range(len(parts) or 1)]
    options = (path for end in ends for path in (posixpath.join(start, end).rstrip("/"), end))
    spellings = (each for path in options for each in (path, fold(path)))
    return next((known[each] for each in spellings if each in known), None)
