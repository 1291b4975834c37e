"""Everything that samples can come from, behind one interface."""

import os
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ... import transforms as T
from ..datasets import Dataset
from ..datasets.formats.tables import Tables
from ..errors import ImageError, PipelineError
from ..images import Mode
from ..images.pixels import Array
from ..storage import Storage, open_storage, split_root


class ImageFile(NamedTuple):
    """A file that has not been read yet."""

    storage: Storage
    path: str

    def read(self) -> bytes:
        try:
            return self.storage.read(self.path)
        except OSError as error:
            raise ImageError(f"{self}: {error.strerror or error}") from error

    def __str__(self) -> str:
        return self.storage.describe(self.path)


class Item(NamedTuple):
    """One sample as its source has it."""

    data: Any
    """An `ImageFile`, a file's bytes, an image or a `Sample`."""
    label: Any = None
    annotate: Callable[[Array], T.Sample] | None = None
    """Gives the decoded pixels of a file their labels."""


class Source:
    """Numbered samples. Threads may share a source, and it pickles."""

    classes: Sequence[str] = ()
    array: Array | None = None
    """All images, if they are one NHWC array."""

    def __init__(self, items: Any, labels: Any = None) -> None:
        self.items, self.labels = items, labels
        if labels is not None and (not hasattr(labels, "__len__") or len(labels) != len(items)):
            raise PipelineError(f"There are {len(items)} images, so give as many labels.")
        if labels is not None and not isinstance(labels, list | tuple):
            self.labels = np.asarray(labels)

    def __len__(self) -> int:
        return len(self.items)

    def prepare(self, pipe: T.Compose) -> None:
        """Refuse a pipeline that the labels cannot follow."""

    def __getitem__(self, index: int) -> Item:
        return Item(self.items[index], None if self.labels is None else self.labels[index])


class Arrays(Source):
    """An NHWC or NHW array, which may be memory-mapped."""

    def __init__(self, images: Array, labels: Any) -> None:
        if images.ndim not in (3, 4):
            raise PipelineError(f"An array of images is NHWC or NHW, not of shape {images.shape}.")
        self.array = images if images.ndim == 4 else images[..., None]
        super().__init__(self.array, labels)


class Folder(Source):
    """Images under a root, with a label each or none."""

    def __init__(
        self, dataset: Dataset, paths: list[str], labels: Any, classes: Sequence[str] = ()
    ) -> None:
        super().__init__(paths, labels)
        self.storage, self.classes = dataset.storage, classes
        self._tables = dataset.part(Tables)

    def prepare(self, pipe: T.Compose) -> None:
        if self._tables and self.labels is not None and not self.classes:
            self._tables.check(pipe)
        self._tables = None

    def __getitem__(self, index: int) -> Item:
        path, label, _ = super().__getitem__(index)
        return Item(ImageFile(self.storage, path), label)


class Labelled(Source):
    """A dataset with boxes, masks or keypoints."""

    def __init__(self, dataset: Dataset, paths: list[str], mode: Mode) -> None:
        super().__init__(paths)
        self.dataset, self._options = dataset, dict[str, Any](mode=mode)
        self.classes = [dataset.names.get(n, str(n)) for n in range(max(dataset.names or [-1]) + 1)]

    def prepare(self, pipe: T.Compose) -> None:
        self.dataset.check(pipe)
        self._options |= self.dataset.options_for(pipe)

    def __getitem__(self, index: int) -> Item:
        path = self.items[index]
        annotate = partial(self.dataset.sample, path, **self._options)
        return Item(ImageFile(self.dataset.storage, path), None, annotate)


class Indexed(Source):
    """Anything with a length whose items are images, paths or bytes, alone or with a label."""

    def __init__(self, items: Any, labels: Any, mode: Mode, thread_safe: bool) -> None:
        super().__init__(items, labels)
        self.mode, self.thread_safe = mode, thread_safe or type(items) in (list, tuple)
        self.classes = getattr(items, "classes", ())
        self._folders: dict[str, Storage] = {}
        self._locks: dict[int, threading.Lock] = {}  # by process, since a fork copies a held one

    def __getitem__(self, index: int) -> Item:
        with self._turn():
            data, label, _ = super().__getitem__(index)
        own = None
        if isinstance(data, Mapping) and "image" in data:
            data, own = data["image"], data.get("label")
        elif isinstance(data, tuple | list) and len(data) == 2:
            data, own = data
        elif isinstance(data, tuple | list | Mapping):
            raise PipelineError(
                f"Item {index} should be an image, a path, a Sample, a pair (image, label), "
                'or a dict with "image" and "label".'
            )
        return Item(self._image(data), own if label is None else label)

    def _turn(self) -> AbstractContextManager[object]:
        """A source may read through one file handle, so threads ask it one at a time."""
        if self.thread_safe:
            return nullcontext()
        return self._locks.setdefault(os.getpid(), threading.Lock())

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_locks": {}}

    def _image(self, data: Any) -> Any:
        if isinstance(data, str | os.PathLike):
            folder, name = split_root(data)
            if "://" in folder and "?" in folder:  # each signed URL is a folder of its own
                return ImageFile(open_storage(folder), name)
            if folder not in self._folders:
                self._folders[folder] = open_storage(folder)
            return ImageFile(self._folders[folder], name)
        pillow = sys.modules.get("PIL.Image")
        if pillow and isinstance(data, pillow.Image):
            return _from_pillow(data, self.mode)
        return data


def _from_pillow(image: Any, mode: Mode) -> Any:
    """Give a PIL image the channels that its file would be read with."""
    from PIL import Image

    if mode not in ("rgb", "gray"):
        return image
    if image.mode[0] in "IF":  # deeper than 8 bits, which Pillow's conversions would clip
        return np.asarray(image)[..., None].repeat(3 if mode == "rgb" else 1, 2)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.atleast_3d(np.asarray(image.convert("RGB" if mode == "rgb" else "L")))
