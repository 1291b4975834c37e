"""YOLO labels: a text file for each image, with a box, a polygon or a pose on each line."""

import contextlib
import itertools
import math
import posixpath
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from ... import transforms as T
from ..errors import DatasetError
from .labels import Labels, Size
from .shapes import Array, bounds, join_polygons
from .tree import (
    IMAGE_FOLDERS,
    Files,
    Json,
    Tree,
    beside,
    find_role,
    identity,
    pair,
    read_text,
    stem,
)
from .yolo_description import Description

_SLACK = 0.01  # labelling tools overshoot the frame a little
_PROBED_FILES = 20
_OTHER_FOLDERS = {*IMAGE_FOLDERS, "annotations", "label"}


class Yolo(Labels):
    """Label files under `labels/` as the images are under `images/`, or beside the images."""

    kind = "yolo"

    def __init__(self, tree: Tree, labels: dict[str, str], description: Description) -> None:
        self._storage, self._labels, self._description = tree.storage, labels, description
        self.files = {*labels.values(), *description.files}
        self.unknown_twins = description.unknown_twins

    @classmethod
    def find(cls, tree: Tree, required: bool) -> Self | None:
        """Find label files. Outside `labels/` they may be captions, so a few are looked into."""
        texts = tree.ending_in(".txt")
        if not texts:
            return None
        apart = {p: identity(p, {"labels"}) for p in texts if find_role(p, {"labels"})}
        others = {p: identity(p, _OTHER_FOLDERS) for p in texts if p not in apart}
        images = {path: identity(path) for path in tree.images}
        labels = pair(images, apart)
        more = pair({path: key for path, key in images.items() if path not in labels}, others)
        if (required and not labels) or any(len(row) >= 5 for row in _probe(tree, more)):
            labels |= more
        if not labels:
            return None
        description = Description(tree)
        if not description.keypoints and _are_poses(_probe(tree, labels)):
            raise DatasetError(
                f"{tree.storage.name}: its labels look like poses, not polygons. Put a data.yaml "
                "with their kpt_shape and flip_idx in this folder."
            )
        found = cls(tree, labels, description)
        tree.note(apart.keys() - found.files, "Label files without an image are left out")
        return found

    @property
    def names(self) -> Mapping[int, str]:
        return self._description.names

    def splits(self, images: Sequence[str]) -> dict[str, list[str]]:
        return self._description.splits(images)

    def files_of(self, image: str) -> list[str]:
        own = [self._labels[image]] if image in self._labels else []
        return own + self._description.layout_files

    def read(self, image: str, size: Size) -> dict[str, Any]:
        path = self._labels.get(image)
        lines = read_text(self._storage, path).splitlines() if path else []
        rows = []
        for number, line in enumerate(lines, 1):
            try:
                rows += [self._parse(line.split(), size)] if line.strip() else []
            except ValueError as error:
                place = self._storage.describe(path or image)
                raise DatasetError(f"{place}, line {number}: {error}") from None
        labels: dict[str, Any] = {
            "labels": np.array([label for label, _, _ in rows], np.int64),
            "boxes": size.clip([box for _, box, _ in rows]),
        }
        points = [points for _, _, points in rows]
        if count := self._description.keypoints:
            labels["keypoints"] = size.visible(np.reshape(points, (-1, count, 3)))
            labels["flip_pairs"] = self._description.flip_pairs
        elif any(map(len, points)):
            labels["polygons"] = [[outline] if len(outline) else [] for outline in points]
        return labels

    def _parse(self, words: list[str], size: Size) -> tuple[int, list[float], Array]:
        """Give a line's class, its xyxy box, and its outline or keypoints, in pixels."""
        label, *numbers = map(_number, words)
        if not (0 <= label < 2**31 and label.is_integer()):
            raise ValueError(f"the class {words[0]!r} is not a whole number from 0 up")
        count, depth = self._description.keypoints, self._description.keypoint_depth
        if count and len(numbers) != 4 + count * depth:
            raise ValueError(
                f"it has {len(words)} values, but kpt_shape [{count}, {depth}] "
                f"calls for {5 + count * depth}"
            )
        if not count and (len(numbers) < 4 or len(numbers) % 2):
            raise ValueError(
                f"it has {len(words)} values, but a box has 5 and a polygon 7, 9, 11 and so on. "
                "Remove any confidence; for poses, put kpt_shape in data.yaml"
            )
        scale = [size.width, size.height]
        if not count and len(numbers) > 4:
            outline = np.reshape(_fractions(numbers), (-1, 2)).clip(0, 1) * scale
            return int(label), bounds(outline), outline
        x, y, width, height = _fractions(numbers[:4])
        if min(width, height) < 0:
            raise ValueError(f"the box has a negative size, {width:g} by {height:g}")
        left, top = (x - width / 2) * size.width, (y - height / 2) * size.height
        box = [left, top, left + width * size.width, top + height * size.height]
        points = np.reshape(numbers[4:], (-1, depth))
        if depth == 2:  # without a flag, a point that is absent lies at or before the origin
            points = np.column_stack([points, 2.0 * (points > 0).any(axis=1)])
        seen = points[:, 2] > 0
        points[seen, :2] = (
            np.clip(_fractions(points[seen, :2].ravel()), 0, 1).reshape(-1, 2) * scale
        )
        return int(label), box, points

    def encode(self, image: str, output: str, sample: T.Sample, size: Size) -> tuple[Files, Json]:
        assert sample.boxes is not None and sample.labels is not None
        scale, lines = np.array([size.width, size.height]), []
        for index, (label, box) in enumerate(zip(sample.labels, sample.boxes, strict=True)):
            if sample.polygons and (parts := sample.polygons[index]):
                numbers = (join_polygons(parts) / scale).clip(0, 1).ravel()
            else:
                first, last = (box.reshape(2, 2) / scale).clip(0, 1)
                numbers = np.concatenate([(first + last) / 2, last - first])
            if sample.keypoints is not None:
                points = size.visible(sample.keypoints[index]) / [*scale, 1]
                numbers = np.append(numbers, points[:, : self._description.keypoint_depth])
            words = (f"{number:.6f}".rstrip("0").rstrip(".") for number in (numbers + 0.0).tolist())
            lines.append(f"{label} {' '.join(words)}\n")
        name = beside(self._labels.get(image) or _label_path(image), f"{stem(output)}.txt")
        files = {name: "".join(lines).encode()}  # even if empty, to replace an earlier run's
        classes = int(sample.labels.max(initial=-1)) + 1
        return files, {"source": image, "output": output, "classes": classes}

    def finish(self, entries: Sequence[Json]) -> Files:
        return self._description.rewrite(entries)


def _label_path(image: str) -> str:
    """Give the folder, with the image's name in it, where a trainer looks for the labels."""
    role = find_role(image, IMAGE_FOLDERS)
    return posixpath.join(role.before, "labels", role.split, role.after) if role else image


def _probe(tree: Tree, labels: Mapping[str, str]) -> list[list[float]]:
    """Give the rows of numbers that the first few label files start with."""
    rows = []
    for path in itertools.islice(labels.values(), _PROBED_FILES):
        with contextlib.suppress(ValueError):
            for line in read_text(tree.storage, path).splitlines():
                if words := line.split():
                    rows.append([_number(word) for word in words])
    return rows


def _are_poses(rows: list[list[float]]) -> bool:
    """A pose reads as a polygon too. But poses are all as long, and have their points in a box."""
    if len({tuple(row) for row in rows}) < 4 or len(set(map(len, rows))) > 1:
        return False
    if len(rows[0]) < 11 or len(rows[0]) % 2 == 0:
        return False
    points = np.array(rows)[:, 1:].reshape(len(rows), -1, 2)
    centres, sizes, rest = points[:, :1], points[:, 1:2], points[:, 2:]
    is_inside = (abs(rest - centres) <= sizes / 2 + _SLACK).all(axis=2) | ~rest.any(axis=2)
    # A small outline lies in the box that its first two corners would mean too, but fills little.
    filled = np.ptp(rest, axis=1, keepdims=True) > sizes / 2
    return bool(is_inside.mean() > 0.95 and filled.mean() > 0.75)


def _number(word: str) -> float:
    try:
        if math.isfinite(number := float(word)):
            return number
    except ValueError:
        pass
    raise ValueError(
        f"{word[:40]!r} is not a number. A line is a class number and coordinates, "
        "with decimal points, separated by spaces"
    )


def _fractions(numbers: Sequence[float] | Array) -> Sequence[float] | Array:
    for number in numbers:
        if not -_SLACK <= number <= 1 + _SLACK:
            raise ValueError(
                f"{number:g} is outside 0 to 1; divide coordinates by the image's width and height"
            )
    return numbers
