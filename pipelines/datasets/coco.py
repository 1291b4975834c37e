"""COCO annotations as the objects of a Sample: boxes, polygons, run-length masks and keypoints."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from ... import transforms as T
from ..errors import DatasetError
from . import shapes
from .coco_file import CocoFile, find_files, number_text
from .labels import Labels, Size
from .shapes import Array
from .tree import Files, Json, Tree, beside, splits_called, stem

_TWINS = {"left": "right", "l": "r"}
_STALE_IMAGE_FIELDS = {"id", "coco_url", "flickr_url"}


class _Object(NamedTuple):
    number: int  # in `Coco._annotations`
    label: int
    box: list[float]
    polygons: list[Array]
    mask: Array | None
    keypoints: Array


class Coco(Labels):
    """All the COCO files of a tree. An image that several of them list gets one draw for all.

    A sample's `columns` are `iscrowd` and `annotation`, a number by which each object finds its
    other fields again.
    """

    kind = "coco"

    def __init__(self, files: Sequence[CocoFile]) -> None:
        self._files = files
        self.files = {file.path for file in files}
        self._annotations: list[tuple[CocoFile, Json]] = []
        self._numbers: dict[str, list[int]] = {}  # each image's annotations
        # Each distinct skeleton has its own run of a sample's keypoints, so pairs never mix.
        self._skeletons: dict[tuple[str, ...], slice] = {}
        self._slots: dict[tuple[str, str], slice] = {}  # by file and category
        self._keypoints = 0
        for file in files:
            for category in file.categories:
                if isinstance(names := category.get("keypoints"), list) and names:
                    self._add_skeleton(file, category["id"], tuple(map(str, names)))
            for image, annotations in file.annotations.items():
                for annotation in annotations:
                    self._numbers.setdefault(image, []).append(len(self._annotations))
                    self._annotations.append((file, annotation))
                    if isinstance(points := annotation.get("keypoints"), list) and points:
                        unnamed = ("",) * (len(points) // 3)
                        self._add_skeleton(file, annotation.get("category_id"), unnamed)
        self._flip_pairs = tuple(
            (slot.start + left, slot.start + right)
            for names, slot in self._skeletons.items()
            for left, right in flip_pairs(names)
        )
        if any(len(names) > 1 and not any(names) for names in self._skeletons):
            self.unknown_twins = "name the keypoints in their category, as left_eye and right_eye"

    def _add_skeleton(self, file: CocoFile, category: object, names: tuple[str, ...]) -> None:
        if (file.path, number_text(category)) not in self._slots:
            if names not in self._skeletons:
                self._skeletons[names] = slice(self._keypoints, self._keypoints + len(names))
                self._keypoints += len(names)
            self._slots[file.path, number_text(category)] = self._skeletons[names]

    @classmethod
    def find(cls, tree: Tree, split: str | None) -> Self | None:
        """Find COCO files, or those of one split, and keep the images that they list."""
        files = [file for file in find_files(tree) if file.images]
        names = splits_called(split, [_split_name(file) for file in files])
        chosen = [file for file in files if _split_name(file) in names] or files
        if not chosen:
            return None
        listed = {image for file in files for image in file.images}
        tree.note(set(tree.images) - listed, "Images that no COCO file lists are left out")
        tree.images = [image for image in tree.images if image in listed]
        return cls(chosen)

    @property
    def names(self) -> Mapping[int, str]:
        categories = (category for file in self._files for category in file.categories)
        names = {number_text(category["id"]): category.get("name") for category in categories}
        return {int(id): str(name or id).strip() for id, name in names.items() if id.isdecimal()}

    def splits(self, images: Sequence[str]) -> dict[str, list[str]]:
        return {_split_name(file): sorted(file.images) for file in self._files}

    def files_of(self, image: str) -> list[str]:
        return [file.path for file in self._files if image in file.images]

    def read(self, image: str, size: Size) -> dict[str, Any]:
        for file in self._files:
            _check_size(file, image, size)
        objects = []
        for number in self._numbers.get(image, ()):
            file, annotation = self._annotations[number]
            try:
                objects += [self._parse(number, size)] if _has_a_place(annotation) else []
            except (ValueError, TypeError, OverflowError) as error:
                place = f"{file.name}: annotation {annotation.get('id')} of {image}"
                raise DatasetError(f"{place}: {error}") from None
        crowds = [self._annotations[o.number][1].get("iscrowd") in (1, "1") for o in objects]
        labels: dict[str, Any] = {
            "boxes": size.clip([o.box for o in objects]),
            "labels": np.array([o.label for o in objects], np.int64),
            "columns": {
                "iscrowd": np.array(crowds, bool),
                "annotation": np.array([o.number for o in objects], np.int64),
            },
        }
        if any(o.polygons for o in objects):
            labels["polygons"] = [o.polygons for o in objects]
        if any(o.mask is not None for o in objects):
            labels["instance_masks"] = masks = np.zeros((len(objects), *size), bool)
            for index, o in enumerate(objects):
                if o.mask is not None:
                    masks[index] = o.mask
        if self._keypoints:
            points = np.reshape([o.keypoints for o in objects], (-1, self._keypoints, 3))
            labels |= {"keypoints": size.visible(points), "flip_pairs": self._flip_pairs}
        return labels

    def _slot(self, file: CocoFile, annotation: Json) -> slice:
        return self._slots[file.path, number_text(annotation["category_id"])]

    def _parse(self, number: int, size: Size) -> _Object:
        file, annotation = self._annotations[number]
        if "segments_info" in annotation:
            raise ValueError("panoptic annotations are not supported; move this file away")
        if not re.fullmatch(r"-?\d{1,18}", label := number_text(annotation.get("category_id"))):
            raise ValueError(f"category_id must be a whole number, not {label[:40]}")
        polygons, mask = _segmentation(annotation.get("segmentation") or [], size)
        keypoints = np.zeros((self._keypoints, 3))
        if annotation.get("keypoints"):
            points = _numbers(annotation["keypoints"], "keypoints", 3)
            slot = keypoints[self._slot(file, annotation)]
            if len(points) != len(slot):
                raise ValueError(f"it has {len(points)} keypoints, but its category {len(slot)}")
            slot[:] = points
        if annotation.get("bbox"):
            box = _box(annotation["bbox"], size)
        elif mask is not None:
            box = shapes.mask_bounds(mask)
        else:
            points = np.vstack(polygons or [keypoints[keypoints[:, 2] > 0, :2]])
            box = shapes.bounds(points) if len(points) else [0, 0, 0, 0]
        return _Object(number, int(label), box, polygons, mask, keypoints)

    def encode(self, image: str, output: str, sample: T.Sample, size: Size) -> tuple[Files, Json]:
        entry: Json = {}
        for file in self._files:
            if record := file.images.get(image):
                kept = {key: record[key] for key in record if key not in _STALE_IMAGE_FIELDS}
                name = beside(record["file_name"], posixpath.basename(output))
                kept |= {"file_name": name, **size._asdict()}
                entry[file.path] = {"image": kept, "annotations": []}
        own = (self._annotations[number] for number in self._numbers.get(image, ()))
        written = [(file, dict(caption)) for file, caption in own if not _has_a_place(caption)]
        for index, number in enumerate(sample.columns["annotation"]):
            file, annotation = self._annotations[number]
            written.append((file, annotation | self._moved(file, annotation, sample, index, size)))
        for file, annotation in written:
            fields = {key: annotation[key] for key in annotation if key not in ("id", "image_id")}
            # An object pasted in from another split joins this image's first.
            (entry.get(file.path) or next(iter(entry.values())))["annotations"].append(fields)
        return {}, entry

    def _moved(
        self, file: CocoFile, source: Json, sample: T.Sample, index: int, size: Size
    ) -> Json:
        """Give the fields of an annotation that follow the pixels."""
        assert sample.boxes is not None
        left, top, right, bottom = sample.boxes[index].tolist()
        fields: Json = {
            "bbox": _rounded([left, top, right - left, bottom - top]),
            "iscrowd": int(sample.columns["iscrowd"][index]),
        }
        area = (right - left) * (bottom - top)
        segmentation = source.get("segmentation")
        if segmentation and isinstance(segmentation, dict):
            assert sample.instance_masks is not None
            mask = sample.instance_masks[index]
            counts = shapes.encode_runs(mask, as_text=isinstance(segmentation["counts"], str))
            fields["segmentation"] = {"size": list(size), "counts": counts}
            area = int(np.count_nonzero(mask))
        elif segmentation:
            parts = sample.polygons[index] if sample.polygons else []
            fields["segmentation"] = [_rounded(part.ravel()) for part in parts]
            area = sum(map(shapes.polygon_area, parts)) if len(parts) else area
        if source.get("keypoints"):
            assert sample.keypoints is not None
            points = size.visible(sample.keypoints[index, self._slot(file, source)])
            fields["keypoints"] = _rounded(points.ravel())
            fields["num_keypoints"] = int(np.count_nonzero(points[:, 2]))
        return fields | {"area": round(area, 3)}

    def finish(self, entries: Sequence[Json]) -> Files:
        return {
            file.path: file.rewrite([entry[file.path] for entry in entries if file.path in entry])
            for file in self._files
        }


def flip_pairs(names: Sequence[str]) -> list[tuple[int, int]]:
    """Pair the keypoints whose names differ only in left and right, or in L and R.

    >>> flip_pairs(["nose", "left_eye", "right_eye", "RHip", "LHip"])
    [(1, 2), (4, 3)]
    """
    pattern = r"(?i:left|right)|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+"
    words = [tuple(word.lower() for word in re.findall(pattern, name)) for name in names]
    twins = [tuple(_TWINS.get(word, word) for word in name) for name in words]
    return [
        (index, words.index(twin))
        for index, twin in enumerate(twins)
        if twin != words[index] and twin in words and words.index(words[index]) == index
    ]


def _split_name(file: CocoFile) -> str:
    """Name a split after its file, or after its folder if the file's name says nothing."""
    folder = posixpath.dirname(file.path)
    if re.fullmatch(r"_?(annotations?|labels|instances)?\.?(coco)?", stem(file.path)) and folder:
        return folder
    return stem(file.path) if folder in ("", "annotations") else posixpath.splitext(file.path)[0]


def _has_a_place(annotation: Json) -> bool:
    """Tell objects from captions and the like, which belong to the whole image."""
    return any(
        annotation.get(key) for key in ("bbox", "segmentation", "keypoints", "segments_info")
    )


def _check_size(file: CocoFile, image: str, size: Size) -> None:
    record = file.images.get(image, {})
    stated = [number_text(record.get(side) or "") for side in Size._fields]
    if all(stated) and stated != [str(side) for side in size]:
        turned = stated == [str(side) for side in size[::-1]]
        raise DatasetError(
            f"{file.name}: {image} is listed as {stated[1]}×{stated[0]}, but is {size}"
            + (
                " when upright. If the labels ignore its EXIF orientation, remove that tag"
                if turned
                else ", so the labels would not fit it"
            )
        )


def _numbers(values: Any, field: str, group: int) -> Array:
    try:
        numbers = np.array(values, float).reshape(-1, group)
        if np.isfinite(numbers).all():
            return numbers
    except (ValueError, TypeError):
        pass
    raise ValueError(f"{field} must be numbers in groups of {group}, not {str(values)[:60]}")


def _box(values: Any, size: Size) -> list[float]:
    boxes = _numbers(values, "bbox", 4)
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
            parts = [_numbers(part, "a polygon", 2) for part in value]
            return [part for part in parts if len(part) >= 3], None
    raise ValueError("segmentation must be a list of polygons, or have size and counts")


def _rounded(numbers: Sequence[float] | Array) -> list[float]:
    """Round to a thousandth of a pixel, and write whole numbers as such."""
    return [int(n) if n.is_integer() else n for n in np.round(np.array(numbers, float), 3).tolist()]
