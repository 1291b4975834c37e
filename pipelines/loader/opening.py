"""Telling what kind of source the user has given."""

import copy
import logging
import os
import re
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..datasets import Dataset, checked_choices, find_root
from ..datasets.names import extension
from ..errors import PipelineError
from ..images import EXTENSIONS
from ..storage import Storage, split_location
from .combined import Chosen, Joined
from .folders import open_dataset, open_folder
from .indexed import Indexed
from .options import Options
from .sources import Arrays, Source, by_position
from .tables.in_memory import is_instance, table_of
from .tables.rows import Rows

# `tables.finding` brings in the code for tars, so it is imported only once these have matched.
_SHARD = re.compile(r"\.(parquet|tgz|tar(\.(gz|bz2|xz))?)$", re.IGNORECASE)
_TEXTS = (".csv", ".tsv", ".txt", ".lst", ".jsonl")
_FEW_IMAGES = 16


def open_source(source: Any, labels: Any, options: Options) -> Source:
    """A folder is listed now, and a table's labels are read."""
    return _open(source, labels, options._replace(choices=checked_choices(options.choices)))


def _open(source: Any, labels: Any, options: Options) -> Source:
    if isinstance(source, str | os.PathLike | Storage | Dataset):
        return _open_place(source, labels, options)
    if (combined := _open_combined(source, options)) is not None:
        return combined if labels is None else Chosen(combined, range(len(combined)), labels)
    if is_instance(source, "datasets", "DatasetDict"):
        return _open_splits(source, labels, options)
    if table := table_of(source):
        return Rows(table, labels, options)
    if labels is None and _is_images_and_labels(source):
        source, labels = source
    source = by_position(source)
    if isinstance(source, list | tuple) and source and all(map(_is_shard, source)):
        from .tables.finding import open_named

        return open_named(source, labels, options)
    return _open_items(source, labels, options)


def _open_splits(splits: Mapping[Any, Any], labels: Any, options: Options) -> Source:
    from .tables.finding import open_splits

    tables = {str(name): table for name, each in splits.items() if (table := table_of(each))}
    if len(tables) == len(splits):
        return open_splits(tables, labels, options)
    if options.split not in splits:  # They have a transform, so each is a source of its own.
        raise PipelineError(f"Choose one of {', '.join(map(str, splits))} with split=.")
    return _open(splits[options.split], labels, options._replace(split=None))


def _open_items(source: Any, labels: Any, options: Options) -> Source:
    names = ("classes", "split", "images", "masks", "twins", "depth")
    options.refuse(f"a {type(source).__name__}, only to a folder or a table", *names)
    if isinstance(source, np.ndarray) and source.dtype.kind in "biuf" and not options.has_clips:
        options.refuse("an array", "columns", *options.choices)
        return Arrays(source, labels)
    indexable = hasattr(source, "__len__") and hasattr(source, "__getitem__")
    if not indexable or (isinstance(source, Mapping) and 0 not in source):
        raise PipelineError(
            f"A source is a folder or a table, or has a length and items numbered from 0. This "
            f"{type(source).__name__} is neither: pass a list of its items."
        )
    return Indexed(source, labels, options)


def _open_combined(source: Any, options: Options) -> Source | None:
    """See through torch's wrappers, but not through a subclass, which may change the items."""
    if not (data := sys.modules.get("torch.utils.data")):
        return None
    if type(source) is data.Subset:
        return Chosen(_open(source.dataset, None, options), source.indices)
    if type(source) is data.ConcatDataset:
        return Joined([_open(part, None, options) for part in source.datasets])
    plain: Source | None = getattr(source, "_plain_source", None)  # of our own torch Dataset
    return copy.copy(plain)


def _is_images_and_labels(source: Any) -> bool:
    if not isinstance(source, tuple) or len(source) != 2:
        return False
    images, labels = by_position(source[0]), source[1]
    if isinstance(images, list) or (isinstance(images, np.ndarray) and images.dtype.kind in "OU"):
        return True
    return bool(getattr(images, "ndim", 0) > max(2, np.ndim(labels)))


def _is_shard(item: Any) -> bool:
    return isinstance(item, str | os.PathLike) and bool(_SHARD.search(split_location(item)[1]))


def _is_table(location: Any, options: Options) -> bool:
    """A JSON file is COCO's, unless it is said to have columns."""
    if isinstance(location, Storage):
        return False
    ending = extension(split_location(location)[1])
    return _is_shard(location) or ending in _TEXTS or (ending == ".json" and bool(options.columns))


def _open_place(location: Any, labels: Any, options: Options) -> Source:
    if isinstance(location, Dataset):
        _refuse_labels(labels)
        return open_dataset(location, {}, options)
    is_table = _is_table(location, options)
    # Spark writes a folder called `train.parquet`.
    if is_table and not os.path.isdir(location):  # noqa: PTH112
        from .tables.finding import open_named

        return open_named([location], labels, options)
    root = find_root(location)
    storage = root.storage
    if not storage.is_folder():
        raise PipelineError(
            f"{storage.name} is not a folder. Give a folder, a table, shards or a list of paths."
        )
    paths, stamps, shards, images = [], {}, [], 0
    for file in storage.walk():
        paths.append(file.path)
        if extension(file.path) in EXTENSIONS:
            images += 1
            if storage.is_remote:
                stamps[file.path] = file.stamp
        elif _SHARD.search(file.path):
            shards.append(file)
    # A few pictures may illustrate a README, and an archive may lie beside what came out of it.
    if len(shards) > images:
        from .tables.finding import open_listed

        return open_listed(storage, shards, labels, options)
    if shards and images < _FEW_IMAGES:
        logging.getLogger("gluonaug").warning(
            "The images in %r are loaded. For its shards, give a pattern such as %r.",
            storage.name,
            f"**/*{extension(shards[0].path)}",
        )
    _refuse_labels(labels)
    return open_folder(root, paths, stamps, options)


def _refuse_labels(labels: Any) -> None:
    if labels is not None:
        raise PipelineError("A folder has its own labels. For labels=, pass a list of paths.")
