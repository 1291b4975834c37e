"""Fill the rows of a batch: read, decode and transform, by the quickest way that is open."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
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
from .sources import ImageFile, Item, Labelled, Source

_UNREADABLE = (ImageError, DatasetError)

_MOST_ROWS = 64
"""Of one task. Planning costs much the same for one sample as for this many."""
_ARRAY_BYTES = 1 << 21
"""What a task takes of an array at least, so that small images are not all overhead."""
_OPENED_BYTES = 1 << 23
"""Files are opened and planned in groups of about this size."""


class _Held(NamedTuple):
    """An image or `Sample` that waits to be transformed along with its neighbours."""

    row: int
    name: str
    data: Any


class _Opened(NamedTuple):
    """A file that waits to be decoded as far as its plan needs."""

    row: int
    header: Header
    item: Item
    size: int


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
        # Nested, a leading Normalize does not take images for CHW.
        pipe = T.Compose(T.Compose([] if transform is None else transform))
        if isinstance(source, Labelled):
            source.dataset.check(pipe)
        composed = list(_composes(pipe))
        if seed is None:
            seed = next((inner.seed for inner in composed if inner.seed is not None), 0)
        self.seed = whole_number("seed", seed)
        self.source, self.mode, self.layout, self.cache = source, mode, layout, cache
        self.stack, self.mixes, self._srgb, self._skip = stack, pipe.mixes, srgb, skip
        # Steps across samples wait for a full batch. Where it pays, the steps before them do not.
        self._whole = pipe.replace(seed=self.seed, threads=1)
        head = None if layout or source.array is not None else self._whole.before_mixing()
        self._each, self._split = head or self._whole, head is not None
        self._at_once = not head and (pipe.mixes or any(inner.same_on_batch for inner in composed))
        self._stacks_rows = _fixes_size(head) if head else stack

    def batch(self, indices: Array, epoch: int, keyed: bool = True) -> Batch:
        """Begin a batch. If it is not `keyed`, its draws are counted instead."""
        batch = Batch(indices, epoch, keyed, self._stacks_rows)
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
        size = count if self._at_once else size
        return [range(first, min(first + size, count)) for first in range(0, count, size)]

    def complete(self, batch: Batch) -> Batch:
        """Fill a whole batch on this thread."""
        for rows in self.tasks(len(batch.indices), 1):
            self.fill(batch, rows)
        return batch

    def fill(self, batch: Batch, rows: range) -> None:
        """Fill one of the `tasks`."""
        if (array := self.source.array) is not None:
            indices = batch.indices[rows.start : rows.stop]
            if self._at_once:
                return self._mix(batch, self._whole, array[indices], batch.labels)
            if self._together(batch, rows, array[indices], f"item {indices[0]}"):
                return None
        held = self._read_all(batch, rows)
        images = [each.data for each in held]
        if batch.abandoned:
            return None
        if self._at_once:
            return self._mix(batch, self._whole, images, [batch.labels[h.row] for h in held])
        if len(held) < len(rows) or not self._together(batch, rows, images, held[0].name):
            for each in held:
                self._alone(batch, *each)
        return self._finish_mixing(batch, rows, images) if self._split else None

    def _read_all(self, batch: Batch, rows: range) -> list[_Held]:
        """Give the rows that are left to transform; the others are finished or skipped."""
        held, opened, size = [], [], 0
        for row in rows:
            if batch.abandoned:
                break
            try:
                if isinstance(each := self._read(batch, row), _Held):
                    held.append(each)
                else:
                    opened.append(each)
                    size += each.size
            except _UNREADABLE as error:
                self._fail(batch, row, error)
            if size > _OPENED_BYTES or row == rows[-1]:
                self._finish_files(batch, opened)
                opened, size = [], 0
        return held

    def _fail(self, batch: Batch, row: int, error: PipelineError) -> None:
        if not self._skip:
            raise error
        batch.failures[row] = str(error)

    def _read(self, batch: Batch, row: int) -> _Held | _Opened:
        index, cache = batch.indices.item(row), self.cache
        data, batch.labels[row], annotate = item = self.source[index]
        name = str(data) if isinstance(data, ImageFile) else f"item {index}"
        if isinstance(data, T.Sample) and item.label is not None:
            raise PipelineError(f"Item {index} is a Sample, so put its label into that.")
        if not isinstance(data, ImageFile | bytes):
            return _Held(row, name, data)
        key = key_of(data, self.mode, self._srgb) if cache and isinstance(data, ImageFile) else None
        image = cache.get(key) if cache and key else None
        if image is None:
            content = data if isinstance(data, bytes) else data.read()
            header = open_image(content, name, keep_profile=not self._srgb)
            if (
                cache
                and key
                and cache.has_room(prod(header.shape(self.mode)) * header.dtype.itemsize)
            ):
                cache.put(key, image := header.decode(self.mode))
            elif self._at_once:
                image = header.decode(self.mode)
            else:
                return _Opened(row, header, item, len(content))
        return _Held(row, name, annotate(image) if annotate else image)

    def _finish_files(self, batch: Batch, files: list[_Opened]) -> None:
        """Draw from the headers, decode what each plan reads, and transform it while it is warm."""
        for _, header, *_ in files:
            batch.note_source(header.shape(self.mode), header.dtype)
        if not files or self._pull(batch, files):
            return
        for file in files:
            row, header, record = file.row, file.header, None
            with suppress(T.TransformError):  # It comes again, unless the file is skipped.
                record = self._each.draw_ahead(
                    header.shape(self.mode), header.dtype, key=batch.keys(row), epoch=batch.epoch
                )
            if (data := self._decode(batch, file, record and record.window)) is None:
                continue
            if record is None:
                self._alone(batch, row, header.name, data)
                continue
            out = batch.space(row, record.output_shape, record.output_dtype, header.name)
            with _about(header.name):
                batch.store(row, record.replay(data, out), header.name, in_place=out is not None)

    def _pull(self, batch: Batch, files: list[_Opened]) -> bool:
        """Plan adjacent files without objects or masks in one go; tell whether that was done."""
        rows, first = range(files[0].row, files[-1].row + 1), files[0].header
        alike = all(file.header.dtype == first.dtype and not file.item.annotate for file in files)
        if not alike or len(rows) > len(files):
            return False

        def fetch(index: int, window: Any) -> Any:
            return self._decode(batch, files[index], window)

        shapes = [file.header.shape(self.mode) for file in files]
        call = partial(self._each.pull, fetch, shapes, first.dtype)
        return self._in_place(batch, rows, call, shapes[0], first.dtype, first.name)

    def _decode(self, batch: Batch, file: _Opened, window: Any) -> Any:
        """Give an image or a `Sample`, or None if it is skipped or no longer wanted."""
        if batch.abandoned:
            return None
        try:
            # Whether a damaged file is skipped must not depend on the crop.
            image = file.header.decode(self.mode, None if self._skip else window)
            return file.item.annotate(image) if file.item.annotate else image
        except _UNREADABLE as error:
            self._fail(batch, file.row, error)
            return None

    def _alone(self, batch: Batch, row: int, name: str, data: Any) -> None:
        with _about(name):
            result = self._each(data, key=batch.keys(row), epoch=batch.epoch, layout=self.layout)
        batch.store(row, result, name)

    def _together(self, batch: Batch, rows: range, images: Any, name: str) -> bool:
        """Plan plain arrays in one go; tell whether that could be done."""
        plain = not isinstance(images, list) or all(
            type(image) is np.ndarray and image.ndim == 3 for image in images
        )
        call = partial(self._each, images)
        return plain and self._in_place(batch, rows, call, images[0].shape, images[0].dtype, name)

    def _in_place(
        self, batch: Batch, rows: range, call: Any, shape: Any, dtype: Any, name: str
    ) -> bool:
        """Have `call` fill these rows, if their result follows from the first one's source."""
        if not self._stacks_rows or self.layout:
            return False
        part = slice(rows.start, rows.stop)
        try:
            if kind := self._each.fixed_output([shape], dtype):
                call(key=batch.keys(part), epoch=batch.epoch, out=batch.space(part, *kind, name))
        except T.TransformError:  # Going one at a time finds the sample at fault.
            return False
        return kind is not None

    def _finish_mixing(self, batch: Batch, rows: range, held: list[Any]) -> None:
        for data in held:
            image = np.asarray(data.image if isinstance(data, T.Sample) else data)
            batch.note_source(image.shape, image.dtype)
        if batch.count_filled(rows):
            images, labels = batch.result()
            if labels and isinstance(labels[0], T.Sample):
                images, labels = labels, []
            rest = partial(self._whole.finish_mixing, sources=batch.sources.values())
            self._mix(batch, rest, images, labels)

    def _mix(self, batch: Batch, call: Callable[..., Any], images: Any, labels: Any) -> None:
        """Run the steps that need the whole batch in one call."""
        if not len(images):
            return
        labels = gathered(labels, stack=True) if self.mixes else None
        options = {"layout": self.layout} if self.layout else {}
        extras = () if labels is None else (labels,)
        with _about(f"The batch that begins with item {batch.indices[0]}"):
            result = call(images, *extras, key=batch.keys(batch.rows), epoch=batch.epoch, **options)
        images, labels = result if extras else (result, None)
        batch.replace(images, labels, self.stack)


@contextmanager
def _about(name: str) -> Iterator[None]:
    try:
        yield
    except T.TransformError as error:
        raise T.TransformError(f"{name}: {error}") from None


def _fixes_size(pipe: T.Compose) -> bool:
    with suppress(T.TransformError):
        return pipe.fixed_output([(1200, 1600, 3), (9001, 7003, 3)], np.uint8) is not None
    return False


def _composes(step: Any) -> Iterator[T.Compose]:
    if isinstance(step, T.Compose):
        yield step
    for child in getattr(step, "transforms", ()):
        yield from _composes(child)
