"""The tiles of a preview: images as they are, or beside what a pipeline makes of them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ... import transforms as T
from ...transforms import support
from ..runner.rendering import view_name
from .drawing import drawn, labels_of
from .pictures import (
    UNIT,
    Range,
    puts_channels_first,
    puts_white_at_one,
    range_of,
    steps_that_ran,
    unnormalised,
)
from .poses import Limbs
from .sheet import Tile
from .style import Colour, Names, colour_of, name_of
from .trying import View, heads, outcomes

MOST_VIEWS, _MOST_COLUMNS = 17, 6
"""The views of one result that are shown. With the original, they fill three lines."""
_ORIGIN = "preview_origin"
"""A column that numbers the objects, since a wrapping border can cut one into several."""


class Subject(NamedTuple):
    """An HW or HWC image to show, with its labels."""

    caption: str
    sample: T.Sample
    alpha: bool = False
    path: str = ""


class Column(NamedTuple):
    """One draw of a pipeline, or of its first few steps."""

    pipe: T.Compose
    draw: int
    caption: str
    is_result: bool


Keys = Callable[[int], tuple[Sequence[Any], int]]
"""Given the number of a draw, the keys of some subjects and the epoch."""


def columns_of(pipe: T.Compose, draws: int, steps: bool) -> list[Column]:
    if steps:
        parts = heads(pipe)
        return [Column(head, 0, type(head[-1]).__name__, head is parts[-1]) for head in parts]
    if not pipe.is_random:
        return [Column(pipe, 0, "result", True)]
    return [Column(pipe, draw, f"draw {draw + 1}", True) for draw in range(draws)]


class Table:
    """The rows of a sheet as they are made, the classes on them, and the objects lost."""

    def __init__(self, size: int, names: Names, skeleton: Limbs | None) -> None:
        self.size, self._names, self._skeleton = size, names, skeleton
        self.rows: list[list[Tile]] = []
        self.legend: dict[str, Colour] = {}
        self.objects = self.lost = 0

    def add_grid(self, subjects: Iterable[Subject], width: int, levels: Range | None) -> None:
        """Show the subjects as they are, `width` to a row."""
        tiles = [self._tile(each.sample, each.caption, levels=levels) for each in subjects]
        self._add_row(tiles, width)

    def add_results(
        self, subjects: Sequence[Subject], columns: Sequence[Column], keys: Keys
    ) -> None:
        """Give each subject a row: itself, and then what each column makes of it."""
        rows = [[self._tile(each.sample, each.caption)] for each in subjects]
        samples = [each.sample for each in subjects]
        if not any(column.pipe.mixes for column in columns):
            samples = list(map(_numbered, samples))
        for column in columns:
            if all(each.alpha for each in subjects):
                column = column._replace(pipe=column.pipe.replace(alpha=True))
            results = outcomes(column.pipe, samples, *keys(column.draw))
            for row, sample, views in zip(rows, samples, results, strict=True):
                row += self._results(sample, views, column)
        has_views = any(support.splitter(column.pipe) for column in columns)
        for row in rows:
            self._add_row(row, _MOST_COLUMNS if has_views else len(row))

    def _add_row(self, tiles: list[Tile], width: int) -> None:
        self.rows += [tiles[first : first + width] for first in range(0, len(tiles), width)]

    def _results(self, sample: T.Sample, views: list[View], column: Column) -> list[Tile]:
        pipe, had = column.pipe, len(sample.columns.get(_ORIGIN, ()))
        kept = [set(view.sample.columns.get(_ORIGIN, ())) for view in views]
        are_tiles = isinstance(support.splitter(pipe), T.Tile)
        # Tiles share the objects out, so one is lost only if none of them has it.
        losses = [had - len(each) for each in ([set().union(*kept)] if are_tiles else kept)]
        if column.is_result:
            self.objects += had * len(losses)
            self.lost += sum(losses)
        tiles, shown = [], np.linspace(0, len(views) - 1, MOST_VIEWS).round().astype(int)
        for number in np.unique(shown).tolist():
            result, record = views[number]
            name = view_name(pipe, record).replace("_", " ") if record else ""
            picture = result.with_image(_as_meant(result.image, sample.image, pipe, record))
            caption = f"{column.caption}:{name}" if name else column.caption
            tiles.append(self._tile(picture, caption, 0 if are_tiles else losses[number]))
        return tiles

    def _tile(
        self, sample: T.Sample, caption: str, lost: int = 0, levels: Range | None = None
    ) -> Tile:
        self.legend |= {name_of(each, self._names): colour_of(each) for each in labels_of(sample)}
        height, width = sample.image.shape[:2]
        picture = drawn(sample, self._names, self.size, self._skeleton, levels)
        return Tile(picture, caption, f"{lost} lost" if lost else f"{width}×{height}", bool(lost))


def _numbered(sample: T.Sample) -> T.Sample:
    if not sample.has_objects:
        return sample
    return sample.replace(columns={**sample.columns, _ORIGIN: np.arange(sample.object_count)})


def _as_meant(
    result: NDArray[Any], source: NDArray[Any], pipe: T.Compose, record: T.Record | None
) -> NDArray[Any]:
    """A result as HWC, and if it holds floats, with any Normalize undone and white at 1."""
    steps = steps_that_ran(pipe, record)
    image = np.moveaxis(result, 0, -1) if puts_channels_first(steps) else result
    if image.dtype.kind != "f":
        return image
    image = unnormalised(image, steps, pipe.alpha)
    if puts_white_at_one(steps):
        return image.clip(*UNIT)
    if pipe.max_value or source.dtype.kind == "u":
        low, high = 0.0, pipe.max_value or np.iinfo(source.dtype).max
    else:
        low, high = range_of([source])
    return np.asarray((image - low) / ((high - low) or 1)).clip(*UNIT)
