"""A loader's batches as the tensors that torch's losses and torchvision's detectors take."""

from typing import Any, Literal

import numpy as np
import torch

from ... import transforms as T
from ...transforms import support
from ..errors import PipelineError
from ..images.pixels import Array

_CLASSES = ("labels", "mask")
_MEASURES = (*_CLASSES, "boxes", "keypoints", "polygons", "depth", "flow")
_AS_GIVEN = ("image", "images", "twins", "instance_masks", "columns")
_VISIBLE = 2
"""COCO's flag for a keypoint that shows."""


def to_tensors(value: Any) -> Any:
    """Give the arrays in a batch, however it is nested, as tensors.

    Classes and masks become int64, and boxes and other labels in float64 become float32.
    Everything else, images included, keeps its type and its memory.
    """
    return _tensors(value, None)


def _tensors(value: Any, field: str | None) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufc":
        return torch.from_numpy(for_losses(value, field))
    if isinstance(value, dict):
        return {
            name: _tensors(item, field or (name if name in _MEASURES + _AS_GIVEN else None))
            for name, item in value.items()
        }
    if type(value) in (list, tuple):
        return type(value)(_tensors(item, field) for item in value)
    return value


def for_losses(array: Array, field: str | None) -> Array:
    """Outside a known field, an array's axes tell labels from images, which have at least three."""
    if array.dtype.kind in "iu" and (field in _CLASSES if field else array.ndim == 1):
        return array.astype(np.int64, copy=False)
    if array.dtype == np.float64 and (field in _MEASURES if field else array.ndim < 3):
        return array.astype(np.float32)
    return array


def to_detection(
    batch: Any,
    *,
    first_class: int = 1,
    box_format: Literal["xyxy", "xywh", "yolo"] = "xyxy",
) -> tuple[list[torch.Tensor], list[dict[str, torch.Tensor]]]:
    """Give a loader's batch as the `(images, targets)` that torchvision's detectors take.

    Class 0 becomes `first_class`, because those models keep 0 for the background. Boxes without
    area, which they refuse, are left out. `box_format` is that of a stacked batch's boxes.
    """
    images, labels = batch
    images = list(to_tensors(images))
    objects = _objects_by_image(labels, box_format)
    for image in images:
        if not (torch.is_tensor(image) and image.ndim == 3 and image.is_floating_point()):
            raise PipelineError(
                "A detector takes one float image, channels first, for each sample. End the "
                "pipeline with ToTensor, and make no views in it."
            )
    for row, (width, height) in enumerate(labels.get("sizes", ()) if type(labels) is dict else ()):
        images[row] = images[row][:, :height, :width]  # A detector pads for itself.
        if (masks := objects[row].get("instance_masks")) is not None:
            objects[row]["instance_masks"] = masks[:, :height, :width]
    targets = [_target(*each, first_class) for each in zip(images, objects, strict=True)]
    return images, targets


def _objects_by_image(labels: Any, box_format: str) -> list[dict[str, Any]]:
    fields = ("boxes", "labels", "instance_masks", "keypoints")
    if isinstance(labels, dict) and "boxes" in labels:
        return [
            {name: labels[name][row] for name in fields if name in labels} | {"format": box_format}
            for row in range(len(labels["boxes"]))
        ]
    if isinstance(labels, list) and all(isinstance(each, T.Sample) for each in labels):
        return [
            {name: getattr(each, name) for name in fields} | {"format": each.box_format}
            for each in labels
        ]
    raise PipelineError(
        "This batch has no boxes. Load a dataset that has some, or Samples with boxes=."
    )


def _target(
    image: torch.Tensor, objects: dict[str, Any], first_class: int
) -> dict[str, torch.Tensor]:
    given = {name: np.asarray(value) for name, value in objects.items() if value is not None}
    boxes, (height, width) = given.get("boxes", np.empty((0, 4))), image.shape[1:]
    box_format: Any = "obb" if boxes.shape[1] == 8 else objects["format"]
    if box_format not in ("xyxy", "xywh", "yolo", "obb"):
        raise PipelineError(
            f'box_format={box_format!r} is not valid: use "xyxy", "xywh" or "yolo".'
        )
    boxes = support.to_corners(boxes, box_format, width, height).astype(np.float32)
    if (boxes[:, 2:] < boxes[:, :2]).any():
        raise PipelineError("A box ends before it begins. Pass the box_format= of the Samples.")
    classes = given.get("labels", np.zeros(len(boxes), np.int64))
    if len(boxes) and (classes.ndim != 1 or classes.dtype.kind not in "iu"):
        raise PipelineError(f"A detector takes class numbers, not labels like {classes[0]!r:.60}.")
    target = {"boxes": boxes, "labels": classes.astype(np.int64) + first_class}
    if "instance_masks" in given:
        target["masks"] = (given["instance_masks"] != 0).view(np.uint8)
    if "keypoints" in given:
        target["keypoints"] = _with_visibility(given["keypoints"])
    kept = (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
    target = {name: values[kept] for name, values in target.items()}
    tensors: dict[str, torch.Tensor] = support.to_device(target, image.device)
    return tensors


def _with_visibility(keypoints: Array) -> Array:
    """Give (N, K, 3), in which a missing point is all zeros."""
    points = keypoints[:, None] if keypoints.ndim == 2 else keypoints
    if points.shape[-1] == 2:
        points = np.pad(points, [(0, 0), (0, 0), (0, 1)], constant_values=_VISIBLE)
    return np.where(np.isnan(points).any(axis=-1, keepdims=True), 0, points).astype(np.float32)
