"""Fill the rows of a batch: read, decode and transform, by the quickest way that is open."""

import os
from collections.abc import Iterator
from contextlib import suppress
from math import prod
from typing import Any, NamedTuple, get_args

import numpy as np

from ... import transforms as T
from ..errors import DatasetError, ImageError, PipelineError
from ..images import Mode, open_image
from ..images import Source as Header
from ..images.pixels import Array
from .batch import Batch, gathered
from .cache import Cache, key_of
from .order import whole_number
from .sources import ImageFile, Item, Source

_MOST_ROWS = 64
"""Of one task. Planning costs much the same for one sample as for this many."""
_ARRAY_BYTES = 1 << 21
"""What a task takes of an array at least, so that small images are not all overhead."""


class _Held(NamedTuple):
    """An image or `Sample` that waits to be transformed along with its neighbours."""

    row: int
    name: str
    data: Any


class Filler:
    """Sample i of epoch e is `pipe(image, key=i, epoch=e)`, whichever way it is made."""

    def __init__(
        self,
        source: Source,
        transform: Any,
        seed: int | None,
        mode: Mode,
        srgb: bool,
        layout: str | None,
        cache: Cache | None,
        stack: bool,
        skip: bool,
    ) -> None:
        if mode not in get_args(Mode):
            raise PipelineError(f"mode={mode!r} is not valid: use {', '.join(get_args(Mode))}.")
        if not len(source):
            raise PipelineError("The source holds no images. Check its path and file extensions.")
        if isinstance(transform, str | os.PathLike):
            from ..config import load

            transform = load(transform)
        pipe = T.Compose([] if transform is None else transform)
        composed = list(_composes(pipe))
        if seed is None:
            seed = next((inner.seed for inner in composed if inner.seed is not None), 0)
        self.seed = whole_number("seed", seed)
        self.pipe = pipe.replace(seed=self.seed, threads=1)
        self.source, self.mode, self.layout, self.cache = source, mode, layout, cache
        self.stack, self._skip = stack, skip
        self._srgb = srgb
        self._whole = pipe.mixes or any(inner.same_on_batch for inner in composed)

    def batch(self, indices: Array, epoch: int, keyed: bool = True) -> Batch:
        """Begin a batch. If it is not `keyed`, its draws are counted instead."""
        batch = Batch(indices, epoch, keyed, self.stack)
        labels = self.source.labels
        if self.source.array is not None and labels is not None:
            stacked = isinstance(labels, np.ndarray)
            batch.labels = labels[indices] if stacked else [labels[i] for i in indices.tolist()]
        return batch

    def tasks(self, count: int, workers: int) -> list[range]:
        """Divide a batch's rows into stretches that can be filled independently."""
        size = min(-(-count // max(workers, 1)), _MOST_ROWS)
        if self.source.array is not None:
            size = max(size, _ARRAY_BYTES // max(self.source.array[0].nbytes, 1))
        size = count if self._whole else size
        return [range(first, min(first + size, count)) for first in range(0, count, size)]

    def complete(self, batch: Batch) -> Batch:
        """Fill a whole batch on this thread."""
        for rows in self.tasks(len(batch.indices), 1):
            self.fill(batch, rows)
        return batch

    def fill(self, batch: Batch, rows: range) -> None:
        """Fill one of the `tasks`."""
        array = self.source.array
        if array is not None and not self._whole:
            indices = batch.indices[rows.start : rows.stop]
            if self._together(batch, rows, array[indices], f"item {indices[0]}"):
                return
        held = [each for row in rows if not batch.abandoned and (each := self._read(batch, row))]
        if batch.abandoned or not held:
            return
        images = [each.data for each in held]
        if self._whole:
            self._across(batch, held)
        elif len(held) < len(rows) or not self._together(batch, rows, images, held[0].name):
            for each in held:
                self._alone(batch, *each)

    def _read(self, batch: Batch, row: int) -> _Held | None:
        """Give a row's pixels, unless the row is done with: finished on the spot, or skipped."""
        index = batch.indices.item(row)
        try:
            item = self.source[index]
            batch.labels[row] = item.label
            if isinstance(item.data, ImageFile):
                return self._read_file(batch, row, str(item.data), item)
            if isinstance(item.data, bytes):
                return self._read_file(batch, row, f"item {index}", item)
            return _Held(row, f"item {index}", item.data)
        except (ImageError, DatasetError) as error:
            if not self._skip:
                raise
            batch.failures[row] = error.with_traceback(None)
            return None

    def _read_file(self, batch: Batch, row: int, name: str, item: Item) -> _Held | None:
        file, cache = item.data, self.cache
        key = key_of(file, self.mode, self._srgb) if cache and isinstance(file, ImageFile) else None
        image = cache.get(key) if cache and key else None
        if image is None:
            content = file if isinstance(file, bytes) else file.read()
            header = open_image(content, name, keep_profile=not self._srgb)
            size = prod(header.shape(self.mode)) * header.dtype.itemsize
            if cache and key and cache.has_room(size):
                cache.put(key, image := header.decode(self.mode))
            elif self._whole:
                image = header.decode(self.mode)
            else:
                return self._decode_needed(batch, row, header, item)
        return _Held(row, name, item.annotate(image) if item.annotate else image)

    def _decode_needed(self, batch: Batch, row: int, header: Header, item: Item) -> None:
        """Draw from the header, decode what that plan reads, and transform it while it is warm."""
        shape, name = header.shape(self.mode), header.name
        record = None
        with suppress(T.TransformError):  # It comes again below, and gets the file's name.
            record = self.pipe.draw_ahead(
                shape, header.dtype, key=batch.keys(row), epoch=batch.epoch
            )
        # Whether a damaged file is skipped must not depend on the crop.
        window: Any = record.window if record and not self._skip else None
        image = header.decode(self.mode, window)
        data = item.annotate(image) if item.annotate else image
        if record is None:
            return self._alone(batch, row, name, data)
        out = batch.space(row, record.output_shape, record.output_dtype, name)
        try:
            result = record.replay(data, out)
        except T.TransformError as error:
            raise T.TransformError(f"{name}: {error}") from None
        return batch.store(row, result, name, in_place=out is not None)

    def _alone(self, batch: Batch, row: int, name: str, data: Any) -> None:
        try:
            result = self.pipe(data, key=batch.keys(row), epoch=batch.epoch, layout=self.layout)
        except T.TransformError as error:
            raise T.TransformError(f"{name}: {error}") from None
        batch.store(row, result, name)

    def _together(self, batch: Batch, rows: range, images: Any, name: str) -> bool:
        """Plan plain arrays in one go and write them in place; tell whether that could be done."""
        if not self.stack or self.layout:
            return False
        if isinstance(images, list) and any(
            type(image) is not np.ndarray or image.ndim != 3 for image in images
        ):
            return False
        part = slice(rows.start, rows.stop)
        try:
            if kind := self.pipe.fixed_output([images[0].shape], images[0].dtype):
                out = batch.space(part, *kind, name)
                self.pipe(images, key=batch.keys(part), epoch=batch.epoch, out=out)
        except T.TransformError:  # Going one at a time finds the sample at fault.
            return False
        return kind is not None

    def _across(self, batch: Batch, held: list[_Held]) -> None:
        """Run a pipeline that needs the whole batch in one call."""
        rows, names, images = (list(column) for column in zip(*held, strict=True))
        labels = gathered([batch.labels[row] for row in rows], True) if self.pipe.mixes else None
        extras = () if labels is None else (labels,)
        try:
            result = self.pipe(
                images, *extras, key=batch.keys(rows), epoch=batch.epoch, layout=self.layout
            )
        except T.TransformError as error:
            raise T.TransformError(f"The batch that begins with {names[0]}: {error}") from None
        if extras:
            result, labels = result
            batch.labels = [None] * len(batch.indices)
            for row, label in zip(rows, labels, strict=True):
                batch.labels[row] = label
        batch.take(result, rows, names)


def _composes(step: Any) -> Iterator[T.Compose]:
    if isinstance(step, T.Compose):
        yield step
    for child in getattr(step, "transforms", ()):
        yield from _composes(child)
