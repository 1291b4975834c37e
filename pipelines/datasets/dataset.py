"""A dataset: its pictures, their splits, and every kind of labels found for them."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ... import transforms as T
from ...transforms import support
from ..errors import DatasetError
from ..images import Mode
from ..messages import counted
from . import objects
from .formats import rasters
from .formats.class_folders import class_folders
from .formats.rasters import Raster, Rasters
from .formats.tables import Tables
from .labels import Annotation, ObjectReader, Reader, step_that
from .names import folder_of
from .objects import Size
from .shapes import Array
from .splits import Splits
from .tree import Tree

Part = TypeVar("Part")


class Labels(NamedTuple):
    """What is read of one picture's labels that have a place in it."""

    size: Size
    annotation: Annotation | None
    rasters: list[Raster]


class Dataset:
    """A labelled dataset, as `open_dataset` finds it.

    `images` lists its pictures, as paths relative to the root. `names` has each class's name by its
    number, and `splits` the pictures of each split. It pickles, and threads may share it.
    """

    def __init__(
        self,
        tree: Tree,
        readers: Sequence[Reader],
        tars: Sequence[str],
        options: Mapping[str, Any],
    ) -> None:
        """`options` are stated in every Sample."""
        self.storage, self.images, self.readers = tree.storage, tree.images, readers
        self.options = dict(options)
        self.notes = tree.notes  # what the user should be told, such as labels without an image
        self.files = {path for reader in readers for path in reader.files}
        self.kind = " and ".join(reader.kind for reader in readers if reader.title)
        self.objects: ObjectReader | None = self.part(ObjectReader)  # type: ignore[type-abstract]
        self.rasters = self.part(Rasters)
        self.names = dict(self.objects.catalogue.names) if self.objects else {}
        known, declared = set(self.images if readers else ()), dict[str, list[str]]()
        for name, files in (item for reader in readers for item in reader.splits.items()):
            declared.setdefault(name, []).extend(filter(known.__contains__, files))
        has_labels = self._has_labels if self.kind else None
        self.parts = Splits(
            tree.storage.name, self.images, declared, tars=tars, has_labels=has_labels
        )
        self.splits = self.parts.members

    def _has_labels(self, image: str) -> bool:
        return any(reader.companions(image) for reader in self.readers)

    def part(self, kind: type[Part]) -> Part | None:
        """Give the reader of this kind, if there is one."""
        return next((reader for reader in self.readers if isinstance(reader, kind)), None)

    def narrowed(self, split: str) -> "Dataset":
        """Give the images of a split. Where it has label files of its own, only those are read."""
        part = copy.copy(self)
        part.images = sorted(self.parts.named(split).intersection(self.images))
        if self.objects:
            part.objects = self.objects.only(self.parts.called(split))
            part.readers = [part.objects, *self.readers[1:]]
        return part

    @property
    def has_geometry(self) -> bool:
        return bool(self.objects or self.rasters)

    @property
    def tables_in_tars(self) -> list[str]:
        """The tables whose rows go with their pictures into tars."""
        return sorted(tables.files) if (tables := self.part(Tables)) else []

    @cached_property
    def class_folders(self) -> dict[str, str]:
        """The class that each folder of pictures stands for, or ""."""
        return class_folders(self.images, self.parts)

    def class_of(self, image: str) -> str:
        return self.class_folders[folder_of(image)]

    def class_numbers(self) -> dict[str, tuple[str, int]]:
        """Give each class folder's class and its number. Loose pictures rule them out."""
        names = sorted(set(self.class_folders.values()) - {""})
        numbers = {name: number for number, name in enumerate(names)}
        is_classed = "" not in self.class_folders and len(names) > 1
        return {
            f: (name, numbers[name])
            for f, name in self.class_folders.items()
            if name and is_classed
        }

    def check(self, pipe: T.Transform) -> None:
        """Refuse a pipeline that would make the labels wrong."""
        for reader in self.readers:
            try:
                reader.check(pipe)
            except DatasetError as error:
                name = self.storage.name
                raise DatasetError(error if name in str(error) else f"{name}: {error}") from None
        if self.rasters and self.options_for(pipe).get("mask_fill", 0) is None:
            for size in (None, *sorted(self.rasters.sizes)[:3]):
                if step := step_that("fills", pipe, size):
                    raise DatasetError(f"{self.storage.name}: {ask_for_fill(step)}")

    def options_for(self, pipe: T.Transform) -> dict[str, Any]:
        """Give the options that the Samples for a pipeline state."""
        masks = [e for e in self.rasters.layers if e.role == "masks"] if self.rasters else []
        is_background = self.objects is not None and self.objects.kind in ("yolo", "coco")
        is_clear = is_background or all(layer.is_two_valued for layer in masks)
        is_set = "mask_fill" in (support.setting_of(pipe, "labels") or {})
        return self.options if is_clear or is_set else {"mask_fill": None} | self.options

    def label_files(self, image: str) -> list[str]:
        """List the files that an image's labels are read from."""
        return [path for reader in self.readers for path in reader.files_of(image)]

    def read(self, image: str, size: Size, mode: Mode = "keep", every: bool = True) -> Labels:
        annotation = self.objects.read(image, size) if self.objects else None
        found = self.rasters.read(image, size, mode, every) if self.rasters else []
        return Labels(size, annotation, found)

    def as_sample(
        self, pixels: Array | None, labels: Labels, traced: bool, **options: Any
    ) -> T.Sample:
        """If it is `traced`, an `Export` can write what a pipeline makes of it."""
        fields = rasters.sample_fields(labels.rasters, options.get("mask_fill"))
        if self.objects and labels.annotation:
            found = labels.annotation.objects
            fields |= objects.sample_fields(
                found, self.objects.catalogue, labels.size, traced=traced
            )
            for column, flag in self.objects.columns:
                fields["columns"][column] = np.array([getattr(each, flag) for each in found], bool)
        return T.Sample(pixels, **fields, **options)

    def sample(self, image: str, pixels: Array, mode: Mode = "keep", **options: Any) -> T.Sample:
        """Give the `Sample` of one of the `images`, from its decoded `pixels` and its label files.

        Twins are decoded in `mode`. The `options` go to `Sample`.
        """
        labels = self.read(image, Size(*pixels.shape[:2]), mode, every=False)
        return self.as_sample(pixels, labels, False, **self.options | options)

    def describe(self) -> str:
        """Say what was found, in a sentence."""
        facts = [counted(len(self.images), "image")]
        if self.parts.by_role:
            sizes = (f"{role} {len(files):,}" for role, files in self.parts.by_role.items())
            facts[0] += f" ({', '.join(sizes)})"
        facts += self._label_facts()
        titles = [reader.title for reader in self.readers if reader.title]
        if self.objects:
            shapes = sorted(self.objects.catalogue.shapes)
            titles[0] += f" ({', '.join(shapes)})" if shapes else ""
        elif not titles and len(classes := set(self.class_folders.values()) - {""}) > 1:
            facts[0] += f" in {len(classes):,} folders"
        return f"Found {', '.join(titles)}{': ' * bool(titles)}{', '.join(facts)}."

    def _label_facts(self) -> Iterator[str]:
        if self.objects:
            count, labelled, is_estimate = self.objects.census()
            about = "about " * is_estimate
            yield about + counted(count, "object")
            yield f"{about}{counted(len(self.images) - labelled, 'image')} without objects"
        if self.rasters and any(layer.role == "masks" for layer in self.rasters.layers):
            bare = sum(not self.rasters.has_mask(image) for image in self.images)
            yield f"{bare:,} without a mask"


def ask_for_fill(step: str) -> str:
    return (
        f"{step} can add a border, and 0 may be a class in these masks. Say what a border is with "
        "--mask-fill N, or `labels: {mask_fill: N}` in the config: the value that your loss "
        "ignores, often 255, or 0 if that is the background."
    )
