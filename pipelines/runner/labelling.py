"""One source's labels on their way through a task."""

from __future__ import annotations

from functools import lru_cache, partial
from typing import Any

import numpy as np

from ... import transforms as T
from ...transforms import support
from ..datasets import Export, Result, Size
from .job import Event, Job, Note, Tally
from .rendering import Rendered, encode_twin


class Labelling:
    """Reads the labels once the picture's size is known, and writes them for each result."""

    def __init__(self, export: Export, source: str) -> None:
        self._export, self._dataset, self._source = export, export.dataset, source
        self._read = lru_cache(1)(partial(self._dataset.read, source))

    def for_render(self, job: Job) -> dict[str, Any]:
        """Give `render` its arguments. Without steps, labels stay exactly as they are read."""

        def label(image: np.ndarray, size: Size) -> T.Sample:
            return self._dataset.as_sample(image, self._read(size), True, **job.sample_options)

        is_labelled = self._dataset.has_geometry
        return {
            "label": label if is_labelled and len(job.pipe) else None,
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
            keep_location=bool(job.settings.keep_location),
            encode_twin=partial(encode_twin, job, made.record),
        )
        files, entry, lost = self._export.write(result, self._read(made.source_size))
        lost = 0 if isinstance(support.splitter(job.pipe), T.Tile) else lost
        notes = (Note(text, times=times) for text, times in result.remarks.items())
        return files, entry, [Tally(len(result.annotation.objects), lost), *notes]
