"""torchvision's tv_tensors among a call's further arguments move, and come back as they came."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..arrays import Array, channels_last, in_layout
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
        parts = [
            moved(_module().wrap(part, like=tensor), p)
            for part, p in zip(tensor, plans, strict=True)
        ]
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
    torch, (width, height) = sys.modules["torch"], plan.frame.size
    if tuple(getattr(tensor, "canvas_size", tensor.shape[-2:]))[::-1] != plan.source.size and not (
        is_tv_tensor(tensor, "Image")
    ):
        raise TransformError(f"The {type(tensor).__name__} is for another size than the image has.")
    if is_tv_tensor(tensor, "Mask"):
        if not tensor.numel():
            return _module().wrap(tensor.new_empty(*tensor.shape[:-2], height, width), like=tensor)
        planes = np.asarray(follow_one(Sample(None, _planes(tensor)), plan, None).mask)
        values = np.ascontiguousarray(in_layout(planes, True))
        return _module().wrap(
            torch.from_numpy(values).reshape(*tensor.shape[:-2], height, width), like=tensor
        )
    if is_tv_tensor(tensor, "Image"):
        twin = in_layout(_planes(tensor), plan.source.channels_first)
        twin = follow_one(Sample(None, twins={"Image": twin}), plan, None).twins["Image"]
        values = np.ascontiguousarray(in_layout(twin, not plan.frame.channels_first))
        return _module().wrap(torch.from_numpy(values), like=tensor)
    if is_tv_tensor(tensor, "BoundingBoxes"):
        result = _moved_boxes(tensor, plan)
    elif is_tv_tensor(tensor, "KeyPoints"):
        # Beside a box around the whole picture, the points keep their rows wherever they go.
        points, whole = np.asarray(tensor, float).reshape(1, -1, 2), [[0, 0, *plan.source.size]]
        found = follow_one(Sample(None, boxes=whole, keypoints=points), plan, None).keypoints  # type: ignore[arg-type]
        values = found[0] if found is not None and len(found) else points * 0 - 1
        result = torch.from_numpy(values).reshape(tensor.shape)
    else:
        raise TransformError(
            f"A {type(tensor).__name__} cannot be moved. Pass its frames as a batch."
        )
    result = result if tensor.is_floating_point() else result.round()
    return _module().wrap(result.to(tensor.dtype), like=tensor, canvas_size=(height, width))


def _planes(tensor: Any) -> Array:
    return channels_last(np.asarray(tensor).reshape(-1, *tensor.shape[-2:]))


def _corner_format(boxes: Any) -> Any:
    return _module().BoundingBoxFormat["XYXY" if boxes.shape[-1] == 4 else "XYXYXYXY"]


def _converted(values: Any, old: Any, new: Any) -> Any:
    from torchvision.transforms.v2.functional import convert_bounding_box_format

    return convert_bounding_box_format(
        values.as_subclass(sys.modules["torch"].Tensor).double(), old, new
    )


def _boxes_of(boxes: Any) -> dict[str, Any]:
    corners = _converted(boxes, boxes.format, _corner_format(boxes)).numpy()
    return {"boxes": corners, "box_format": "xyxy" if corners.shape[1] == 4 else "obb"}


def _moved_boxes(boxes: Any, plan: Plan) -> Any:
    """A box that leaves the picture keeps its row, as zeros, so that labels beside it still fit."""
    sample = Sample(None, labels=np.arange(len(boxes)), **_boxes_of(boxes))
    result, corners = follow_one(sample, plan, None), np.zeros(np.shape(sample.boxes))  # type: ignore[arg-type]
    corners[result.labels] = result.boxes
    if sample.box_format == "obb" and mirrors(plan.chain):  # torchvision counts them clockwise.
        corners = corners[:, [2, 3, 0, 1, 6, 7, 4, 5]]
    return _converted(sys.modules["torch"].from_numpy(corners), _corner_format(boxes), boxes.format)
