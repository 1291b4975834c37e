"""Finding a folder's images and their labels."""

import copy
import logging
from collections.abc import Sequence

import numpy as np

from ...transforms import support
from ..datasets import Dataset, Root, survey
from ..datasets.formats.captions import Captions
from ..datasets.formats.tables import Tables
from ..errors import PipelineError
from .options import Options
from .sources import Folder, Labelled, Listing, Source


def open_folder(root: Root, paths: list[str], stamps: dict[str, int], options: Options) -> Source:
    """Open the dataset among a folder's files."""
    dataset = survey(root, paths, "none" if options.classes else options.kind, **options.choices)
    for note in dataset.notes:
        logging.getLogger("gluonaug").info("%s", repr(note)[1:-1])
    if options.split is None and len(set(map(tuple, dataset.splits.values()))) > 1:
        raise PipelineError(
            f"{dataset.storage.name} has the splits {', '.join(dataset.splits)}. "
            'Choose one with split=, or mix them with split="all".'
        )
    return open_dataset(dataset, stamps, options)


def open_dataset(dataset: Dataset, stamps: dict[str, int], options: Options) -> Source:
    options.refuse("a folder of images; give the table's own file as the source", "columns")
    part = dataset if options.split is None else dataset.narrowed(options.split)
    if dataset.has_geometry:
        return _labelled(Listing(part, part.images, stamps), options)
    listing = Listing(dataset, part.images, stamps)
    told = dataset.part(Tables) or dataset.part(Captions)
    has_classes = len(set(dataset.class_folders.values()) - {""}) > 1
    if told and not (has_classes and options.kind != "table"):
        return _told(listing, told)
    return _classed(listing, options.classes)


def _labelled(listing: Listing, options: Options) -> Source:
    """Masks cannot be stacked if only some images have one, as in Pascal VOC."""
    dataset, paths, stamps = listing
    if options.stack and (rasters := dataset.rasters):
        masked = list(filter(rasters.has_mask, paths))
        if masked and options.kind == "masks":
            paths = masked
        elif 0 < len(masked) < len(paths) and dataset.objects:
            logging.getLogger("gluonaug").warning(
                'Only some images have masks, so none are loaded. dataset="masks" loads them.'
            )
            dataset = copy.copy(dataset)
            dataset.rasters = None
    return Labelled(Listing(dataset, paths, stamps), options.mode)


def _told(listing: Listing, told: Tables | Captions) -> Source:
    """Names in a table's column of classes become numbers, alike in every split."""
    dataset, paths, _ = listing
    labels = [told.label_of(path) for path in paths]
    classes = told.class_names() if isinstance(told, Tables) else []
    if all(label is None for label in labels):
        return Folder(listing, None)
    if None in labels:
        raise PipelineError(
            f"{dataset.storage.describe(paths[labels.index(None)])} has no row in "
            f'{min(told.files)}, though other images have. Add one, or pass dataset="none".'
        )
    numbers = {name: number for number, name in enumerate(classes)}
    return Folder(listing, [numbers[each] for each in labels] if classes else labels, classes)


def _classed(listing: Listing, classes: Sequence[str] | None) -> Source:
    dataset, paths, _ = listing
    names = list(map(dataset.class_of, paths))
    if not any(names):
        return Folder(listing, None)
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
    return Folder(listing, np.array([numbers[name] for name in names], np.int64), classes)
