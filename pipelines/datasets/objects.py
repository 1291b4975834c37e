"""The neutral model of objects, which every format reads into and writes from."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import Any, Literal, NamedTuple

import numpy as np

from ... import transforms as T
from . import shapes
from .shapes import Array

Shape = Literal["box", "oriented box", "polygon", "mask", "pose", "point or line"]

_NUMBER = "object"  # the column by which a moved object finds its source again
_TWINS = {"left": "right", "l": "r"}


class Size(NamedTuple):
    """An image's size in pixels."""

    height: int
    width: int

    def __str__(self) -> str:
        return f"{self.width}×{self.height}"

    def clip(self, boxes: Any) -> Array:
        """Give xyxy boxes as an (N, 4) array, cut to the frame."""
        return np.reshape(np.array(boxes, float), (-1, 4)).clip(0, [self.width, self.height] * 2)

    def visible(self, keypoints: Array) -> Array:
        """Zero the (..., 3) keypoints that are hidden or out of frame, as the formats expect."""
        x, y, flag = np.moveaxis(keypoints, -1, 0)
        seen = (flag > 0) & (x >= 0) & (x <= self.width) & (y >= 0) & (y <= self.height)
        return np.where(seen[..., None], keypoints, 0)

    def check(self, height: object, width: object) -> None:
        """Refuse labels that were made for another size. Zero or nothing states none."""
        stated = [number_text(side or "0") for side in (height, width)]
        if "0" not in stated and stated != list(map(str, self)):
            cause = ", so the labels would not fit it"
            if stated[::-1] == list(map(str, self)):
                cause = " when upright. If the labels ignore its EXIF orientation, remove that tag"
            raise ValueError(
                f"the image is listed as {stated[1]}×{stated[0]}, but is {self}{cause}"
            )


@dataclass(slots=True)
class Object:
    """One labelled thing. Positions are (x, y) in pixels, and pixel i spans [i, i + 1)."""

    label: int
    box: Sequence[float]  # left, top, right, bottom
    corners: Array | None = None  # (4, 2), of an oriented box
    outlines: Sequence[Array] = ()
    mask: Array | None = None
    keypoints: Array | None = None  # (K, 3)
    skeleton: int = 0  # which of the catalogue's the keypoints are of
    is_crowd: bool = False
    is_difficult: bool = False
    is_point_or_line: bool = False  # its box is then only what lies around its anchors
    is_cut: bool = False  # by the pipeline
    anchors: Array | None = None
    """(P, 2) further points that only its own format knows the meaning of. NaN once lost."""
    rest: Any = None
    """What its reader did not interpret. Only the writer of the same format gets this."""

    @property
    def shape(self) -> Shape:
        """The most telling of its shapes."""
        if self.keypoints is not None:
            return "pose"
        if self.mask is not None or self.outlines:
            return "polygon" if self.mask is None else "mask"
        if self.corners is not None:
            return "oriented box"
        return "point or line" if self.is_point_or_line else "box"


class Skeleton(NamedTuple):
    """The keypoints of a pose. `pairs` are those that a mirror exchanges, or None if unknown."""

    names: tuple[str, ...]
    pairs: tuple[tuple[int, int], ...] | None

    @classmethod
    def ordered(cls, names: Sequence[str], order: object) -> "Skeleton":
        """Make one from `flip_idx`, which has the number of each keypoint's mirror twin."""
        count = len(names)
        if not (
            isinstance(order, list)
            and len(order) == count
            and all(isinstance(other, int) and 0 <= other < count for other in order)
            and all(order[other] == index for index, other in enumerate(order))
        ):
            raise ValueError(f"flip_idx must give the mirror twin of each of the {count} keypoints")
        return cls(tuple(names), tuple((i, other) for i, other in enumerate(order) if i < other))

    @property
    def order(self) -> list[int] | None:
        """The pairs as `flip_idx`."""
        twins = {a: b for pair in self.pairs or () for a, b in (pair, pair[::-1])}
        return None if self.pairs is None else [twins.get(n, n) for n in range(len(self.names))]


@dataclass
class Catalogue:
    """What holds for all the objects of a dataset."""

    names: dict[int, str] = field(default_factory=dict)
    shapes: set[Shape] = field(default_factory=set)
    skeletons: list[Skeleton] = field(default_factory=list)

    def name_of(self, label: int) -> str:
        return self.names.get(label, f"class_{label}")

    @property
    def slots(self) -> list[slice]:
        """Each skeleton has its own run of a Sample's keypoints, so that pairs never mix."""
        ends = accumulate((len(each.names) for each in self.skeletons), initial=0)
        return [slice(*span) for span in pairwise(ends)]

    @property
    def flip_pairs(self) -> tuple[tuple[int, int], ...] | None:
        if any(each.pairs is None for each in self.skeletons):
            return None
        return tuple(
            (slot.start + left, slot.start + right)
            for each, slot in zip(self.skeletons, self.slots, strict=True)
            for left, right in each.pairs or ()
        )


def sample_fields(
    objects: Sequence[Object], catalogue: Catalogue, size: Size, *, traced: bool
) -> dict[str, Any]:
    """Give objects as arguments of `Sample`. If they are `traced`, `moved` can read them back."""
    fields: dict[str, Any] = {"labels": np.array([each.label for each in objects], np.int64)}
    if "oriented box" in catalogue.shapes or any(each.corners is not None for each in objects):
        corners = [shapes.corners_of(o.box) if o.corners is None else o.corners for o in objects]
        fields |= {"boxes": np.reshape(corners, (-1, 8)), "box_format": "obb"}
    else:
        fields["boxes"] = size.clip([each.box for each in objects])
    if any(each.outlines for each in objects):
        fields["polygons"] = [list(each.outlines) for each in objects]
    if any(each.mask is not None for each in objects):
        fields["instance_masks"] = masks = np.zeros((len(objects), *size), bool)
        for row, each in enumerate(objects):
            if each.mask is not None:
                masks[row] = each.mask
    slots = catalogue.slots
    first = slots[-1].stop if slots else 0
    anchors = max((len(o.anchors) for o in objects if traced and o.anchors is not None), default=0)
    if first or anchors:
        fields["keypoints"] = points = np.zeros((len(objects), first + anchors, 3))
        fields["flip_pairs"] = catalogue.flip_pairs
        for row, each in zip(points, objects, strict=True):
            if each.keypoints is not None:
                row[slots[each.skeleton]] = size.visible(each.keypoints)
            if each.anchors is not None and anchors:
                own = row[first : first + len(each.anchors)]
                own[:, :2], own[:, 2] = each.anchors, 1
    return fields | {"columns": {_NUMBER: np.arange(len(objects))} if traced else {}}


def moved(
    objects: Sequence[Object], catalogue: Catalogue, sample: T.Sample, sizes: tuple[Size, Size]
) -> Iterator[tuple[int, Object]]:
    """Yield what a pipeline has left of each object, with its number. `sizes` are old and new."""
    assert sample.boxes is not None
    slots = catalogue.slots
    first = slots[-1].stop if slots else 0
    for row, number in enumerate(sample.columns[_NUMBER].tolist()):
        old = objects[number]
        new = replace(old, box=sample.boxes[row].tolist())
        new.outlines = sample.polygons[row] if sample.polygons else ()
        if sample.instance_masks is not None and old.mask is not None:
            new.mask = sample.instance_masks[row]
        if sample.box_format == "obb":
            corners = sample.boxes[row].reshape(4, 2)
            new.corners = None if old.corners is None else corners
            points = np.vstack(new.outlines) if new.outlines else corners
            new.box = sizes[1].clip(shapes.bounds(points))[0].tolist()
        if sample.keypoints is not None and old.keypoints is not None:
            new.keypoints = sizes[1].visible(sample.keypoints[row, slots[old.skeleton]])
        if sample.keypoints is not None and old.anchors is not None:
            own = sample.keypoints[row, first : first + len(old.anchors)]
            new.anchors = np.where(own.any(axis=1, keepdims=True), own[:, :2], np.nan)
        new.is_cut = _edges_touched(new.box, sizes[1]) > _edges_touched(old.box, sizes[0])
        yield number, new


def _edges_touched(box: Sequence[float], size: Size) -> int:
    return (box[0] <= 0) + (box[1] <= 0) + (box[2] >= size.width) + (box[3] >= size.height)


def pairs_by_name(names: Sequence[str]) -> list[tuple[int, int]]:
    """Pair the names that differ only in left and right, or in L and R.

    >>> pairs_by_name(["nose", "left_eye", "right_eye", "RHip", "LHip"])
    [(1, 2), (4, 3)]
    """
    pattern = r"(?i:left|right)|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+"
    words = [tuple(word.lower() for word in re.findall(pattern, name)) for name in names]
    numbers = {name: number for number, name in reversed(list(enumerate(words)))}
    twins = {name: tuple(_TWINS.get(word, word) for word in name) for name in numbers}
    pairs = [(numbers[a], numbers[b]) for a, b in twins.items() if a != b and b in numbers]
    return sorted(pairs)


def number_text(value: object) -> str:
    """Spell 7, 7.0 and "7" alike."""
    return str(value).strip().removesuffix(".0")


def numbers_of(values: Any, what: str, group: int) -> Array:
    """Read finite numbers as rows of `group`."""
    try:
        numbers = np.array(values, float).reshape(-1, group)
        if np.isfinite(numbers).all():
            return numbers
    except (ValueError, TypeError, OverflowError):
        pass
    raise ValueError(f"{what} must be numbers in groups of {group}, not {str(values)[:60]}")


def rounded(numbers: Sequence[float] | Array) -> list[float]:
    """Round to a thousandth of a pixel, and write whole numbers as such."""
    return [int(n) if n.is_integer() else n for n in np.round(np.array(numbers, float), 3).tolist()]
