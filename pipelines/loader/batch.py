"""One batch while threads fill it."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ...transforms import support
from ..errors import PipelineError
from ..images.pixels import Array
from .gathering import is_labelled
from .padding import Padding

Stacked = Mapping[str | None, tuple[tuple[int, ...], Any]]


class Batch:
    """Rows may be filled in any order, each by one thread. Without `stack`, it holds lists."""

    def __init__(self, indices: Array, epoch: int, keyed: bool, stack: bool) -> None:
        self.indices, self.epoch, self.keyed, self._stack = indices, epoch, keyed, stack
        self.copies: Array | None = None
        """How often each sample has come before in its epoch. Each copy gets a draw of its own."""
        self.labels: Any = [None] * len(indices)
        self.failures: dict[int, str] = {}
        self.abandoned = False
        self.is_next = threading.Event()
        """Set once it is the next one to be taken. Until then it takes no room on a device."""
        self.mark: Any = None
        """Where a device will have finished with it."""
        self.padding: Padding | None = None
        """Set if its lists are to be padded into arrays."""
        self.images: dict[str | None, Any] = {}
        """By the name of a branch of views, or under None."""
        self._first, self._lock = "", threading.Lock()

    def space(self, rows: Sequence[int], stacked: Stacked | None, name: str) -> Any:
        """Give the `out` for results of this kind, or None if they cannot be written in place."""
        if not (self._stack and stacked and rows[-1] - rows[0] == len(rows) - 1):
            return None
        parts = {
            branch: self._whole(branch, shape[1:], np.empty(0, dtype), name)[rows[0] : rows[-1] + 1]
            for branch, (shape, dtype) in stacked.items()
        }
        return parts.get(None, parts)

    def store(
        self, rows: Sequence[int], results: Any, names: Callable[[int], str], in_place: bool
    ) -> None:
        """Take what a pipeline made of these rows. `names` tells where each of them came from."""
        for branch, part in results.items() if isinstance(results, dict) else [(None, results)]:
            if self._stack and support.is_array(part) and len(rows) == len(self.indices):
                self.images[branch] = part
            elif not (in_place and isinstance(part, np.ndarray)):
                for number, (row, result) in enumerate(zip(rows, part, strict=True)):
                    if not in_place:
                        self._store_image(branch, row, _pixels(result), names(number))
                    if is_labelled(result):
                        named = {**(self.labels[row] or {}), branch: result} if branch else None
                        self.labels[row] = named or result

    def relabel(self, rows: Sequence[int], labels: Any) -> None:
        if len(rows) == len(self.indices):
            self.labels = labels
        else:
            for row, label in zip(rows, labels, strict=True):
                self.labels[row] = label

    def _store_image(self, branch: str | None, row: int, image: Any, name: str) -> None:
        if not self._stack:
            self.images.setdefault(branch, [None] * len(self.indices))[row] = image
            return
        if not isinstance(image, list):
            self._whole(branch, (*image.shape,), image, name)[row] = image
        for number, view in enumerate(image if isinstance(image, list) else ()):
            self._whole(branch, (len(image), *view.shape), view, name)[row, number] = view

    def _whole(self, branch: str | None, shape: tuple[int, ...], like: Any, name: str) -> Array:
        dtype = like.dtype
        with self._lock:
            if branch not in self.images:
                self.images[branch] = support.empty_like(like, (len(self.indices), *shape))
                self._first = name
        images: Array = self.images[branch]
        if images.shape[1:] != shape or images.dtype != dtype:
            raise PipelineError(
                f"{name} comes out as {dtype} {shape}, but {self._first} as {images.dtype} "
                f"{(*images.shape[1:],)}, so they cannot be stacked. End the pipeline with "
                "steps that fix the size and type, or pass stack=False."
            )
        return images

    def result(self) -> tuple[Any, Any]:
        """Give the images and a sequence of their labels, without the rows that failed."""
        images, labels = self.images, self.labels
        if self.failures:
            rows = [row for row in range(len(self.indices)) if row not in self.failures]
            labels = [labels[row] for row in rows]
            images = {
                branch: part[rows] if self._stack else [part[row] for row in rows]
                for branch, part in images.items()
            }
        return images.get(None, images), labels


def _pixels(result: Any) -> Any:
    return (
        list(map(_pixels, result)) if isinstance(result, list) else getattr(result, "image", result)
    )
