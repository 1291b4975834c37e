"""An image with its masks, polygons, boxes, names and keypoints drawn on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from ... import transforms as T
from ...transforms import support
from .pictures import Range, picture_of
from .poses import Limbs, draw_poses
from .style import INK, PALETTE, WHITE, Colour, Names, colour_of, fitted, font, name_of

_TINT = 0.22
_IGNORED = 255
_SMOOTHING = 2
"""Shapes are drawn this many times too large and then shrunk, which smooths their edges."""
_SHADOW = (*INK, 110)
"""Beside a box's lines, so that they stand out from a background of their own colour."""
_CROWD = 12
"""More objects than this get thin lines, and fewer names."""
_TAGS_SHARE = 0.08
"""How much of a picture the names of its objects may hide."""


def draw_labels(
    sample: T.Sample | NDArray[Any],
    names: Names = (),
    *,
    size: int | None = None,
    skeleton: Limbs | None = None,
) -> NDArray[np.uint8]:
    """An RGB picture of an HW or HWC image, with any masks, polygons, boxes and keypoints on it.

    `names` gives the classes' names. `size` scales the long side first, so lines stay crisp.
    `skeleton` lists the pairs of keypoints to join; 17 keypoints get COCO's unless it is given.
    Floats outside 0..1 are stretched to fit, and a fourth channel is shown as alpha.

    >>> sample = T.Sample(np.zeros((30, 40), np.uint8), boxes=[[5, 5, 20, 20]], labels=[0])
    >>> draw_labels(sample, ["cat"], size=200).shape
    (150, 200, 3)
    """
    sample = sample if isinstance(sample, T.Sample) else T.Sample(sample)
    return drawn(sample, names, size, skeleton)


def drawn(
    sample: T.Sample,
    names: Names,
    size: int | None,
    skeleton: Limbs | None,
    levels: Range | None = None,
) -> NDArray[np.uint8]:
    """`draw_labels`, for a picture that may share its black and white with others."""
    sample = sample.with_image(np.asarray(sample.image))
    labels = labels_of(sample)
    colours = list(map(colour_of, labels or range(sample.object_count)))
    picture = _with_masks(picture_of(sample.image, size, levels), sample, colours)
    if not colours:
        return np.array(picture)

    layer = Image.new("RGBA", (picture.width * _SMOOTHING, picture.height * _SMOOTHING))
    draw, scale = ImageDraw.Draw(layer), np.divide(layer.size, sample.image.shape[1::-1])
    line = _SMOOTHING * max(2, round(max(picture.size) / 320))
    edge = line // 2 if len(colours) > _CROWD else line
    _draw_polygons(draw, sample, scale, colours, line // 2)
    if sample.boxes is not None:
        boxes = _draw_boxes(draw, sample, scale, colours, edge)
        is_busy = len(colours) > _CROWD or sample.keypoints is not None
        tags = [name_of(each, names) for each in labels]
        _draw_tags(layer, boxes, tags, colours, 3 * line + 10, once=is_busy)
    if sample.keypoints is not None:
        draw_poses(draw, sample, scale, colours, skeleton, line)
    layer = layer.reduce(_SMOOTHING)
    picture.paste(layer, mask=layer)
    return np.array(picture)


def labels_of(sample: T.Sample) -> list[Any]:
    """The class of each object, or nothing if the objects have none."""
    has_classes = sample.has_objects and sample.labels is not None
    return list(np.asarray(sample.labels).tolist()) if has_classes else []


def _with_masks(picture: Image.Image, sample: T.Sample, colours: list[Colour]) -> Image.Image:
    pixels = np.array(picture)

    def sampled(mask: NDArray[Any]) -> NDArray[Any]:
        rows, columns = (
            ((np.arange(new) + 0.5) * old / new).astype(int)
            for new, old in zip(pixels.shape[:2], mask.shape[:2], strict=True)
        )
        return np.asarray(np.atleast_3d(mask[np.ix_(rows, columns)]).max(axis=2), np.int64)

    def tint(ids: NDArray[np.int64], colours: NDArray[Any]) -> None:
        around = np.pad(ids, 1, mode="edge")
        neighbours = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
        outline = (np.array(neighbours) != ids).any(axis=0)
        strength = (np.where(outline, 1, _TINT) * (ids != 0))[..., None]
        pixels[...] = np.rint(pixels * (1 - strength) + colours * strength)

    if sample.mask is not None:
        ids = sampled(np.asarray(sample.mask))
        # Mask value n takes the colour of class n - 1, since 0 is the background.
        tint(ids, np.where(ids[..., None] == _IGNORED, WHITE, PALETTE[(ids - 1) % len(PALETTE)]))
    if sample.instance_masks is not None:
        for mask, colour in zip(sample.instance_masks, colours, strict=True):
            tint(sampled(mask), np.array(colour))
    return Image.fromarray(pixels)


def _draw_polygons(
    draw: ImageDraw.ImageDraw,
    sample: T.Sample,
    scale: NDArray[np.float64],
    colours: list[Colour],
    line: int,
) -> None:
    objects = zip(sample.polygons or (), colours, strict=False)
    rings = [(ring * scale, colour) for outlines, colour in objects for ring in outlines]
    # A fill replaces what is under it, so small shapes come last, and outlines after all fills.
    rings.sort(key=lambda each: -np.ptp(each[0], axis=0).prod())
    for ring, colour in rings:
        draw.polygon(ring.ravel().tolist(), fill=(*colour, round(255 * _TINT)))
    for ring, colour in rings:
        draw.line(np.append(ring, ring[0]).tolist(), colour, line, joint="curve")


def _draw_boxes(
    draw: ImageDraw.ImageDraw,
    sample: T.Sample,
    scale: NDArray[np.float64],
    colours: list[Colour],
    line: int,
) -> NDArray[np.float64]:
    """Returns a row for each box: the x and y of the corner that takes its name, and its area."""
    given = np.asarray(sample.boxes)
    corners = support.to_corners(given, sample.box_format, *sample.image.shape[1::-1])
    corners *= np.tile(scale, 2)
    areas = (corners[:, 2:] - corners[:, :2]).prod(axis=1)
    for row in np.argsort(-areas):
        if sample.box_format == "obb":
            points = given[row].reshape(4, 2) * scale
            outline = np.append(points, points[:2]).tolist()
            draw.line(outline, _SHADOW, line + 2 * _SMOOTHING, joint="curve")
            draw.line(outline, colours[row], line, joint="curve")
            corners[row, :2] = points[points[:, 1].argmin()]
        else:
            around = corners[row] + np.multiply(_SMOOTHING, (-1, -1, 1, 1))
            draw.rectangle(around.tolist(), outline=_SHADOW, width=line + 2 * _SMOOTHING)
            draw.rectangle(corners[row].tolist(), outline=colours[row], width=line)
    return np.column_stack([corners[:, :2], areas])


def _draw_tags(
    layer: Image.Image,
    boxes: NDArray[np.float64],
    names: list[str],
    colours: list[Colour],
    size: int,
    once: bool,
) -> None:
    """Write names on the boxes' top edges, as far as they hide neither each other nor the scene.

    The largest box of each class goes first, and with `once` no other gets its name. A box without
    one still shows its class by its colour.
    """
    largest_first = np.argsort(-boxes[: len(names), 2], kind="stable").tolist()
    leaders = {names[row]: row for row in reversed(largest_first)}
    draw, taken = ImageDraw.Draw(layer), np.empty((0, 4))
    room = _TAGS_SHARE * layer.width * layer.height
    rows = sorted(largest_first, key=lambda row: leaders[names[row]] != row)
    for row in rows[: len(leaders) if once else None]:
        name = fitted(names[row], size, layer.width - size)
        width, height = font(size).getlength(name) + size * 0.6, size * 1.25
        x, y, area = boxes[row].tolist()
        left, top = max(0, min(x, layer.width - width)), y - height if y >= height else max(y, 0)
        tag = left, top, left + width, top + height
        overlaps = ((taken[:, :2] < tag[2:]) & (taken[:, 2:] > tag[:2])).all(axis=1).any()
        if overlaps or (len(names) > _CROWD and width * height > area):
            continue
        if (room := room - width * height) < 0 and len(taken):
            break
        taken = np.vstack([taken, tag])
        draw.rectangle(tag, colours[row])
        draw.text((left + width / 2, top + height / 2), name, INK, font(size), anchor="mm")
