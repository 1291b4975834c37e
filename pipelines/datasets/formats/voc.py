"""Pascal VOC: an XML file for each image. A box names its first and last pixel, counting from 1."""

import copy
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from xml.etree.ElementTree import Element, ParseError, SubElement, indent, tostring

import numpy as np

from .. import shapes
from ..fields import MAX_NESTING, geometry_in, locations_in
from ..labels import Annotation, Result, Writer, Written
from ..names import stem
from ..objects import Catalogue, Object, Size, numbers_of
from ..pairing import Companion
from ..shapes import Array
from ..splits import Splits
from ..tree import Files
from .documents import Document, DocumentReader

_SIDES = ("xmin", "ymin", "xmax", "ymax")
_KNOWN = {
    "name",
    "pose",
    "truncated",
    "difficult",
    "occluded",
    "bndbox",
    "polygon",
    "part",
    "point",
}
_FACING = {"left": "Right", "right": "Left"}
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


class VocReader(DocumentReader):
    """The boxes of an object's parts, and its point, are its anchors."""

    kind, title = "voc", "Pascal VOC"
    expected = "Annotations/NAME.xml for JPEGImages/NAME.jpg, or NAME.xml beside NAME.jpg"
    extensions = (".xml", "")  # Stanford Dogs' have none
    signature, limit = re.compile(rb"<annotation[\s>]", re.IGNORECASE), 2**24
    columns = (("difficult", "is_difficult"),)

    def parse(self, data: bytes, size: Size | None) -> Document:
        root = _parse_xml(data)
        names, objects = [], []
        for number, element in enumerate(root.findall("object"), 1):
            try:
                if not (name := _text(element, "name")):
                    raise ValueError("it has no name")
                objects.append(_read_object(element))
            except ValueError as error:
                raise ValueError(f"object {number}: {error}") from None
            names.append(name)
        return Document(
            (_text(root, "size/height"), _text(root, "size/width")), names, objects, root
        )

    def unknown_geometry(self, document: Document) -> str:
        others = [c for each in document.objects for c in each.rest if c.tag not in _KNOWN]
        return geometry_in([{child.tag: _as_fields(child)} for child in others]) if others else ""

    def unconverted(self, annotation: Annotation) -> Iterable[str]:
        return ["parts of objects" for each in annotation.objects for _ in each.rest.iter("part")]

    def writer(self, splits: Splits) -> Writer:
        return _InPlaceWriter(self.documents)


def _parse_xml(data: bytes) -> Element:
    from defusedxml import DefusedXmlException, ElementTree

    try:
        root: Element = ElementTree.fromstring(data.lstrip())
    except DefusedXmlException:
        raise ValueError(
            "it declares XML entities, which are never expanded; remove them"
        ) from None
    except (ParseError, ValueError, LookupError) as error:
        raise ValueError(f"not valid XML in UTF-8: {error}") from None
    level = [root]
    for _ in range(MAX_NESTING):
        for element in level:
            element.tag = element.tag.rpartition("}")[2].lower()
        if not (level := [child for element in level for child in element]):
            if root.tag != "annotation":
                raise ValueError(f"it holds <{root.tag}>, where Pascal VOC has <annotation>")
            return root
    raise ValueError(f"its XML nests more than {MAX_NESTING} deep")


def _text(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def _as_fields(element: Element) -> Any:
    if element.tag == "attribute":
        return {_text(element, "name"): _text(element, "value")}
    if len({child.tag for child in element}) < len(element):
        return [{child.tag: _as_fields(child)} for child in element]
    return {child.tag: _as_fields(child) for child in element} or element.attrib or element.text


def _read_box(owner: Element) -> list[float]:
    if (box := owner.find("bndbox")) is None:
        raise ValueError(f"it has no bndbox, but {', '.join(child.tag for child in owner)}")
    (x0, y0), (x1, y1) = numbers_of([_text(box, side) for side in _SIDES], "bndbox", 2).tolist()
    if x1 < x0 or y1 < y0:
        raise ValueError(f"its bndbox ends at {x1:g}, {y1:g}, before its start at {x0:g}, {y0:g}")
    if 0 < max(x1, y1) < 1:
        raise ValueError(f"its bndbox ends at {x1:g}, {y1:g}; give pixels, and not fractions")
    return [x0 - 1, y0 - 1, x1, y1]


def _read_object(element: Element) -> Object:
    if element.find("robndbox") is not None:
        raise ValueError("rotated boxes (robndbox) are not read; export them as YOLO or COCO")
    found = Object(0, _read_box(element), rest=element)
    found.is_difficult = _text(element, "difficult").lower() in ("1", "true")
    polygons = ([point.text for point in polygon] for polygon in element.findall("polygon"))
    found.outlines = [numbers_of(each, "polygon", 2) - 1 for each in polygons if len(each) >= 6]
    anchors = [shapes.corners_of(_read_box(part)) for part in element.findall("part")]
    for point in element.findall("point"):
        anchors.append(numbers_of([_text(point, "x"), _text(point, "y")], "point", 2) - 0.5)
    found.anchors = np.vstack(anchors) if anchors else None
    return found


class VocWriter(Writer):
    """Lays a dataset out as VOC2012 is. Other shapes become their boxes."""

    kind, mask_folder = "voc", "SegmentationClass"

    def __init__(self, catalogue: Catalogue, splits: Splits) -> None:
        self._catalogue, self._splits = catalogue, splits

    def place(self, image: str) -> str:
        return f"JPEGImages/{image.rpartition('/')[2]}"

    def write(self, result: Result) -> tuple[Files, Any]:
        entry = {"has_mask": bool(result.rasters)}
        if not self._catalogue.shapes and result.rasters:  # masks alone
            return {}, entry
        root = Element("annotation")
        _set(root, {"folder": "JPEGImages", "filename": "", "size": "", "segmented": 0})
        _set(root, {"segmented": int(entry["has_mask"])})
        for each in result.annotation.objects:
            element = SubElement(root, "object")
            _set(element, {"name": self._catalogue.name_of(each.label), "pose": "Unspecified"})
            is_difficult = each.is_difficult or each.is_crowd
            _set(element, {"truncated": int(each.is_cut), "difficult": int(is_difficult)})
            _set_box(element, each.box, result.size)
            if each.shape != "box":
                result.remarks[f"objects changed from {each.shape} to box"] += 1
            if each.is_crowd:
                result.remarks["crowds marked as difficult"] += 1
        return {f"Annotations/{stem(result.output)}.xml": _finished(root, result)}, entry

    def finish(self, outputs: Iterable[Written], remarks: list[str]) -> Files:
        lists: dict[str, list[str]] = defaultdict(list)
        for source, output, entry in outputs:
            role = self._splits.role_of(source)
            tasks = ["Main"] * bool(self._catalogue.shapes)
            for task in tasks + ["Segmentation"] * entry["voc"]["has_mask"]:
                for name in [role, "trainval"] if role in ("train", "val") else [role]:
                    lists[f"ImageSets/{task}/{name}.txt"].append(stem(output))
        if names := self._catalogue.names:
            lists["classes.txt"] = [" ".join(names[n].splitlines()) for n in sorted(names)]
        texts = {path: "".join(f"{line}\n" for line in lines) for path, lines in lists.items()}
        return {path: text.encode(errors="surrogateescape") for path, text in texts.items()}


class _InPlaceWriter(Writer):
    """Keeps the source's layout, and every element that does not depend on where pixels are."""

    kind = "voc"

    def __init__(self, documents: dict[str, Companion]) -> None:
        self._documents = documents

    def write(self, result: Result) -> tuple[Files, None]:
        if result.source not in self._documents:
            return {}, None
        source: Element = result.annotation.rest
        root = Element(source.tag, source.attrib)
        # `path` says where the source lay on its labeller's disk.
        root.extend(copy.deepcopy(child) for child in source if child.tag not in ("object", "path"))
        for each in result.annotation.objects:
            root.append(element := copy.deepcopy(each.rest))
            if result.sample:
                _move(element, each, result)
        for parent in () if result.keep_location else list(root.iter()):
            hidden = locations_in({child.tag: child.text for child in parent})
            parent[:] = [child for child in parent if child.tag not in hidden]
        path = result.path_for(self._documents[result.source], "Annotations")
        return {path: _finished(root, result)}, None


def _move(element: Element, moved: Object, result: Result) -> None:
    _set_box(element, moved.box, result.size)
    if moved.is_cut:
        _set(element, {"truncated": 1})
    if (pose := _text(element, "pose").lower()) in _FACING and result.turn.rightward < 0.5:
        _set(element, {"pose": _FACING[pose] if result.turn.rightward < -0.5 else "Unspecified"})
    for polygon in element.findall("polygon"):
        element.remove(polygon)
    for outline in moved.outlines:
        polygon = SubElement(element, "polygon")
        for number, point in enumerate(np.rint(outline + 1).astype(int).tolist(), 1):
            for axis, value in zip("xy", point, strict=True):
                SubElement(polygon, f"{axis}{number}").text = str(value)
    for child, points in _anchored(element, moved.anchors):
        box = np.clip(shapes.bounds(points), np.tile(moved.box[:2], 2), np.tile(moved.box[2:], 2))
        if child.tag == "part" and min(box[2:] - box[:2]) >= 1:
            _set_box(child, box, result.size)
        elif child.tag == "point" and result.size.visible(np.append(points, 1)).any():
            _set(child, dict(zip("xy", np.ceil(points[0]).astype(int).tolist(), strict=True)))
        else:
            element.remove(child)


def _anchored(element: Element, anchors: Array | None) -> Iterator[tuple[Element, Array]]:
    start = 0
    for child in element.findall("part") + element.findall("point"):
        assert anchors is not None
        yield child, anchors[start : (start := start + (4 if child.tag == "part" else 1))]


def _set(parent: Element, values: Mapping[str, object]) -> None:
    for tag, value in values.items():
        _child(parent, tag).text = _NOT_XML.sub("\ufffd", str(value))


def _child(parent: Element, tag: str) -> Element:
    found = parent.find(tag)
    return SubElement(parent, tag) if found is None else found


def _set_box(owner: Element, box: Any, size: Size) -> None:
    """Many readers take whole numbers only."""
    left, top, right, bottom = np.rint(size.clip(box)[0]).astype(int).tolist()
    first = min(left + 1, size.width), min(top + 1, size.height)
    last = max(right, first[0]), max(bottom, first[1])
    _set(_child(owner, "bndbox"), dict(zip(_SIDES, first + last, strict=True)))


def _finished(root: Element, result: Result) -> bytes:
    _set(root, {"filename": result.output.rpartition("/")[2]})
    size = {"width": result.size.width, "height": result.size.height, "depth": result.channels}
    _set(_child(root, "size"), size)
    indent(root, "\t")
    return tostring(root, encoding="unicode").encode() + b"\n"
