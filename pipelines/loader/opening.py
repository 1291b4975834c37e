"""Telling what kind of source the user has given, and finding a folder's labels."""

import copy
import logging
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...transforms import support
from ..datasets import Choices, Dataset, Kind, checked_choices, find_root, survey
from ..datasets.formats.captions import Captions
from ..datasets.formats.tables import Tables
from ..errors import PipelineError
from ..images import Mode
from ..storage import Storage
from .sources import Arrays, Folder, Indexed, Labelled, Source


class Finding(NamedTuple):
    """The loader's arguments that say how a folder is read."""

    classes: Sequence[str] | None
    kind: Kind
    split: str | None
    choices: Choices
    stack: bool


def open_source(
    source: Any, labels: Any, finding: Finding, mode: Mode, thread_safe: bool
) -> Source:
    """Tell what kind of source this is. A folder is listed now."""
    choices = checked_choices(finding.choices)
    if isinstance(source, str | os.PathLike | Storage | Dataset):
        if labels is not None:
            raise PipelineError("A folder has its own labels. For labels=, pass a list of paths.")
        return _open_folder(source, finding, mode)
    if finding.classes is not None or finding.split is not None or choices:
        raise PipelineError(
            f"{min(choices, default='classes= and split')}= apply to a folder only."
        )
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


def _open_folder(source: Any, finding: Finding, mode: Mode) -> Source:
    dataset = source if isinstance(source, Dataset) else _survey(source, finding)
    part = dataset if finding.split is None else dataset.narrowed(finding.split)
    paths = part.images
    if (
        finding.split is None
        and dataset is not source
        and len(set(map(tuple, dataset.splits.values()))) > 1
    ):
        raise PipelineError(
            f"{dataset.storage.name} has the splits {', '.join(dataset.splits)}. "
            'Choose one with split=, or mix them with split="all".'
        )
    if dataset.has_geometry:
        return _labelled(part, paths, finding, mode)
    told = dataset.part(Tables) or dataset.part(Captions)
    has_classes = len(set(dataset.class_folders.values()) - {""}) > 1
    if told and not (has_classes and finding.kind != "table"):
        return _told(dataset, paths, told)
    return _classed(dataset, paths, finding.classes)


def _survey(location: Any, finding: Finding) -> Dataset:
    root = find_root(location)
    if not root.storage.is_folder():
        raise PipelineError(
            f"{root.storage.name} is not a folder. Give a folder, or a list of paths."
        )
    kind = "none" if finding.classes else finding.kind
    dataset = survey(root, (file.path for file in root.storage.walk()), kind, **finding.choices)
    for note in dataset.notes:
        logging.getLogger("gluonaug").info("%s", repr(note)[1:-1])
    return dataset


def _labelled(dataset: Dataset, paths: list[str], finding: Finding, mode: Mode) -> Source:
    """Masks cannot be stacked if only some images have one, as in Pascal VOC."""
    if finding.stack and (rasters := dataset.rasters):
        masked = list(filter(rasters.has_mask, paths))
        if masked and finding.kind == "masks":
            paths = masked
        elif 0 < len(masked) < len(paths) and dataset.objects:
            logging.getLogger("gluonaug").warning(
                'Only some images have masks, so none are loaded. dataset="masks" loads them.'
            )
            dataset = copy.copy(dataset)
            dataset.rasters = None
    return Labelled(dataset, paths, mode)


def _told(dataset: Dataset, paths: list[str], told: Tables | Captions) -> Source:
    """Names in a table's column of classes become numbers, alike in every split."""
    labels = [told.label_of(path) for path in paths]
    classes = told.class_names() if isinstance(told, Tables) else []
    if all(label is None for label in labels):
        return Folder(dataset, paths, None)
    if None in labels:
        raise PipelineError(
            f"{dataset.storage.describe(paths[labels.index(None)])} has no row in "
            f'{min(told.files)}, though other images have. Add one, or pass dataset="none".'
        )
    numbers = {name: number for number, name in enumerate(classes)}
    return Folder(
        dataset, paths, [numbers[each] for each in labels] if classes else labels, classes
    )


def _classed(dataset: Dataset, paths: list[str], classes: Sequence[str] | None) -> Source:
    names = list(map(dataset.class_of, paths))
    if not any(names):
        return Folder(dataset, paths, None)
    if not all(names):
        raise PipelineError(
            f"{dataset.storage.describe(paths[names.index('')])} is in no class folder, though "
            "other images are. Move it into one, or pass a list of paths."
        )
    homes = {"/".join(f.split("/")[: depth + 1]) for f, depth in dataset.parts.folders.items()}
    # A class with no image in this split still takes its number.
    empty = (name for home in homes or {""} for name in dataset.storage.empty_folders(home))
    found = {*dataset.class_folders.values(), *empty}
    classes = list(classes or sorted(found - {""}))
    numbers = {name: number for number, name in enumerate(classes)}
    if unknown := set(names) - set(numbers):
        name = min(unknown)
        raise PipelineError(
            f"{dataset.storage.describe(name)} is not among the classes given."
            f"{support.suggest(name, numbers)}"
        )
    return Folder(dataset, paths, np.array([numbers[name] for name in names], np.int64), classes)
