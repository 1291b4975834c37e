"""The form in which a batch's labels reach the user."""

from typing import Any

import numpy as np

from ... import transforms as T


def is_labelled(result: Any) -> bool:
    """Whether this is a Sample, or the views of one."""
    while isinstance(result, list | dict) and result:
        result = next(iter(result.values() if isinstance(result, dict) else result))
    return isinstance(result, T.Sample)


def without_images(labels: Any) -> Any:
    if isinstance(labels, dict):
        return {branch: without_images(views) for branch, views in labels.items()}
    return (
        list(map(without_images, labels)) if isinstance(labels, list) else labels.with_image(None)
    )


def gathered(labels: Any, stack: bool) -> Any:
    """Give a batch's labels as one array, as a dict for `Sample`s, or else as a list."""
    if isinstance(labels, np.ndarray):
        return labels
    if all(label is None for label in labels):
        return None
    if is_labelled(labels):
        return T.collate(without_images(labels)) if stack else labels
    numeric = all(isinstance(label, int | float) or hasattr(label, "shape") for label in labels)
    if numeric and len({tuple(getattr(label, "shape", ())) for label in labels}) == 1:
        return np.array([np.asarray(label) for label in labels])
    return labels
