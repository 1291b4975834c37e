"""Leading the paths in a table to their files."""

import os
import posixpath
from collections.abc import Callable
from functools import partial
from typing import Any

from ...datasets.locating import Ambiguous, Locator, parts_of, shared_end
from ...datasets.names import extension, spread
from ...datasets.pairing import Index
from ...errors import DatasetError, PipelineError
from ...images import EXTENSIONS
from ...storage import open_storage
from ..files import Resolver, is_missing
from .base import Cells, Table

_PROBED = 16

Locate = Callable[[str], str]


def located(
    table: Table, cells: Cells, rows: list[int], images: str | None, resolver: Resolver
) -> Cells:
    """Give a column of paths as they can be opened, judged by these rows. Leave any other alone."""
    firsts = (_first(cells[row]) for row in spread(rows, _PROBED))
    tried = []
    for first in (first for first in firsts if not is_missing(first)):
        if not isinstance(first, str | int | os.PathLike):
            return cells
        tried.append(_text(first))
    folder = images or table.folder
    roots = [images] if images else [folder or ".", "."]
    root = next((root for root in roots if _holds(root, tried, resolver)), None)
    locate = partial(_joined, root) if root else _by_name(table, folder, tried)
    return [
        [locate(_text(each)) for each in cell] if _is_list(cell) else locate(_text(cell))
        for cell in map(cells.__getitem__, range(len(cells)))
    ]


def _holds(root: str, tried: list[str], resolver: Resolver) -> bool:
    """Whether most of these paths lead from the root to a file. A URL is taken on trust."""
    files = [(resolver.file(_joined(root, each)), "://" in each) for each in tried]
    return 2 * sum(is_url or f.storage.exists(f.path) for f, is_url in files) >= len(files)


def _by_name(table: Table, folder: str | None, tried: list[str]) -> Locate:
    """Look for names without their folder or extension, or with those of another machine."""
    remedy = "Pass images=, the folder that holds the images."
    if folder is None:
        raise PipelineError(f"{table.name}: there is no file {tried[0]!r}. {remedy}")
    storage = open_storage(folder)
    paths = [file.path for file in storage.walk() if extension(file.path) in EXTENSIONS]
    locator = Locator(Index(paths), "")
    homes = {name for path in paths for name in path.split("/")[-2:-1]}

    def find(written: str) -> str | None:
        try:
            path = locator.find(written) if written else None
        except Ambiguous as error:
            raise DatasetError(f"{table.name}: {error}, or pass images=.") from None
        # If `cat/1.jpg` is missing, `dog/1.jpg` must not stand in for it.
        home = "".join(parts_of(written)[-2:-1])
        is_astray = path and home in homes and not shared_end(posixpath.dirname(path), home)
        return None if is_astray else path

    if not any(map(find, tried)):
        raise PipelineError(f"{table.name}: there is no image {tried[0]!r} in {folder}. {remedy}")
    return lambda written: _joined(folder, find(written) or written)


def _is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple) or getattr(cell, "ndim", 0) == 1


def _first(cell: Any) -> Any:
    return cell[0] if _is_list(cell) and len(cell) else cell


def _text(cell: Any) -> str:
    return "" if is_missing(cell) else str(cell).strip()


def _joined(root: str, written: str) -> str:
    if not written or "://" in written or os.path.isabs(written):  # noqa: PTH117
        return written
    relative = written.replace("\\", "/")
    return relative if root == "." else posixpath.join(root, posixpath.normpath(relative))
