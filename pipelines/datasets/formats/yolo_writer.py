"""Writing YOLO labels, within the rules by which Ultralytics reads them."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ...errors import DatasetError
from .. import shapes
from ..labels import Result, Writer, Written
from ..names import beside, folder_of, stem
from ..objects import Catalogue, Object, Shape, Size
from ..pairing import Companion
from ..shapes import Array
from ..splits import Splits
from ..tree import Files, Json
from .yolo_description import SPLITS, Description, as_yaml

SLACK = 0.01  # how far a number may pass 0 to 1, as labelling tools overshoot a little
_MISSING = -0.001  # a keypoint without a visibility is absent if it is negative
_TRAILING_ZEROS = re.compile(r"\.?0+(?= |$)")
_MOST_CLASSES = 2**20


class _Lines(Writer):
    kind = "yolo"

    def __init__(self, catalogue: Catalogue, splits: Splits) -> None:
        self._catalogue, self._splits = catalogue, splits

    def _names(self, names: Mapping[int, str], outputs: list[Written]) -> dict[int, str]:
        """Trainers need a name for every number up to the highest."""
        count = max([max(names, default=-1) + 1, *(e["yolo"]["classes"] for _, _, e in outputs)])
        if count > _MOST_CLASSES:
            raise DatasetError(f"the class {count - 1} is over the limit of {_MOST_CLASSES:,}")
        return {number: names.get(number, f"class_{number}") for number in range(count)}

    def _places(self, outputs: list[Written], skipped: Iterable[str] = ()) -> tuple[Json, Files]:
        """Say where each split is: in folders if it has them to itself, and otherwise in a list."""
        members, roles = defaultdict(list), defaultdict(set)
        for source, output, _ in outputs:
            members[role := self._splits.role_of(source)].append(output)
            for depth in range(len(parts := output.split("/"))):
                roles["/".join(parts[:depth])].add(role)
        places: Json = {}
        lists: Files = {}
        for role in (role for role in SPLITS if role in members and role not in skipped):
            folders = sorted(set(map(folder_of, members[role])))
            if roles[common := posixpath.commonpath(folders)] == {role}:
                places[role] = common or "."
            elif all(roles[folder] == {role} for folder in folders):
                places[role] = folders
            else:
                places[role] = f"{role}_images.txt"
                text = "".join(f"./{output}\n" for output in members[role])
                lists[places[role]] = text.encode(errors="surrogateescape")
        return places, lists


class YoloWriter(_Lines):
    """Lays a dataset out anew. All its objects take one shape, as a trainer demands."""

    def __init__(self, catalogue: Catalogue, splits: Splits) -> None:
        super().__init__(catalogue, splits)
        self._numbers = {label: number for number, label in enumerate(sorted(catalogue.names))}
        found: set[Shape] = {"polygon" if each == "mask" else each for each in catalogue.shapes}
        self._shape = next((s for s in ("pose", "polygon", "oriented box") if s in found), "box")
        if self._shape == "pose" and len(catalogue.skeletons) > 1:
            raise DatasetError(
                "YOLO holds one skeleton, and these categories have several. Use --to coco."
            )

    def place(self, image: str) -> str:
        return f"images/{self._splits.role_of(image)}/{image.rpartition('/')[2]}"

    def write(self, result: Result) -> tuple[Files, Json]:
        lines = []
        for each in result.annotation.objects:
            if each.is_crowd:
                result.remarks["crowds left out, since YOLO cannot mark them"] += 1
                continue
            if each.is_difficult:
                result.remarks["difficult objects written as ordinary ones"] += 1
            if each.shape != self._shape:
                result.remarks[f"objects changed from {each.shape} to {self._shape}"] += 1
            lines.append(_line(self._numbers[each.label], self._reshaped(each), result.size, 3))
        path = f"labels/{folder_of(result.output).partition('/')[2]}/{stem(result.output)}.txt"
        return {path: "".join(lines).encode()}, {"classes": 0}

    def _reshaped(self, old: Object) -> Object:
        new = Object(old.label, old.box)
        corners = shapes.corners_of(old.box) if old.corners is None else old.corners
        if self._shape == "pose":
            blank = np.zeros((len(self._catalogue.skeletons[0].names), 3))
            new.keypoints = blank if old.keypoints is None else old.keypoints
        elif self._shape == "polygon":
            traced = [] if old.mask is None else shapes.trace(old.mask)
            new.outlines = old.outlines or traced or [corners]
        elif self._shape == "oriented box":
            new.corners = corners
        return new

    def finish(self, outputs: Iterable[Written], remarks: list[str]) -> Files:
        places, lists = self._places(list(outputs))
        document = {"names": {n: self._catalogue.names[old] for old, n in self._numbers.items()}}
        more: Json = {}
        for skeleton in self._catalogue.skeletons if self._shape == "pose" else ():
            more["kpt_shape"] = [len(skeleton.names), 3]
            if skeleton.order is not None:
                more["flip_idx"] = skeleton.order
            if any(skeleton.names):
                more["kpt_names"] = {n: list(skeleton.names) for n in self._numbers.values()}
        return lists | {"data.yaml": as_yaml(places, document | more, remarks)}


class InPlaceWriter(_Lines):
    """Keeps the source's layout and numbers, and the shape of each object."""

    def __init__(
        self,
        catalogue: Catalogue,
        splits: Splits,
        labels: Mapping[str, Companion],
        description: Description,
    ) -> None:
        super().__init__(catalogue, splits)
        self._labels, self._description = labels, description

    def write(self, result: Result) -> tuple[Files, Json]:
        objects, depth = result.annotation.objects, self._description.keypoint_depth
        lines = (
            _line(each.label, each, result.size, depth)
            if result.sample
            else f"{' '.join(each.rest)}\n"
            for each in objects
        )
        if label := self._labels.get(result.source):
            path = result.path_for(label, "labels", ".txt")
        else:  # an empty file, which also replaces an earlier run's
            path = beside(_label_path(result.source), f"{stem(result.output)}.txt")
        classes = max((each.label for each in objects), default=-1) + 1
        return {path: "".join(lines).encode()}, {"classes": classes}

    def finish(self, outputs: Iterable[Written], remarks: list[str]) -> Files:
        written, description = list(outputs), self._description
        declared, files = description.places_for(written)
        places, lists = self._places(written, skipped=declared)
        document: dict[str, Any] = description.rest()
        document["names"] = self._names(self._catalogue.names, written)
        if "nc" in document:
            document["nc"] = len(document["names"])
        text = as_yaml(places | declared, document, remarks)
        return files | lists | {posixpath.basename(description.path): text}


def _label_path(image: str) -> str:
    """Give the folder, with the image's name in it, where a trainer looks for the labels."""
    parts = image.split("/")
    for depth in reversed(range(len(parts) - 1)):
        if parts[depth].lower() == "images":
            return "/".join([*parts[:depth], "labels", *parts[depth + 1 :]])
    return image


def _line(label: int, each: Object, size: Size, keypoint_depth: int) -> str:
    scale = np.array(size[::-1])
    if each.corners is not None:
        numbers = _within_limits(each.corners / scale)
    elif each.outlines:
        outline = shapes.join_polygons(each.outlines) / scale
        numbers = _within_limits(outline) if len(outline) == 4 else outline.clip(0, 1)
    else:
        first, last = (np.reshape(each.box, (2, 2)) / scale).clip(0, 1)
        numbers = np.concatenate([(first + last) / 2, last - first])
    if each.keypoints is not None:
        points = size.visible(each.keypoints) / [*scale, 1]
        if keypoint_depth == 2:
            points = np.where(points[:, 2:] > 0, points[:, :2], _MISSING)
        numbers = np.append(numbers, points)
    values = (numbers.ravel().round(6) + 0.0).tolist()
    return f"{label}{_TRAILING_ZEROS.sub('', ' %.6f' * len(values) % tuple(values))}\n"


def _within_limits(corners: Array) -> Array:
    """Corners may overhang, but a trainer drops the image if their extent passes the picture's."""
    if (np.ptp(corners, axis=0) > 1 + SLACK / 2).any():
        centre = corners.mean(axis=0)
        corners = centre + (corners - centre) / np.ptp(corners, axis=0).max()
    middle = (corners.min(axis=0) + corners.max(axis=0)) / 2
    return np.asarray(corners + middle.clip(0, 1) - middle)
