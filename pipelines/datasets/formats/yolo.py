"""YOLO: a text file for each image, with a box, polygon, pose or oriented box on each line."""

import contextlib
import math
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from ...errors import DatasetError
from ..labels import Annotation, Census, ObjectReader, Writer
from ..names import fold, folder_of, spread
from ..objects import Catalogue, Object, Size
from ..pairing import Companion, Series
from ..shapes import Array, bounds
from ..splits import Splits
from ..tree import Tree, read, read_each, read_text
from .yolo_description import Description
from .yolo_writer import SLACK, InPlaceWriter

_OVERHANG = 1.0  # how far past the frame a point may lie, in sides of the picture
_MOST_COUNTED, _MOST_COUNTED_REMOTELY = 20_000, 200  # label files; of more, a sample is counted
_Rows = list[list[float]]


class YoloReader(ObjectReader):
    """Label files under `labels/` as the images are under `images/`, or beside the images."""

    kind, title = "yolo", "YOLO"
    expected = "labels/NAME.txt for images/NAME.jpg, or NAME.txt beside NAME.jpg"

    def __init__(self, tree: Tree, labels: dict[str, Companion], rows: _Rows) -> None:
        self._storage, self._labels = tree.storage, labels
        self._description = description = Description(tree)
        self.files = {*(label.path for label in labels.values()), *description.files}
        self.splits = description.splits(tree.images)
        # A data.yaml that is given as the input may lie among other things.
        self._listed = set().union(*self.splits.values()) if tree.description else set()
        self.catalogue = Catalogue(description.names, {"box"}, description.skeletons)
        self.unknown_twins = f"add flip_idx to {description.path} (0, 1, 2... exchanges none)"
        if description.skeletons:
            self.catalogue.shapes = {"pose"}
        elif _are_poses(rows):
            raise DatasetError(
                f"{tree.storage.name}: its labels look like poses, not polygons. Put a data.yaml "
                "with their kpt_shape and flip_idx in this folder."
            )
        elif description.task == "obb" or (description.task != "segment" and _are_oriented(rows)):
            self.catalogue.shapes = {"oriented box"}
        elif any(len(row) > 5 for row in rows):
            self.catalogue.shapes = {"polygon"}
        self.revisions = ["oriented box"] * ("oriented box" in self.catalogue.shapes)
        self.revisions += ["negative"] * (description.keypoint_depth == 2)
        self.revisions += description.outside_meaning

    @classmethod
    def find(cls, tree: Tree, required: bool) -> Self | None:
        labels: dict[str, Companion] = {}
        rows: _Rows = []
        for series in sorted(tree.series(".txt"), key=lambda series: not _is_apart(series)):
            heads = tree.heads(series)
            own = _rows_in(heads)
            # In `labels`, five numbers are meant as a box, even if they are pixels by mistake.
            is_meant = _is_apart(series) and (not heads or any(len(row) == 5 for row in own))
            if _are_yolo(own) or is_meant or (required and (_is_apart(series) or not labels)):
                tree.add_series(series, labels)
                rows += own
        return cls(tree, labels, rows) if labels else None

    def lists(self, image: str) -> bool:
        return not self._listed or image in self._listed

    def companions(self, image: str) -> Sequence[Companion]:
        return [self._labels[image]] if image in self._labels else []

    def files_of(self, image: str) -> list[str]:
        return super().files_of(image) + self._description.layout_files

    def census(self) -> Census:
        paths = [label.path for label in self._labels.values()]
        chosen = spread(paths, _MOST_COUNTED_REMOTELY if self._storage.is_remote else _MOST_COUNTED)
        counts, scale = (
            list(read_each(self._storage, self._count, chosen)),
            len(paths) / len(chosen),
        )
        labelled = len(counts) - counts.count(0)
        return Census(round(sum(counts) * scale), round(labelled * scale), scale > 1)

    def _count(self, path: str) -> int:
        with contextlib.suppress(DatasetError):  # it is reported when its image's turn comes
            return sum(bool(line.strip()) for line in read(self._storage, path).splitlines())
        return 0

    def read(self, image: str, size: Size) -> Annotation:
        if image not in self._labels:
            return Annotation([])
        text, objects = read_text(self._storage, path := self._labels[image].path), []
        for number, line in enumerate(text.splitlines(), 1):
            try:
                objects += [self._parse(line.split(), size)] if line.strip() else []
            except ValueError as error:
                place = self._storage.describe(path)
                raise DatasetError(f"{place}, line {number}: {error}") from None
        return Annotation(objects)

    def _parse(self, words: list[str], size: Size) -> Object:
        label, *numbers = _numbers(words)
        if not (0 <= label < 2**31 and label.is_integer()):
            raise ValueError(f"the class {words[0]!r} is not a whole number from 0 up")
        skeletons, depth = self.catalogue.skeletons, self._description.keypoint_depth
        count = len(skeletons[0].names) if skeletons else 0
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
        if not count and len(numbers) > 4:
            points = np.reshape(_fractions(numbers, _OVERHANG), (-1, 2)) * size[::-1]
            if len(points) == 4 and "oriented box" in self.catalogue.shapes:
                return Object(int(label), bounds(points), corners=points, rest=words)
            return Object(int(label), bounds(points), outlines=[points], rest=words)
        x, y, width, height = _fractions(numbers[:4], SLACK)
        if min(width, height) < 0:
            raise ValueError(f"the box has a negative size, {width:g} by {height:g}")
        left, top = (x - width / 2) * size.width, (y - height / 2) * size.height
        box = [left, top, left + width * size.width, top + height * size.height]
        keypoints = _keypoints(np.reshape(numbers[4:], (-1, depth)), size) if count else None
        return Object(int(label), box, keypoints=keypoints, rest=words)

    def writer(self, splits: Splits) -> Writer:
        return InPlaceWriter(self.catalogue, splits, self._labels, self._description)


def _keypoints(points: Array, size: Size) -> Array:
    if points.shape[1] == 2:  # without a flag, a point that is absent is negative, or the origin
        points = np.column_stack([points, 2.0 * ((points >= 0).all(axis=1) & points.any(axis=1))])
    seen = points[:, 2] > 0
    places = np.reshape(_fractions(points[seen, :2].ravel().tolist(), _OVERHANG), (-1, 2))
    is_near = abs(places - 0.5) <= 0.5 + SLACK
    points[seen, :2] = np.where(is_near, places.clip(0, 1), places) * size[::-1]
    return points


def _is_apart(series: Series) -> bool:
    return "labels" in fold(folder_of(series.files[0])).replace("_", "/").split("/")


def _rows_in(heads: Iterable[bytes]) -> _Rows:
    """Give the lines that are all numbers. Any other line is an empty row."""
    rows: _Rows = []
    for line in (line for head in heads for line in head.splitlines()[:50] if line.strip()):
        # Other separators are recognised here, so that the reader can say what is wrong.
        text = line.decode(errors="replace").replace(";", " ")
        try:
            words = text.replace(",", "." if len(text.split()) > 4 and ", " not in text else " ")
            rows.append(_numbers(words.split()))
        except ValueError:
            rows.append([])
    return rows


def _are_yolo(rows: _Rows) -> bool:
    """Whether rows are a class and fractions, unlike captions and the pixels of other formats."""
    fits = sum(
        len(row) >= 5 and row[0].is_integer() and all(abs(n - 0.5) <= 1.5 for n in row[1:5])
        for row in rows
    )
    return fits > 0 and 3 * fits >= len(rows)


def _are_oriented(rows: _Rows) -> bool:
    """Oriented boxes have four corners, and in fractions of the sides they are parallelograms."""
    if {len(row) for row in rows if row} != {9}:
        return False
    a, b, c, d = np.array([row[1:] for row in rows if row]).reshape(-1, 4, 2).transpose(1, 0, 2)
    diagonals = np.maximum(np.hypot(*(a - c).T), np.hypot(*(b - d).T))
    return bool(np.mean(np.hypot(*(a + c - b - d).T) <= 0.2 * diagonals) >= 0.8)


def _are_poses(rows: _Rows) -> bool:
    """A pose reads as a polygon too. But poses are all as long, and have their points in a box."""
    rows = [row for row in rows if row]
    if len({tuple(row) for row in rows}) < 4 or len(set(map(len, rows))) > 1:
        return False
    if len(rows[0]) < 11 or len(rows[0]) % 2 == 0:
        return False
    points = np.array(rows)[:, 1:].reshape(len(rows), -1, 2)
    centres, sizes, rest = points[:, :1], points[:, 1:2], points[:, 2:]
    is_inside = (abs(rest - centres) <= sizes / 2 + SLACK).all(axis=2) | (rest <= 0).all(axis=2)
    # A small outline lies in the box that its first two corners would mean too, but fills little.
    filled = np.ptp(rest, axis=1, keepdims=True) > sizes / 2
    return bool(is_inside.mean() > 0.95 and filled.mean() > 0.75)


def _numbers(words: list[str]) -> list[float]:
    with contextlib.suppress(ValueError):
        if math.isfinite(sum(numbers := list(map(float, words)))):
            return numbers
    return list(map(_number, words))  # this is slower, but names the word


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


def _fractions(numbers: list[float], slack: float) -> list[float]:
    for number in (max(numbers), min(numbers)) if numbers else ():
        if not -slack <= number <= 1 + slack:
            raise ValueError(
                f"{number:g} is outside 0 to 1; divide coordinates by the image's width and height"
            )
    return numbers
