"""A table's labels as a training loop takes them: names of classes become numbers."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ....transforms import support
from ...datasets.fields import unquoted
from ...datasets.names import words
from ...errors import DatasetError
from ...images.pixels import Array
from ..columns import TEXTS, Columns
from ..files import is_missing
from ..options import Options
from ..sources import taken
from .base import Table
from .text import Text, numbers_in


def labels_of(
    table: Table, others: Sequence[Table], columns: Columns, rows: Array, options: Options
) -> tuple[Any, list[str]]:
    """Give the labels of these rows, and the classes. Those are numbered alike in every split."""
    has_objects = bool(columns.boxes or columns.keypoints)
    if isinstance(columns.label, list):
        parts = [_present(table, name, _values(table, name), rows) for name in columns.label]
        if (labels := np.array(parts).T).dtype.kind not in "biuf":
            raise DatasetError(f"{table.name}: several columns of labels must all hold numbers.")
        return labels, columns.label
    (name,) = columns.labels
    if any(word in TEXTS for word in words(name)[-1:]):
        return [cell or "" for cell in taken(table.values(name), rows)], []
    values, classes = _values(table, name), list(options.classes or table.classes(name))
    if has_objects:
        values = [[] if is_missing(cell) else cell for cell in values]
    own = _present(table, name, values, rows)
    if names := _names_in(values):
        if others and not classes:
            names |= _names_elsewhere(others, columns, name)
        classes = classes or sorted(names)
        own = numbered(own, classes, table.name)
    if has_objects:
        return [np.array(cell, None if np.size(cell) else np.int64) for cell in own], classes
    with suppress(ValueError):  # They may differ in length.
        if (stacked := np.array(own)).dtype.kind in "biuf":
            return stacked, classes
    return own, classes


def numbered(cells: list[Any], classes: Sequence[str], name: str) -> list[Any]:
    numbers = {each: number for number, each in enumerate(classes)}
    try:
        return [[numbers[e] for e in c] if isinstance(c, list) else numbers[c] for c in cells]
    except KeyError as error:
        (unknown,) = error.args
        raise DatasetError(
            f"{name}: {unknown!r} is not among the classes.{support.suggest(str(unknown), numbers)}"
        ) from None


def _values(table: Table, name: str) -> list[Any]:
    values = [
        cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in table.values(name)
    ]
    return numbers_in(list(map(unquoted, values))) if isinstance(table, Text) else values


def _present(table: Table, name: str, values: list[Any], rows: Array) -> list[Any]:
    own: list[Any] = taken(values, rows)
    if missing := [row for row, cell in zip(rows.tolist(), own, strict=True) if is_missing(cell)]:
        keys = table.keys()
        raise DatasetError(
            f"{table.name}: {keys[missing[0]] if keys else f'row {missing[0]}'} has no {name!r}. "
            'Give it a label or leave it out. columns={"label": None} loads the images alone.'
        )
    return own


def _names_in(values: Iterable[Any]) -> set[str]:
    flat = (each for cell in values for each in (cell if isinstance(cell, list) else [cell]))
    return {each for each in flat if isinstance(each, str) and each}


def _names_elsewhere(others: Sequence[Table], columns: Columns, name: str) -> set[str]:
    names = set[str]()
    for other in others:
        with suppress(DatasetError, KeyError):  # A test split may have no labels.
            other.open(columns)
            names |= _names_in(other.values(name))
    return names
