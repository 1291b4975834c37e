"""The kinds of file that hold a table: CSV, lists of words, JSON Lines, and JSON."""

import csv
import io
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

from ..fields import checked_json

Row = Any  # a list of cells, or a dict of them
Key = int | str

_NAME = ""  # the key of a row's name, in JSON that has its rows by name


class Dialect(ABC):
    """Turns text into rows, and rows back into text."""

    has_header = False  # whether a row may name the columns

    @abstractmethod
    def rows(self, text: str) -> Iterator[Row]:
        """Yield the rows that are not empty. Raise `ValueError` if the text is of another kind."""

    @abstractmethod
    def text(self, rows: Iterable[Row]) -> str: ...


class Separated(Dialect):
    has_header = True

    def __init__(self, separator: str) -> None:
        self._separator = separator

    def rows(self, text: str) -> Iterator[Row]:
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=self._separator, strict=True)
        try:
            yield from (row for row in rows if any(cell.strip() for cell in row))
        except csv.Error as error:
            raise ValueError(f"line {rows.line_num}: {error}") from None

    def text(self, rows: Iterable[Row]) -> str:
        file = io.StringIO()
        csv.writer(file, delimiter=self._separator, lineterminator="\n").writerows(rows)
        return file.getvalue()


class Tabbed(Dialect):
    """Cells with tabs between, in which a quotation mark is a character like any other."""

    has_header = True

    def rows(self, text: str) -> Iterator[Row]:
        lines = [line for line in re.split(r"\r\n?|\n", text) if line.strip()]
        try:
            has_broken_cells = sum(1 for _ in Separated("\t").rows(text)) < len(lines)
        except ValueError:
            has_broken_cells = False
        if has_broken_cells and not all("\t" in line for line in lines):
            raise ValueError("it has quoted cells of several lines")
        return (line.split("\t") for line in lines)

    def text(self, rows: Iterable[Row]) -> str:
        return "".join("\t".join(row) + "\n" for row in rows)


class Words(Dialect):
    """Cells with spaces between, or, with `is_whole`, one cell that may have spaces in it."""

    def __init__(self, is_whole: bool) -> None:
        self._is_whole = is_whole

    def rows(self, text: str) -> Iterator[Row]:
        lines = filter(None, map(str.strip, text.splitlines()))
        return ([line] if self._is_whole else line.split() for line in lines)

    def text(self, rows: Iterable[Row]) -> str:
        return "".join(" ".join(row) + "\n" for row in rows)


class JsonLines(Dialect):
    def rows(self, text: str) -> Iterator[Row]:
        for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
            try:
                yield from _records([checked_json(line)] if line.strip() else [])
            except ValueError as error:
                raise ValueError(f"line {number}: {error}") from None

    def text(self, rows: Iterable[Row]) -> str:
        return "".join(json.dumps(row) + "\n" for row in rows)


class JsonList(Dialect):
    def rows(self, text: str) -> Iterator[Row]:
        return _records(checked_json(text))

    def text(self, rows: Iterable[Row]) -> str:
        return json.dumps(list(rows))


class JsonByName(Dialect):
    def rows(self, text: str) -> Iterator[Row]:
        if not isinstance(document := checked_json(text), dict):
            raise ValueError("it is no JSON object")
        return ({_NAME: name, "value": value} for name, value in document.items())

    def text(self, rows: Iterable[Row]) -> str:
        return json.dumps({row[_NAME]: row["value"] for row in rows})


def _records(rows: Any) -> Iterator[Row]:
    if not (isinstance(rows, list) and all(isinstance(row, dict) for row in rows)):
        raise ValueError("its rows are no JSON objects")
    return iter(rows)


_SEPARATED = [Separated(separator) for separator in ",;\t|"]
DIALECTS: dict[str, list[Dialect]] = {
    ".csv": [*_SEPARATED, Words(False)],
    ".tsv": [Tabbed(), Separated("\t")],
    ".txt": [Words(True), Tabbed(), *_SEPARATED, Words(False)],
    ".lst": [Tabbed(), Words(False)],
    ".jsonl": [JsonLines()],
    ".json": [JsonList(), JsonByName(), JsonLines()],
}
"""By extension: those to try, in order."""


def cells(row: Row) -> Iterable[tuple[Key, Any]]:
    return row.items() if isinstance(row, dict) else enumerate(row)


def cell(row: Row, key: Key) -> Any:
    """Give a row's cell, or None if it has none there."""
    return row.get(key) if isinstance(row, dict) else row[key] if int(key) < len(row) else None
