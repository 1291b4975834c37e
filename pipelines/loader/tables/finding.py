"""Finding the tables that a path, a pattern or a folder stands for."""

import fnmatch
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ...datasets.formats.table_files import DIALECTS
from ...datasets.names import extension, split_of
from ...datasets.splits import Splits
from ...datasets.tree import read_each
from ...errors import PipelineError
from ...runner.tars import is_tar
from ...storage import File, Storage, open_storage, split_location
from ...storage.urls import split_query
from ..files import Resolver, Shard
from ..options import Options
from .base import Stacked, Table
from .parquet import Parquet
from .rows import Rows
from .splitting import chosen_split, named_splits
from .tars import Tar
from .text import Text

_RANGE = re.compile(r"\{(\d+)\.\.(\d+)\}")
_MOST_SHARDS = 1_000_000


def open_named(locations: Sequence[Any], labels: Any, options: Options) -> Rows:
    """Open a CSV file or the like, or shards. A name may hold a range or wildcards."""
    texts = [each for location in locations for each in _expanded(os.fspath(location))]
    folder, name = split_location(texts[0])
    if len(texts) == 1 and extension(name) in DIALECTS:
        return Rows(Text(open_storage(folder), name, folder), labels, options)
    resolver = Resolver(options.mode)
    found = read_each(open_storage(folder), lambda text: _matches(text, resolver), texts)
    shards = [shard for each in found for shard in each]
    is_chosen = options.split is None  # By naming them, the user has said which are meant.
    return open_shards(shards, open_storage(folder).name, labels, options, is_chosen)


def open_listed(storage: Storage, files: Iterable[File], labels: Any, options: Options) -> Rows:
    """Open a folder's shards. Parquet files beside tars, as img2dataset's, only describe those."""
    files = sorted(files)
    tars = [file for file in files if is_tar(file.path)]
    return open_shards([Shard(storage, f) for f in tars or files], storage.name, labels, options)


def open_shards(
    shards: Sequence[Shard], name: str, labels: Any, options: Options, is_chosen: bool = False
) -> Rows:
    kinds = {Tar if is_tar(shard.path) else Parquet for shard in shards}
    if len(kinds) > 1:
        raise PipelineError(f"{name}: give either tars or parquet files, not both.")
    (kind,) = kinds
    tables = [kind(shard, split_location(shard.name)[0]) for shard in shards]
    paths = [shard.path for shard in shards]
    parts = Splits(name, [], {}, tars=[] if is_chosen else paths, has_labels=None)
    return _open_split(name, list(zip(paths, tables, strict=True)), parts, labels, options)


def open_splits(tables: Mapping[str, Table], labels: Any, options: Options) -> Rows:
    """Open tables that are named by their split."""
    name = "The DatasetDict"
    parts = named_splits(name, list(tables))
    return _open_split(name, list(tables.items()), parts, labels, options)


def _open_split(
    name: str, tables: Sequence[tuple[str, Table]], parts: Splits, labels: Any, options: Options
) -> Rows:
    chosen = None
    # What is called `train` as a whole may have splits within, which its rows then declare.
    if any(split_of(split)[0] != "train" for split in parts.members):
        chosen = chosen_split(parts, options.split, name)
        options = options._replace(split="all")
    own = [table for key, table in tables if chosen is None or key in chosen]
    others = [table for key, table in tables if chosen is not None and key not in chosen]
    return Rows(own[0] if len(own) == 1 else Stacked(name, own), labels, options, others)


def _expanded(text: str) -> list[str]:
    """Expand WebDataset's ranges.

    >>> _expanded("a-{08..10}.tar")
    ['a-08.tar', 'a-09.tar', 'a-10.tar']
    """
    if not (found := _RANGE.search(text)):
        return [text]
    numbers, ends = range(int(found[1]), int(found[2]) + 1), _expanded(text[found.end() :])
    if not 0 < len(numbers) * len(ends) <= _MOST_SHARDS:
        raise PipelineError(f"{found[0]} must count upwards, to at most {_MOST_SHARDS:,} shards.")
    start, digits = text[: found.start()], len(found[1])
    return [f"{start}{number:0{digits}}{end}" for number in numbers for end in ends]


def _matches(text: str, resolver: Resolver) -> list[Shard]:
    file = resolver.file(text)
    try:
        if not re.search(r"[*?]", split_query(text)[0]):
            found = file.storage.stat(file.path)
            shards = [Shard(file.storage, found)] if found else []
        else:
            start = re.split(r"[*?]", text)[0]
            storage = open_storage(split_location(f"{start}_")[0])
            pattern = text[max(start.rfind("/"), start.rfind(os.sep)) + 1 :].replace(os.sep, "/")
            depth = None if "**" in pattern else pattern.count("/") + 1
            files = sorted(storage.walk(depth=depth))
            pattern = pattern.replace("**/", "*")
            shards = [Shard(storage, f) for f in files if fnmatch.fnmatchcase(f.path, pattern)]
    except OSError as error:
        raise PipelineError(f"{file}: {error.strerror}") from error
    if not shards:
        raise PipelineError(f"{file}: there is no such file.")
    return shards
