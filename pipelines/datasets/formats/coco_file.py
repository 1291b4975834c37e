"""One COCO JSON file: finding it, checking its outline, and matching its images to files.

As Python objects, a file takes nine times its size. So its bytes are kept instead, with the place
of each record in them, and a record is parsed when its image's turn comes.
"""

import json
import re
from array import array
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...errors import DatasetError
from ..fields import load_json
from ..locating import Ambiguous, Locator, shared_end
from ..names import beside, fold, stem, suggests_labels
from ..objects import number_text
from ..tree import Json, Tree, read

MAX_SIZE = 2**32

_LISTS = ("images", "annotations")
_SIGNATURE = re.compile(rb'\s*[^\s[].*"(images|annotations|categories|licenses)"\s*:', re.DOTALL)
_TELLING = re.compile(rb'"(file_name|image_id|category_id)"')
_PUNCTUATION = re.compile(r"\s*([{}\[\],:]?)\s*")
_Span = tuple[int, int]


class _Scanner:
    """Goes through a JSON object, and through the long lists in it record by record."""

    def __init__(self, data: bytes) -> None:
        # In Latin-1 a character is a byte, so positions hold for `data`.
        self._data, self._text, self._at = data, data.decode("latin-1"), 0
        self._decode = json.JSONDecoder().raw_decode

    def _take(self, *expected: str) -> str:
        match = _PUNCTUATION.match(self._text, self._at)
        assert match
        if match[1] not in expected:
            raise json.JSONDecodeError(f"Expecting {expected[0]!r}", self._text, self._at)
        self._at = match.end()
        return match[1]

    def _value(self) -> tuple[Any, _Span]:
        start = self._at
        value, self._at = self._decode(self._text, start)
        if not (part := self._data[start : self._at]).isascii():
            value = json.loads(part)
        return value, (start, self._at)

    def _is_empty(self, closing: str) -> bool:
        return self._text.startswith(closing, self._at) and bool(self._take(closing))

    def scan(self, visit: Callable[[str, Any, _Span], None]) -> Json:
        """Call `visit` for each image and annotation, and give the document without them."""
        document: Json = {}
        self._take("{")
        is_over = self._is_empty("}")
        while not is_over:
            key = str(self._value()[0])
            self._take(":")
            if key in _LISTS and self._text.startswith("[", self._at):
                document[key] = None
                self._take("[")
                is_done = self._is_empty("]")
                while not is_done:
                    visit(key, *self._value())
                    is_done = self._take(",", "]") == "]"
            else:
                document[key] = self._value()[0]
            is_over = self._take(",", "}") == "}"
        if self._at < len(self._text):
            raise json.JSONDecodeError("Extra data", self._text, self._at)
        return document


class CocoFile:
    """A split's images and annotations, by the path of each image in the tree."""

    def __init__(self, tree: Tree, path: str, inspect: Callable[[str, Json], None]) -> None:
        """`inspect` is shown each record once, with the name of its list."""
        self.path, self.name = path, tree.storage.describe(path)
        self._inspect: Any = inspect
        self._numbers: dict[str, int] = {}  # of the image ids, in order of appearance
        self._listed: dict[int, tuple[str, _Span]] = {}  # each image's file_name and record
        self._found = array("q")  # for each annotation: its image's number, its start and its end
        self._problem = ""  # it counts only once the file has turned out to be COCO's
        data = read(tree.storage, path, MAX_SIZE)
        if (encoding := json.detect_encoding(data)) != "utf-8":
            data = data.decode(encoding).encode()
        self._data = data
        self.rest = _Scanner(data).scan(self._visit)
        self.images: dict[str, list[int]] = {}
        self.is_coco = "images" in self.rest and bool(
            {"annotations", "categories"} & set(self.rest)
        )
        if self.is_coco:
            self._check()
            self._locate(tree)
            spans = np.asarray(self._found).reshape(-1, 3)
            self._spans = spans[np.argsort(spans[:, 0], kind="stable")]
            self._firsts = np.searchsorted(self._spans[:, 0], np.arange(len(self._numbers) + 1))
        del self._inspect, self._found, self._numbers

    def _visit(self, section: str, record: Any, span: _Span) -> None:
        needed = "id" if section == "images" else "image_id"
        if not isinstance(record, dict) or needed not in record:
            self._problem = self._problem or f"one of its {section} has no {needed}"
            return
        number = self._numbers.setdefault(number_text(record[needed]), len(self._numbers))
        self._inspect(section, record)
        if section == "annotations":
            self._found.extend((number, *span))
        elif not isinstance(written := record.get("file_name") or record.get("coco_url"), str):
            self._problem = self._problem or f"image {record['id']} has no file_name"
        elif self._listed.setdefault(number, (written, span))[1] != span:
            self._problem = self._problem or f"two images have the id {record['id']}"

    def _check(self) -> None:
        categories = self.rest.get("categories") or []
        if any(self.rest.get(key) for key in _LISTS) or not isinstance(categories, list):
            self._problem = "images, annotations and categories must be lists"
        elif not all(isinstance(category, dict) and "id" in category for category in categories):
            self._problem = "one of its categories has no id"
        elif id := next((id for id, n in self._numbers.items() if n not in self._listed), None):
            self._problem = (
                self._problem or f"an annotation is of image {id}, which is not among its images"
            )
        if self._problem:
            raise DatasetError(f"{self.name}: {self._problem}")
        self.categories: list[Json] = categories

    def _locate(self, tree: Tree) -> None:
        locator, home, absent = Locator(tree.index, self.path), beside(self.path, "")[:-1], []
        # A file that lies among its images does not mean another folder's image of the same name.
        names = (fold(stem(written)) for written, _ in self._listed.values())
        locator.home = home if home and any(tree.index.called(n, home) for n in names) else ""
        for number, (written, _) in self._listed.items():
            try:
                image = locator.find(written)
            except Ambiguous as error:
                raise DatasetError(f"{self.name}: the file_name {error}") from None
            if image:  # a file that is listed twice gets the annotations of both
                self.images.setdefault(image, []).append(number)
            else:
                absent.append(written)
        tree.note(absent, f"Images that {self.path} lists are not in the folder")

    def record_of(self, image: str) -> Json:
        """Give an image's record, with that end of its path which `file_name` covers."""
        written, (start, end) = self._listed[self.images[image][-1]]
        known_end = "/".join(image.split("/")[-max(shared_end(image, written), 1) :])
        record: Json = load_json(self._data[start:end])
        return record | {"file_name": known_end}

    def annotations_of(self, image: str) -> Iterator[Json]:
        for number in self.images[image]:
            spans = self._spans[self._firsts[number] : self._firsts[number + 1], 1:]
            yield from (load_json(self._data[start:end]) for start, end in spans.tolist())

    def count_annotations(self, image: str) -> int:
        return sum(int(self._firsts[n + 1] - self._firsts[n]) for n in self.images[image])


def candidates(tree: Tree) -> list[str]:
    """List the files that start as COCO's do."""
    if tree.description:
        return [tree.description[1]]
    return [path for path in tree.loose(".json") if _SIGNATURE.match(tree.head(path))]


def open_file(tree: Tree, path: str, inspect: Callable[[str, Json], None]) -> CocoFile | None:
    """Give None for other JSON. A damaged file is refused if it was plainly meant as COCO's."""
    try:
        file = CocoFile(tree, path, inspect)
    except (ValueError, RecursionError) as error:
        if not (suggests_labels(path) or tree.description or _TELLING.search(tree.head(path))):
            return None
        if isinstance(error, DatasetError):
            raise
        problem = "not UTF-8 text" if isinstance(error, UnicodeError) else "not valid JSON"
        cause = "it nests too deeply" if isinstance(error, RecursionError) else error
        raise DatasetError(f"{tree.storage.describe(path)}: {problem}: {cause}") from None
    return file if file.is_coco else None
