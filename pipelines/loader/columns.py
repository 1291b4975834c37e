"""Which column holds the image, and which the labels: as `columns=` says, or as their names do."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from math import prod
from typing import Any, NamedTuple

import numpy as np

from ...transforms import support
from ..datasets.fields import geometry_in, unquoted
from ..datasets.formats.table import FILE_COLUMN
from ..datasets.formats.tables import LABEL_COLUMNS, SPLIT_COLUMNS, TEXT_COLUMNS
from ..datasets.names import depth_words, extension, mask_words, picture_words, words
from ..errors import PipelineError
from ..images import EXTENSIONS
from .files import Encoded, is_pillow, is_stored_image

TEXTS = (*TEXT_COLUMNS, "txt", "captions", "sentence")
_CLASSES = (*(name for name in LABEL_COLUMNS if name not in TEXTS), "cls")
_BOX_FORMATS = ("xyxy", "xywh", "yolo", "obb")
_BOOKKEEPING = re.compile(
    r"(image|img|file|sample|row|original)?(id|idx|index|key|name|path|url|uuid|hash|width|height)?"
    r"|unnamed|(image|file)size|fold|license|source|indexlevel"
)
_MOST_NUMBERS = 1 << 16
_ALIASES = {"labels": "label"}


class Columns(NamedTuple):
    """A name may lead into a cell, as `objects.bbox` does."""

    image: str
    label: str | list[str] | None = None
    """Beside boxes or keypoints, this has the class of each object."""
    mask: str | None = None
    depth: str | None = None
    twins: tuple[str, ...] = ()
    boxes: str | None = None
    keypoints: str | None = None
    box_format: str | None = None
    flip_pairs: Any = None

    @property
    def pictures(self) -> list[str]:
        return [name for name in (self.image, self.mask, self.depth, *self.twins) if name]

    @property
    def placed(self) -> list[str]:
        """The columns that move with the image."""
        return self.pictures[1:] + [name for name in (self.boxes, self.keypoints) if name]

    @property
    def labels(self) -> list[str]:
        return self.label if isinstance(self.label, list) else [self.label] if self.label else []

    def label_in(self, row: Mapping[str, Any]) -> Any:
        if isinstance(self.label, list):
            return np.array([dug(row, name) for name in self.label])
        return dug(row, self.label) if self.label else None


def split_name(name: str, columns: Collection[Any]) -> tuple[str, list[str]]:
    """Give the column that a name begins with, and the way into its cells.

    >>> split_name("seg.png", ["seg.png"]), split_name("json.box.x", ["json"])
    (('seg.png', []), ('json', ['box', 'x']))
    """
    parts = [name] if name in columns else name.split(".")
    length = next((n for n in range(len(parts), 1, -1) if ".".join(parts[:n]) in columns), 1)
    return ".".join(parts[:length]), parts[length:]


def inside(cell: Any, way: list[str]) -> Any:
    """Follow the way into a cell, and into each entry of a list. Give None at a dead end."""
    if not way:
        return cell
    if isinstance(cell := unquoted(cell), list | tuple | np.ndarray):
        return [inside(entry, way) for entry in cell]
    return inside(cell.get(way[0]), way[1:]) if isinstance(cell, Mapping) else None


def dug(row: Mapping[str, Any], name: str) -> Any:
    column, way = split_name(name, row)
    return inside(row.get(column), way)


def choose_columns(row: Mapping[Any, Any], given: Mapping[str, Any] | None, name: str) -> Columns:
    """Complete what is `given` from a first row. Errors call its table `name`."""
    chosen = _checked(given or {}, row, name)
    listed = f"It has {', '.join(map(repr, list(row)[:20])) or 'no columns'}"
    taken = {split_name(each, row)[0] for each in _names_in(chosen)}
    free = {key: cell for key, cell in row.items() if isinstance(key, str) and key not in taken}
    if "image" not in chosen:
        if (image := _image_among(free)) is None:
            raise PipelineError(
                f'{name}: name the column of the images, as in columns={{"image": "path"}}. '
                f"{listed}."
            )
        chosen["image"] = image
        del free[image]
    if chosen.keys() == {"image"}:
        found = _labels_among(free, is_asked="image" in (given or {}))
        if found is None:
            raise PipelineError(
                f"{name}: it is not plain what the labels are. {listed}. Name them in columns=, as "
                'in {"label": "breed"} or {"boxes": "objects.bbox", "box_format": "xywh", '
                '"label": "objects.category"}. {"label": None} loads the images alone.'
            )
        chosen |= found
    return Columns(**chosen)


def _checked(given: Any, row: Mapping[Any, Any], name: str) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise PipelineError('columns= takes a dict, such as {"image": "path", "label": "breed"}.')
    chosen = {_ALIASES.get(str(role), str(role)): column for role, column in given.items()}
    for role, column in chosen.items():
        if role not in Columns._fields:
            raise PipelineError(
                f"columns= has no role {role!r}.{support.suggest(str(role), Columns._fields)} Its "
                f"keys are {', '.join(Columns._fields)}, and its values name your columns."
            )
        if role == "twins":
            chosen[role] = (column,) if isinstance(column, str) else tuple(column or ())
        elif role == "label" and isinstance(column, list | tuple):
            chosen[role] = list(map(str, column))
        elif role != "flip_pairs" and (column is not None or role == "image"):
            chosen[role] = str(column)
    if chosen.get("boxes") and chosen.get("box_format") not in _BOX_FORMATS:
        raise PipelineError(
            'Say in columns= how the boxes are written, as in "box_format": "xywh". The formats '
            f"are {', '.join(_BOX_FORMATS)}."
        )
    for each in _names_in(chosen):
        column, way = split_name(each, row)
        cell = unquoted(row.get(column))
        if column not in row or (way and isinstance(cell, Mapping) and way[0] not in cell):
            known = [f"{column}.{key}" for key in cell] if column in row else list(map(str, row))
            raise PipelineError(
                f"{name} has no column {each!r}.{support.suggest(each, known)} It has "
                f"{', '.join(map(repr, known[:20]))}."
            )
    return chosen


def _names_in(chosen: Mapping[str, Any]) -> Iterator[str]:
    for role, column in chosen.items():
        if role not in ("box_format", "flip_pairs") and column is not None:
            yield from [column] if isinstance(column, str) else column


def is_file(cell: Any) -> bool:
    """Whether a cell holds an image file, or names one."""
    if isinstance(cell, str | os.PathLike):
        return extension(os.fspath(cell).partition("?")[0].strip()) in EXTENSIONS
    return isinstance(cell, Encoded | bytes) or is_stored_image(cell)


def is_picture(cell: Any) -> bool:
    """Whether a cell holds an image, or the files of a clip."""
    if isinstance(cell, list | tuple) or getattr(cell, "ndim", 0) == 1:
        return bool(len(cell)) and (is_file(cell[0]) or is_pillow(cell[0]))
    return is_file(cell) or is_pillow(cell) or getattr(cell, "ndim", 0) > 1


def _image_among(row: Mapping[str, Any]) -> str | None:
    if "image" in row:
        return "image"

    def unlikeliness(name: str) -> tuple[object, ...]:
        is_label = bool(mask_words(name) or depth_words(name))
        is_lossy = name.lower().endswith(("jpg", "jpeg"))
        return is_label, isinstance(row[name], str), not picture_words(name), not is_lossy

    if pictures := [name for name, cell in row.items() if is_picture(cell)]:
        return min(pictures, key=unlikeliness)
    # Names without an extension, as in most of Kaggle's tables.
    named = [name for name in row if words(name) and all(map(FILE_COLUMN.match, words(name)))]
    return min(named, key=unlikeliness, default=None)


def _labels_among(row: Mapping[str, Any], is_asked: bool) -> dict[str, Any] | None:
    """Give None if there seem to be labels, but it is not plain which or of what kind."""
    cells = {name: cell for name, cell in row.items() if not _is_bookkeeping(name, cell)}
    nested = {
        f"{name}.{key}": value
        for name, cell in cells.items()
        if isinstance(cell, Mapping)
        for key, value in cell.items()
        if isinstance(value, str | int | float)
    }
    has_places = any(_holds_places(name, cell) for name, cell in cells.items())
    pictures = [
        name for name, cell in cells.items() if is_picture(cell) and not _holds_places(name, cell)
    ]
    plain = {name: cell for name, cell in (cells | nested).items() if name not in pictures}
    label = _called(_CLASSES, plain)
    if label and not (has_places and np.ndim(unquoted(plain[label]))):
        return {"label": label}
    if has_places:
        return None
    if pictures:
        roles = {
            "depth" if depth_words(name) else "mask" * bool(mask_words(name)): name
            for name in pictures
        }
        return None if "" in roles or len(roles) < len(pictures) else roles
    if label := _called(TEXTS, plain):
        return {"label": label}
    if is_asked or not cells:
        return {}
    return {"label": min(cells)} if len(cells) == 1 else None


def _is_bookkeeping(name: str, cell: Any) -> bool:
    """A plain `name` may be that of a file, or of whom it shows."""
    if name.lower() == "name":
        return is_file(cell)
    is_usual = words(name) and _BOOKKEEPING.fullmatch("".join(words(name)))
    return bool(is_usual) or not name or name.lower() in SPLIT_COLUMNS


def _called(usual: tuple[str, ...], row: Mapping[str, Any]) -> str | None:
    names = {name.lower().rpartition(".")[2]: name for name in reversed(list(row))}
    return next((names[name] for name in usual if name in names), None)


def _holds_places(name: str, cell: Any) -> bool:
    if words(name) in (("objects",), ("annotations",)) and not is_picture(cell):
        return True  # The first image may have none.
    return bool(geometry_in({name: _listed(cell)}, by_name_only=True))


def _listed(cell: Any) -> Any:
    """Give small arrays as lists, and leave out the large ones."""
    if isinstance(cell, Mapping):
        return {key: _listed(value) for key, value in cell.items()}
    if (shape := getattr(cell, "shape", None)) is None:
        return cell
    return cell.tolist() if prod(shape) <= _MOST_NUMBERS else None
