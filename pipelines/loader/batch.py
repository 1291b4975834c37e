"""One batch while threads fill it."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import transforms as T
from ..errors import PipelineError
from ..images.pixels import Array

_NO_IMAGE = np.empty(0)


class Batch:
    """Rows may be filled in any order, each by one thread. Without `stack`, it holds a list."""

    def __init__(self, indices: Array, epoch: int, keyed: bool, stack: bool) -> None:
        self.indices, self.epoch, self._keyed, self._stack = indices, epoch, keyed, stack
        self.labels: Any = [None] * len(indices)
        self.failures: dict[int, str] = {}
        self.sources: dict[object, tuple[Sequence[int], Any]] = {}
        """A shape and dtype for each kind of pixels that went in."""
        self.abandoned, self._unfilled = False, len(indices)
        self._images: Any = None if stack else [None] * len(indices)
        self._first, self._lock = "", threading.Lock()

    def keys(self, rows: Any) -> Any:
        """Give the key of a row, or the keys of several."""
        return self.indices[rows] if self._keyed else None

    def note_source(self, shape: Sequence[int], dtype: Any) -> None:
        self.sources[shape[2:], dtype] = (*shape, 1)[:3], dtype

    def count_filled(self, rows: range) -> bool:
        """Tell whether these were the last rows."""
        with self._lock:
            self._unfilled -= len(rows)
            return not self._unfilled

    def space(self, rows: int | slice, shape: Sequence[int], dtype: Any, name: str) -> Array | None:
        """Give the memory for results of this kind, or None if the batch is a list."""
        if not self._stack:
            return None
        with self._lock:
            if self._images is None:
                self._images = T.empty((len(self.indices), *shape), dtype)
                self._first = name
        images: Array = self._images
        if images.shape[1:] != shape or images.dtype != dtype:
            raise PipelineError(
                f"{name} comes out as {dtype} {tuple(shape)}, but {self._first} as {images.dtype} "
                f"{images.shape[1:]}, so they cannot be stacked. End the pipeline with steps that "
                "fix the size and type, or pass stack=False."
            )
        part: Array = images[rows]
        return part

    def store(self, row: int, result: Any, name: str, in_place: bool = False) -> None:
        """Take one image or `Sample`, which is `in_place` if it was written to its `space`."""
        if isinstance(result, list):
            raise PipelineError(f"{name}: a batch cannot hold several views of a Sample.")
        sample = result if isinstance(result, T.Sample) else None
        image = np.asarray(sample.image if sample else result)
        if not self._stack:
            self._images[row] = image
        elif not in_place:
            space: Any = self.space(row, image.shape, image.dtype, name)
            space[...], image = image, space
        if sample:
            self.labels[row] = sample.with_image(image)

    @property
    def rows(self) -> list[int]:
        """The rows that did not fail."""
        return [row for row in range(len(self.indices)) if row not in self.failures]

    def replace(self, images: Any, labels: Any, stack: bool) -> None:
        """Take new results for all `rows`, and new labels unless those are None."""
        count, rows = len(self.indices), self.rows
        self._stack, self._images = stack, None if stack else [None] * count
        if labels is not None:
            given = dict(zip(rows, labels, strict=True))
            self.labels = [given.get(row) for row in range(count)] if self.failures else labels
        if stack and hasattr(images, "shape") and not self.failures:
            self._images = np.asarray(images)
            return
        for row, result in zip(rows, images, strict=True):
            self.store(row, result, f"item {self.indices[row]}")

    def result(self) -> tuple[Any, Any]:
        """Give the images and a sequence of their labels, for all `rows`."""
        if not self.failures:
            return self._images, self.labels
        rows = self.rows
        images = self._images[rows] if self._stack and rows else [self._images[r] for r in rows]
        return images, [self.labels[row] for row in rows]


def gathered(labels: Any, stack: bool) -> Any:
    """Give a batch's labels as one array, as a dict for `Sample`s, or else as a list."""
    if isinstance(labels, np.ndarray):
        return labels
    if all(label is None for label in labels):
        return None
    if isinstance(labels[0], T.Sample):
        if not stack:
            return labels
        fields = T.collate([sample.with_image(_NO_IMAGE) for sample in labels])
        del fields["image"]
        return fields
    numeric = all(isinstance(label, int | float) or hasattr(label, "shape") for label in labels)
    if numeric and len({tuple(getattr(label, "shape", ())) for label in labels}) == 1:
        return np.array([np.asarray(label) for label in labels])
    return labels
