"""Arithmetic that serves one sample and a batch with the same line.

A column is a plain Python value where all samples share it, and otherwise an array with one entry
for each. One sample is planned with plain values throughout, which is many times quicker than
arrays of one. Combine conditions with `&`, `|` and `^`, never `and`, `or`, `not` or `~`.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy import ndarray

from ..arrays import Array


class Column(Protocol):
    """In an effect or a pass. To mypy it is no `int` until `pick` or `agreed` gives one."""

    def __add__(self, other: Any, /) -> "Column": ...
    def __radd__(self, other: Any, /) -> "Column": ...
    def __sub__(self, other: Any, /) -> "Column": ...
    def __rsub__(self, other: Any, /) -> "Column": ...
    def __mul__(self, other: Any, /) -> "Column": ...
    def __rmul__(self, other: Any, /) -> "Column": ...
    def __truediv__(self, other: Any, /) -> "Column": ...
    def __rtruediv__(self, other: Any, /) -> "Column": ...
    def __floordiv__(self, other: Any, /) -> "Column": ...
    def __mod__(self, other: Any, /) -> "Column": ...
    def __lt__(self, other: Any, /) -> Any: ...
    def __le__(self, other: Any, /) -> Any: ...
    def __gt__(self, other: Any, /) -> Any: ...
    def __ge__(self, other: Any, /) -> Any: ...
    def __neg__(self) -> "Column": ...
    def __abs__(self) -> "Column": ...


AnyColumn: TypeAlias = Any
"""A column as steps work with it, unchecked: in a user's step it is always a plain number."""


class Diverged(Exception):
    """The samples of a batch need different plans. It is split by `labels` and planned again.

    Without labels, each sample is planned by itself.
    """

    def __init__(self, labels: Array | None = None) -> None:
        self.labels = labels


def agreed(column: AnyColumn) -> Any:
    """The value that all samples share, to branch on. If they differ, the batch is split."""
    if type(column) is not ndarray:
        return column
    if (column != column[0]).any():
        raise Diverged(column)
    return column[0].item()


def where(condition: AnyColumn, yes: AnyColumn, no: AnyColumn) -> AnyColumn:
    if type(condition) is not ndarray:
        return yes if condition else no
    if type(yes) is not ndarray and type(no) is not ndarray and yes == no:
        return yes
    return np.where(condition, yes, no)


def every(condition: AnyColumn) -> bool:
    return bool(condition.all() if type(condition) is ndarray else condition)


def minimum(a: AnyColumn, b: AnyColumn) -> AnyColumn:
    return np.minimum(a, b) if type(a) is ndarray or type(b) is ndarray else min(a, b)


def maximum(a: AnyColumn, b: AnyColumn) -> AnyColumn:
    return np.maximum(a, b) if type(a) is ndarray or type(b) is ndarray else max(a, b)


def floor(x: AnyColumn) -> AnyColumn:
    return np.floor(x).astype(np.int64) if type(x) is ndarray else math.floor(x)


def ceil(x: AnyColumn) -> AnyColumn:
    return -floor(-x)


def nearest(x: AnyColumn) -> AnyColumn:
    """Round to a whole number; halves go to the even one, as in Python."""
    return np.rint(x).astype(np.int64) if type(x) is ndarray else round(x)


def sqrt(x: AnyColumn) -> AnyColumn:
    return np.sqrt(x) if type(x) is ndarray else math.sqrt(x)


def apply(function: Callable[[float], float], x: AnyColumn) -> AnyColumn:
    """Call a `math` function on each value. NumPy's own versions can differ in the last bit."""
    return np.array(list(map(function, x.tolist()))) if type(x) is ndarray else function(x)


def looked_up(options: Sequence[Any], index: AnyColumn) -> AnyColumn:
    """`options[index]`, for options that all samples share."""
    return np.array(options)[index] if type(index) is ndarray else options[index]


def pick(column: AnyColumn, index: int) -> Any:
    """One sample's value, of a column or of a tuple of them."""
    if type(column) is tuple:
        return tuple(pick(part, index) for part in column)
    return column[index].item() if type(column) is ndarray else column


def among(column: AnyColumn, samples: Array) -> AnyColumn:
    """The part of a column, or of a tuple of them, that is about these samples."""
    if type(column) is tuple:
        return tuple(among(part, samples) for part in column)
    return column[samples] if type(column) is ndarray else column


def table(columns: Sequence[Column], count: int, dtype: type = float) -> Array:
    """Columns side by side: a row for each of `count` samples, or one row if all share it."""
    varies = count > 1 and any(type(column) is ndarray for column in columns)
    if not varies:
        return np.fromiter(columns, dtype, len(columns))[None]
    rows: Array = np.empty((count, len(columns)), dtype)
    for index, column in enumerate(columns):
        if type(column) is ndarray:
            rows[:, index] = column
        else:
            rows[:, index].fill(column)
    return rows
