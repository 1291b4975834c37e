"""Soft labels: a row of shares for each image, which can be blended."""

import sys
from typing import Any

import numpy as np

from ..arrays import Array, dtype_of, is_beyond_numpy, is_tensor
from ..errors import TransformError
from ..executors import to_device


def softened(labels: Any, count: int, classes: int | None) -> Any:
    """(N,) class numbers as one-hot float32 rows; rows that are given stay as they are."""
    try:
        given: Any = labels if is_beyond_numpy(labels) else np.asarray(labels)
    except (ValueError, TypeError):
        given = np.empty(0)
    kind = dtype_of(given).kind
    if kind not in "biuf" or given.ndim not in (1, 2) or len(given) != count:
        raise TransformError(
            f"the labels of {count} images are {count} class numbers or {count} rows of shares, "
            f"not {given.dtype} values of shape {tuple(given.shape)}."
        )
    if given.ndim == 2 and (given.shape[1] > 1 or kind == "f"):
        if classes not in (None, given.shape[1]):
            raise TransformError(f"the labels have {given.shape[1]} columns, not {classes}.")
        if is_tensor(given):
            return given.clone() if kind == "f" else given.float()
        return _like(labels, given.astype(given.dtype if kind == "f" else np.float32))
    if classes is None:
        raise TransformError(
            "it needs num_classes to turn class numbers into shares. "
            "For values that are to be blended as they are, give floats of shape (N, 1)."
        )
    return _like(labels, _one_hot(given.ravel(), classes))


def _one_hot(numbers: Any, classes: int) -> Any:
    if is_tensor(numbers):  # The host cannot look at these without waiting, so torch checks them.
        if numbers.is_floating_point():
            raise TransformError("class numbers on a device must be integers. Pass labels.long().")
        return sys.modules["torch"].nn.functional.one_hot(numbers.long(), classes).float()
    if (wrong := ~((numbers >= 0) & (numbers < classes) & (numbers % 1 == 0))).any():
        raise TransformError(
            f"the label {numbers[wrong][0]} is no class number from 0 to {classes - 1}. "
            "Correct it, or num_classes."
        )
    rows = np.zeros((len(numbers), classes), np.float32)
    rows[np.arange(len(numbers)), numbers.astype(int)] = 1
    return rows


def blended(labels: Any, partners: Array, shares: Array) -> Any:
    """Each row with its share of its partner's."""
    if is_beyond_numpy(labels):
        partners, taken = to_device((partners, shares[:, None]), labels.device)
        return labels.lerp(labels[partners], taken.to(labels.dtype))
    rows = np.asarray(labels)
    taken = shares[:, None].astype(rows.dtype)
    return _like(labels, rows * (1 - taken) + rows[partners] * taken)


def _like(given: Any, rows: Any) -> Any:
    return sys.modules["torch"].as_tensor(rows) if is_tensor(given) else rows
