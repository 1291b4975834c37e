"""One table whose rows name pictures: recognising it, and writing it for the outputs."""

import contextlib
import copy
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, pairwise
from typing import Any, NamedTuple, Self

from ...errors import DatasetError
from ...images import EXTENSIONS
from ..fields import geometry_in, locations_in, side_named, without_location
from ..labels import Written
from ..locating import Ambiguous, Locator, parts_of, shared_end
from ..names import extension, folder_of, spread, stem, suggests_labels, words
from ..tree import Tree, read
from .table_files import DIALECTS, Dialect, Key, Row, cell, cells

MAX_SIZE = 2**30

_TRIED_ROWS, _PROBED_ROWS, _INSPECTED_ROWS = 100_000, 64, 1000
FILE_COLUMN = re.compile(r"^(ids?|files?|filenames?|names?|paths?|images?|imgs?|photos?|frames?)$")
_NUMBER = re.compile(r"(?<!\S)-?[\d.]+(?!\S)")
_FLAGS = {"-1", "0", "1", "2"}  # Oxford Pets has its species, 1 or 2, between two classes
_MOST_TEXT = 1024  # characters of a cell that may be a path


class _Fit(NamedTuple):
    """How well a column names the pictures. The best is the greatest."""

    has_extensions: bool
    share: float
    closeness: float
    is_called_so: bool
    earliness: int  # of columns that fit alike, the first wins


class Table:
    """`rows` has the rows of each picture. Those above the data, such as a header, stay on top."""

    def __init__(self, tree: Tree, path: str, dialect: Dialect, key: Key, rows: list[Row]) -> None:
        self.path, self.name, self._dialect, self._key = (
            path,
            tree.storage.describe(path),
            dialect,
            key,
        )
        self.rows: dict[str, list[Row]] = defaultdict(list)
        self._order: list[str] = []  # the picture of each row
        self._top: list[Row] = []
        self.columns: dict[Key, str] = {}
        locator, absent = Locator(tree.index, path), list[str]()
        for row in rows:
            try:
                image = _picture(locator, cell(row, key))
            except Ambiguous as error:
                raise DatasetError(f"{self.name}: {error}") from None
            if image:
                self.rows[image].append(row)
                self._order.append(image)
            elif not (self.rows or absent) and isinstance(row, list) and _is_heading(row, key):
                self._top.append(row)
            else:
                absent.append(str(cell(row, key))[:200])
        tree.note(absent, f"Rows of {path} whose images are not in the folder are left out")
        self.rows = dict(self.rows)
        probed = [
            row for image in spread(self._order, _INSPECTED_ROWS) for row in self.rows[image][:1]
        ]
        self.columns = {name: str(name) for row in probed if isinstance(row, dict) for name in row}
        # A title has one cell, and a row of units comes after the header.
        headers = (row for row in self._top if _filled(row) >= min(len(probed[0]), 2))
        if dialect.has_header and (header := next(headers, None)):
            self.columns = {number: name.strip() for number, name in enumerate(header)}
        self.geometry = next(filter(None, map(self._geometry, probed)), "")
        """A column that says where things are, if there is one."""
        self.locations = set[Any]().union(*(locations_in(self.fields(row)) for row in probed))
        self.second_picture = self._second_picture(tree, locator)

    @classmethod
    def open(cls, tree: Tree, path: str) -> Self | None:
        """Give None if no column of the file names this tree's pictures."""
        data = read(tree.storage, path, MAX_SIZE)
        # Bytes that are not UTF-8 pass through as they are.
        text, locator = data.decode("utf-8-sig", "surrogateescape"), Locator(tree.index, path)
        options, problem = [], ""
        for number, dialect in enumerate(DIALECTS[extension(path)]):
            try:
                rows = list(islice(dialect.rows(text), _TRIED_ROWS))
            except ValueError as error:
                problem = problem or str(error)
                continue
            options += [
                (fit, -number, key, dialect) for key, fit in _fits(rows, dialect, locator, path)
            ]
        try:
            if options:
                _, _, key, dialect = max(options, key=lambda option: option[:2])
                rows = list(dialect.rows(text))
                # Rows of numbers between the names, as in WIDER FACE, make no table.
                names = (str(cell(row, key)) for row in rows[:300])
                is_table = not any(len(_NUMBER.findall(name)) >= 4 for name in names)
                return cls(tree, path, dialect, key, rows) if is_table else None
            if b"\0" in data[:64]:
                raise ValueError("not UTF-8 text; save it as UTF-8")
            if problem and extension(path) != ".json":
                raise ValueError(problem)
        except ValueError as error:
            if suggests_labels(path):
                name = tree.storage.describe(path)
                raise DatasetError(f"{name}: {str(error).removeprefix(name + ': ')}") from None
        return None

    def fields(self, row: Row) -> dict[str, Any]:
        """Give a row's cells by their columns' names, without that of the picture."""
        others = ((self.columns.get(k, str(k)), v) for k, v in cells(row) if k != self._key)
        return {name: value.strip() if isinstance(value, str) else value for name, value in others}

    def _geometry(self, row: Row) -> str:
        fields = self.fields(row)
        if self.columns:
            is_label_file = suggests_labels(self.path) or "" in self.columns.values()
            return geometry_in(fields, by_name_only=not is_label_file)
        text = " ".join(fields.values())
        numbers = text.replace(",", " ").split()
        numbers = [each for each in numbers if re.fullmatch(r"[-+.\d]+", each)]
        is_mostly_numbers = len(numbers) >= max(4, len(text.split()) / 2)
        is_geometry = is_mostly_numbers and not set(numbers) <= {"-1", "0", "1"}
        if is_geometry:
            return " ".join(numbers[:4])
        return geometry_in(list(fields.values())) or _point_in(row[int(self._key) + 1 :])

    def _second_picture(self, tree: Tree, locator: Locator) -> str:
        """Find another picture in a row, which would get a draw of its own."""
        for image in spread(self._order, 8):
            for value in self.fields(self.rows[image][0]).values():
                with contextlib.suppress(Ambiguous):
                    other = _picture(locator, value) if _is_path(value) else None
                    if (
                        other
                        and other != image
                        and shared_end(other, value) >= min(2, len(parts_of(value)))
                    ):
                        return other
        return ""

    def rewrite(self, outputs: Mapping[str, Sequence[Written]], keep_location: bool) -> bytes:
        """Give the table with each row once for every output of its picture."""
        hidden = () if keep_location else self.locations
        dropped = {key for key, name in self.columns.items() if name in hidden}
        top = [self._without(row, dropped) if _filled(row) > 1 else row for row in self._top]
        turns = {image: iter(rows) for image, rows in self.rows.items()}
        listed = ((image, next(turns[image])) for image in self._order)
        rows = (
            self._without(self._followed(row, each, keep_location), dropped)
            for image, row in listed
            for each in outputs.get(image, ())
        )
        return self._dialect.text([*top, *rows]).encode(errors="surrogateescape")

    def _followed(self, row: Row, written: Written, keep_location: bool) -> Row:
        entry = written.entry["table"]
        renamed = {written.source: written.output} | entry["renamed"]
        row = copy.copy(row) if keep_location else without_location(row)
        for key, value in list(cells(row)):
            if key == self._key or _is_path(value, any_extension=True):
                row[key] = self._renamed(value, renamed, is_picture=key == self._key)
            elif side := side_named(self.columns.get(key)):
                old, new = (size[side == "width"] for size in entry["sizes"])
                row[key] = type(value)(new) if str(value).strip() == str(old) else value
        return row

    def _renamed(self, value: Any, renamed: Mapping[str, str], is_picture: bool) -> Any:
        """Write a new name as the old one was: with the same folders, and extension or none."""
        written = _name_in(value)
        old = max(renamed, key=lambda path: shared_end(path, written))
        if not (is_whole := shared_end(old, written) > 0) and not is_picture:
            return value
        new, name = renamed[old], parts_of(written)[-1]
        if is_whole and folder_of(new) != folder_of(old):
            return posixpath.relpath(f"/{new}", f"/{folder_of(self.path)}")
        start, _, end = str(value).rpartition(name)
        return start + (new.rpartition("/")[2] if is_whole else stem(new)) + end

    @staticmethod
    def _without(row: Row, keys: set[Key]) -> Row:
        return [v for k, v in cells(row) if k not in keys] if isinstance(row, list) else row


def _name_in(value: Any) -> str:
    """Flickr8k numbers the captions of a picture as a.jpg#0, a.jpg#1 and so on."""
    return re.sub(r"(?<=\.\w{3})#\d+$", "", str(value).strip())


def _is_path(value: Any, any_extension: bool = False) -> bool:
    if not isinstance(value, str) or len(value) > _MOST_TEXT or "://" in value:
        return False
    ending = extension(_name_in(value))
    return ending in EXTENSIONS or (any_extension and ending[1:].isalpha())


def _picture(locator: Locator, value: Any) -> str | None:
    is_name = type(value) in (str, int) and 0 < len(text := _name_in(value)) <= _MOST_TEXT
    return locator.find(text) if is_name else None


def _point_in(row: list[str]) -> str:
    """Find two numbers side by side that may be an x and a y. Flags and the like do not count."""
    for pair in pairwise(map(str.strip, row)):
        if all(_NUMBER.fullmatch(each) and each not in _FLAGS for each in pair):
            return " ".join(pair)
    return ""


def _filled(row: list[str]) -> int:
    return sum(bool(each.strip()) for each in row)


def _is_heading(row: list[str], key: Key) -> bool:
    """Tell a title, a comment or a header from a row whose picture is missing."""
    name = cell(row, key) or ""
    return (
        row[0].startswith("#")
        or not (_is_path(name) or re.search(r"\d", name))
        or _filled(row) < min(len(row), 2)
    )


def _fits(
    rows: list[Row], dialect: Dialect, locator: Locator, path: str
) -> Iterator[tuple[Key, _Fit]]:
    """Rate the columns that may name the pictures."""
    probed = spread(rows, _PROBED_ROWS)
    keys = dict.fromkeys(key for row in probed for key, _ in islice(cells(row), 64))
    for place, key in enumerate(keys):
        values = [cell(row, key) for row in probed]
        has_extensions = 2 * sum(map(_is_path, values)) >= len(values) - 2 and any(
            map(_is_path, values)
        )
        headings = [key] if isinstance(key, str) else [str(cell(row, key)) for row in rows[:4]]
        headings = [each for each in headings if not (_is_path(each) or re.search(r"\d\d", each))]
        is_called_so = any(FILE_COLUMN.match(word) for each in headings for word in words(each))
        found = _resolved(locator, values)
        if not found and (has_extensions or is_called_so):  # the folder may hold a part of the set
            found = _resolved(locator, (cell(row, key) for row in rows))
        share = len(found) / len(values)
        # Small numbers are as likely to be classes as the names of pictures.
        are_numbers = all(
            str(value).strip().isdigit() and len(str(value)) < 4 for value, _ in found
        )
        is_plain_list = (
            place == 0
            and (suggests_labels(path) or "list" in words(stem(path)))
            and "class" not in stem(path).lower()
        )
        is_meant = has_extensions or is_called_so or (share >= 0.3 and is_plain_list)
        is_meant |= share >= 0.5 and place == 0 and not are_numbers
        if found and is_meant and (place == 0 or dialect.has_header or isinstance(key, str)):
            closeness = sum(shared_end(image, str(value)) for value, image in found) / len(found)
            yield (
                key,
                _Fit(has_extensions, round(min(share, 1), 1), closeness, is_called_so, -place),
            )


def _resolved(locator: Locator, values: Iterable[Any]) -> list[tuple[Any, str]]:
    found = []
    for value in values:
        try:
            found += [(value, image)] if (image := _picture(locator, value)) else []
        except Ambiguous:
            found += [(value, "")] if _is_path(value) else []
    return found
