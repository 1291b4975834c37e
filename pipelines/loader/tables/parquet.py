"""Parquet files.

Parquet gives out a whole row group at a time, which a shuffle would decode once for each of its
rows. So a column of images is unpacked once, when the first of them is read.
"""

import importlib
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from typing import IO, Any

import numpy as np

from ...errors import DatasetError, PipelineError
from ...images.pixels import Array
from ...storage import LocalStorage, SeekableFile, Storage
from ..columns import split_name
from ..files import Encoded, Identity, Shard
from .base import Cells, Table
from .derived import derived
from .in_memory import ArrowCells, arrow_values, is_struct_with, stated_classes

_BATCH_ROWS, _BUFFER = 64, 1 << 20
_BOUND = np.dtype("<i8")
_ONE_FILE = re.compile(r"\w*binary\w*|struct<(path: \w+, )?bytes: \w+(, path: \w+)?>")


def _pyarrow(module: str = "") -> Any:
    try:
        return importlib.import_module(f"pyarrow{module}")
    except ImportError:
        raise PipelineError("Parquet needs an extra: pip install 'gluonaug[parquet]'") from None


@contextmanager
def _opened(shard: Shard) -> Iterator[Any]:
    parquet = _pyarrow(".parquet")
    try:
        file = SeekableFile(shard.storage, shard.path, shard.size)
        yield parquet.ParquetFile(file, buffer_size=_BUFFER, pre_buffer=False)
    except (_pyarrow().ArrowException, OSError) as error:
        raise DatasetError(f"{shard.name}: cannot be read as parquet: {error}") from None


class Parquet(Table):
    def __init__(self, shard: Shard, folder: str) -> None:
        self._shard, self.name, self.folder = shard, shard.name, folder

    def first(self) -> Mapping[str, Any]:
        with _opened(self._shard) as file:
            batch = next(file.iter_batches(1, use_threads=False), None)
            return batch.to_pylist()[0] if batch else {}

    def values(self, name: str) -> list[Any]:
        with _opened(self._shard) as file:
            root, way = self._split(file, name)
            is_part = way and is_struct_with(file.schema_arrow.field(root).type, way[0])
            wanted = f"{root}.{way[0]}" if is_part else root
            return arrow_values(file.read([wanted], use_threads=False), name)

    def cells(self, name: str) -> Cells:
        with _opened(self._shard) as file:
            root, way = self._split(file, name)
            kind, rows = str(file.schema_arrow.field(root).type), file.metadata.num_rows
            if "binary" not in kind or not rows:
                return self.values(name)
            if way or not _ONE_FILE.fullmatch(kind):
                return _Nested(self._shard, root, name, rows)
            if _are_paths(file, root):
                return self.values(f"{name}.path")
        return _Files(self._shard, root, rows)

    def classes(self, name: str) -> list[str]:
        with _opened(self._shard) as file:
            return stated_classes(file.schema_arrow, name)

    def _split(self, file: Any, name: str) -> tuple[str, list[str]]:
        root, way = split_name(name, file.schema_arrow.names)
        if root not in file.schema_arrow.names:
            raise DatasetError(f"{self.name} has no column {root!r}, though other files have.")
        return root, way


def _are_paths(file: Any, column: str) -> bool:
    """Whether no image is embedded, as the file's statistics tell."""
    groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
    chunks = [group.column(n) for group in groups for n in range(group.num_columns)]
    own = [chunk for chunk in chunks if chunk.path_in_schema == f"{column}.bytes"]
    return bool(own) and all(c.statistics and c.statistics.null_count == c.num_values for c in own)


def _batches(shard: Shard, column: str) -> Iterator[Any]:
    with _opened(shard) as file:
        yield from file.iter_batches(_BATCH_ROWS, columns=[column], use_threads=False)


class _Files:
    """A column with a file in each cell. They are unpacked end to end, followed by their bounds."""

    def __init__(self, shard: Shard, column: str, rows: int) -> None:
        self.shard, self.column, self._rows = shard, column, rows
        self._unpacked: tuple[Storage, str, Array] | None = None

    def __len__(self) -> int:
        return self._rows

    def __getitem__(self, row: int) -> Encoded:
        return _Cell(self, row)

    def read(self, row: int) -> bytes:
        if self._unpacked is None:
            path, count = derived(self.shard, self.column, self._unpack), self._rows + 1
            bounds = np.fromfile(path, _BOUND, offset=path.stat().st_size - count * _BOUND.itemsize)
            self._unpacked = LocalStorage(str(path.parent)), path.name, bounds
        storage, name, bounds = self._unpacked
        start = bounds.item(row)
        return storage.read_part(name, start, bounds.item(row + 1) - start)

    def _unpack(self, target: IO[bytes]) -> None:
        bounds = [0]
        for batch in _batches(self.shard, self.column):
            for cell in batch.column(0).to_pylist():
                content = cell["bytes"] if isinstance(cell, dict) else cell
                bounds.append(bounds[-1] + target.write(content or b""))
        target.write(np.array(bounds, _BOUND).tobytes())


class _Cell(Encoded):
    __slots__ = ("_of", "_row")

    def __init__(self, files: _Files, row: int) -> None:
        self._of, self._row = files, row

    def read(self) -> bytes:
        try:
            return self._of.read(self._row)
        except OSError as error:
            raise PipelineError(f"{self}: its unpacked copy is gone. Start again.") from error

    def identify(self) -> Identity:
        shard = self._of.shard
        return f"{shard.address}/{self._of.column}/{self._row}", shard.version

    def __str__(self) -> str:
        return f"{self._of.shard.name}, row {self._row}"


class _Nested:
    """A column with files somewhere in its cells, as for clips. It is unpacked as an Arrow file."""

    def __init__(self, shard: Shard, column: str, name: str, rows: int) -> None:
        self._shard, self._column, self._name, self._rows = shard, column, name, rows
        self._cells: ArrowCells | None = None

    def __len__(self) -> int:
        return self._rows

    def __getitem__(self, row: int) -> Any:
        if self._cells is None:
            mapped = _pyarrow().memory_map(str(derived(self._shard, [self._column], self._unpack)))
            self._cells = ArrowCells(_pyarrow(".ipc").open_file(mapped).read_all(), self._name)
        return self._cells[row]

    def _unpack(self, target: IO[bytes]) -> None:
        first = next(batches := _batches(self._shard, self._column))
        with _pyarrow(".ipc").new_file(target, first.schema) as writer:
            for batch in chain([first], batches):
                writer.write_batch(batch)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_cells": None}
