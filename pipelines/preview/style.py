"""The colours and the lettering of previews."""

import functools
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import ImageColor, ImageFont

Names = Sequence[str] | Mapping[int, str]
Colour = tuple[int, ...]

_COLOURS = (
    "#ff595e #ffca3a #8ac926 #ff8fd0 #22b8ff #a78bfa #2ee6c5 #ff924c #d9f99d #e93cff "
    "#5b7cff #00a878 #c98a5b #a5e8ff #f5ff00 #ffc9b5 #ff2e93 #a3a000 #3dff5e #9fb0c3"
)
PALETTE = np.array([ImageColor.getrgb(colour) for colour in _COLOURS.split()], np.uint8)
INK, WHITE = (16, 18, 24), (248, 250, 252)


def colour_of(label: Any) -> Colour:
    """The same colour for a class in every picture, whether it is a number or a name."""
    number = int(label) if _is_number(label) else sum(str(label).encode())
    return tuple(PALETTE[number % len(PALETTE)].tolist())


def name_of(label: Any, names: Names) -> str:
    """A class's name, or else the label as it is."""
    if not _is_number(label):
        return f"{label:g}" if isinstance(label, float) else str(label)
    number = int(label)
    is_named = number in names if isinstance(names, Mapping) else 0 <= number < len(names)
    return str(names[number] if is_named else number)


def _is_number(label: Any) -> bool:
    return isinstance(label, int) or (isinstance(label, float) and label.is_integer())


@functools.cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def fitted(text: str, size: int, width: float) -> str:
    """`text` on one line of at most `width` pixels, in letters that Pillow's own font has."""
    letters = unicodedata.normalize("NFKD", text[:200].replace("×", "x"))
    text = "".join(
        letter if " " <= letter <= "~" or letter == "·" else "?"
        for letter in letters
        if not unicodedata.combining(letter)
    )
    while len(text) > 1 and font(size).getlength(text) > width:
        text = text[:-2] + "…"
    return text
