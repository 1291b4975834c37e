"""Sources that are made of others, as torch's `Subset` and `ConcatDataset` are."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, chain
from typing import Any

import numpy as np

from ... import transforms as T
from ..errors import PipelineError
from .indexed import Indexed
from .sources import Item, Source, checked_labels, taken


class Chosen(Source):
    """Some samples of a source, numbered anew. They may be given other `labels`."""

    def __init__(self, whole: Source, indices: Any, labels: Any = None) -> None:
        self.whole, self.classes = whole, whole.classes
        try:
            self._indices = np.arange(len(whole))[np.asarray(indices, np.int64)]
        except IndexError as error:
            raise PipelineError(f"The Subset does not fit its dataset: {error}.") from None
        self._given = checked_labels(labels, len(self._indices))

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: int) -> Item:
        item = self.whole[self._indices.item(index)]
        return item if self._given is None else item._replace(label=self._given[index])

    def prepare(self, pipe: T.Compose) -> None:
        self.whole.prepare(pipe)

    @cached_property
    def labels(self) -> Any:
        return taken(self.whole.labels, self._indices) if self._given is None else self._given

    @cached_property
    def paths(self) -> Any:
        return taken(self.whole.paths, self._indices)

    @property
    def is_remote(self) -> bool:
        return self.whole.is_remote


class Joined(Source):
    """One source after another. Where their classes differ, all are numbered anew by name."""

    def __init__(self, parts: Sequence[Source]) -> None:
        self._parts, self._starts = parts, [0, *accumulate(map(len, parts))]
        named = {tuple(part.classes) for part in parts if part.classes}
        self.classes = list(min(named)) if len(named) == 1 else []
        # A dataset of the user's own may have put its numbers in order itself.
        if len(named) > 1 and not any(map(_is_foreign, parts)):
            self.classes = sorted({name for names in named for name in names})
            self._parts = list(map(self._renumbered, parts))

    def _renumbered(self, part: Source) -> Source:
        labels = np.asarray(part.labels if isinstance(part.labels, np.ndarray | list) else [])
        if not part.classes or labels.dtype.kind not in "iu" or labels.ndim != 1:
            raise PipelineError(
                "The parts of the ConcatDataset have different classes, so that one number would "
                "mean two things. Give them one list of classes."
            )
        numbers = np.searchsorted(self.classes, part.classes)
        return Chosen(part, range(len(part)), np.where(labels < 0, labels, numbers[labels]))

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: int) -> Item:
        number = bisect_right(self._starts, index) - 1
        return self._parts[number][index - self._starts[number]]

    def prepare(self, pipe: T.Compose) -> None:
        for part in self._parts:
            part.prepare(pipe)

    @cached_property
    def labels(self) -> Any:
        return _end_to_end([part.labels for part in self._parts])

    @cached_property
    def paths(self) -> Any:
        return _end_to_end([part.paths for part in self._parts])

    @property
    def is_remote(self) -> bool:
        return any(part.is_remote for part in self._parts)


def _is_foreign(source: Source) -> bool:
    return _is_foreign(source.whole) if isinstance(source, Chosen) else isinstance(source, Indexed)


def _end_to_end(parts: list[Any]) -> Any:
    if any(part is None for part in parts):
        return None
    are_arrays = all(isinstance(part, np.ndarray) for part in parts)
    if are_arrays and len({(part.shape[1:], part.dtype.kind in "OU") for part in parts}) == 1:
        return np.concatenate(parts)
    return list(chain.from_iterable(parts))
