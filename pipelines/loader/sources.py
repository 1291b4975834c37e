"""The interface of all that samples can come from, and the sources for arrays and folders."""

from collections.abc import Callable, Mapping, Sequence, Set
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ... import transforms as T
from ..datasets import Dataset
from ..datasets.formats.tables import Tables
from ..errors import PipelineError
from ..images import Mode
from ..images.pixels import Array
from .files import ImageFile


class Item(NamedTuple):
    """One sample as its source has it."""

    data: Any
    """An `Encoded` file, an image or a `Sample`. A clip is a file, an array or a list of those."""
    label: Any = None
    annotate: Callable[[Array], T.Sample] | None = None
    """Gives pixels their labels. It looks only at their shape and type."""


class Source:
    """Numbered samples. Threads may share a source, and it pickles."""

    classes: Sequence[str] = ()
    array: Array | None = None
    """All images, if they are one NHWC array."""

    def __len__(self) -> int:
        raise NotImplementedError

    def __getitem__(self, index: int) -> Item:
        raise NotImplementedError

    def prepare(self, pipe: T.Compose) -> None:
        """Refuse a pipeline that the labels cannot follow."""

    @cached_property
    def labels(self) -> Any:
        """Each sample's label, if those are known without reading the samples."""
        return None

    @cached_property
    def paths(self) -> list[str] | None:
        """Each sample's file, if it has one that is known without reading the sample."""
        return None

    @property
    def is_remote(self) -> bool:
        return False


def by_position(values: Any) -> Any:
    """Indexing a pandas Series goes by its index, which shuffling and filtering leave in pieces."""
    return values.tolist() if hasattr(values, "iloc") and values.ndim == 1 else values


def checked_labels(labels: Any, count: int) -> Any:
    """Give the user's `labels` as an array or a list, in the order of the images."""
    if labels is None:
        return None
    if not hasattr(labels, "__len__") or len(labels) != count:
        raise PipelineError(f"There are {count} images, so give as many labels.")
    if isinstance(labels, Mapping) and labels.keys() == set(range(count)):
        return [labels[index] for index in range(count)]
    if isinstance(labels, Mapping | Set | str):
        raise PipelineError(
            f"labels= goes by position, which a {type(labels).__name__} does not. Give a list "
            "in the order of the images."
        )
    return labels if isinstance(labels, list | tuple) else np.asarray(labels)


def taken(values: Any, indices: Array) -> Any:
    """Pick from an array or a list. Of None, give None."""
    if values is None or isinstance(values, np.ndarray):
        return None if values is None else values[indices]
    return [values[index] for index in indices.tolist()]


class Arrays(Source):
    """An NHWC or NHW array, which may be memory-mapped."""

    array: Array

    def __init__(self, images: Array, labels: Any) -> None:
        if images.ndim not in (3, 4):
            hint = ' For clips, pass layout="THWC".' * (images.ndim == 5)
            raise PipelineError(
                f"An array of images is NHWC or NHW, not of shape {images.shape}.{hint}"
            )
        self.array = images if images.ndim == 4 else images[..., None]
        self.labels = checked_labels(labels, len(images))

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, index: int) -> Item:
        return Item(self.array[index], None if self.labels is None else self.labels[index])


class Listing(NamedTuple):
    """Some images of a dataset, and the stamps that listing it gave, if it is remote."""

    dataset: Dataset
    images: list[str]
    stamps: dict[str, int]


class _Files(Source):
    def __init__(self, listing: Listing) -> None:
        self._storage, self._images, self._stamps = listing.dataset.storage, *listing[1:]

    def __len__(self) -> int:
        return len(self._images)

    @cached_property
    def paths(self) -> list[str]:
        return list(map(self._storage.describe, self._images))

    @property
    def is_remote(self) -> bool:
        return self._storage.is_remote


class Folder(_Files):
    """Images under a root, with a label each or none."""

    def __init__(self, listing: Listing, labels: Any, classes: Sequence[str] = ()) -> None:
        super().__init__(listing)
        self.labels, self.classes = labels, classes
        tables = listing.dataset.part(Tables) if labels is not None and not classes else None
        is_placed = tables and any(each.geometry or each.second_picture for each in tables.tables)
        self._tables = tables if is_placed else None

    def prepare(self, pipe: T.Compose) -> None:
        if self._tables:
            self._tables.check(pipe)

    def __getitem__(self, index: int) -> Item:
        file = ImageFile(self._storage, self._images[index], self._stamps)
        return Item(file, None if self.labels is None else self.labels[index])


class Labelled(_Files):
    """A dataset with boxes, masks or keypoints."""

    def __init__(self, listing: Listing, mode: Mode) -> None:
        super().__init__(listing)
        self.dataset, self._options = listing.dataset, dict[str, Any](mode=mode)
        names = self.dataset.names
        self.classes = [names.get(n, str(n)) for n in range(max(names or [-1]) + 1)]

    def prepare(self, pipe: T.Compose) -> None:
        self.dataset.check(pipe)
        self._options = {"mode": self._options["mode"]} | self.dataset.options_for(pipe)

    def __getitem__(self, index: int) -> Item:
        path = self._images[index]
        annotate = partial(self.dataset.sample, path, **self._options)
        return Item(ImageFile(self._storage, path, self._stamps), None, annotate)
