"""What the loader needs of a table."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, chain
from typing import Any, Protocol, TypeVar

from ..columns import Columns, inside, split_name

_AT_ONCE = 8

Answer = TypeVar("Answer")


class Cells(Protocol):
    """A column whose cells may be read only when they are wanted. It pickles."""

    def __len__(self) -> int: ...
    def __getitem__(self, row: int, /) -> Any: ...


class Table:
    name: str
    folder: str | None = None
    """Where relative paths start, if the table is a file."""
    is_remote = False
    """Whether getting a cell takes a request."""

    def first(self) -> Mapping[str, Any]:
        """Give the first row, or nothing if there is none."""
        raise NotImplementedError

    def open(self, columns: Columns) -> None:
        """Learn which columns will be asked for."""

    def values(self, name: str) -> list[Any]:
        """Give a whole column, with None for what is missing."""
        raise NotImplementedError

    def cells(self, name: str) -> Cells:
        """Give a column that may be too large for memory."""
        return self.values(name)

    def classes(self, name: str) -> list[str]:
        """Give the names of a column's classes, if the table states them."""
        return []

    def keys(self) -> list[str] | None:
        """Give each row's path within its file, if it has one."""
        return None


class Lists(Table):
    """A list for each column."""

    def __init__(self, name: str, columns: Mapping[str, Sequence[Any]]) -> None:
        self.name, self._columns = name, columns

    def first(self) -> Mapping[str, Any]:
        return {name: cells[0] for name, cells in self._columns.items() if len(cells)}

    def values(self, name: str) -> list[Any]:
        column, way = split_name(name, self._columns)
        return [inside(cell, way) for cell in self._columns[column]]


class Stacked(Table):
    """The rows of several tables, one after another."""

    def __init__(self, name: str, parts: Sequence[Table]) -> None:
        self.name, self._parts = name, parts
        self.folder, self.is_remote = parts[0].folder, any(part.is_remote for part in parts)

    def _each(self, ask: Callable[[Table], Answer]) -> list[Answer]:
        with ThreadPoolExecutor(_AT_ONCE if "://" in (self.folder or "") else 1) as threads:
            return list(threads.map(ask, self._parts))

    def first(self) -> Mapping[str, Any]:
        return next(filter(None, (part.first() for part in self._parts)), {})

    def open(self, columns: Columns) -> None:
        self._each(lambda part: part.open(columns))

    def values(self, name: str) -> list[Any]:
        return list(chain.from_iterable(self._each(lambda part: part.values(name))))

    def cells(self, name: str) -> Cells:
        return _Chain(self._each(lambda part: part.cells(name)))

    def classes(self, name: str) -> list[str]:
        return self._parts[0].classes(name)

    def keys(self) -> list[str] | None:
        keys = [part.keys() for part in self._parts]
        return None if None in keys else [key for each in keys for key in each or ()]


class _Chain:
    def __init__(self, parts: Iterable[Cells]) -> None:
        self._parts = list(parts)
        self._starts = [0, *accumulate(map(len, self._parts))]

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, row: int) -> Any:
        number = bisect_right(self._starts, row) - 1
        return self._parts[number][row - self._starts[number]]
