"""Take the labels of a batch where the plan takes its images."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arrays import Array
from ..cpu.kernels.threads import spread
from ..errors import TransformError
from ..plan.plan import Plan
from ..plan.schedule import Group, Output, alone
from .border_copies import BorderCopy
from .moving import ObjectMover
from .rasters import moved_rasters
from .sample import IMAGE, OBJECT_FIELDS, RASTERS, Key, Sample, all_updated, column_of, table_of

_OPTIONS = ("box_format", "box_fit", "mask_fill", "flip_pairs", "min_visibility")


def follow_one(
    sample: Sample, plan: Plan, image: Any, copies: list[BorderCopy] | None = None
) -> Sample:
    """The finished `image`, with new labels to match. Objects may be given `copies` to take."""
    return follow([sample], alone(plan), [image], 1, copies)[0]


def follow(
    samples: Sequence[Sample],
    output: Output,
    images: Array | Sequence[Any],
    threads: int | None,
    copies: list[BorderCopy] | None = None,
) -> list[Sample]:
    """A Sample for each of the finished `images` of `output`."""
    if len(samples) > 1 and not _are_alike(samples):
        return _one_by_one(samples, output, images, threads)
    first, owners = samples[0], samples
    if output.views is not None:
        owners = [samples[n] for n in np.arange(len(samples)).repeat(output.views).tolist()]
    changes: dict[Key, Any] = {IMAGE: images}
    for key in table_of(first, RASTERS):
        changes[key] = moved_rasters(key, samples, output, threads)
    if first.has_objects:
        changes |= ObjectMover(samples, output.size, copies).moved(output.groups)
    else:
        for key in table_of(first, OBJECT_FIELDS):
            changes[key] = [values.copy() for values in column_of(owners, key)]
    return all_updated(owners, changes)


def _are_alike(samples: Sequence[Sample]) -> bool:
    """Whether they have the same fields and options, in arrays of the same types."""
    given = [sample.__dict__ for sample in samples]
    if len(set(map(tuple, given))) > 1:
        return False
    for name, value in given[0].items():
        if name in _OPTIONS or type(value) is dict:
            each = [fields[name] for fields in given]
            if len(set(each if name in _OPTIONS else map(tuple, each))) > 1:
                return False
    for key in table_of(samples[0], RASTERS + OBJECT_FIELDS * samples[0].has_objects):
        if key.field not in ("polygons", "instance_masks"):
            kinds = {(array.dtype, array.shape) for array in column_of(samples, key)}
            free = slice(2 if key.field in RASTERS else 1, None)
            if (
                len(
                    {
                        (dtype, shape if key.field == "twins" else shape[free])
                        for dtype, shape in kinds
                    }
                )
                > 1
            ):
                return False
    return True


def _one_by_one(
    samples: Sequence[Sample], output: Output, images: Array | Sequence[Any], threads: int | None
) -> list[Sample]:
    members: defaultdict[int, list[Group]] = defaultdict(list)
    for each in (each for group in output.groups for each in group.apart()):
        members[each.samples.item()].append(each)
    results: list[Any] = [None] * output.size

    def finish(sample: int) -> None:
        first, count = min(each.slots.item() for each in members[sample]), len(members[sample])
        groups = [
            Group(plan, np.zeros_like(slots), slots - first) for plan, _, slots in members[sample]
        ]
        own, span = Output(None, groups, count, np.array([count])), slice(first, first + count)
        try:
            results[span] = follow([samples[sample]], own, images[span], 1)
        except TransformError as error:
            raise error.in_sample(sample) from None

    spread(finish, list(members), sum(getattr(image, "nbytes", 0) for image in images), threads)
    return results
