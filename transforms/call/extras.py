"""A call's further arguments come back untouched, so only tv_tensors may say where things are."""

import re
from collections.abc import Mapping
from operator import length_hint
from typing import Any, TypeAlias

import numpy as np

from ..arrays import on_host
from ..errors import TransformError
from ..labels.sample import Sample
from ..plan.effects import geometry_of
from ..plan.planner import Planner
from ..plan.schedule import Output, Sources
from ..plan.step import Function
from . import tv_tensors
from .tv_tensors import has_tv_tensors, is_tv_tensor, tv_tensors_in

Extras: TypeAlias = tuple[Any, ...]

PLAIN_LABELS = frozenset({int, float, str, bool, type(None), np.int64, np.int32, np.uint8})

_WIDTHS = (2, 4, 5)
"""Of a point, a box, and a box with its class."""
_POSITION_NAME = re.compile(
    "b?box(es)?|bndbox|(key)?points|landmarks|masks?|polygons?|segmentation", re.IGNORECASE
)


def check_extras(planner: Planner, extras: Extras, sources: Sources, single: bool) -> None:
    """Refuse positions that would be left behind. What a function is given is its own concern."""
    tree, (frames, which) = planner.tree, sources
    if not extras or any(isinstance(step, Function) and step.needs_extras for step in tree.steps):
        return
    kind = frames[0].channels, frames[0].dtype
    for extra in extras:
        labels = _by_image(extra, len(which), single)
        # The rows of an array are alike, so one stands for all.
        numbered = zip(labels, which[: 1 if hasattr(labels, "ndim") else None], strict=False)
        placed = any(holds_positions(label, *frames[number].size) for label, number in numbered)
        if placed and planner.motion(*kind).moves:
            raise TransformError(
                "An argument after the image holds a mask, boxes or points, which would not move "
                "with the pixels. Pass T.Sample(image, mask=..., boxes=...) instead."
            )
    if found := list(tv_tensors_in(extras)):
        geometry_of(planner.scrambling.values())
        has_objects = any(hasattr(each, "canvas_size") for each in found)
        if tree.splitter or tree.mixing or (has_objects and planner.motion(*kind).repeats):
            raise TransformError(
                "tv_tensors come back row for row, so they cannot follow steps that make several "
                "views, mix samples, roll or reflect. Pass a T.Sample instead."
            )


def labels_in(extras: Extras, count: int, single: bool) -> list[Sample | None]:
    """For each image, what its tv_tensors tell a step that chooses its window by the labels."""
    given = [_by_image(extra, count, single) for extra in extras if has_tv_tensors(extra)]
    return [
        tv_tensors.as_sample([each[n] for each in given if n < len(each)]) for n in range(count)
    ]


def moved_extras(extras: Extras, output: Output, single: bool) -> Extras:
    if not has_tv_tensors(extras):
        return extras
    plans = [plan.member(member) for plan, member in output.rows()]
    if single:
        return tuple(tv_tensors.moved(extra, *plans) for extra in extras)
    return tuple(tv_tensors.moved_for_batch(extra, plans) for extra in extras)


def _by_image(extra: Any, count: int, single: bool) -> Any:
    """An entry for each image, if the argument has that; otherwise the argument alone."""
    is_one = (
        isinstance(extra, Mapping | str) or is_tv_tensor(extra) or not getattr(extra, "ndim", 1)
    )
    return [extra] if single or is_one or length_hint(extra) != count else extra


def holds_positions(label: Any, width: int, height: int) -> bool:
    """Whether one image's label plainly is a mask, boxes or points, or has some inside it."""
    if type(label) in PLAIN_LABELS or is_tv_tensor(label):
        return False
    if isinstance(label, Sample):
        return label.has_geometry or holds_positions(label.image, width, height)
    if isinstance(label, Mapping):
        named = [value for name, value in label.items() if _POSITION_NAME.fullmatch(str(name))]
        # A flag or a name, as in {"mask": True}, is no position.
        if any(type(value) not in PLAIN_LABELS and not is_tv_tensor(value) for value in named):
            return True
        return any(holds_positions(value, width, height) for value in label.values())
    if hasattr(label, "getpixel"):
        return label.size in ((width, height), (height, width))
    if isinstance(label, list | tuple):
        return _are_coordinates(label) or any(holds_positions(p, width, height) for p in label)
    shape = tuple(getattr(label, "shape", ()))
    # A mask is the other way round where a photo has been turned upright by its tags.
    has_its_size = not {(height, width), (width, height)}.isdisjoint((shape[:2], shape[-2:]))
    return has_its_size or (
        len(shape) in (2, 3) and shape[-1] in _WIDTHS and _are_coordinates(label)
    )


def _are_coordinates(label: Any) -> bool:
    """Rows of (x, y), or of boxes with or without a class. Rows of shares or flags are not."""
    try:
        rows = np.asarray(on_host(label))
    except (ValueError, TypeError, RuntimeError):
        return False
    if rows.dtype.kind not in "iuf" or rows.ndim not in (2, 3) or rows.shape[-1] not in _WIDTHS:
        return False
    are_shares = np.isin(rows, (0, 1)).all() or np.allclose(rows.sum(axis=-1), 1)
    return bool(not are_shares and (rows[..., 2:4] > 0).all())
