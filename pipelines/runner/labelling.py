"""One source's labels on their way through a task."""

from __future__ import annotations

from functools import lru_cache, partial
from typing import Any

import numpy as np

from ... import transforms as T
from ...transforms import support
from ..datasets import Export, Result, Size
from ..datasets.dataset import Labels
from ..datasets.formats.rasters import Raster
from ..images.pixels import Window
from .encoding import encode_twin
from .job import Event, Job, Note, Tally
from .rendering import Rendered


class Labelling:
    """Reads the labels once the picture's size is known, and writes them for each result."""

    def __init__(self, export: Export, source: str) -> None:
        self._export, self._dataset, self._source = export, export.dataset, source
        self._read = lru_cache(1)(partial(self._dataset.read, source))
        self._window: Window | None = None
        self._cut: list[Raster] = []

    def _labels(self, size: Size, window: Window | None) -> Labels:
        """Give the labels, with their rasters cut to a window. The latest cut is kept."""
        labels = self._read(size)
        if window and window != self._window:
            self._window, self._cut = window, [raster.cut(window) for raster in labels.rasters]
        return labels._replace(rasters=self._cut) if window else labels

    def for_render(self, job: Job) -> dict[str, Any]:
        """Give `render` its arguments. Without steps, labels stay exactly as they are read."""

        def label(image: np.ndarray, size: Size) -> T.Sample:
            return self._dataset.as_sample(image, self._read(size), True, **job.sample_options)

        @lru_cache(1)
        def objects(size: Size) -> T.Sample:
            labels = self._read(size)._replace(rasters=[])
            return self._dataset.as_sample(None, labels, True, **job.sample_options)

        def replay_window(image: np.ndarray, size: Size, record: T.Record) -> T.Sample:
            window, rest = support.from_window(record)
            rasters = self._labels(size, window)._replace(annotation=None)
            result = rest.replay(
                self._dataset.as_sample(image, rasters, True, **job.sample_options)
            )
            return support.moved_objects(record, objects(size), result)

        is_labelled = self._dataset.has_geometry
        return {
            "label": label if is_labelled and len(job.pipe) else None,
            "replay_window": replay_window,
            "is_labelled": is_labelled,
        }

    def write(
        self, job: Job, made: Rendered, path: str
    ) -> tuple[dict[str, bytes], dict[str, Any], list[Event]]:
        """Give the label files of the result at `path`, its entry, and what to tell of it."""
        result = Result(
            source=self._source,
            output=path,
            source_size=made.source_size,
            size=made.size,
            channels=made.channels,
            sample=made.sample,
            record=made.record,
            encoding=job.encoding,
            encode_twin=partial(encode_twin, job, made.record),
        )
        files, entry, lost = self._export.write(result, self._labels(made.source_size, made.window))
        lost = 0 if isinstance(support.splitter(job.pipe), T.Tile) else lost
        notes = (Note(text, times=times) for text, times in result.remarks.items())
        return files, entry, [Tally(len(result.annotation.objects), lost), *notes]
