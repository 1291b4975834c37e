"""Parquet files.

Parquet gives out a whole row group at a time, which a shuffle would decode once for each of its
rows. So a column of images is unpacked once, into a file that is then memory-mapped.
"""

import importlib
import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import IO, Any

from ...errors import DatasetError, ImageError, PipelineError
from ..columns import split_name
from ..files import Encoded, Identity, Shard, is_stored_image
from .base import Cells, Table
from .derived import derived
from .in_memory import ArrowCells, arrow_values, is_struct_with, stated_classes

_BATCH_ROWS, _BUFFER = 64, 1 << 20


def _pyarrow(module: str = "") -> Any:
    try:
        return importlib.import_module(f"pyarrow{module}")
    except ImportError:
        raise PipelineError("Parquet needs an extra: pip install 'gluonaug[parquet]'") from None


@contextmanager
def _opened(shard: Shard) -> Iterator[Any]:
    parquet = _pyarrow(".parquet")
    try:
        yield parquet.ParquetFile(_Seekable(shard), buffer_size=_BUFFER, pre_buffer=False)
    except (_pyarrow().ArrowException, OSError) as error:
        if getattr(error, "errno", None) and error.filename is None:
            raise  # The disk that is written to is at fault.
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
            is_one_file = not way and kind.startswith(("struct<bytes", "binary", "large_binary"))
            if is_one_file and _are_paths(file, root):
                return self.values(f"{name}.path")
        return _Unpacked(self._shard, root, name, rows, is_one_file)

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


class _Unpacked:
    """A column that holds files. It is unpacked when the first of them is read."""

    def __init__(self, shard: Shard, root: str, name: str, rows: int, is_one_file: bool) -> None:
        self.shard, self.name = shard, name
        self._root, self._rows, self._is_one_file = root, rows, is_one_file

    def __len__(self) -> int:
        return self._rows

    def __getitem__(self, row: int) -> Any:
        return _Cell(self, row) if self._is_one_file else self.cells[row]

    @cached_property
    def cells(self) -> ArrowCells:
        mapped = _pyarrow().memory_map(str(derived(self.shard, self._root, self._unpack)))
        return ArrowCells(_pyarrow(".ipc").open_file(mapped).read_all(), self.name)

    def _unpack(self, target: IO[bytes]) -> None:
        with _opened(self.shard) as file:
            schema = _pyarrow().schema([file.schema_arrow.field(self._root)])
            with _pyarrow(".ipc").new_file(target, schema) as writer:
                for batch in file.iter_batches(
                    _BATCH_ROWS, columns=[self._root], use_threads=False
                ):
                    writer.write_batch(batch)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "cells"}


class _Cell(Encoded):
    __slots__ = ("_column", "_row")

    def __init__(self, column: _Unpacked, row: int) -> None:
        self._column, self._row = column, row

    def read(self) -> bytes:
        cell = self._column.cells[self._row]
        content = cell.get("bytes") if is_stored_image(cell) else cell
        if not isinstance(content, bytes):
            raise ImageError(f"{self}: the cell holds no image")
        return content

    def identify(self) -> Identity:
        shard = self._column.shard
        return f"{shard.address}/{self._column.name}/{self._row}", shard.version

    def __str__(self) -> str:
        return f"{self._column.shard.name}, row {self._row}"


class _Seekable(io.RawIOBase):
    """A shard as an open file, wherever it is."""

    def __init__(self, shard: Shard) -> None:
        self._shard, self._position = shard, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._shard.size)[whence]
        return self._position

    def read(self, size: int = -1, /) -> bytes:
        left = max(self._shard.size - self._position, 0)
        data = self._shard.read(self._position, left if size < 0 else min(size, left))
        self._position += len(data)
        return data
