"""Tables and lists, whose rows follow their pictures' new names."""

import contextlib
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from .... import transforms as T
from ...errors import DatasetError
from ..labels import Reader, Result, Writer, Written, step_that
from ..names import folder_of, split_of, stem, words
from ..splits import Splits
from ..tree import Files, Json, Tree
from .table import Table
from .table_files import DIALECTS

SPLIT_COLUMNS = {"split", "set", "subset", "partition", "phase", "usage", "dataset"}
TEXT_COLUMNS = ("text", "caption", "prompt", "description", "transcription")
LABEL_COLUMNS = ("label", "class", "category", "target", "labels", *TEXT_COLUMNS)


class Tables(Reader, Writer):
    """A table that is called as a split is, or has a column for that, declares splits."""

    kind = "table"

    def __init__(self, tree: Tree) -> None:
        paths = (path for path in tree.loose(*DIALECTS) if tree.names_pictures(path))
        self.tables = [table for path in paths if (table := Table.open(tree, path))]
        self.title = "tables" if any(table.columns for table in self.tables) else "lists"
        self.keep_location = False
        self.other_kind = "none"  # what else there is to carry
        self.files = {table.path for table in self.tables}
        self.splits = _declared_splits(self.tables)

    def leave_out_geometry(self) -> None:
        """Keep only the tables that no step can make wrong."""
        self.tables = [table for table in self.tables if not table.geometry]
        self.files = {table.path for table in self.tables}

    def check(self, pipe: T.Transform) -> None:
        for table in self.tables:
            if table.geometry and (step := step_that("moves", pipe)):
                naming = " If these are classes, save it as a CSV with a header row."
                raise DatasetError(
                    f"{table.name}: {table.geometry!r} holds positions, which {step} would make "
                    "wrong, and tables of them are not read. Export the labels as YOLO, COCO or "
                    f"VOC. Or add --dataset {self.other_kind} to leave this table out."
                    + ("" if table.columns else naming)
                )
            if table.second_picture and pipe.arguments().get("transforms", True):
                raise DatasetError(
                    f"{table.name}: a row also names {table.second_picture}, which would not "
                    f"follow it. Add --twins {folder_of(table.second_picture) or 'PATTERN'}, or "
                    "--dataset none to take the images alone."
                )

    def label_of(self, image: str) -> Any:
        """Give the label in an image's first row, or all its cells if none is plainly that."""
        fields = {k: v for row in self.rows_of(image)[::-1] for k, v in row.items()}
        if (column := _label_column(fields)) is None:
            return fields or None
        is_number = column.lower() not in TEXT_COLUMNS and isinstance(fields[column], str)
        return as_number(fields[column]) if is_number else fields[column]

    def class_names(self) -> list[str]:
        """List the names that `label_of` gives, if it gives names of classes."""
        images = {image for table in self.tables for image in table.rows}
        columns = (_label_column(row) or "text" for image in images for row in self.rows_of(image))
        if any(column.lower() in TEXT_COLUMNS for column in columns):
            return []
        labels = [label for label in map(self.label_of, images) if label is not None]
        return sorted(set(labels)) if all(isinstance(label, str) for label in labels) else []

    def rows_of(self, image: str) -> list[Json]:
        """Give the cells of each row that says more of an image than its name and its split."""
        rows = (table.fields(row) for table in self.tables for row in table.rows.get(image, ()))
        told = ({k: v for k, v in row.items() if k.lower() not in SPLIT_COLUMNS} for row in rows)
        return list(filter(None, told))

    def writer(self, splits: Splits) -> Writer:
        return self

    def write(self, result: Result) -> tuple[Files, Json]:
        return {}, {"renamed": result.renamed, "sizes": [result.source_size, result.size]}

    def finish(self, outputs: Iterable[Written], remarks: list[str]) -> Files:
        by_source = defaultdict(list)
        for written in outputs:
            by_source[written.source].append(
                written._replace(entry={"table": written.entry["table"]})
            )
        for table in self.tables:
            if table.locations and not self.keep_location:
                remarks.append(
                    f"GPS columns of {table.path} are dropped; --keep-location keeps them."
                )
        return {table.path: table.rewrite(by_source, self.keep_location) for table in self.tables}


def _label_column(fields: Json) -> str | None:
    named = {name.lower(): name for name in fields}
    usual = (named[name] for name in LABEL_COLUMNS if name in named)
    return next(iter(fields)) if len(fields) == 1 else next(usual, None)


def as_number(text: str) -> int | float | str:
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return kind(text)
    return text


def _declared_splits(tables: list[Table]) -> dict[str, set[str]]:
    splits: dict[str, set[str]] = defaultdict(set)
    # Beside `val.txt`, Pascal VOC has `train_val.txt`: the trains in the val split.
    plain = [each.path for each in tables if len(words(stem(each.path))) == 1]
    homes = {folder_of(path) for path in plain if split_of(stem(path))[0]}
    for table in tables:
        if stated := _stated_splits(table):
            for image, role in stated.items():
                splits[role].add(image)
        elif table.path in plain or folder_of(table.path) not in homes:
            splits[split_of(stem(table.path))[0]].update(table.rows)
    return {role: images for role, images in splits.items() if role}


def _stated_splits(table: Table) -> dict[str, str]:
    """Give each picture's split, if a column has it."""
    rows = {image: table.fields(own[0]) for image, own in table.rows.items()}
    for column in next(iter(rows.values())):
        roles = {image: _split_in(table, column, row.get(column)) for image, row in rows.items()}
        if 2 * sum(map(bool, roles.values())) > len(roles):
            return roles
    return {}


def _split_in(table: Table, column: str, value: Any) -> str:
    """Read `split: valid`, `is_valid: True`, or CelebA's `partition: 1`."""
    name, text = words(column if table.columns else stem(table.path)), str(value).lower()
    if name[:1] == ("is",) and (role := split_of(column)[0]):
        other = "test" if role == "train" else "train"
        return {"true": role, "1": role, "false": other, "0": other}.get(text, "")
    if "partition" in name and text in ("0", "1", "2"):
        return ("train", "val", "test")[int(text)]
    return split_of(text)[0] if SPLIT_COLUMNS.intersection(name) else ""
