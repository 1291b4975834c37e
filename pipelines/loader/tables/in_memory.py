"""The tables of pandas, Arrow, Polars and Hugging Face. None of those is imported here."""

import json
import sys
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from ...errors import PipelineError
from ..columns import inside, split_name
from ..sources import by_position
from .base import Cells, Lists, Table


def is_instance(value: Any, module: str, name: str) -> bool:
    """Nothing is an instance of a class whose module has not been imported."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def table_of(source: Any) -> Table | None:
    """Give None if this is no table."""
    if is_instance(source, "pandas", "DataFrame"):
        return Frame(source)
    if is_instance(source, "polars", "DataFrame"):
        return Arrow("The DataFrame", source.to_arrow())
    if is_instance(source, "pyarrow", "Table"):
        return Arrow("The table", source)
    # With a format or a transform of the user's, its rows are whatever that makes of them.
    if is_instance(source, "datasets", "Dataset") and source.format["type"] is None:
        return HuggingFace(source)
    if isinstance(source, Mapping) and source and all(map(_is_column, source.values())):
        if not all(isinstance(name, str) for name in source):
            return None
        if len(set(map(len, source.values()))) > 1:
            raise PipelineError("The columns of this dict differ in length.")
        return Lists("The dict", {name: by_position(cells) for name, cells in source.items()})
    return None


def _is_column(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


class Frame(Table):
    """A pandas DataFrame, read by position."""

    name = "The DataFrame"

    def __init__(self, frame: Any) -> None:
        self._columns = {str(name): column for name, column in frame.items()}

    def first(self) -> Mapping[str, Any]:
        return {name: cell for name, own in self._columns.items() for cell in _listed(own.iloc[:1])}

    def values(self, name: str) -> list[Any]:
        column, way = split_name(name, self._columns)
        return [inside(cell, way) for cell in _listed(self._columns[column])]

    def classes(self, name: str) -> list[str]:
        """A categorical column keeps its categories however the frame is filtered."""
        names = list(getattr(getattr(self._columns.get(name), "dtype", None), "categories", ()))
        return names if all(isinstance(each, str) for each in names) else []


def _listed(column: Any) -> list[Any]:
    pairs = zip(column.tolist(), column.isna().tolist(), strict=True)
    return [None if is_missing else cell for cell, is_missing in pairs]


class Arrow(Table):
    def __init__(self, name: str, table: Any) -> None:
        self.name, self._table = name, table

    def first(self) -> Mapping[str, Any]:
        return next(iter(self._table.slice(0, 1).to_pylist()), {})

    def values(self, name: str) -> list[Any]:
        return arrow_values(self._table, name)

    def cells(self, name: str) -> Cells:
        return ArrowCells(self._table, name)

    def classes(self, name: str) -> list[str]:
        return stated_classes(self._table.schema, name)


class HuggingFace(Arrow):
    """Its images are read from the Arrow table as they are stored, so Pillow never sees them."""

    def __init__(self, dataset: Any) -> None:
        super().__init__("The dataset", dataset.data)
        self._features = dataset.features
        # `shuffle`, `select` and `filter` leave the table as it is, and note which rows are meant.
        indices = dataset._indices
        self._rows = None if indices is None else indices.column(0).to_numpy()

    def first(self) -> Mapping[str, Any]:
        row = 0 if self._rows is None or not len(self._rows) else int(self._rows[0])
        return next(iter(self._table.table.slice(row, 1).to_pylist()), {})

    def values(self, name: str) -> list[Any]:
        values = super().values(name)
        return values if self._rows is None else [values[row] for row in self._rows.tolist()]

    def cells(self, name: str) -> Cells:
        return ArrowCells(self._table, name, self._rows)

    def classes(self, name: str) -> list[str]:
        return _class_names(self._features.to_dict(), name)


class ArrowCells:
    """It pickles as its table does, which for Hugging Face's is as the names of its files."""

    def __init__(self, table: Any, name: str, rows: Any = None) -> None:
        self._table, self._rows = table, rows
        self._name, self._way = split_name(name, table.column_names)

    @cached_property
    def _column(self) -> Any:
        return self._table.column(self._name)

    def __len__(self) -> int:
        return len(self._table if self._rows is None else self._rows)

    def __getitem__(self, row: int) -> Any:
        cell = self._column[row if self._rows is None else self._rows.item(row)]
        return inside(cell.as_py(), self._way)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_column"}


def arrow_values(table: Any, name: str) -> list[Any]:
    """Only the wanted part of a struct is converted, as another may hold whole files."""
    root, way = split_name(name, table.column_names)
    column = table.column(root)
    while way and is_struct_with(column.type, way[0]):
        column = column.flatten()[column.type.get_field_index(way.pop(0))]
    return [inside(cell, way) for cell in column.to_pylist()]


def is_struct_with(kind: Any, field: str) -> bool:
    return hasattr(kind, "get_field_index") and kind.get_field_index(field) >= 0


def stated_classes(schema: Any, name: str) -> list[str]:
    """Hugging Face notes its features in the schema of each file that it writes."""
    noted = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    return _class_names(noted.get("info", {}).get("features", {}), name)


def _class_names(features: Mapping[str, Any], name: str) -> list[str]:
    root, way = split_name(name, features)
    feature: Any = features
    for key in (root, *way):
        feature = feature.get(key, {})
        while isinstance(feature, list) or "feature" in feature:  # a list of them
            feature = feature[0] if isinstance(feature, list) else feature["feature"]
    return list(feature["names"]) if feature.get("_type") == "ClassLabel" else []
