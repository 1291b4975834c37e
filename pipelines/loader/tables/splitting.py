"""The splits within one table: as a column declares them, or the folders in a tar."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...datasets.formats.tables import SPLIT_COLUMNS
from ...datasets.names import split_of
from ...datasets.splits import Splits
from ...errors import PipelineError
from ...images.pixels import Array
from .base import Table


def chosen_split(parts: Splits, split: str | None, name: str) -> set[str] | None:
    """Give the members of a split, or None for all. Splits are never mixed unasked."""
    if split is None and len(set(map(tuple, parts.members.values()))) > 1:
        raise PipelineError(
            f"{name} has the splits {', '.join(parts.members)}. "
            'Choose one with split=, or mix them with split="all".'
        )
    return None if split is None else parts.named(split)


def named_splits(name: str, splits: list[str]) -> Splits:
    """Give splits whose one member each is their own name."""
    return Splits(name, splits, {split: [split] for split in splits}, has_labels=None)


def split_rows(
    table: Table, first: Mapping[str, Any], count: int, split: str | None
) -> tuple[Array, Splits]:
    """Give the rows of a split, and all the splits."""
    keys = table.keys()
    parts = Splits(table.name, keys or [], {}, has_labels=None)
    for column in (name for name in first if keys is None and name.lower() in SPLIT_COLUMNS):
        stated = list(map(str, table.values(column)))
        if any(split_of(name)[0] for name in set(stated)):
            keys, parts = stated, named_splits(table.name, sorted(set(stated)))
    chosen = chosen_split(parts, split, table.name)
    if chosen is None or keys is None:
        return np.arange(count), parts
    return np.flatnonzero([key in chosen for key in keys]), parts
