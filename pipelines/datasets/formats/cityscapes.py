"""The polygons of Cityscapes and Mapillary Vistas: a JSON file for each image."""

import json
import re

import numpy as np

from .. import shapes
from ..fields import checked_json
from ..labels import Result, Writer
from ..objects import Object, Size, numbers_of, rounded
from ..pairing import Companion
from ..splits import Splits
from ..tree import Files
from .documents import Document, DocumentReader


class CityscapesReader(DocumentReader):
    kind, title = "cityscapes", "Cityscapes"
    expected = "NAME_polygons.json, whose `objects` each have a `label` and a `polygon`"
    extensions = (".json",)
    signature = re.compile(rb'"objects"\s*:\s*\[\s*\{[^{}]*"polygon"\s*:\s*\[\s*\[')

    def parse(self, data: bytes, size: Size | None) -> Document:
        document = checked_json(data)
        names, objects = [], []
        for each in document["objects"]:
            outline = numbers_of(each["polygon"], "a polygon", 2) + 0.5  # its points name pixels
            if len(outline) >= 3 and not each.get("deleted"):
                names.append(str(each["label"]))
                objects.append(Object(0, shapes.bounds(outline), outlines=[outline], rest=each))
        height = document.get("imgHeight", document.get("height"))
        width = document.get("imgWidth", document.get("width"))
        return Document((height, width), names, objects, document)

    def writer(self, splits: Splits) -> Writer:
        return _CityscapesWriter(self.documents)


class _CityscapesWriter(Writer):
    kind = "cityscapes"

    def __init__(self, documents: dict[str, Companion]) -> None:
        self._documents = documents

    def write(self, result: Result) -> tuple[Files, None]:
        if result.source not in self._documents:
            return {}, None
        document = result.carrying.fields(result.annotation.rest)
        if result.sample:
            last = np.subtract(result.size[::-1], 1)
            document["objects"] = [
                each.rest | {"polygon": list(map(rounded, np.floor(outline).clip(0, last)))}
                for each in result.annotation.objects
                for outline in each.outlines
            ]
        path = result.path_for(self._documents[result.source], "polygons")
        return {path: json.dumps(document).encode()}, None
