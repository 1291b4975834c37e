"""Pictures laid out in rows, with captions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from ... import transforms as T
from ..errors import PipelineError
from .drawing import draw_labels
from .style import Colour, Names, fitted, font

_BACKGROUND, _TEXT, _DIM, _WARNING = "#14161c", "#eef0f5", "#8d94a5", "#ffb454"
_MARGIN, _GAP = 20, 12
_TITLE_SIZE, _TITLE_HEIGHT = 20, 40
_CAPTION_SIZE, _CAPTION_HEIGHT = 14, 26
_SWATCH, _LEGEND_HEIGHT, _MOST_CLASSES = 12, 22, 100


@dataclass(frozen=True, eq=False)
class Tile:
    """One picture of a contact sheet. `note` follows the caption, dim unless `warn` is set."""

    image: T.Sample | NDArray[Any]
    caption: str = ""
    note: str = ""
    warn: bool = False


def contact_sheet(
    rows: Sequence[Sequence[Tile]],
    *,
    size: int = 256,
    names: Names = (),
    title: str = "",
    subtitle: str = "",
    legend: Mapping[str, Colour] | None = None,
) -> NDArray[np.uint8]:
    """An RGB picture of the tiles with their labels drawn on, each at most `size` pixels a side.

    `legend` gives names, each with an RGB colour, to list below the tiles.

    >>> tile = Tile(np.zeros((30, 40, 3), np.uint8), "black")
    >>> contact_sheet([[tile, tile]], size=100).shape
    (141, 252, 3)
    """
    rows = [row for row in rows if row]
    if not rows:
        raise PipelineError("A contact sheet needs at least one tile.")
    pictures = [[draw_labels(tile.image, names, size=size) for tile in row] for row in rows]
    captions = any(tile.caption or tile.note for row in rows for tile in row) * _CAPTION_HEIGHT
    heights = [max(picture.shape[0] for picture in row) for row in pictures]
    top = _MARGIN + bool(title or subtitle) * _TITLE_HEIGHT
    width = 2 * _MARGIN + max(map(len, rows)) * (size + _GAP) - _GAP
    height = top + sum(heights) + len(rows) * (captions + _GAP) - _GAP + _MARGIN
    entries = _legend_entries(legend or {}, width)
    if entries:
        height += _GAP + entries[-1].top + _SWATCH

    sheet = Image.new("RGB", (width, height), _BACKGROUND)
    draw = ImageDraw.Draw(sheet)
    heading = _MARGIN, _MARGIN + _TITLE_SIZE, width - _MARGIN
    _write(draw, heading, title, _TITLE_SIZE, subtitle)
    for tiles, row, row_height in zip(rows, pictures, heights, strict=True):
        for column, (tile, picture) in enumerate(zip(tiles, row, strict=True)):
            left = _MARGIN + column * (size + _GAP)
            x, y = (size - picture.shape[1]) // 2, (row_height - picture.shape[0]) // 2
            sheet.paste(Image.fromarray(picture), (left + x, top + y))
            line = left, top + row_height + _CAPTION_SIZE + 5, left + size
            _write(draw, line, tile.caption, _CAPTION_SIZE, tile.note, tile.warn)
        top += row_height + captions + _GAP
    for name, colour, x, y in entries:
        draw.rectangle((x, top + y, x + _SWATCH - 1, top + y + _SWATCH - 1), colour)
        place = x + _SWATCH + 6, top + y + _SWATCH / 2
        draw.text(place, name, _TEXT, font(_CAPTION_SIZE), anchor="lm")
    return np.array(sheet)


class _Entry(NamedTuple):
    name: str
    colour: Colour
    left: float
    top: int


def _legend_entries(legend: Mapping[str, Colour], width: int) -> list[_Entry]:
    """The names in order, broken into lines. `top` counts from the legend's first line."""
    # Numbers go by their value.
    names = sorted(legend, key=lambda name: name.zfill(20) if name.isdigit() else name)
    entries, left, top = list[_Entry](), float(_MARGIN), 0
    for name in names[:_MOST_CLASSES]:
        text = fitted(name, _CAPTION_SIZE, width - 2 * _MARGIN - _SWATCH - 6)
        length = _SWATCH + 6 + font(_CAPTION_SIZE).getlength(text)
        if left + length > width - _MARGIN and entries:
            left, top = _MARGIN, top + _LEGEND_HEIGHT
        entries.append(_Entry(text, legend[name], left, top))
        left += length + _MARGIN
    return entries


def _write(
    draw: ImageDraw.ImageDraw,
    line: tuple[int, int, int],
    text: str,
    size: int,
    note: str,
    warn: bool = False,
) -> None:
    """Write `text` from the left end of a baseline, and `note` at its right end if it fits."""
    left, baseline, right = line
    small = _CAPTION_SIZE - 1
    note = fitted(note, small, right - left)
    room = right - left - font(small).getlength(note) - 8
    if note and warn:
        text = fitted(text, size, room)
    else:
        text = fitted(text, size, right - left)
        note = note if font(size).getlength(text) <= room else ""
    draw.text((left, baseline), text, _TEXT, font(size), anchor="ls")
    draw.text((right, baseline), note, _WARNING if warn else _DIM, font(small), anchor="rs")
