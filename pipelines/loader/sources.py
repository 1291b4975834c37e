"""Everything that samples can come from, behind one interface."""

import os
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ... import transforms as T
from ...transforms import support
from ..datasets import Dataset, Kind, open_dataset
from ..errors import ImageError, PipelineError
from ..images import EXTENSIONS, Mode
from ..images.pixels import Array
from ..storage import LocalStorage, Storage, is_hidden, open_storage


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
    """The images under a root. Its subfolders are the classes."""

    def __init__(self, storage: Storage, paths: list[str], classes: Sequence[str] | None) -> None:
        paths = [path for path in paths if os.path.splitext(path)[1].lower() in EXTENSIONS]  # noqa: PTH122
        loose = [path for path in paths if "/" not in path]
        self.storage, labels = storage, None
        if loose and len(loose) < len(paths):
            raise PipelineError(
                f"{storage.describe(loose[0])} is in no class folder, though other images are. "
                "Move it into one, or pass a list of paths."
            )
        if not loose:
            folders = [path.partition("/")[0] for path in paths]
            self.classes = list(classes or sorted({*folders, *_empty_folders(storage)}))
            numbers = {name: number for number, name in enumerate(self.classes)}
            if unknown := set(folders) - set(numbers):
                name = min(unknown)
                raise PipelineError(
                    f"{storage.describe(name)} is not among the classes given."
                    f"{support.suggest(name, numbers)}"
                )
            labels = np.array([numbers[folder] for folder in folders], np.int64)
        super().__init__(paths, labels)

    def __getitem__(self, index: int) -> Item:
        path, label, _ = super().__getitem__(index)
        return Item(ImageFile(self.storage, path), label)


def _empty_folders(storage: Storage) -> list[str]:
    """A class with no image in this split still takes its number."""
    if not isinstance(storage, LocalStorage):
        return []
    return [
        folder.name
        for folder in Path(storage.address).iterdir()
        if folder.is_dir()
        and not is_hidden(folder.name)
        and all(is_hidden(entry.name) for entry in folder.iterdir())
    ]


class Labelled(Source):
    """A dataset with boxes, masks or keypoints."""

    def __init__(self, dataset: Dataset) -> None:
        super().__init__(dataset.images)
        self.dataset = dataset
        self.classes = [dataset.names.get(n, str(n)) for n in range(max(dataset.names or [-1]) + 1)]

    def __getitem__(self, index: int) -> Item:
        path = self.items[index]
        return Item(ImageFile(self.dataset.storage, path), None, partial(self.dataset.sample, path))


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
            folder, slash, name = os.fspath(data).replace(os.sep, "/").rpartition("/")
            folder = folder or slash or "."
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


def open_source(
    source: Any,
    labels: Any,
    classes: Sequence[str] | None,
    dataset: Kind,
    split: str | None,
    mode: Mode,
    thread_safe: bool,
) -> Source:
    """Tell what kind of source this is. A folder is listed now, and no image is read."""
    if isinstance(source, str | os.PathLike | Storage | Dataset):
        if labels is not None:
            raise PipelineError("A folder has its own labels. For labels=, pass a list of paths.")
        if isinstance(source, Dataset):
            return Labelled(source)
        return _open_folder(open_storage(source), classes, dataset, split)
    if classes is not None or split is not None:
        raise PipelineError("classes= and split= apply to a folder only.")
    if labels is None and _is_images_and_labels(source):
        source, labels = source
    if isinstance(source, np.ndarray) and source.dtype.kind in "biuf":
        return Arrays(source, labels)
    indexable = hasattr(source, "__len__") and hasattr(source, "__getitem__")
    if not indexable or (isinstance(source, Mapping) and 0 not in source):
        raise PipelineError(
            f"A source is a folder, or has a length and items numbered from 0. This "
            f"{type(source).__name__} is neither: pass a list of its items."
        )
    return Indexed(source, labels, mode, thread_safe)


def _is_images_and_labels(source: Any) -> bool:
    if not isinstance(source, tuple) or len(source) != 2:
        return False
    images, labels = source
    if isinstance(images, list) or (isinstance(images, np.ndarray) and images.dtype.kind in "OU"):
        return True
    return bool(getattr(images, "ndim", 0) > max(2, np.ndim(labels)))


def _open_folder(
    storage: Storage, classes: Sequence[str] | None, kind: Kind, split: str | None
) -> Source:
    if not storage.is_folder():
        raise PipelineError(f"{storage.name} is not a folder. Give a folder, or a list of paths.")
    paths = sorted(file.path for file in storage.walk())
    dataset = None if classes else open_dataset(storage, kind, paths=paths, split=split)
    if dataset is None:
        if split is not None:
            raise PipelineError(
                f"{storage.name} has no label files, so no splits. Give the split's own folder."
            )
        return Folder(storage, paths, classes)
    if split is None and len(set(map(tuple, dataset.splits.values()))) > 1:
        raise PipelineError(
            f"{storage.name} has the splits {', '.join(dataset.splits)}. Choose one with split=."
        )
    return Labelled(dataset)
