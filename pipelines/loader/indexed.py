"""A source of the user's own: anything with a length that can be indexed."""

import os
import threading
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from functools import cached_property
from typing import Any

import numpy as np

from ... import transforms as T
from ..errors import PipelineError
from .annotating import Annotator
from .columns import Columns, choose_columns, dug
from .files import ImageFile, Resolver, is_pillow, is_stored_image
from .options import Options
from .sources import Item, Source, by_position, checked_labels


class Indexed(Source):
    """Items are images, paths or bytes, alone, with a label, or in a dict."""

    def __init__(self, items: Any, labels: Any, options: Options) -> None:
        self.items, self._options = by_position(items), options
        self._given = checked_labels(labels, len(self.items))
        self._is_listed = type(self.items) in (list, tuple) or isinstance(items, np.ndarray)
        self.classes = getattr(items, "classes", ())
        self._resolver = Resolver(options.mode)
        self._columns: dict[tuple[Any, ...], Columns] = {}  # by the keys of a dict
        self._locks: dict[int, threading.Lock] = {}  # by process, since a fork copies a held one
        if self._is_listed and len(self.items):
            self[0]  # It shows whether the files are remote, and whether the columns are clear.

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> Item:
        if self._is_listed:
            item = self.items[index]
        else:
            with self._turn():
                item = _own(self.items[index])
        data, label, columns = self._parts(item, index)
        annotate = None
        if columns and columns.placed:
            cells = {name: dug(item, name) for name in columns.placed}
            annotator = Annotator(columns, self._resolver, self._options)
            annotate, label = annotator.of(cells, label, f"item {index}"), None
        return Item(self._resolver.image(data, f"item {index}"), label, annotate)

    def _parts(self, item: Any, index: int) -> tuple[Any, Any, Columns | None]:
        label, columns = None, None
        if isinstance(item, Mapping) and not is_stored_image(item):
            columns = self._columns_of(item, index)
            item, label = dug(item, columns.image), columns.label_in(item)
        elif isinstance(item, tuple | list) and not self._is_clip(item):
            if len(item) != 2:
                raise PipelineError(
                    f"Item {index} should be an image, a path, a Sample, a pair (image, label), "
                    'or a dict with "image" and "label". For clips, pass layout="THWC".'
                )
            item, label = item
        return item, label if self._given is None else self._given[index], columns

    def _is_clip(self, item: Any) -> bool:
        """A pair's first part is a whole clip, and that of a list of frames is one frame."""
        if not self._options.has_clips or len(item) != 2:
            return self._options.has_clips
        first, second = item
        is_whole = isinstance(first, list | tuple) or getattr(first, "ndim", 0) == 4
        return not is_whole and isinstance(item, list) and type(first) is type(second)

    def _columns_of(self, row: Mapping[Any, Any], index: int) -> Columns:
        if (columns := self._columns.get(keys := tuple(row))) is None:
            given = dict(self._options.columns or {})
            if self._given is not None or ("label" in row and not given):
                given["label"] = "label" if self._given is None else None
            columns = self._columns[keys] = choose_columns(row, given, f"Item {index}")
        return columns

    def _turn(self) -> AbstractContextManager[object]:
        """A source may read through one file handle, so threads ask it one at a time."""
        if self._options.thread_safe:
            return nullcontext()
        return self._locks.setdefault(os.getpid(), threading.Lock())

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_locks": {}}

    @property
    def is_remote(self) -> bool:
        return self._resolver.has_remote

    @cached_property
    def labels(self) -> Any:
        if self._given is not None:
            return self._given
        if not self._is_listed:
            return _targets_of(self.items)
        labels = [self._parts(item, index)[1] for index, item in enumerate(self.items)]
        if all(isinstance(label, int | float | np.number) for label in labels):
            return np.array(labels)
        return None if all(label is None for label in labels) else labels

    @cached_property
    def paths(self) -> list[str] | None:
        items = self.items if self._is_listed else getattr(self.items, "samples", None)
        if not isinstance(items, list | tuple | np.ndarray) or len(items) != len(self):
            return None
        paths = [self._parts(item, index)[0] for index, item in enumerate(items)]
        are_paths = all(isinstance(path, str | os.PathLike | ImageFile) for path in paths)
        return list(map(str, paths)) if are_paths else None


def _targets_of(dataset: Any) -> Any:
    """torchvision's datasets for classification list their classes as `targets`."""
    targets: Any = getattr(dataset, "targets", None)
    is_listed = isinstance(targets, list) or getattr(targets, "ndim", 0) == 1
    if not is_listed or len(targets) != len(dataset) or getattr(dataset, "target_transform", None):
        return None
    are_numbers = not isinstance(targets, list) or isinstance(targets[0], int | np.integer)
    return np.asarray(targets) if are_numbers else None


def _own(value: Any) -> Any:
    """Copy whatever the source might fill again for its next item."""
    if isinstance(value, np.ndarray):
        return value if isinstance(value, np.memmap) and value.mode == "r" else value.copy()
    if isinstance(value, T.Sample):
        sample = value.with_image(None)
        vars(sample).update(_own(vars(value)))
        return sample
    if type(value) is dict:
        return {key: _own(part) for key, part in value.items()}
    if isinstance(value, Mapping):
        return deepcopy(value)
    if type(value) in (list, tuple):
        return type(value)(map(_own, value))
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(map(_own, value))
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if is_pillow(value):  # A still that is yet to be decoded has no pixels to lose.
        is_pending = getattr(value, "tile", None) and not getattr(value, "is_animated", False)
        return value if is_pending else value.copy()
    return value.clone() if hasattr(value, "is_contiguous") else value
