"""A contact sheet of what a pipeline makes of a folder's images."""

import os
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ... import transforms as T
from ...transforms import support
from ..datasets import Choices, Dataset, Kind, Places
from ..errors import PipelineError
from ..images import find_format, open_image, write_image
from ..runner.rendering import view_name
from ..runner.sources import Sources
from ..storage import Location, open_storage
from .drawing import Names, draw_labels
from .sheet import Tile, contact_sheet
from .trying import View, heads, listed_steps, outcomes

_MAX_PIXELS = 2**27
_MOST_VIEWS, _MOST_COLUMNS = 17, 6  # of one result; with the original, they fill three lines
# A column that numbers the objects, since a wrapping border can cut one into several.
_ORIGIN = "preview_origin"


@dataclass(frozen=True)
class Preview:
    """A sheet, and what it shows."""

    sheet: NDArray[np.uint8]
    images: int
    seed: int | None  # None if nothing is drawn
    objects: int  # the images' objects, counted once for each result
    lost: int


class _Subject(NamedTuple):
    path: str
    sample: T.Sample
    alpha: bool


class _Column(NamedTuple):
    pipe: T.Compose
    copy: int
    caption: str
    is_result: bool


def show(
    pipe: T.Compose,
    input: Location,
    output: Location | None = None,
    *,
    images: int = 4,
    draws: int = 4,
    steps: bool = False,
    size: int = 256,
    seed: int | None = None,
    dataset: Kind = "auto",
    masks: Places = None,
    twins: Places = None,
    depth: Places = None,
    mask_fill: float | None = None,
    title: str = "",
    overwrite: bool = False,
) -> Preview:
    """Lay out a row for each of a few images: the original, then several draws or each step.

    The draws are those that `pipelines.run` makes with the same seed. The sheet is saved if
    `output` is given. An existing file is replaced only with `overwrite`, and an input never.
    """
    if min(images, draws, size) < 1:
        raise PipelineError("images, draws and size must each be at least 1.")
    target = open_storage(os.devnull if output is None else output)
    sources = Sources(input, target)
    if output is not None:
        find_format(Path(output).suffix or os.fspath(output))
        if (file := target.stat("")) and file.identity in sources.identities(sources.paths):
            raise PipelineError(f"{output} is one of the inputs. Choose another --output.")
        if file and not overwrite:
            raise PipelineError(f"{output} exists. Choose another --output, or add --overwrite.")
    found = sources.survey(
        dataset, Choices(masks=masks, twins=twins, depth=depth, mask_fill=mask_fill)
    )
    found.check(pipe)
    paths = found.images
    if not paths:
        raise PipelineError(f"{sources.name}: there are no loose images here to preview.")
    paths = [paths[i] for i in np.unique(np.arange(images) * len(paths) // images)]

    if seed is not None or pipe.seed is None:
        pipe = pipe.replace(seed=secrets.randbelow(10**6) if seed is None else seed)
    columns = _columns(pipe, draws, steps)
    tiles = len(columns) * (_MOST_VIEWS if support.splitter(pipe) else 1) + 1
    if len(paths) * tiles * size**2 > _MAX_PIXELS:
        raise PipelineError("The sheet would be too large. Lower --images, --draws or --size.")
    table = _Table(size, found.names)
    # One image at a time keeps large photos within memory, but mixing needs them together.
    for group in [paths] if pipe.mixes else [[path] for path in paths]:
        try:
            table.add([_read(sources, found, path, pipe) for path in group], columns)
        except T.TransformError as error:
            name = sources.name if pipe.mixes else sources.storage.describe(group[0])
            raise PipelineError(f"{name}: {error}") from None

    used = pipe.seed if pipe.is_random else None
    facts = [f"{table.lost} of {table.objects} objects lost"] * bool(table.objects)
    facts += [f"seed {used}"] * (used is not None)
    sheet = contact_sheet(table.rows, size=size, title=title, subtitle="  ·  ".join(facts))
    if output is not None:
        try:
            write_image(output, sheet, quality=90)
        except OSError as error:
            raise PipelineError(f"{output}: {error.strerror}.") from None
    return Preview(sheet, len(paths), used, table.objects, table.lost)


def _columns(pipe: T.Compose, draws: int, steps: bool) -> list[_Column]:
    if steps:
        parts = heads(pipe)
        return [_Column(head, 0, type(head[-1]).__name__, head is parts[-1]) for head in parts]
    if not pipe.is_random:
        return [_Column(pipe, 0, "result", True)]
    return [_Column(pipe, copy, f"draw {copy + 1}", True) for copy in range(draws)]


def _read(sources: Sources, dataset: Dataset, path: str, pipe: T.Compose) -> _Subject:
    name = sources.storage.describe(path)
    try:
        source = open_image(sources.storage.read(path), name)
    except OSError as error:
        raise PipelineError(f"{name}: {error.strerror}.") from None
    sample = dataset.sample(path, source.decode(), **dataset.options_for(pipe))
    return _Subject(path, sample, source.alpha)


class _Table:
    """The rows of a sheet as they are made, and a count of the objects lost."""

    def __init__(self, size: int, names: Names) -> None:
        self.size, self.names = size, names
        self.rows: list[list[Tile]] = []
        self.objects = self.lost = 0

    def add(self, subjects: Sequence[_Subject], columns: Sequence[_Column]) -> None:
        rows = [[self._tile(each.sample, each.path.rpartition("/")[2])] for each in subjects]
        samples = [each.sample for each in subjects]
        if not any(column.pipe.mixes for column in columns):
            samples = list(map(_numbered, samples))
        for pipe, copy, caption, is_result in columns:
            pipe = pipe.replace(alpha=True) if all(each.alpha for each in subjects) else pipe
            keys = [f"{each.path}#{copy}" for each in subjects]
            for row, sample, views in zip(
                rows, samples, outcomes(pipe, samples, keys), strict=True
            ):
                row += self._results(sample, views, pipe, caption, is_result)
        for row in rows:
            width = _MOST_COLUMNS if any(support.splitter(c.pipe) for c in columns) else len(row)
            self.rows += [row[first : first + width] for first in range(0, len(row), width)]

    def _results(
        self, sample: T.Sample, views: list[View], pipe: T.Compose, caption: str, counts: bool
    ) -> list[Tile]:
        had = len(sample.columns.get(_ORIGIN, ()))
        kept = [set(view.sample.columns.get(_ORIGIN, ())) for view in views]
        are_tiles = isinstance(support.splitter(pipe), T.Tile)
        # Tiles share the objects out, so one is lost only if none of them has it.
        losses = [had - len(each) for each in ([set().union(*kept)] if are_tiles else kept)]
        self.objects += had * len(losses) * counts
        self.lost += sum(losses) * counts
        tiles = []
        for number in np.unique(
            np.linspace(0, len(views) - 1, _MOST_VIEWS).round().astype(int)
        ).tolist():
            result, record = views[number]
            name = view_name(pipe, record).replace("_", " ") if record else ""
            picture = result.with_image(_picture(result.image, sample.image.dtype, pipe, record))
            text = f"{caption}:{name}" if name else caption
            tiles.append(self._tile(picture, text, 0 if are_tiles else losses[number]))
        return tiles

    def _tile(self, sample: T.Sample, caption: str, lost: int = 0) -> Tile:
        height, width = sample.image.shape[:2]
        picture = draw_labels(sample, self.names, size=self.size)
        return Tile(picture, caption, f"{lost} lost" if lost else f"{width}×{height}", bool(lost))


def _numbered(sample: T.Sample) -> T.Sample:
    if sample.labels is None or not sample.has_objects:
        return sample
    return sample.replace(columns={**sample.columns, _ORIGIN: np.arange(len(sample.labels))})


def _picture(
    result: NDArray[Any], source: np.dtype[Any], pipe: T.Compose, record: T.Record | None
) -> NDArray[Any]:
    """A result as HWC with any Normalize undone, so that it looks as the model's input means."""
    steps = [each.step for each in record.trace()] if record else list(listed_steps(pipe))
    is_tensor = any(isinstance(step, T.ToTensor) for step in steps)
    image = np.moveaxis(result, 0, -1) if is_tensor else result
    if image.dtype.kind != "f":
        return image
    for step in reversed(steps):
        if isinstance(step, T.Normalize):
            image = image.astype(np.float32)
            given = max(np.size(step.mean), np.size(step.std))
            colours = image[..., : given if given > 1 else image.shape[2] - pipe.alpha]
            colours[...] = colours * step.std + step.mean
    white = pipe.max_value or (np.iinfo(source).max if source.kind == "u" else 1)
    return np.asarray(image if is_tensor else image / white).clip(0, 1)
