"""CSV files, lists of words, and JSON."""

import codecs
import re
from itertools import islice

from ...datasets.formats.table import MAX_SIZE
from ...datasets.formats.table_files import DIALECTS, Dialect, Row, cell
from ...datasets.formats.tables import as_number
from ...datasets.names import extension
from ...datasets.tree import read
from ...errors import DatasetError
from ...storage import Storage
from ..columns import is_picture
from .base import Lists

_TRIED_ROWS = 64
_SEPARATOR_HINT = re.compile(r"\Asep=.[\r\n]+")  # Excel reads and keeps this line.


class Text(Lists):
    """Without a header, the columns are called "0", "1" and so on."""

    def __init__(self, storage: Storage, path: str, folder: str) -> None:
        name, data = storage.describe(path), read(storage, path, MAX_SIZE)
        is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        try:
            text = data.decode("utf-16" if is_wide else "utf-8-sig", "surrogateescape")
            text = _SEPARATOR_HINT.sub("", text)
            dialect = max(DIALECTS[extension(path)], key=lambda each: _fit(each, text))
            super().__init__(name, _columns(list(dialect.rows(text)), dialect))
        except ValueError as error:
            raise DatasetError(f"{name}: {error}") from None
        self.folder = folder


def numbers_in(cells: list[object]) -> list[object]:
    """Give a column of texts as numbers, if all of them are."""
    numbers = [as_number(each) if isinstance(each, str) and each else each for each in cells]
    are_all = not any(isinstance(each, str) and each for each in numbers)
    return numbers if are_all and not any("_" in str(each) for each in cells) else cells


def _fit(dialect: Dialect, text: str) -> tuple[int, ...]:
    """The best way to read a text finds pictures, keeps within the first row, and cuts the most."""
    try:
        rows = list(islice(dialect.rows(text), _TRIED_ROWS))
    except ValueError:
        return (-1,)
    if not rows or isinstance(rows[0], dict):
        return (0,)
    width, body = len(rows[0]), rows[1:] or rows
    pictures = max(sum(is_picture(cell(row, key)) for row in body) for key in range(width))
    is_even = not any(any(row[width:]) for row in body)
    return 2 * pictures > len(body), is_even, width if dialect.has_header else 1


def _columns(rows: list[Row], dialect: Dialect) -> dict[str, list[object]]:
    if not rows or isinstance(rows[0], dict):
        names = dict.fromkeys(name for row in rows for name in row)
        return {name or "file": [row.get(name) for row in rows] for name in names}
    header = [each.strip() for each in rows[0]]
    has_names = len(rows) > 1 and any(map(is_picture, rows[1]))
    if any(map(is_picture, header)) or not (dialect.has_header or has_names):
        header = list(map(str, range(len(header))))
    else:
        rows = rows[1:]
    if wide := next((row for row in rows if any(map(str.strip, row[len(header) :]))), None):
        raise ValueError(
            f"the row of {wide[0][:80]!r} has more than {len(header)} cells. Put quotation marks "
            "around a cell that holds the separator."
        )
    return {
        name: [(cell(row, key) or "").strip() for row in rows] for key, name in enumerate(header)
    }
