"""Gather samples for a training loop."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..errors import TransformError
from ..kernels.memory import empty
from .sample import Sample

_PER_OBJECT = ("boxes", "labels", "keypoints", "instance_masks", "polygons")


def collate(samples: Iterable[Sample]) -> dict[str, Any]:
    """One dict for a batch, with a key for each field that is given.

    `image`, `mask` and each of `images` are stacked. Labels of objects stay in lists with an entry
    for each sample, since their counts differ. `images` and `columns` are dicts by name.

    >>> image = np.zeros((4, 6, 3), np.uint8)
    >>> batch = collate([Sample(image, boxes=[[0, 0, 2, 2]]), Sample(image, boxes=[])])
    >>> batch["image"].shape, [len(boxes) for boxes in batch["boxes"]]
    ((2, 4, 6, 3), [1, 0])
    """
    samples = list(samples) if isinstance(samples, Iterable) else []
    if not samples or not all(isinstance(sample, Sample) for sample in samples):
        raise TransformError("collate takes a list of one or more Samples.")
    formats = sorted({sample.box_format for sample in samples if sample.boxes is not None})
    if len(formats) > 1:
        raise TransformError(
            f"The batch has boxes as {' and '.join(formats)}. Give every Sample one box_format."
        )
    batch: dict[str, Any] = {}
    for name in ("image", "mask", *_PER_OBJECT):
        values = [getattr(sample, name) for sample in samples]
        if any(value is not None for value in values):
            batch[name] = values if name in _PER_OBJECT else _stacked(name, values)
    for name in ("columns", "images"):
        tables = [getattr(sample, name) for sample in samples]
        for key in dict.fromkeys(key for table in tables for key in table):
            values = [table.get(key) for table in tables]
            gathered = values if name == "columns" else _stacked(f"images[{key!r}]", values)
            batch.setdefault(name, {})[key] = gathered
    return batch


def _stacked(name: str, values: list[Any]) -> Any:
    values = [v if v is None or hasattr(v, "shape") else np.asarray(v) for v in values]
    for index, value in enumerate(values):
        if value is None:
            blank = (
                "full of mask_fill (an id that the loss ignores)" if name == "mask" else "of zeros"
            )
            raise TransformError(
                f"Sample {index} has no {name}, but others of the batch have, so they cannot be "
                f"stacked. Give it an array {blank}, or batch such samples apart."
            )
        if value.shape != values[0].shape:
            raise TransformError(
                f"Cannot stack {name}: sample 0 has shape {tuple(values[0].shape)} and sample "
                f"{index} has {tuple(value.shape)}. Add a step that fixes the size, such as "
                "Letterbox."
            )
        if name != "mask" and value.dtype != values[0].dtype:
            raise TransformError(
                f"Cannot stack {name}: sample 0 is {values[0].dtype} and sample {index} is "
                f"{value.dtype}, so their ranges may differ. Convert them to one type."
            )
    if isinstance(values[0], np.ndarray):
        out = empty((len(values), *values[0].shape), np.result_type(*{v.dtype for v in values}))
        return np.stack(values, out=out)
    import torch

    return torch.stack(values)
