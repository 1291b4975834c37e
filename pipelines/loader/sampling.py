"""Check `subset`, `weights` and `repeats`, and carry them from a source's rows to its samples."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import PipelineError
from ..images.pixels import Array
from .order import Order, whole_number

_MOST_REPEATS = 1024


def sampled(
    order: Order, rows: Array, labels: Callable[[], Any], subset: Any, weights: Any, repeats: int
) -> Order:
    """`rows` has the source's row for each sample, ascending: the tiles of an image share one."""
    count = int(rows[-1]) + 1 if len(rows) else 0
    order = replace(order, repeats=whole_number("repeats", repeats, 1, _MOST_REPEATS))
    if subset is not None:
        order = replace(order, subset=_samples_of(_checked_subset(subset, count), rows))
    if weights is None:
        return order
    chosen = rows[order.members]
    if isinstance(weights, str) and weights == "balanced":
        return replace(order, weights=_balanced(labels(), chosen))
    weights = _checked_weights(weights, count)[chosen]
    if not weights.any():
        raise PipelineError("weights= is 0 for every sample to choose from. Raise at least one.")
    return replace(order, weights=weights / weights.max())


def _checked_subset(subset: Any, count: int) -> Array:
    rows = _as_array(sorted(subset) if isinstance(subset, set | frozenset) else subset)
    if rows.dtype == bool and rows.shape == (count,):
        rows = np.flatnonzero(rows)
    if rows.shape == (0,):
        raise PipelineError("subset= chooses no sample. Give at least one row.")
    if rows.ndim != 1 or rows.dtype.kind not in "iu":
        raise PipelineError(
            f"subset={subset!r:.60} is not valid: give row numbers, or True or False for each of "
            f"the {count} rows."
        )
    if len(outside := rows[(rows < 0) | (rows >= count)]):
        raise PipelineError(f"subset= holds {outside[0]}, but the rows go from 0 to {count - 1}.")
    return rows.astype(np.int64)


def _samples_of(chosen: Array, rows: Array) -> Array:
    """List the samples of the chosen rows.

    >>> _samples_of(np.array([2, 0]), np.array([0, 0, 1, 2, 2, 2])).tolist()
    [3, 4, 5, 0, 1]
    """
    sizes = np.bincount(rows)
    ends, counts = sizes.cumsum()[chosen], sizes[chosen]
    samples: Array = np.arange(counts.sum()) + (ends - counts.cumsum()).repeat(counts)
    return samples


def _checked_weights(weights: Any, count: int) -> Array:
    values = _as_array(weights)
    if values.shape != (count,) or values.dtype.kind not in "biuf":
        raise PipelineError(
            f'weights={weights!r:.60} is not valid: give "balanced", or a number for each of the '
            f"source's {count} rows. For a weight per class, pass class_weights[labels]."
        )
    if len(wrong := np.flatnonzero(~np.isfinite(values) | (values < 0))):
        raise PipelineError(
            f"weights= holds {values[wrong[0]]} for row {wrong[0]}. Give finite numbers from 0 up."
        )
    return values.astype(np.float64)


def _balanced(labels: Any, chosen: Array) -> Array:
    """Make every class among the chosen rows equally likely."""
    values = _as_array(labels)
    if values.dtype == object and values.ndim == 1:
        values = _as_array(values.tolist())
    kind = values.dtype.kind
    if values.ndim != 1 or not (
        kind in "biuSU" or (kind == "f" and (values == values.round()).all())
    ):
        raise PipelineError(
            'weights="balanced" needs one class for each image, known before any is read. Give '
            "the source labels=, or give weights= a number for each image."
        )
    _, classes, sizes = np.unique(values[chosen], return_inverse=True, return_counts=True)
    weights: Array = 1 / sizes[classes]
    return weights


def _as_array(values: Any) -> Array:
    """Go by position, whatever index a pandas column has."""
    try:
        return np.asarray(values)
    except ValueError:  # Its rows differ in length.
        return np.asarray(None)
