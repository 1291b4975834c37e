"""torchvision's tv_tensors among a call's further arguments move, and come back as they came."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..arrays import Array, channels_last, in_layout, is_beyond_numpy, on_host
from ..errors import TransformError
from ..labels.follow import follow_one
from ..labels.sample import Sample
from ..plan.inference import mirrors
from ..plan.plan import Plan


def _module() -> Any:
    """None unless the caller has imported it, and so could have made such a tensor."""
    return sys.modules.get("torchvision.tv_tensors")


def is_tv_tensor(value: object, kind: str = "TVTensor") -> bool:
    return isinstance(value, getattr(_module(), kind, ()))


def tv_tensors_in(value: Any) -> Iterator[Any]:
    if is_tv_tensor(value):
        yield value
    elif _module() and isinstance(value, Mapping | list | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from tv_tensors_in(part)


def has_tv_tensors(value: Any) -> bool:
    return next(tv_tensors_in(value), None) is not None


def as_images(result: Any) -> Any:
    if isinstance(result, dict):
        return {name: as_images(value) for name, value in result.items()}
    return list(map(as_images, result)) if isinstance(result, list) else _module().Image(result)


def as_sample(extras: Any) -> Sample | None:
    """The first boxes and the first mask."""
    found: dict[str, Any] = {}
    for each in tv_tensors_in(extras):
        if is_tv_tensor(each, "BoundingBoxes") and "boxes" not in found:
            found |= _boxes_of(each)
        elif is_tv_tensor(each, "Mask") and each.numel():
            found.setdefault("mask", _planes(each))
    return Sample(None, **found) if found else None


def moved_for_batch(extra: Any, plans: Sequence[Plan]) -> Any:
    """A batch has a list with an entry for each image, or masks or images with a batch axis."""
    if isinstance(extra, list | tuple) and len(extra) == len(plans):
        return _rebuilt(extra, list(map(moved, extra, plans)))

    def each(tensor: Any) -> Any:
        if is_tv_tensor(tensor, "BoundingBoxes") or tensor.ndim < 3 or len(tensor) != len(plans):
            raise TransformError(
                f"A batch takes a list with the {type(tensor).__name__} of each image."
            )
        parts = list(map(_moved, (_module().wrap(part, like=tensor) for part in tensor), plans))
        return _module().wrap(sys.modules["torch"].stack(parts), like=parts[0])

    return _mapped(extra, each)


def moved(extra: Any, plan: Plan) -> Any:
    return _mapped(extra, lambda tensor: _moved(tensor, plan))


def _mapped(value: Any, function: Callable[[Any], Any]) -> Any:
    if is_tv_tensor(value):
        return function(value)
    if not has_tv_tensors(value):
        return value
    if isinstance(value, Mapping):
        return {name: _mapped(part, function) for name, part in value.items()}
    return _rebuilt(value, [_mapped(part, function) for part in value])


def _rebuilt(like: Any, parts: list[Any]) -> Any:
    return like._make(parts) if hasattr(like, "_make") else type(like)(parts)


def _moved(tensor: Any, plan: Plan) -> Any:
    kind = next((name for name in _MOVERS if is_tv_tensor(tensor, name)), None)
    if kind is None:
        raise TransformError(f"A {type(tensor).__name__} cannot be moved. Pass it as a batch.")
    size = tuple(getattr(tensor, "canvas_size", tensor.shape[-2:]))[::-1]
    if size != plan.source.size and kind != "Image":  # That is a twin, which may be larger.
        raise TransformError(f"The {kind} is for another size than the image has.")
    result = sys.modules["torch"].as_tensor(_MOVERS[kind](tensor, plan))
    if kind in ("Mask", "Image"):
        return _module().wrap(result.contiguous(), like=tensor)
    result = (result if tensor.is_floating_point() else result.round()).to(tensor)
    return _module().wrap(result, like=tensor, canvas_size=plan.frame.size[::-1])


def _moved_mask(mask: Any, plan: Plan) -> Any:
    shape = (*mask.shape[:-2], *plan.frame.size[::-1])
    if not mask.numel():
        return mask.new_empty(shape)
    planes: Any = follow_one(Sample(None, _planes(mask)), plan, None).mask
    return in_layout(planes, True).reshape(shape)


def _moved_image(image: Any, plan: Plan) -> Array:
    sample = Sample(None, twins={"Image": in_layout(_planes(image), plan.source.channels_first)})
    return in_layout(follow_one(sample, plan, None).twins["Image"], not plan.frame.channels_first)


def _moved_points(keypoints: Any, plan: Plan) -> Array:
    """Beside a box around the whole picture, the points keep their rows wherever they go."""
    points, whole = np.asarray(on_host(keypoints), float), np.array([[0, 0, *plan.source.size]])
    sample = Sample(None, boxes=whole, keypoints=points.reshape(1, -1, 2))
    found = np.asarray(follow_one(sample, plan, None).keypoints)
    return found[0].reshape(points.shape) if len(found) else np.full_like(points, -1)


def _planes(tensor: Any) -> Any:
    plain = tensor.as_subclass(sys.modules["torch"].Tensor)
    values = plain if is_beyond_numpy(plain) else plain.numpy()
    return channels_last(values.reshape(-1, *tensor.shape[-2:]))


def _corner_format(boxes: Any) -> Any:
    return _module().BoundingBoxFormat["XYXY" if boxes.shape[-1] == 4 else "XYXYXYXY"]


def _converted(values: Any, old: Any, new: Any) -> Any:
    from torchvision.transforms.v2.functional import convert_bounding_box_format

    plain = values.as_subclass(sys.modules["torch"].Tensor).cpu()
    return convert_bounding_box_format(plain.double(), old, new)


def _boxes_of(boxes: Any) -> dict[str, Any]:
    corners = _converted(boxes, boxes.format, _corner_format(boxes)).numpy()
    return {"boxes": corners, "box_format": "xyxy" if corners.shape[1] == 4 else "obb"}


def _moved_boxes(boxes: Any, plan: Plan) -> Any:
    """A box that leaves the picture keeps its row, as zeros, so that labels beside it still fit."""
    sample = Sample(None, labels=np.arange(len(boxes)), **_boxes_of(boxes))
    result, corners = follow_one(sample, plan, None), np.zeros_like(np.asarray(sample.boxes))
    corners[result.labels] = result.boxes
    if sample.box_format == "obb" and mirrors(plan.chain):  # torchvision counts them clockwise.
        corners = corners[:, [2, 3, 0, 1, 6, 7, 4, 5]]
    return _converted(sys.modules["torch"].from_numpy(corners), _corner_format(boxes), boxes.format)


_MOVERS: dict[str, Callable[[Any, Plan], Any]] = {
    "Mask": _moved_mask,
    "Image": _moved_image,
    "KeyPoints": _moved_points,
    "BoundingBoxes": _moved_boxes,
}
