"""Any image as a picture to look at, with its labels drawn on."""

import functools
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw, ImageFont

from ... import transforms as T
from ...transforms import support

Names = Sequence[str] | Mapping[int, str]
Colour = tuple[int, ...]

_COLOURS = "#ff595e #ffca3a #8ac926 #ff8fd0 #22b8ff #a78bfa #2ee6c5 #ff924c #d9f99d #f8fafc"
_PALETTE = np.array([ImageColor.getrgb(colour) for colour in _COLOURS.split()], np.uint8)
_INK = (16, 18, 24)
_TINT = 0.22
_IGNORED = 255
_SMOOTHING = 2


def draw_labels(
    sample: T.Sample | NDArray[Any], names: Names = (), *, size: int | None = None
) -> NDArray[np.uint8]:
    """An RGB picture of an HW or HWC image, with any masks, polygons, boxes and keypoints on it.

    `names` gives the classes' names. `size` scales the long side first, so lines stay crisp.
    Floats outside 0..1 are stretched to fit, and a fourth channel is shown as alpha.

    >>> sample = T.Sample(np.zeros((30, 40), np.uint8), boxes=[[5, 5, 20, 20]], labels=[0])
    >>> draw_labels(sample, ["cat"], size=200).shape
    (150, 200, 3)
    """
    if not isinstance(sample, T.Sample):
        sample = T.Sample(sample)
    picture = _to_picture(np.asarray(sample.image))
    original = np.array(picture.size)
    if size is not None:
        picture = _scaled(picture, size)
    if picture.mode == "RGBA":
        picture = Image.alpha_composite(_chequers(picture.size), picture).convert("RGB")
    picture = _with_masks(picture, sample)
    _draw_shapes(picture, sample, picture.size / original, names)
    return np.array(picture)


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


def _to_picture(image: NDArray[Any]) -> Image.Image:
    image = np.atleast_3d(image)
    shown = {1: [0, 0, 0], 2: [0, 0, 0, 1], 4: [0, 1, 2, 3]}.get(image.shape[2], [0, 1, 2])
    image = image[..., shown]
    if image.dtype == np.uint8:
        return Image.fromarray(np.ascontiguousarray(image))
    values = np.nan_to_num(image.astype(np.float32), posinf=0, neginf=0)
    low, high = float(values.min()), float(values.max())
    if image.dtype == np.uint16:
        low, high = 0, 65535
    elif low > -0.5 and high < 2:  # Floats are not clipped, so some overshoot is ordinary.
        low, high = 0, 1
    levels = np.rint((values - low) * (255 / ((high - low) or 1))).clip(0, 255)
    return Image.fromarray(levels.astype(np.uint8, order="C"))


def _scaled(picture: Image.Image, size: int) -> Image.Image:
    scale = size / max(picture.size)
    width, height = (max(1, round(side * scale)) for side in picture.size)
    # A tiny image is shown as the pixels that a model gets.
    method = Image.Resampling.NEAREST if scale >= 3 else Image.Resampling.LANCZOS
    return picture.resize((width, height), method, reducing_gap=3)


def _chequers(size: tuple[int, int]) -> Image.Image:
    rows, columns = np.indices(size[::-1]) // 8
    return Image.fromarray(np.where((rows + columns) % 2, 150, 200).astype(np.uint8)).convert(
        "RGBA"
    )


def _with_masks(picture: Image.Image, sample: T.Sample) -> Image.Image:
    pixels = np.array(picture)

    def sampled(mask: NDArray[Any]) -> NDArray[Any]:
        rows, columns = (
            ((np.arange(new) + 0.5) * old / new).astype(int)
            for new, old in zip(pixels.shape[:2], mask.shape[:2], strict=True)
        )
        return np.asarray(np.atleast_3d(mask[np.ix_(rows, columns)]).max(axis=2), np.int64)

    def tint(ids: NDArray[np.int64], colours: NDArray[np.uint8]) -> None:
        around = np.pad(ids, 1, mode="edge")
        neighbours = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
        outline = (np.array(neighbours) != ids).any(axis=0)
        strength = (np.where(outline, 1, _TINT) * (ids != 0))[..., None]
        pixels[...] = np.rint(pixels * (1 - strength) + colours * strength)

    if sample.mask is not None:
        ids = sampled(np.asarray(sample.mask))
        # Mask value n takes the colour of class n - 1, since 0 is the background.
        tint(ids, _PALETTE[np.where(ids == _IGNORED, -1, (ids - 1) % len(_PALETTE))])
    if sample.instance_masks is not None:
        for index, mask in enumerate(sample.instance_masks):
            tint(sampled(mask), np.array(_colour(sample, index), np.uint8))
    return Image.fromarray(pixels)


def _label(sample: T.Sample, index: int) -> Any:
    return None if sample.labels is None else np.asarray(sample.labels[index]).tolist()


def _colour(sample: T.Sample, index: int) -> Colour:
    label = _label(sample, index)
    if isinstance(label, int | float):
        index = int(label)
    elif label is not None:
        index = sum(str(label).encode())
    return tuple(_PALETTE[index % len(_PALETTE)].tolist())


def _draw_shapes(
    picture: Image.Image, sample: T.Sample, scale: NDArray[np.float64], names: Names
) -> None:
    layer = Image.new("RGBA", (picture.width * _SMOOTHING, picture.height * _SMOOTHING))
    draw = ImageDraw.Draw(layer)
    line = _SMOOTHING * max(2, round(max(picture.size) / 320))
    scale = scale * _SMOOTHING

    for index, rings in enumerate(sample.polygons or ()):
        colour = _colour(sample, index)
        for ring in rings:
            points = [tuple(point) for point in (np.asarray(ring) * scale).tolist()]
            draw.polygon(points, fill=(*colour, round(255 * _TINT)))
            draw.line([*points, points[0]], colour, line // 2, joint="curve")

    given = (
        np.empty((0, 8 if sample.box_format == "obb" else 4))
        if sample.boxes is None
        else sample.boxes
    )
    corners = support.to_corners(given, sample.box_format, *sample.image.shape[1::-1])
    boxes = (corners * np.tile(scale, 2)).tolist()
    for index, box in enumerate(boxes):
        if sample.box_format == "obb":
            points = [tuple(point) for point in (given[index].reshape(4, 2) * scale).tolist()]
            draw.line([*points, *points[:2]], _colour(sample, index), line, joint="curve")
            box[:2] = min(points, key=lambda point: point[1])  # where the name goes
        else:
            draw.rectangle(box, outline=_colour(sample, index), width=line)
    name_of = names if isinstance(names, Mapping) else dict(enumerate(names))
    for index, (left, top, _, _) in enumerate(boxes if sample.labels is not None else ()):
        label = _label(sample, index)
        name = name_of.get(int(label), f"{label:g}") if isinstance(label, int | float) else label
        _draw_tag(layer, str(name), left, top, _colour(sample, index), 3 * line + 10)

    if sample.keypoints is not None:
        keypoints = np.asarray(sample.keypoints)
        for point in np.ndindex(keypoints.shape[:-1]):
            x, y, *visibility = keypoints[point].tolist()
            if np.isfinite([x, y]).all() and visibility[:1] != [0]:
                fill = tuple(_PALETTE[point[-1] % len(_PALETTE)].tolist())
                draw.circle((x * scale[0], y * scale[1]), 2 * line, fill, _INK, line // 2)

    layer = layer.reduce(_SMOOTHING)
    picture.paste(layer, mask=layer)


def _draw_tag(
    layer: Image.Image, name: str, left: float, top: float, colour: Colour, size: int
) -> None:
    """A name on its box's top edge, moved inside the picture where need be."""
    name = fitted(name, size, layer.width - size)
    width, height = font(size).getlength(name) + size * 0.6, size * 1.25
    left = max(0, min(left, layer.width - width))
    top = top - height if top >= height else max(top, 0)
    draw = ImageDraw.Draw(layer)
    draw.rectangle((left, top, left + width, top + height), colour)
    draw.text((left + width / 2, top + height / 2), name, _INK, font(size), anchor="mm")
