"""With `Tile` in a pipeline, each tile is a sample: an index leads to an image and a view of it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache
from math import prod
from typing import Any

import numpy as np

from ... import transforms as T
from ...transforms import support
from ..errors import DatasetError, ImageError, PipelineError
from ..storage import REQUESTS_IN_FLIGHT
from .reading import Opened, Reader

_RECENT_BYTES = 1 << 30
"""The latest images stay decoded, since each of their tiles would otherwise decode them again."""


class Tiles:
    """Counting the tiles takes the size of every image, so each file is read once here."""

    def __init__(self, reader: Reader, pipe: T.Compose, skip: bool) -> None:
        self._reader, self._largest, headers = reader, 1, reader._replace(cache=None)

        def count(index: int) -> int:
            try:
                name, _, shape, dtype, *_ = headers.open(index)
            except (ImageError, DatasetError):
                if skip:
                    return 1  # It is reported when its turn comes.
                raise
            self._largest = max(self._largest, prod(shape) * dtype.itemsize)
            try:
                first, *others = support.count_views(pipe, shape, dtype)
            except T.TransformError as error:
                raise T.TransformError(f"{name}: {error}") from None
            if others:
                raise PipelineError(
                    f"{name}: its number of tiles depends on the draw, so an epoch has no fixed "
                    "length. Move the steps that change the size by chance behind Tile."
                )
            return first

        at_once = REQUESTS_IN_FLIGHT if reader.source.is_remote else support.cpu_count()
        with ThreadPoolExecutor(at_once) as threads:
            counts = np.fromiter(threads.map(count, range(len(reader.source))), np.int64)
        self.images = np.arange(len(counts)).repeat(counts)
        self.views = np.arange(len(self.images)) - (counts.cumsum() - counts)[self.images]

    @cached_property
    def open(self) -> Callable[[int, int], Opened]:
        """Gives the decoded image with this number, as the source has it in this epoch."""

        @lru_cache(max(_RECENT_BYTES // self._largest, 1))
        def decoded(index: int, epoch: int) -> Opened:
            opened = self._reader.open(index).decoded()
            return opened._replace(size=prod(opened.shape) * opened.dtype.itemsize)

        return decoded

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "open"}
