"""Soft labels: a row of shares for each image, which can be blended."""

import sys
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import TransformError


def softened(labels: Any, count: int, classes: int | None) -> Any:
    """(N,) class numbers as one-hot float32 rows; rows that are given stay as they are."""
    try:
        given = np.asarray(labels)
    except ValueError:
        given = np.empty(0)
    if given.dtype.kind not in "biuf" or given.ndim not in (1, 2) or len(given) != count:
        raise TransformError(
            f"the labels of {count} images are {count} class numbers or {count} rows of shares, "
            f"not {given.dtype} values of shape {given.shape}."
        )
    if given.ndim == 2 and (given.shape[1] > 1 or given.dtype.kind == "f"):
        if classes not in (None, given.shape[1]):
            raise TransformError(f"the labels have {given.shape[1]} columns, not {classes}.")
        return _like(labels, given.astype(given.dtype if given.dtype.kind == "f" else np.float32))
    if classes is None:
        raise TransformError(
            "it needs num_classes to turn class numbers into shares. "
            "For values that are to be blended as they are, give floats of shape (N, 1)."
        )
    numbers = given.ravel()
    if (wrong := ~((numbers >= 0) & (numbers < classes) & (numbers % 1 == 0))).any():
        raise TransformError(
            f"the label {numbers[wrong][0]} is no class number from 0 to {classes - 1}. "
            "Correct it, or num_classes."
        )
    rows = np.zeros((count, classes), np.float32)
    rows[np.arange(count), numbers.astype(int)] = 1
    return _like(labels, rows)


def blended(labels: Any, partners: Array, shares: Array) -> Any:
    """Each row with its share of its partner's."""
    rows = np.asarray(labels)
    taken = shares[:, None].astype(rows.dtype)
    return _like(labels, rows * (1 - taken) + rows[partners] * taken)


def _like(given: Any, rows: Array) -> Any:
    torch = sys.modules.get("torch")
    return torch.from_numpy(rows) if torch and isinstance(given, torch.Tensor) else rows
