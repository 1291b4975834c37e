"""A contact sheet of some images, or of what a pipeline makes of them."""

import math
import os
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ... import transforms as T
from ...transforms import support
from ..config import load
from ..datasets import Choices, Dataset, Kind, Places
from ..errors import PipelineError
from ..images import encode_image, find_format, open_image, write_image
from ..runner.sources import Sources
from ..storage import Location, Storage, open_storage
from .pictures import UNIT, Range, range_of
from .poses import Limbs
from .sheet import contact_sheet
from .style import Names
from .tiles import MOST_VIEWS, Subject, Table, columns_of

_MAX_PIXELS = 2**27
_ROWS, _GRID_IMAGES = 4, 16
_TILE, _LONE_TILE = 256, 640


@dataclass(frozen=True)
class Preview:
    """A contact sheet, and what it shows. A notebook displays it as a picture."""

    sheet: NDArray[np.uint8] = field(repr=False)
    """The picture, as an RGB array."""
    images: int
    """How many images it shows, not counting what the pipeline made of them."""
    seed: int | None
    """The seed of the draws, or None if nothing was drawn."""
    objects: int
    """The images' objects, counted once for each result of the pipeline."""
    lost: int
    """How many of those the results no longer have."""

    def _repr_png_(self) -> bytes:
        return bytes(encode_image(self.sheet, "png"))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.sheet, dtype, copy=copy)


class _Found(NamedTuple):
    """The images to show. Files are read one at a time, which keeps large photos within memory."""

    name: str
    places: list[str]
    """How an error names each image."""
    read: Callable[[int], Subject]
    key: Callable[[int, int], tuple[Any, int]]
    """Given the numbers of an image and of a draw, the key and the epoch."""
    names: Names
    levels: Range | None = None


def show(
    pipe: Any,
    input: Any = None,
    output: Location | None = None,
    *,
    images: int | None = None,
    draws: int = 4,
    steps: bool = False,
    size: int | None = None,
    seed: int | None = None,
    names: Names = (),
    skeleton: Limbs | None = None,
    layout: str | None = None,
    box_format: Literal["xyxy", "xywh", "yolo"] = "xyxy",
    dataset: Kind = "auto",
    masks: Places = None,
    twins: Places = None,
    depth: Places = None,
    mask_fill: float | None = None,
    title: str = "",
    overwrite: bool = False,
) -> Preview:
    """Make a contact sheet of images with their labels, which a notebook displays as a picture.

    `show(data)` lays out 16 images as they are. `show(pipe, data)` gives each of 4 images a row:
    the original, and then `draws` results, or with `steps` one draw after each step.

    The data is a folder or a file, an array, a tensor, a PIL image, a `Sample`, a list of those, a
    batch `(images, labels)`, a `Loader`, or anything else that yields them. A `Loader` shows the
    images that come next, with its `Normalize` undone, and stays where it is. Other floats outside
    0..1 are stretched to fit.

    A folder gets the draws that `run` makes with the same seed. Otherwise, draw n of image i is
    `pipe(image, key=i, epoch=n - 1)`.

    - `images` is how many images to show, and `size` a tile's long side in pixels.
    - `names` are the classes' names, if the folder or the loader has none.
    - `skeleton` lists the pairs of keypoints to join. Without it, 17 keypoints get COCO's.
    - `layout` names the axes, as in "CHW" or "NHW". By default the channels are the short axis.
    - `box_format` is that of boxes in a dict, which unlike a `Sample` does not state it.
    - `dataset`, `masks`, `twins`, `depth` and `mask_fill` say how to read a folder, as for `run`.
    - `output` saves the sheet. A file is replaced only with `overwrite`, and an input never.

    >>> batch = np.zeros((6, 3, 32, 32), np.float32), np.arange(6)
    >>> show(batch).images
    6
    >>> show(T.RandomCrop(24), batch, seed=0)
    Preview(images=4, seed=0, objects=0, lost=0)
    """
    pipe, data = _pipeline_and_data(pipe, input)
    names = names if isinstance(names, Mapping) else list(names)
    images = (_ROWS if pipe else _GRID_IMAGES) if images is None else images
    if min(images, draws, 1 if size is None else size) < 1:
        raise PipelineError("images, draws and size must each be at least 1.")
    if output is not None:
        find_format(Path(output).suffix or os.fspath(output))
    target = open_storage(os.devnull if output is None else output)
    if isinstance(data, str | os.PathLike | Storage):
        choices = Choices(masks=masks, twins=twins, depth=depth, mask_fill=mask_fill)
        found = _in_folder(data, images, pipe or T.Compose([]), dataset, choices, target)
    else:
        found = _in_memory(data, images, names, layout, box_format, target)
    if output is not None and target.stat("") and not overwrite:
        raise PipelineError(f"{output} exists. Choose another --output, or add --overwrite.")

    count, names = len(found.places), names or found.names
    table = Table(size or (_TILE if pipe or count > 1 else _LONE_TILE), names, skeleton)
    if pipe:
        if seed is not None or pipe.seed is None:
            pipe = pipe.replace(seed=secrets.randbelow(10**6) if seed is None else seed)
        _add_results(table, found, pipe, draws, steps)
    else:
        _require_room(count, table.size)
        width = max(math.ceil(math.sqrt(count)), min(count, 4))
        table.add_grid(map(found.read, range(count)), width, found.levels)

    used = pipe.seed if pipe and pipe.is_random else None
    facts = [f"{table.lost} of {table.objects} objects lost"] * bool(table.objects)
    facts += [f"seed {used}"] * (used is not None)
    if not pipe and found.levels and found.levels != UNIT:
        facts.append("black is {:.3g}, white is {:.3g}".format(*found.levels))
    sheet = contact_sheet(
        table.rows, size=table.size, title=title, subtitle="  ·  ".join(facts), legend=table.legend
    )
    if output is not None:
        try:
            write_image(output, sheet, quality=90)
        except OSError as error:
            raise PipelineError(f"{output}: {error.strerror}.") from None
    return Preview(sheet, count, used, table.objects, table.lost)


def _pipeline_and_data(first: Any, second: Any) -> tuple[T.Compose | None, Any]:
    """Tell `show(pipe, data)` from `show(data)` and `show(images, labels)`."""
    listed = first if isinstance(first, list | tuple) else [first]
    are_steps = bool(listed) and all(map(callable, listed))
    if second is None:
        if are_steps:
            raise PipelineError("Give the pipeline something to show, as in show(pipe, image).")
        return None, first
    if isinstance(first, str | os.PathLike):
        return load(first), second
    if are_steps:
        return first if isinstance(first, T.Compose) else T.Compose(first), second
    if isinstance(second, os.PathLike) or (isinstance(second, str) and Path(second).suffix):
        raise PipelineError(f"To save the sheet, write show(data, output={os.fspath(second)!r}).")
    return None, (first, second)


def _in_folder(
    location: Any,
    count: int,
    pipe: T.Compose,
    kind: Kind,
    choices: Choices,
    target: Storage,
) -> _Found:
    sources = Sources(location, target)
    if (file := target.stat("")) and file.identity in sources.identities(sources.paths):
        raise _is_an_input(target)
    dataset = sources.survey(kind, choices)
    dataset.check(pipe)
    if not dataset.images:
        raise PipelineError(f"{sources.name}: there are no loose images here to preview.")
    spread = np.unique(np.arange(count) * len(dataset.images) // count)
    paths = [dataset.images[number] for number in spread]
    return _Found(
        sources.name,
        list(map(sources.storage.describe, paths)),
        lambda number: _read(dataset, sources.storage, paths[number], pipe),
        lambda number, draw: (f"{paths[number]}#{draw}", 0),
        dataset.names,
    )


def _read(dataset: Dataset, storage: Storage, path: str, pipe: T.Compose) -> Subject:
    name = storage.describe(path)
    try:
        source = open_image(storage.read(path), name)
    except OSError as error:
        raise PipelineError(f"{name}: {error.strerror}.") from None
    sample = dataset.sample(path, source.decode(), **dataset.options_for(pipe))
    return Subject(path.rpartition("/")[2], sample, source.alpha)


def _in_memory(
    data: Any, count: int, names: Names, layout: str | None, box_format: str, target: Storage
) -> _Found:
    from .unpacking import Unpacker  # It brings in the loader, which the commands do not need.

    names = names or list(getattr(data, "classes", ()))
    subjects = Unpacker(count, names, layout, box_format).subjects(data)
    if file := target.stat(""):
        paths = [each.path for each in subjects] + list(getattr(data, "paths", None) or ())
        if file.identity in map(_identity_of, filter(os.path.isfile, paths)):
            raise _is_an_input(target)
    places = [each.path or f"image {number}" for number, each in enumerate(subjects)]
    for number, (subject, place) in enumerate(zip(subjects, places, strict=True)):
        subjects[number] = subject._replace(caption=subject.caption or Path(place).name)
    levels = range_of(each.sample.image for each in subjects)
    return _Found("The images", places, subjects.__getitem__, lambda *key: key, names, levels)


def _identity_of(path: str) -> int | None:
    return file.identity if (file := open_storage(path).stat("")) else None


def _is_an_input(target: Storage) -> PipelineError:
    return PipelineError(f"{target.name} is one of the inputs. Choose another --output.")


def _add_results(table: Table, found: _Found, pipe: T.Compose, draws: int, steps: bool) -> None:
    columns, numbers = columns_of(pipe, draws, steps), range(len(found.places))
    tiles = len(columns) * (MOST_VIEWS if support.splitter(pipe) else 1) + 1
    _require_room(len(numbers) * tiles, table.size)

    def keys(group: Sequence[int], draw: int) -> tuple[Sequence[Any], int]:
        keys, epochs = zip(*(found.key(number, draw) for number in group), strict=True)
        return keys, epochs[0]

    # A step that mixes samples needs them all together.
    for group in [numbers] if pipe.mixes else [[number] for number in numbers]:
        try:
            table.add_results(list(map(found.read, group)), columns, partial(keys, group))
        except T.TransformError as error:
            place = found.name if pipe.mixes else found.places[group[0]]
            raise PipelineError(f"{place}: {error}") from None


def _require_room(tiles: int, size: int) -> None:
    if tiles * size**2 > _MAX_PIXELS:
        raise PipelineError("The sheet would be too large. Lower --images, --draws or --size.")
