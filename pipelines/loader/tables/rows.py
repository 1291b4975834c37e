"""A table's rows as samples."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from .... import transforms as T
from ....transforms import support
from ...datasets.dataset import ask_for_fill
from ...datasets.fields import geometry_in
from ...datasets.formats.class_folders import class_folders
from ...datasets.labels import step_that
from ...datasets.names import folder_of, mask_words, picture_words, spread
from ...datasets.splits import Splits
from ...errors import DatasetError, ImageError, PipelineError
from ..annotating import Annotator
from ..columns import choose_columns, is_file
from ..files import Resolver, is_stored_image
from ..options import Options
from ..sources import Item, Source, checked_labels, taken
from .base import Table
from .labelling import labels_of, numbered
from .locating import located
from .splitting import split_rows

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
        columns = choose_columns(first, given, table.name)
        if (
            isinstance(label := columns.label, str)
            and not columns.mask
            and is_file(first.get(label))
        ):
            columns = columns._replace(label=None, mask=label)
        self._columns = columns
        table.open(columns)
        self._name, self._is_remote, self._options = table.name, table.is_remote, options
        self._resolver = Resolver(options.mode)
        self._annotator = Annotator(columns, self._resolver, options)
        self._cells = {name: table.cells(name) for name in (columns.image, *columns.placed)}
        count = len(self._cells[columns.image])
        keys = table.keys()
        self._rows, parts = split_rows(table, first, count, options.split)
        given_folders: Any = options.choices.get("images", [None])
        for name in columns.pictures:
            folder = given_folders[0] if name == columns.image or not table.folder else None
            cells, rows = self._cells[name], self._rows.tolist()
            self._cells[name] = located(table, cells, rows, folder, self._resolver)
        self._stored_paths = _stored_paths(table, columns.image, first)
        self._places = geometry_in({n: first.get(n) for n in columns.labels}, by_name_only=True)
        if labels is not None:
            self.labels = taken(checked_labels(labels, count), self._rows)
        elif columns.label:
            self.labels, self.classes = labels_of(table, others, columns, self._rows, options)
        elif keys and not columns.placed and "label" not in (given or {}):
            self._class_by_folder(keys, parts, options)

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
