"""Writing COCO. An image's entry has its record and its annotations, by file."""

import contextlib
import io
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from .. import shapes
from ..fields import without_location
from ..labels import Result, Writer, Written
from ..names import beside
from ..objects import Catalogue, Object, Size, pairs_by_name, rounded
from ..splits import Splits
from ..tree import Files, Json

_IDS = ("id", "image_id")
_STALE = ("coco_url", "flickr_url")  # they lead to the source
_encode = json.JSONEncoder(separators=(",", ":")).encode


def rotation_of(annotation: Json) -> float:
    """Give the degrees by which CVAT turns a box, clockwise about its centre."""
    with contextlib.suppress(KeyError, TypeError, ValueError):
        return float(annotation["attributes"]["rotation"]) % 360
    return 0


class CocoWriter(Writer):
    """Leaves the images where they are, and writes a file for each split."""

    kind = "coco"

    def __init__(self, catalogue: Catalogue, splits: Splits) -> None:
        self._catalogue, self._splits = catalogue, splits
        # Detectors keep the id 0 for the background.
        self._offset = int(min(catalogue.names, default=0) == 0)

    def write(self, result: Result) -> tuple[Files, Json]:
        annotations = []
        for each in result.annotation.objects:
            if each.corners is not None:
                each = replace(each, outlines=[each.corners], corners=None)
                result.remarks["oriented boxes written as polygons of four corners"] += 1
            fields = {"category_id": each.label + self._offset, "segmentation": []}
            fields |= _geometry(each, result.size, as_text=not each.is_crowd)
            annotations.append(fields | ({"difficult": 1} if each.is_difficult else {}))
        image = {"file_name": result.output, **result.size._asdict()}
        path = f"annotations/instances_{self._splits.role_of(result.source)}.json"
        return {}, {path: {"image": image, "annotations": annotations}}

    def finish(self, outputs: Iterable[Written], remarks: list[str]) -> Files:
        files = _collect(outputs)
        ids = {label + self._offset for label in self._catalogue.names}
        ids.update(*(file.categories for file in files.values()))
        rest = {"licenses": [], "categories": list(map(self._category, sorted(ids)))}
        return {path: file.finished(rest) for path, file in files.items()}

    def _category(self, id: int) -> Json:
        category = {"id": id, "name": self._catalogue.name_of(id - self._offset)}
        category["supercategory"] = ""
        for skeleton in self._catalogue.skeletons[:1]:
            names = [name or f"point_{n}" for n, name in enumerate(skeleton.names)]
            category |= {"keypoints": names, "skeleton": []}
            if skeleton.pairs is not None and list(skeleton.pairs) != (
                pairs_by_name(names) or None
            ):
                category["flip_idx"] = skeleton.order
        return category


class InPlaceWriter(Writer):
    """Writes each file again under its name, with every field that still holds."""

    kind = "coco"

    def __init__(self, documents: Mapping[str, Json]) -> None:
        self._documents = documents

    def write(self, result: Result) -> tuple[Files, Json]:
        entry: Json = {}
        for path, (record, captions) in result.annotation.rest.items():
            name = beside(record["file_name"], result.output.rpartition("/")[2])
            image = record | {"file_name": name, **result.size._asdict()}
            entry[path] = {"image": image, "annotations": list(captions)}
        for each in result.annotation.objects:
            path, fields = each.rest
            entry[path]["annotations"].append(_moved(each, result) if result.sample else fields)
        if result.sample:  # untouched images keep their ids, by which a model is scored
            for part in entry.values():
                part["image"] = _without(part["image"], (*_IDS, *_STALE))
                part["annotations"] = [_without(fields, _IDS) for fields in part["annotations"]]
        for part in () if result.keep_location else entry.values():
            part["image"] = without_location(part["image"])
        return {}, entry

    def finish(self, outputs: Iterable[Written], remarks: list[str]) -> Files:
        files = _collect(outputs)
        return {path: files[path].finished(rest) for path, rest in self._documents.items()}


def _without(fields: Json, names: Iterable[str]) -> Json:
    return {key: value for key, value in fields.items() if key not in names}


def _moved(each: Object, result: Result) -> Json:
    source: Json = each.rest[1]
    segmentation = source.get("segmentation")
    as_text = isinstance(segmentation, dict) and isinstance(segmentation.get("counts"), str)
    fields: Json = {**source, "segmentation": []} if segmentation else dict(source)
    fields |= _geometry(each, result.size, as_text)
    if each.corners is not None:
        (left, top, right, bottom), degrees = shapes.unturned(each.corners)
        fields["bbox"] = rounded([left, top, right - left, bottom - top])
        fields["attributes"] = source["attributes"] | {"rotation": round(degrees, 3)}
        fields["area"] = (
            fields["area"] if segmentation else round(float(np.prod(fields["bbox"][2:])), 3)
        )
    return fields


def _geometry(each: Object, size: Size, as_text: bool) -> Json:
    """Give the fields of an annotation that follow the pixels."""
    left, top, right, bottom = size.clip(each.box)[0].tolist()
    fields: Json = {"bbox": rounded([left, top, right - left, bottom - top])}
    area = (right - left) * (bottom - top)
    if each.mask is not None:
        counts = shapes.encode_runs(each.mask, as_text)
        fields["segmentation"] = {"size": list(size), "counts": counts}
        area = int(np.count_nonzero(each.mask))
    elif each.outlines:
        fields["segmentation"] = [rounded(outline.ravel()) for outline in each.outlines]
        area = sum(map(shapes.polygon_area, each.outlines))
    if each.keypoints is not None:
        points = size.visible(each.keypoints)
        fields["keypoints"] = rounded(points.ravel())
        fields["num_keypoints"] = int(np.count_nonzero(points[:, 2]))
    return fields | {"iscrowd": int(each.is_crowd), "area": round(area, 3)}


class _Collected:
    """The records of one file as text, which takes a ninth of the memory of Python's objects."""

    def __init__(self) -> None:
        self.categories: set[int] = set()
        self._images: list[tuple[object, bytes]] = []  # each record's own id, if any, and the rest
        self._annotations: list[tuple[object, bytes, int]] = []  # and the number of its image

    def add(self, part: Json) -> None:
        for fields in part["annotations"]:
            self._annotations.append((*_split_off_id(fields), len(self._images)))
            if isinstance(category := fields.get("category_id"), int):
                self.categories.add(category)
        self._images.append(_split_off_id(part["image"]))

    def finished(self, rest: Json) -> bytes:
        """Records keep their ids if each has its own. Otherwise they are numbered from 1."""
        image_ids = _ids([id for id, _ in self._images])
        annotation_ids = _ids([id for id, _, _ in self._annotations])
        file = io.BytesIO()
        # pycocotools' evaluation looks `info` up.
        file.write(_encode({"info": {}, **_without(rest, ("images", "annotations"))})[:-1].encode())
        file.write(b',"images":[')
        for number, (id, (_, text)) in enumerate(zip(image_ids, self._images, strict=True)):
            file.write(b'%s{"id":%s%s' % (b"," * bool(number), id, text))
        file.write(b'],"annotations":[')
        for number, (_, text, image) in enumerate(self._annotations):
            ids = annotation_ids[number], image_ids[image]
            file.write(b'%s{"id":%s,"image_id":%s%s' % (b"," * bool(number), *ids, text))
        file.write(b"]}")
        return file.getvalue()


def _split_off_id(fields: Json) -> tuple[object, bytes]:
    text = _encode(_without(fields, _IDS)).encode()
    return fields.get("id"), b"}" if text == b"{}" else b"," + text[1:]


def _ids(own: list[object]) -> list[bytes]:
    texts = [] if None in own else [_encode(id).encode() for id in own]
    return texts if len(set(texts)) == len(own) else [b"%d" % n for n in range(1, len(own) + 1)]


def _collect(outputs: Iterable[Written]) -> dict[str, _Collected]:
    files: dict[str, _Collected] = defaultdict(_Collected)
    for written in outputs:
        for path, part in written.entry["coco"].items():
            files[path].add(part)
    return files
