"""Gather samples for a training loop."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..cpu.kernels.memory import empty
from ..errors import TransformError
from .sample import RASTERS, Sample
from .tables import OBJECT_FIELDS, Key, column_of, table_of


def collate(samples: Iterable[Any]) -> dict[str, Any]:
    """One dict for a batch, with a key for each field that is given.

    Images, masks and other rasters are stacked. Labels of objects stay in lists with an entry for
    each sample, since their counts differ. Several views of each sample add an axis, or a level of
    lists, and named views give a dict of such batches.

    >>> image = np.zeros((4, 6, 3), np.uint8)
    >>> batch = collate([Sample(image, boxes=[[0, 0, 2, 2]]), Sample(image, boxes=[])])
    >>> batch["image"].shape, [len(boxes) for boxes in batch["boxes"]]
    ((2, 4, 6, 3), [1, 0])
    """
    if isinstance(samples, Mapping):
        return {name: collate(views) for name, views in samples.items()}
    samples = list(samples) if isinstance(samples, Iterable) else []
    if samples and all(isinstance(each, Mapping) for each in samples):
        return {name: collate(each[name] for each in samples) for name in samples[0]}
    views = len(samples[0]) if samples and isinstance(samples[0], list) else 0
    if views and all(isinstance(each, list) and len(each) == views for each in samples):
        samples = [view for each in samples for view in each]
    if not samples or not all(isinstance(sample, Sample) for sample in samples):
        raise TransformError(
            "collate takes a list of one or more Samples, or of equally many views."
        )
    formats = sorted({sample.box_format for sample in samples if sample.boxes is not None})
    if len(formats) > 1:
        raise TransformError(
            f"The batch has boxes as {' and '.join(formats)}. Give every Sample one box_format."
        )
    batch: dict[str, Any] = {}
    fields = ("image",) * any(each.image is not None for each in samples) + RASTERS + OBJECT_FIELDS
    for key in dict.fromkeys(key for sample in samples for key in table_of(sample, fields)):
        values: Any = column_of(samples, key)
        if key.field not in OBJECT_FIELDS:
            values = _stacked(key, values)
            values = values.reshape(-1, views, *values.shape[1:]) if views else values
        elif views:
            values = [values[first : first + views] for first in range(0, len(values), views)]
        owner = batch if key.name is None else batch.setdefault(key.field, {})
        owner[key.field if key.name is None else key.name] = values
    return batch


def _stacked(name: Key, values: list[Any]) -> Any:
    values = [v if v is None or hasattr(v, "shape") else np.asarray(v) for v in values]
    for index, value in enumerate(values):
        if value is None:
            is_mask = name.field == "mask"
            blank = "full of mask_fill (an id that the loss ignores)" if is_mask else "of zeros"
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
        if name.field != "mask" and value.dtype != values[0].dtype:
            raise TransformError(
                f"Cannot stack {name}: sample 0 is {values[0].dtype} and sample {index} is "
                f"{value.dtype}, so their ranges may differ. Convert them to one type."
            )
    if isinstance(values[0], np.ndarray):
        out = empty((len(values), *values[0].shape), np.result_type(*{v.dtype for v in values}))
        return np.stack(values, out=out)
    return sys.modules["torch"].stack(values)
