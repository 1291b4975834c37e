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
        self.failures: dict[int, PipelineError] = {}
        self.abandoned = False
        self._images: Any = None if stack else [None] * len(indices)
        self._first, self._lock = "", threading.Lock()

    def keys(self, rows: Any) -> Any:
        """Give the key of a row, or the keys of several."""
        return self.indices[rows] if self._keyed else None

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
        if isinstance(result, T.Sample):
            self.labels[row], result = result.with_image(_NO_IMAGE), result.image
        if not in_place:
            image = np.asarray(result)
            if (space := self.space(row, image.shape, image.dtype, name)) is None:
                self._images[row] = image
            else:
                space[...] = image

    def take(self, images: Any, rows: Sequence[int], names: Sequence[str]) -> None:
        """Take the results for all rows that did not fail."""
        if self._stack and hasattr(images, "shape") and not self.failures:
            self._images = np.asarray(images)
            return
        for row, result, name in zip(rows, images, names, strict=True):
            self.store(row, result, name)

    def result(self) -> tuple[Any, Any]:
        """Give the images and a sequence of their labels, without the rows that failed."""
        if not self.failures:
            return self._images, self.labels
        rows = [row for row in range(len(self.indices)) if row not in self.failures]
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
        return {name: value for name, value in T.collate(labels).items() if name != "image"}
    numeric = all(isinstance(label, int | float) or hasattr(label, "shape") for label in labels)
    if numeric and len({tuple(getattr(label, "shape", ())) for label in labels}) == 1:
        return np.array([np.asarray(label) for label in labels])
    return labels
