"""Take the labels of a batch where the plan takes its images."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any

from ..arrays import Array
from ..cpu.kernels.threads import spread, threads_for
from ..errors import TransformError
from ..plan.plan import Plan
from ..plan.schedule import Group, Output
from .border_copies import BorderCopy
from .moving import ObjectMover
from .rasters import moved_raster, moved_rasters
from .sample import RASTERS, Sample
from .tables import IMAGE, OBJECT_FIELDS, columns_of, sample_of, samples_of, table_of

_unmoved = lru_cache(256)(Plan.of)


def follow_one(
    sample: Sample, plan: Plan, image: Any, copies: list[BorderCopy] | None = None
) -> Sample:
    """A Sample of the finished `image`, with the labels moved to match.

    An inverse passes the border `copies` that the objects go through.
    """
    table = table_of(sample)
    if sample.has_geometry and not (plan.is_cached or sample.twins or plan.geometry):
        # Nothing moves, so use a shared plan, which remembers what labels have derived from it.
        plan = _unmoved(plan.source)
    objects = {key: (rows,) for key, rows in table.items() if key.field in OBJECT_FIELDS}
    for key, value in table.items():
        if key.field in RASTERS:
            table[key] = moved_raster(key, value, sample.mask_fill, plan)
    if sample.has_objects:
        table |= ObjectMover([sample], objects, copies).moved_together(plan, [0])[0]
    else:
        table |= {key: rows.copy() for key, (rows,) in objects.items()}
    table[IMAGE] = image
    return sample_of(table, type(sample))


def follow(
    samples: Sequence[Sample],
    output: Output,
    images: Array | Sequence[Any],
    threads: int | None,
    device: Any = None,
) -> list[Sample]:
    """A Sample for each of the finished `images` of `output`. Masks go to a torch `device`."""
    if (given := columns_of(samples)) is None:
        return _one_by_one(samples, output, images, threads, device)
    first, owners, results = samples[0], output.owners(), dict[Any, Any]()
    for key, values in given.items():
        if key.field in RASTERS:
            results[key] = moved_rasters(key, values, first.mask_fill, output, threads, device)
        elif key.field in OBJECT_FIELDS and not first.has_objects:
            results[key] = [values[n].copy() for n in owners]
        else:
            results[key] = values if output.views is None else [values[n] for n in owners]
    if first.has_objects:
        results |= ObjectMover(samples, given).moved(output)
    return samples_of(results | {IMAGE: images}, type(first), output.size)


def _one_by_one(
    samples: Sequence[Sample],
    output: Output,
    images: Array | Sequence[Any],
    threads: int | None,
    device: Any,
) -> list[Sample]:
    """`follow`, for samples that differ in their fields, options or dtypes."""
    rows, views = output.rows(), output.views or [1] * output.size
    firsts, results = [0, *accumulate(views)], list[Any]([None] * output.size)

    def finish(sample: int) -> None:
        span = slice(firsts[sample], firsts[sample + 1])
        groups = [
            Group(plan.member(member), [0], [n]) for n, (plan, member) in enumerate(rows[span])
        ]
        try:
            own = Output(None, groups, len(groups), [len(groups)])
            results[span] = follow([samples[sample]], own, images[span], 1, device)
        except TransformError as error:
            raise error.in_sample(sample) from None

    # Torch's stream and its gradient mode belong to the caller's thread.
    threads = 1 if device else threads_for(sum(image.nbytes for image in images), threads)
    spread(finish, range(len(samples)), threads)
    return results
