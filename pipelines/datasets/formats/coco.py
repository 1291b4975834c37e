"""Reading COCO: boxes, polygons, run-length masks, keypoints and CVAT's rotated boxes."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from ...errors import DatasetError
from .. import shapes
from ..fields import geometry_in
from ..labels import Annotation, Census, ObjectReader, Writer
from ..names import folder_of, stem
from ..objects import (
    Catalogue,
    Object,
    Shape,
    Size,
    Skeleton,
    number_text,
    numbers_of,
    pairs_by_name,
)
from ..shapes import Array
from ..splits import Splits
from ..tree import Json, Tree
from .coco_file import CocoFile, candidates, open_file
from .coco_writer import InPlaceWriter, rotation_of

_PLACES = ("bbox", "segmentation", "keypoints")
_STANDARD = {
    *(*_PLACES, "id", "image_id", "category_id", "area", "iscrowd", "num_keypoints", "caption"),
    *("file_name", "width", "height", "license", "coco_url", "flickr_url", "date_captured"),
}


class _Survey:
    """What one look at each record of a file shows."""

    def __init__(self) -> None:
        self.shapes: set[Shape] = set()
        self.labels: set[str] = set()
        self.keypoints: dict[str, int] = {}  # how many, by category
        self.unknown_geometry = ""
        self.is_panoptic = False

    def inspect(self, section: str, record: Json) -> None:
        if not record.keys() <= _STANDARD and not self.unknown_geometry:
            others = {key: record[key] for key in record.keys() - _STANDARD}
            self.is_panoptic |= bool(others.pop("segments_info", None))
            if record.get("bbox") and rotation_of(record):
                others["attributes"] = others["attributes"] | {"rotation": 0}
                self.shapes.add("oriented box")
            self.unknown_geometry = geometry_in(others)
        if section == "annotations" and _has_a_place(record):
            self.labels.add(label := number_text(record.get("category_id")))
            if isinstance(points := record.get("keypoints"), list) and points:
                self.keypoints.setdefault(label, len(points) // 3)
                self.shapes.add("pose")
            elif (segmentation := record.get("segmentation")) and not _is_crowd(record):
                self.shapes.add("mask" if isinstance(segmentation, dict) else "polygon")
            else:
                self.shapes.add("box")


class CocoReader(ObjectReader):
    """All the COCO files of a tree. An image that several of them list gets one draw for all."""

    kind, title = "coco", "COCO"
    expected = "a JSON file whose `images` are in this folder"
    columns = (("iscrowd", "is_crowd"),)
    unknown_twins = (
        "name the keypoints in their category as left_eye and right_eye, or give the category a "
        "flip_idx with each one's twin ([0, 1, 2...] exchanges none)"
    )

    def __init__(self, files: Mapping[CocoFile, _Survey]) -> None:
        self._files = dict(files)
        self._with_objects = [file for file, survey in files.items() if survey.shapes]
        self.files = {file.path for file in files}
        self.splits = {_split_name(file): file.images for file in files}
        self.catalogue = Catalogue()
        self._skeletons: dict[tuple[str, str], int] = {}  # by file and category
        for file, survey in files.items():
            if survey.is_panoptic:
                raise DatasetError(
                    f"{file.name}: panoptic annotations are not read. Give another COCO file as "
                    "the input, or add --dataset masks to carry the PNG files alone."
                )
            if survey.unknown_geometry:
                self.has_unknown_geometry = f"{file.name}: the field {survey.unknown_geometry!r}"
            self.catalogue.shapes |= survey.shapes
            self._read_categories(file, survey)
        self.revisions = ["oriented box"] * ("oriented box" in self.catalogue.shapes)

    def _read_categories(self, file: CocoFile, survey: _Survey) -> None:
        categories = {id: Json() for id in survey.labels}
        categories |= {number_text(category["id"]): category for category in file.categories}
        for id, category in sorted(categories.items()):
            if id.isdecimal() and (category or int(id) not in self.catalogue.names):
                self.catalogue.names[int(id)] = str(category.get("name") or id).strip()
            listed = category.get("keypoints")
            names = tuple(map(str, listed)) if isinstance(listed, list) else ()
            if names := names or ("",) * survey.keypoints.get(id, 0):
                try:
                    skeleton = _skeleton(names, category.get("flip_idx"))
                except ValueError as error:
                    raise DatasetError(f"{file.name}: category {id}: {error}") from None
                if skeleton not in (known := self.catalogue.skeletons):
                    known.append(skeleton)
                self._skeletons[file.path, id] = known.index(skeleton)

    @classmethod
    def find(cls, tree: Tree, required: bool) -> Self | None:
        files: dict[CocoFile, _Survey] = {}
        for path in candidates(tree):
            survey = _Survey()
            if file := open_file(tree, path, survey.inspect):
                tree.claimed.add(path)
                files |= {file: survey} if file.images else {}
        return cls(files) if files else None

    def lists(self, image: str) -> bool:
        return any(image in file.images for file in self._files)

    def only(self, splits: Collection[str]) -> Self:
        files = {file: each for file, each in self._files.items() if _split_name(file) in splits}
        return type(self)(files) if files else self

    def files_of(self, image: str) -> list[str]:
        return [file.path for file in self._files if image in file.images]

    def census(self) -> Census:
        counts = [
            (i, file.count_annotations(i)) for file in self._with_objects for i in file.images
        ]
        return Census(sum(n for _, n in counts), len({image for image, n in counts if n}))

    def check_conversion(self) -> None:
        for number, file in enumerate(self._with_objects):
            for other in self._with_objects[:number]:
                if not file.images.keys().isdisjoint(other.images):
                    raise DatasetError(
                        f"{other.name} and {file.path} label the same images, and one format "
                        "cannot hold both. Give one of these files as the input."
                    )

    def unconverted(self, annotation: Annotation) -> Iterable[str]:
        return ["captions" for _, captions in annotation.rest.values() for _ in captions]

    def read(self, image: str, size: Size) -> Annotation:
        """Its `rest` has the image's record and its captions, by file."""
        objects, rest = [], {}
        for file in (file for file in self._files if image in file.images):
            record, captions, place = file.record_of(image), [], image
            try:
                size.check(record.get("height"), record.get("width"))
                for annotation in file.annotations_of(image):
                    place = f"annotation {annotation.get('id')} of {image}"
                    if _has_a_place(annotation):
                        objects.append(self._parse(file, annotation, size))
                    else:
                        captions.append(annotation)
            except (ValueError, TypeError, OverflowError) as error:
                raise DatasetError(f"{file.name}: {place}: {error}") from None
            rest[file.path] = record, captions
        return Annotation(objects, rest)

    def _parse(self, file: CocoFile, annotation: Json, size: Size) -> Object:
        if not re.fullmatch(r"\d{1,18}", label := number_text(annotation.get("category_id"))):
            raise ValueError(f"category_id must be a whole number from 0 up, not {label[:40]}")
        found = Object(int(label), (), is_crowd=_is_crowd(annotation), rest=(file.path, annotation))
        found.is_difficult = annotation.get("difficult") == 1
        found.outlines, found.mask = _segmentation(annotation.get("segmentation") or [], size)
        points = np.zeros((0, 3))
        if annotation.get("keypoints"):
            points = found.keypoints = numbers_of(annotation["keypoints"], "keypoints", 3)
            found.skeleton = self._skeletons[file.path, label]
            if len(points) != (count := len(self.catalogue.skeletons[found.skeleton].names)):
                raise ValueError(f"it has {len(points)} keypoints, but its category {count}")
        if annotation.get("bbox"):
            found.box = _box(annotation["bbox"], size)
            if degrees := rotation_of(annotation):
                found.corners = shapes.turned(found.box, degrees)
                found.box = shapes.bounds(found.corners)
        elif found.mask is not None:
            found.box = shapes.mask_bounds(found.mask)
        else:
            places = np.vstack(found.outlines or [points[points[:, 2] > 0, :2]])
            found.box = shapes.bounds(places) if len(places) else [0, 0, 0, 0]
        return found

    def writer(self, splits: Splits) -> Writer:
        return InPlaceWriter({file.path: file.rest for file in self._files})


def _skeleton(names: Sequence[str], order: object) -> Skeleton:
    """Names that tell nothing of left and right are as good as none."""
    if order is not None:
        return Skeleton.ordered(names, order)
    return Skeleton(tuple(names), tuple(pairs_by_name(names)) or (() if len(names) == 1 else None))


def _split_name(file: CocoFile) -> str:
    """Name a split after its file, or after its folder if the file's name says nothing."""
    folder, name = folder_of(file.path), stem(file.path)
    if re.fullmatch(r"_?(annotations?|labels|instances)?\.?(coco)?", name) and folder:
        return folder
    return name if folder in ("", "annotations") else f"{folder}/{name}"


def _has_a_place(annotation: Json) -> bool:
    """Tell objects from captions and the like, which belong to the whole image."""
    return any(map(annotation.get, _PLACES))


def _is_crowd(annotation: Json) -> bool:
    return annotation.get("iscrowd") in (1, "1")


def _box(values: Any, size: Size) -> list[float]:
    boxes = numbers_of(values, "bbox", 4)
    x, y, width, height = boxes[0].tolist()
    if len(boxes) > 1 or min(width, height) < 0 or x > size.width or y > size.height:
        raise ValueError(f"bbox {values} is not an [x, y, width, height] in an image of {size}")
    return [x, y, x + width, y + height]


def _segmentation(value: Any, size: Size) -> tuple[list[Array], Array | None]:
    match value:
        case {"counts": counts, "size": stated}:
            if stated != list(size):
                raise ValueError(f"its mask's size is {stated}, not the image's {list(size)}")
            return [], shapes.decode_runs(counts, *size)
        case [int() | float(), *_]:  # one polygon, without the list around it
            return _segmentation([value], size)
        case list():
            parts = [numbers_of(part, "a polygon", 2) for part in value]
            return [part for part in parts if len(part) >= 3], None
    raise ValueError("segmentation must be a list of polygons, or have size and counts")
