"""Turn the labels that a user gives into arrays, or say what is wrong with them."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..arrays import FLOAT32, FLOAT64, Array, DType, dtype_of, is_beyond_numpy
from ..declare.habits import FIELDS
from ..errors import TransformError, suggest
from .boxes import BoxFormat, to_corners
from .oriented import crosses_itself

_FORMATS = {
    "xyxy": "left, top, right, bottom in pixels",
    "xywh": "left, top, width, height in pixels",
    "yolo": "centre x, centre y, width, height as shares of the image",
    "obb": "the x and y of four corners, in order around it, in pixels",
}
_BOX_FORMATS = tuple(_FORMATS)
_KNOWN_AS = {"coco": "xywh", "pascal_voc": "xyxy", "voc": "xyxy", "xyxyxyxy": "obb"}
_YOLO_SLACK = 0.01
"""How far outside 0..1 a YOLO number may lie, as a matter of rounding."""
_SCALARS = (int, float, np.number, np.bool_)
_POSITION_FIELDS = ("boxes", "keypoints", "instance_masks", "polygons")


def standardise(fields: dict[str, Any]) -> None:
    """Put the fields of a `Sample` in their standard form. Sizes are checked once a step runs."""
    _one_of("box_format", fields["box_format"], _BOX_FORMATS)
    _one_of("box_fit", fields["box_fit"], ("corners", "ellipse"))
    share = fields["min_visibility"]
    if not isinstance(share, (float, Real)) or not 0 <= float(share) <= 1:
        raise TransformError(f"min_visibility is {share!r}; give a share from 0 to 1.")
    for name, check in _CHECKS.items():
        if fields[name] is not None:
            fields[name] = check(name, fields[name])
    if fields["mask"] is not None and fields["mask_fill"] is not None:
        fields["mask_fill"] = checked_mask_fill(fields["mask_fill"], fields["mask"])
    if fields["boxes"] is not None:
        fields["boxes"] = _boxes(fields["boxes"], fields["box_format"])
    for name, check in (("columns", _column), ("images", _picture), ("twins", _picture)):
        if not isinstance(fields[name], (dict, Mapping)):
            raise TransformError(f"{name} should be a dict of arrays, as in {{'name': array}}.")
        arrays, fields[name] = fields[name], {}
        for key, array in arrays.items():
            fields[name][key] = check(f"{name}[{key!r}]", array)
    fields["flip_pairs"] = _flip_pairs(fields["flip_pairs"], fields["keypoints"])
    _require_same_count(fields)


def _one_of(name: str, value: object, options: tuple[str, ...]) -> None:
    if value not in options:
        known = _KNOWN_AS.get(str(value).lower())
        hint = f" {value} boxes are {known!r}." if known in options else suggest(value, options)
        raise TransformError(f"{name} is {value!r}; use one of {', '.join(options)}.{hint}")


def _array(name: str, value: Any) -> Array:
    try:
        return np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        if hasattr(value, "detach"):
            raise TransformError(
                f"{name} is a tensor that NumPy cannot read. Use .detach().cpu(), and .float() "
                "for bfloat16."
            ) from None
        raise TransformError(
            f"{name} should be an array with rows of one length: {error}"
        ) from None


def _numbers(name: str, value: Any) -> Array:
    array = value if type(value) is np.ndarray else _array(name, value)
    if array.dtype.kind not in "biuf":
        hint = f" {FIELDS['target']}" if isinstance(value, Mapping) else ""
        raise TransformError(f"{name} should hold numbers, not {array.dtype} values.{hint}")
    return array


def _positions(name: str, value: Any) -> Array:
    array = _numbers(name, value)
    return array if array.dtype in (FLOAT32, FLOAT64) else array.astype(float)


def _column(name: str, value: Any) -> Array:
    is_empty = isinstance(value, (list, tuple)) and not value
    return np.zeros(0, np.int64) if is_empty else _array(name, value)


def _picture(name: str, value: Any) -> Array:
    array: Array = value if is_beyond_numpy(value) else _numbers(name, value)
    if array.ndim not in (2, 3) or 0 in array.shape:
        raise TransformError(f"{name} has shape {tuple(array.shape)}; give (H, W) or (H, W, C).")
    return array


def _flow(name: str, value: Any) -> Array:
    flow = _picture(name, _numbers(name, value))
    if flow.shape[2:] != (2,):
        raise TransformError(
            f"flow has shape {flow.shape}; give (H, W, 2), with the channels last."
        )
    return flow if flow.dtype.kind == "f" else flow.astype(FLOAT32)


def checked_mask_fill(fill: Any, mask: Array) -> float:
    """The fill as the mask holds it."""
    if isinstance(fill, _SCALARS) and (stored := _stored(fill, dtype_of(mask))) is not None:
        return stored
    raise TransformError(
        f"mask_fill is {fill!r}, which a {mask.dtype} mask cannot hold. "
        "Change the fill, or the mask's dtype."
    )


@lru_cache(maxsize=64, typed=True)
def _stored(fill: Any, dtype: DType) -> float | None:
    """The fill as `dtype` holds it, if it can."""
    with np.errstate(invalid="ignore", over="ignore"):
        stored: float = np.array(fill).astype(dtype).item()
    return stored if dtype.kind == "f" else int(stored) if stored == fill else None


def _boxes(value: Any, box_format: BoxFormat) -> Array:
    if type(value) is not np.ndarray:
        _require_own_format(value, box_format)
    boxes = _positions("boxes", value)
    width = 8 if box_format == "obb" else 4
    if boxes.shape == (0,):
        return boxes.reshape(0, width)
    if boxes.ndim != 2 or boxes.shape[1] != width:
        raise TransformError(
            f"boxes has shape {boxes.shape}; give (N, {width}), even for one box. "
            "Classes go in labels=, and other values in columns=."
        )
    _require(boxes, box_format, np.isfinite(boxes), "is not finite")
    if box_format == "obb":
        _require(boxes, box_format, ~crosses_itself(boxes)[:, None], "crosses itself")
    corners = boxes if box_format == "xyxy" else to_corners(boxes, box_format, 1, 1)
    _require(boxes, box_format, corners[:, 2:] >= corners[:, :2], "has a negative width or height")
    if box_format == "yolo":
        _require(boxes, box_format, abs(boxes - 0.5) <= 0.5 + _YOLO_SLACK, "goes outside 0..1")
    return boxes


def _require_own_format(boxes: Any, box_format: BoxFormat) -> None:
    """torchvision's BoundingBoxes state a format, which an array made of them would forget."""
    stated = str(getattr(getattr(boxes, "format", None), "name", box_format)).lower()
    if (own := _KNOWN_AS.get(stated, stated)) != box_format:
        remedy = f"Pass box_format={own!r}" if own in _FORMATS else "Convert them to XYXY"
        raise TransformError(
            f"The boxes are {stated.upper()}, but box_format is {box_format!r}. {remedy}."
        )


def _require(boxes: Array, box_format: BoxFormat, good: Array, fault: str) -> None:
    if 0 in good.tobytes():  # On a few boxes this is much quicker than `not good.all()`.
        index = int(good.all(axis=1).argmin())
        raise TransformError(
            f"box {index}, {boxes[index].tolist()}, {fault}. With box_format={box_format!r} a box "
            f"is {_FORMATS[box_format]}. Correct the box, or box_format."
        )


def _keypoints(name: str, value: Any) -> Array:
    points = _positions(name, value)
    if points.shape == (0,):
        return points.reshape(0, 2)
    if points.ndim not in (2, 3) or points.shape[-1] not in (2, 3):
        raise TransformError(
            f"keypoints has shape {points.shape}; give (N, K, 2) for K points on each of N "
            "objects, or (N, K, 3) with visibility."
        )
    return points


def _instance_masks(name: str, value: Any) -> Array:
    masks = _numbers(name, value)
    if masks.shape == (0,):
        return np.zeros((0, 0, 0), bool)
    if masks.ndim != 3:
        raise TransformError(f"instance_masks has shape {masks.shape}; give (N, H, W).")
    return masks


def _polygons(field: str, value: Any) -> list[list[Array]]:
    if not isinstance(value, Iterable):
        raise TransformError("polygons should have a list of (P, 2) outlines for each object.")
    objects = []
    for index, parts in enumerate(value):
        name = f"{field}[{index}]"
        if parts is None or isinstance(parts, Mapping):
            raise TransformError(
                f"{name} should be a list of (P, 2) outlines, or [] for none. "
                "Decode a run-length mask, and pass it in instance_masks=."
            )
        if not hasattr(parts, "__len__") or not all(hasattr(p, "__len__") for p in parts[:1]):
            raise TransformError(f"{name} should be a list of (P, 2) outlines, not flat numbers.")
        is_one_outline = len(parts) and len(parts[0]) == 2 and np.isscalar(parts[0][0])
        outlines = [_positions(name, part) for part in ([parts] if is_one_outline else parts)]
        for outline in outlines:
            if outline.ndim != 2 or outline.shape[1] != 2 or len(outline) < 3:
                raise TransformError(
                    f"{name} has an outline of shape {outline.shape}; give (P, 2), with P ≥ 3. "
                    "For COCO's flat lists, use np.reshape(outline, (-1, 2))."
                )
            if not np.isfinite(outline).all():
                raise TransformError(f"{name} has a point that is not finite.")
        objects.append(outlines)
    return objects


def _flip_pairs(value: Any, keypoints: Array | None) -> tuple[tuple[int, int], ...] | None:
    if value is None or (isinstance(value, tuple) and not value):
        return value
    pairs = _array("flip_pairs", value)
    indices = pairs.ravel().tolist()
    if indices and (pairs.shape[1:] != (2,) or not isinstance(indices[0], Integral)):
        raise TransformError(f"flip_pairs is {value!r}; give pairs of indices, as in [(1, 2)].")
    if len(set(indices)) < len(indices):
        raise TransformError(f"flip_pairs {pairs.tolist()} names a keypoint twice.")
    if indices and keypoints is not None and len(keypoints):
        if keypoints.ndim == 2:
            raise TransformError(
                f"flip_pairs needs keypoints of shape (N, K, 2), not {keypoints.shape}. "
                "For one object, pass keypoints[None]."
            )
        if not 0 <= min(indices) <= max(indices) < keypoints.shape[1]:
            raise TransformError(
                f"flip_pairs {pairs.tolist()} should count from 0 to {keypoints.shape[1] - 1}, "
                f"since each object has {keypoints.shape[1]} keypoints."
            )
    return tuple(zip(indices[::2], indices[1::2], strict=True))


def _require_same_count(fields: Mapping[str, Any]) -> None:
    counts: dict[str, object] = {}
    for name in _POSITION_FIELDS:
        if fields[name] is not None:
            counts[name] = len(fields[name])
    if not counts:
        return
    if (labels := fields["labels"]) is not None:
        counts["labels"] = len(labels) if labels.ndim else "no rows"
    for name, column in fields["columns"].items():
        counts[f"columns[{name!r}]"] = len(column) if column.ndim else "no rows"
    if len(set(counts.values())) > 1:
        found = ", ".join(f"{name} has {count}" for name, count in counts.items())
        raise TransformError(f"Each object needs one row in every label, but {found}.")


_CHECKS: dict[str, Callable[[str, Any], object]] = {
    "mask": _picture,
    "depth": _picture,
    "flow": _flow,
    "labels": _column,
    "keypoints": _keypoints,
    "instance_masks": _instance_masks,
    "polygons": _polygons,
}
