"""LabelMe: a JSON file of shapes for each image."""

import base64
import json
import posixpath
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...errors import DatasetError
from ...images import encode_mask, open_image
from .. import shapes
from ..fields import checked_json, geometry_in
from ..labels import Result, Writer
from ..names import folder_of
from ..objects import Catalogue, Object, Size, numbers_of, pairs_by_name, rounded
from ..pairing import Companion
from ..shapes import Array
from ..splits import Splits
from ..tree import Files, Json
from .documents import Document, DocumentReader

_FEWEST_POINTS = {
    **dict.fromkeys(("point", "points"), 1),
    **dict.fromkeys(("rectangle", "circle", "line", "linestrip", "mask"), 2),
    **dict.fromkeys(("rotation", "oriented_rectangle"), 4),
    "polygon": 3,
}
_KNOWN = {"label", "points", "group_id", "shape_type", "mask", "direction", "kie_linking"}
_ANGLES = np.linspace(0, 2 * np.pi, 64, endpoint=False)
_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)


class LabelMeReader(DocumentReader):
    """Polygons with one label and one group are one object. Points and lines are anchors."""

    kind, title = "labelme", "LabelMe"
    expected = "NAME.json, with `shapes`, for NAME.jpg"
    extensions = (".json",)
    signature = re.compile(rb'"shapes"\s*:\s*\[|"imageData"\s*:')

    def parse(self, data: bytes, size: Size | None) -> Document:
        document = checked_json(data)
        names, objects, groups = [], [], dict[tuple[str, str], Object]()
        for number, shape in enumerate(document["shapes"], 1):
            try:
                if shape.get("label") in (None, ""):
                    raise ValueError("it has no label")
                name, found = str(shape["label"]).strip(), _read_shape(shape, size)
            except (ValueError, TypeError) as error:
                raise ValueError(f"shape {number}: {error}") from None
            if _kind_of(shape) == "polygon" and shape.get("group_id") is not None:
                first = groups.setdefault((name, str(shape["group_id"])), found)
                if first is not found:
                    first.outlines = [*first.outlines, *found.outlines]
                    first.box = shapes.bounds(np.vstack(first.outlines))
                    continue
            names.append(name)
            objects.append(found)
        stated = document.get("imageHeight"), document.get("imageWidth")
        return Document(stated, names, objects, document)

    def unknown_geometry(self, document: Document) -> str:
        rests = (each.rest for each in document.objects)
        return geometry_in([{k: v for k, v in rest.items() if k not in _KNOWN} for rest in rests])

    def check_conversion(self) -> None:
        if "point or line" in self.catalogue.shapes:
            raise DatasetError(
                f"{self._storage.name}: its LabelMe files have points or lines, which no other "
                "format holds. Leave --to out, or delete those shapes."
            )

    def writer(self, splits: Splits) -> Writer:
        return _LabelMeWriter(self.catalogue, self.documents)


def _kind_of(shape: Json) -> str:
    return str(shape.get("shape_type") or "polygon").strip().lower()


def _read_shape(shape: Json, size: Size | None) -> Object:
    kind, points = _kind_of(shape), numbers_of(shape["points"], "points", 2)
    if kind not in _FEWEST_POINTS:
        raise ValueError(f"a {kind!r} is not read. The shapes are {', '.join(_FEWEST_POINTS)}")
    if len(points) < _FEWEST_POINTS[kind]:
        raise ValueError(f"a {kind} needs {_FEWEST_POINTS[kind]} points, not {len(points)}")
    if kind == "circle":
        points = points[0] + np.hypot(*(points[1] - points[0])) * _CIRCLE
    found = Object(0, shapes.bounds(points), rest=shape)
    if kind in ("polygon", "circle"):
        found.outlines = [points]
    elif kind in ("rotation", "oriented_rectangle"):
        found.corners = points[:4]
    elif kind == "mask":
        found.mask = _read_mask(shape["mask"], found.box, size or Size(0, 0))
        found.box = np.add(found.box, [0, 0, 1, 1]).tolist()  # its corners name pixels
    elif kind != "rectangle":
        # A level line has no area, and a cut would drop its box.
        margin = 1.0 if kind.startswith("line") else 0.0
        found.box = np.add(found.box, [-margin, -margin, margin, margin]).tolist()
        found.anchors, found.is_point_or_line = points, True
    return found


def _read_mask(text: str, box: Any, size: Size) -> Array:
    mask, (left, top) = np.zeros(size, bool), (int(side) for side in box[:2])
    if mask.size:
        part = open_image(base64.b64decode(text), "its mask").decode("mask")[..., 0]
        window = mask[max(top, 0) : top + len(part), max(left, 0) : left + part.shape[1]]
        window[...] = part[max(-top, 0) :, max(-left, 0) :][: len(window), : window.shape[1]]
    return mask


class _LabelMeWriter(Writer):
    kind = "labelme"

    def __init__(self, catalogue: Catalogue, documents: dict[str, Companion]) -> None:
        self._documents, names = documents, list(catalogue.names.values())
        self._twins = {names[a]: names[b] for p in pairs_by_name(names) for a, b in (p, p[::-1])}

    def write(self, result: Result) -> tuple[Files, None]:
        if result.source not in self._documents:
            return {}, None
        path = result.path_for(self._documents[result.source], "annotations")
        document = result.carrying.fields(result.annotation.rest) | {
            "imagePath": posixpath.relpath(f"/{result.output}", f"/{folder_of(path)}"),
            "imageData": None,  # it was a copy of the source
            "imageHeight": result.size.height,
            "imageWidth": result.size.width,
        }
        if result.sample:
            objects = result.annotation.objects
            document["shapes"] = [o.rest | new for o in objects for new in self._moved(o, result)]
        return {path: json.dumps(document, indent=2).encode() + b"\n"}, None

    def _moved(self, each: Object, result: Result) -> Iterator[Json]:
        """Yield the new fields of each shape that an object has become."""
        kind, name = _kind_of(each.rest), str(each.rest["label"]).strip()
        if each.anchors is not None and kind.startswith("line"):
            points = each.anchors[~np.isnan(each.anchors[:, 0])]
            yield from map(_points, shapes.clip_line(points, each.box))
        elif each.anchors is not None:
            seen = result.size.visible(np.pad(each.anchors, ((0, 0), (0, 1)), constant_values=1))
            twin = {"label": self._twins.get(name, name)} if result.turn.mirrored else {}
            yield from [_points(seen[seen[:, 2] > 0, :2]) | twin] if seen.any() else ()
        elif each.mask is not None:
            left, top, right, bottom = map(int, shapes.mask_bounds(each.mask))
            if right:
                data = encode_mask(each.mask[top:bottom, left:right].astype(np.uint8))
                corners = np.array([[left, top], [right - 1, bottom - 1]])
                yield _points(corners) | {"mask": base64.b64encode(data).decode()}
        elif each.corners is not None:
            angle = np.radians(shapes.unturned(each.corners)[1])
            yield _points(each.corners) | ({"direction": angle} if "direction" in each.rest else {})
        elif kind == "rectangle":
            corners = shapes.corners_of(each.box)
            yield _points(corners if len(each.rest["points"]) == 4 else corners[::2])
        for outline in each.outlines:
            centre = outline.mean(axis=0)
            radii = np.hypot(*(outline - centre).T)
            if kind == "circle" and np.ptp(radii) < 0.02 * radii.mean():
                yield _points(np.array([centre, outline[0]]))
            else:
                yield _points(outline) | {"shape_type": "polygon"}


def _points(points: Array) -> Json:
    return {"points": [list(map(float, rounded(point))) for point in points]}
