"""Captions: a small file for each image that says what it shows, but not where."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from typing import Any

from ....transforms import support
from ...errors import DatasetError
from ..fields import checked_json, geometry_in, text_holds_geometry
from ..labels import Carrying, Reader, Result, Writer
from ..names import extension
from ..pairing import Companion, Series
from ..splits import Splits
from ..tree import Files, Tree, read

_KEYS = {"caption", "captions", "label", "labels", "class", "category", "text", "prompt"}


class Captions(Reader, Writer):
    """Each is copied beside every result of its image."""

    kind = title = "captions"

    def __init__(self, tree: Tree) -> None:
        self._storage = tree.storage
        found = tree.series(".txt", ".caption", ".captions", ".tags", ".cls", ".json")
        self._series = [series for series in found if _are_captions(tree, series)]
        self.files = {file for series in self._series for file in series.files}

    def companions(self, image: str) -> Sequence[Companion]:
        return [series.pairs[image] for series in self._series if image in series.pairs]

    def label_of(self, image: str) -> str:
        """Give the text of an image's first caption, which is empty if it has none."""
        for file in self.companions(image):
            return read(self._storage, file.path).decode("utf-8-sig", "replace").strip()
        return ""

    def writer(self, splits: Splits) -> Writer:
        return self

    def write(self, result: Result) -> tuple[Files, None]:
        carried = self.carried(result.source, result.carrying)
        return {result.path_for(file, "captions"): data for file, data in carried}, None

    def carried(self, image: str, carrying: Carrying) -> Iterator[tuple[Companion, bytes]]:
        """Yield an image's captions as one of its results has them."""
        for file in self.companions(image):
            data = read(self._storage, file.path)
            try:
                is_json = extension(file.path) == ".json"
                is_moved = is_json and support.moves(carrying.record)
                if is_moved and (name := geometry_in(checked_json(data))):
                    raise ValueError(f"{name!r} holds positions, which would not follow the pixels")
                yield file, carried_json(data, carrying) if is_json else data
            except ValueError as error:
                raise DatasetError(f"{self._storage.describe(file.path)}: {error}") from None


def carried_json(data: bytes, carrying: Carrying) -> bytes:
    """Give a picture's JSON for its result: the same bytes, unless a size or a place is in it."""
    fields = checked_json(data)
    kept = carrying.fields(fields)
    return data if kept == fields else json.dumps(kept).encode()


def _are_captions(tree: Tree, series: Series) -> bool:
    heads = tree.heads(series)
    if extension(series.files[0]) != ".json":
        texts = [head.decode(errors="replace") for head in heads]
        return 2 * sum(map(text_holds_geometry, texts)) < max(len(texts), 1)
    documents: list[Any] = []
    for head in heads:
        with contextlib.suppress(ValueError):
            documents.append(checked_json(head))
    has_caption = any(isinstance(each, dict) and _KEYS & each.keys() for each in documents)
    return has_caption and not geometry_in(documents)
