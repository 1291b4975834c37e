"""A table's rows as samples."""

import os
import posixpath
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from .... import transforms as T
from ....transforms import support
from ...datasets.dataset import ask_for_fill
from ...datasets.fields import geometry_in
from ...datasets.formats.class_folders import class_folders
from ...datasets.formats.tables import SPLIT_COLUMNS
from ...datasets.labels import step_that
from ...datasets.locating import Ambiguous, Locator
from ...datasets.names import extension, folder_of, mask_words, picture_words, split_of, spread
from ...datasets.pairing import Index
from ...datasets.splits import Splits
from ...errors import DatasetError, ImageError, PipelineError
from ...images import EXTENSIONS
from ...images.pixels import Array
from ...storage import open_storage
from ..annotating import Annotator
from ..columns import choose_columns
from ..files import Resolver, is_missing, is_stored_image
from ..options import Options
from ..sources import Item, Source, checked_labels, taken
from .base import Cells, Table
from .labelling import labels_of, numbered

_PROBED = 16


class Rows(Source):
    """`others` are the tables of other splits, whose classes count too."""

    def __init__(
        self, table: Table, labels: Any, options: Options, others: Sequence[Table] = ()
    ) -> None:
        options.refuse("a table; name its columns in columns=", "masks", "twins", "depth")
        if not (first := table.first()):
            raise PipelineError(f"{table.name} holds no images.")
        given = options.columns if labels is None else {"label": None, **(options.columns or {})}
        self._columns = columns = choose_columns(first, given, table.name)
        table.open(columns)
        self._name, self._is_remote, self._options = table.name, table.is_remote, options
        self._resolver = Resolver(options.mode)
        self._annotator = Annotator(columns, self._resolver, options)
        self._cells = {name: table.cells(name) for name in (columns.image, *columns.placed)}
        count = len(self._cells[columns.image])
        keys = table.keys()
        self._rows, parts = _split_rows(table, first, keys, count, options.split)
        for name in columns.pictures:
            self._cells[name] = self._located(table, name, options)
        self._stored_paths = _stored_paths(table, columns.image, first)
        self._places = geometry_in({n: first.get(n) for n in columns.labels}, by_name_only=True)
        if labels is not None:
            self.labels = taken(checked_labels(labels, count), self._rows)
        elif columns.label:
            self.labels, self.classes = labels_of(table, others, columns, self._rows, options)
        elif keys and not columns.placed and "label" not in (given or {}):
            self._class_by_folder(keys, parts, options)

    def _located(self, table: Table, name: str, options: Options) -> Cells:
        """Give a column of paths with each one leading to its file."""
        cells = self._cells[name]
        first = next(
            (cell for row in self._rows[:_PROBED].tolist() if not is_missing(cell := cells[row])),
            None,
        )
        if not isinstance(
            first[0] if isinstance(first, list) and first else first, str | int | os.PathLike
        ):
            return cells
        written = [cells[row] for row in range(len(cells))]
        given: Any = options.choices.get("images")
        is_own = given and name == self._columns.image
        root = given[0] if given else table.folder
        tried = [
            _text(each)
            for row in spread(self._rows.tolist(), _PROBED)
            for each in _listed(written[row])
        ]
        roots = [root] if is_own else [root, table.folder, "."]
        locate = self._way_to(list(filter(None, tried)), roots)
        return [
            [*map(locate, map(_text, cell))] if isinstance(cell, list) else locate(_text(cell))
            for cell in written
        ]

    def _way_to(self, tried: list[str], roots: list[str]) -> Callable[[str], str]:
        """Take paths as they are written. If that finds too few files, look the names up."""
        for root in dict.fromkeys(roots):
            files = [self._resolver.file(_joined(root, each)) for each in tried]
            if all("://" in each for each in tried) or 2 * sum(
                file.storage.exists(file.path) for file in files
            ) >= len(files):
                return lambda written: _joined(root, written)
        storage = open_storage(roots[0])
        if roots[0] == "." and self._name.startswith("The "):
            raise PipelineError(
                f"{self._name}: there is no file {tried[0]!r}. Pass images=, the folder that "
                "holds the images."
            )
        found = [file.path for file in storage.walk() if extension(file.path) in EXTENSIONS]
        locator = Locator(Index(found), "")

        def locate(written: str) -> str:
            try:
                return _joined(roots[0], (written and locator.find(written)) or written)
            except Ambiguous as error:
                raise DatasetError(f"{self._name}: {error}, or pass images=.") from None

        if not any(map(locator.find, tried[:1])) and all(
            locate(e) == _joined(roots[0], e) for e in tried
        ):
            raise PipelineError(
                f"{self._name}: there is no image {tried[0]!r} under {storage.name}. Pass images=, "
                "the folder that holds the images."
            )
        return locate

    def _class_by_folder(self, keys: list[str], parts: Splits, options: Options) -> None:
        """A tar may hold class folders."""
        folders = class_folders(keys, parts)
        names = set(folders.values())
        if any(map(mask_words, names)) and any(map(picture_words, names)):
            raise DatasetError(
                f"{self._name}: it holds images and their labels in folders apart. Extract it "
                'first, or pass columns={"label": None} to load each picture alone.'
            )
        if len(names) > 1 and "" not in names and not all(map(str.isdigit, names)):
            self.classes = list(options.classes or sorted(names))
            own = [folders[folder_of(key)] for key in taken(keys, self._rows)]
            self.labels = np.array(numbered(own, self.classes, self._name), np.int64)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: int) -> Item:
        row, cells = self._rows.item(index), self._cells
        name = f"{self._name}, row {row}"
        data = self._resolver.image(cells[self._columns.image][row], name)
        label = None if self.labels is None else self.labels[index]
        if len(cells) == 1:
            return Item(data, label)
        placed = {column: cells[column][row] for column in self._columns.placed}
        return Item(data, None, self._annotator.of(placed, label, name))

    def prepare(self, pipe: T.Compose) -> None:
        if self._places and (step := step_that("moves", pipe)):
            raise DatasetError(
                f"{self._name}: {self._places!r} holds positions, which {step} would make wrong. "
                'Name them in columns= as "boxes" or "keypoints".'
            )
        options = self._options
        is_set = "mask_fill" in {*options.choices, *(support.setting_of(pipe, "labels") or ())}
        if self._columns.mask and not is_set and self._mask_values(self._columns.mask) > 2:
            if step := step_that("fills", pipe):
                raise DatasetError(f"{self._name}: {ask_for_fill(step)}")
            options = options._replace(choices={**options.choices, "mask_fill": None})
        self._annotator = self._annotator._replace(options=options)

    def _mask_values(self, column: str) -> int:
        """Count the values in a few masks. Of two, 0 is surely the background."""
        values = set()
        for row in spread(self._rows.tolist(), _PROBED):
            with suppress(ImageError):  # It is reported when its turn comes.
                mask = self._annotator.raster(self._cells[column][row], self._name)
                values |= set(np.unique(mask[::2, ::2]).tolist())
        return len(values)

    @cached_property
    def paths(self) -> list[str] | None:
        cells, stored = self._cells[self._columns.image], self._stored_paths
        if stored is None and (isinstance(cells[0], bytes | list) or hasattr(cells[0], "shape")):
            return None
        paths = [(stored or cells)[row] for row in self._rows.tolist()]
        return list(map(str, paths)) if any(paths) else None

    @property
    def is_remote(self) -> bool:
        return self._is_remote or self._resolver.has_remote


def _stored_paths(table: Table, column: str, first: Any) -> list[Any] | None:
    """Hugging Face keeps the name of the file that an embedded image came from."""
    cell = first.get(column)
    return table.values(f"{column}.path") if is_stored_image(cell) else None


def _listed(cell: Any) -> Iterable[Any]:
    return cell[:1] if isinstance(cell, list) else [cell]


def _text(cell: Any) -> str:
    return "" if is_missing(cell) else str(cell).strip()


def _joined(root: str, written: str) -> str:
    if not written or "://" in written or os.path.isabs(written):  # noqa: PTH117
        return written
    relative = written.replace("\\", "/")
    return relative if root == "." else posixpath.join(root, posixpath.normpath(relative))


def chosen_split(parts: Splits, split: str | None, name: str) -> set[str] | None:
    """Give the members of a split, or None for all. Splits are never mixed unasked."""
    if split is None and len(set(map(tuple, parts.members.values()))) > 1:
        raise PipelineError(
            f"{name} has the splits {', '.join(parts.members)}. "
            'Choose one with split=, or mix them with split="all".'
        )
    return None if split is None else parts.named(split)


def _split_rows(
    table: Table, first: Any, keys: list[str] | None, count: int, split: str | None
) -> tuple[Array, Splits]:
    """Give the rows of a split that a column declares, or else the folders in a tar."""
    column = next((name for name in first if name.lower() in SPLIT_COLUMNS), None)
    if keys is None and column and split_of(str(first[column]))[0]:
        keys = list(map(str, table.values(column)))
        names = sorted(set(keys))
        parts = Splits(table.name, names, {name: [name] for name in names}, has_labels=None)
    else:
        parts = Splits(table.name, keys or [], {}, has_labels=None)
    chosen = chosen_split(parts, split, table.name)
    if chosen is None or keys is None:
        return np.arange(count), parts
    return np.flatnonzero([key in chosen for key in keys]), parts
