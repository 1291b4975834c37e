"""Fill the rows of a batch: read the headers, plan, then decode and transform each image."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from ... import transforms as T
from ...transforms import support
from ..config import load
from ..errors import DatasetError, ImageError, PipelineError
from ..images import Mode
from ..images.pixels import Array
from ..storage import REQUESTS_IN_FLIGHT
from .batch import Batch
from .clips import open_clip
from .gathering import gathered
from .order import whole_number
from .padding import Padding
from .reading import Opened, Reader
from .sources import taken
from .tiles import Tiles

if TYPE_CHECKING:
    from ..torch.feeding import Feed

_UNREADABLE = (ImageError, DatasetError)
_OpenRow = Callable[[int, bool], Opened]

_MOST_ROWS = 64
"""Of one task. Planning costs much the same for one sample as for this many."""
_ARRAY_BYTES = 1 << 21
"""What a task takes of an array at least, so that small images are not all overhead."""
_OPENED_BYTES = 1 << 24
"""Files are opened and planned in groups of about this size."""
_MOST_OPENED_BYTES = 1 << 28
"""Where a whole batch is planned at once, files beyond this are read twice and not held."""


class Filler:
    """Sample i of epoch e is `pipe(image, key=i, epoch=e)`, or else one tile of that."""

    def __init__(
        self,
        reader: Reader,
        transform: Any,
        seed: int | None,
        stack: bool | str,
        skip: bool,
        feed: "Feed | None" = None,
    ) -> None:
        source, mode = reader.source, reader.mode
        if mode not in get_args(Mode):
            raise PipelineError(f"mode={mode!r} is not valid: use {', '.join(get_args(Mode))}.")
        if isinstance(stack, str) and stack != "pad":
            raise PipelineError(f'stack={stack!r} is not valid: use True, False or "pad".')
        if not len(source):
            raise PipelineError("The source holds no images. Check its path and file extensions.")
        if isinstance(transform, str | os.PathLike):
            transform = load(transform)
        pipe = T.Compose([] if transform is None else transform)
        source.prepare(pipe)
        self.seed = whole_number(
            "seed", support.setting_of(pipe, "seed") or 0 if seed is None else seed
        )
        self.pipe = pipe = pipe.replace(seed=self.seed, threads=1)
        self._reader, self._skip, self.pads = reader, skip, stack == "pad"
        self.stack = bool(stack) and not self.pads
        self.feed = feed
        self._at_once = bool(feed) or support.takes_whole_batches(pipe)
        has_tiles = isinstance(support.splitter(pipe), T.Tile) and not reader.has_clips
        self._tiles = Tiles(reader, pipe, skip) if has_tiles else None
        self._array = None if self._tiles else source.array
        if self._array is not None and reader.shrinker:
            self._array = None
        if self._array is not None:
            self._like = reader.open(0)
            self._refuse_positions(self._like)

    def __len__(self) -> int:
        return len(self._tiles.images if self._tiles else self._reader.source)

    @property
    def rows(self) -> Array:
        """The source's row for each sample. The tiles of an image share one."""
        return self._tiles.images if self._tiles else np.arange(len(self))

    @property
    def takes_whole_batches(self) -> bool:
        return self._at_once

    def batch(
        self, indices: Array, epoch: int, keyed: bool = True, copies: Array | None = None
    ) -> Batch:
        """Begin a batch. If it is not `keyed`, its draws are counted instead."""
        batch = Batch(indices, epoch, keyed, self.stack)
        batch.copies = copies
        if self._array is not None and (labels := self._reader.source.labels) is not None:
            batch.labels = taken(labels, indices)
        return batch

    def tasks(self, count: int, workers: int) -> list[range]:
        """Divide a batch's rows into stretches that can be filled independently."""
        size = min(-(-count // max(workers, 1)), _MOST_ROWS)
        if self._array is not None:
            size = max(size, _ARRAY_BYTES // max(self._array[0].nbytes, 1))
        size = count if self._at_once else size
        return [range(first, min(first + size, count)) for first in range(0, count, size)]

    def complete(self, batch: Batch) -> Batch:
        """Fill a whole batch on this thread."""
        batch.is_next.set()
        for rows in self.tasks(len(batch.indices), 1):
            self.fill(batch, rows)
        return batch

    def fill(self, batch: Batch, rows: range) -> None:
        """Fill one of the `tasks`."""
        if not self.feed:
            return self._fill_rows(batch, rows)
        with self.feed.aside():
            self._fill_rows(batch, rows)
            batch.mark = self.feed.mark()
        return None

    def _fill_rows(self, batch: Batch, rows: range) -> None:
        if self._array is not None:
            indices = batch.indices[rows.start : rows.stop]
            self._transform(batch, rows, [self._like] * len(rows), self._array[indices])
            return
        if self._reader.source.is_remote and not self._tiles:
            with self._opening_at_once(batch, rows) as open_row:
                self._fill(batch, rows, open_row)
        else:
            self._fill(batch, rows, partial(self._open, batch))

    @contextmanager
    def _opening_at_once(self, batch: Batch, rows: range) -> Iterator[_OpenRow]:
        """A request is mostly waiting, so many are sent ahead of the row whose turn it is."""
        if self._reader.cache:
            self._reader.cache.attach()
        threads = ThreadPoolExecutor(REQUESTS_IN_FLIGHT, "gluonaug-request")
        waiting, pending = iter(rows), dict[int, Future[Opened]]()

        def open_row(row: int, keeps_content: bool) -> Opened:
            for ahead in islice(waiting, 2 * REQUESTS_IN_FLIGHT - len(pending)):
                pending[ahead] = threads.submit(self._open, batch, ahead, keeps_content)
            return pending.pop(row).result()

        try:
            yield open_row
        finally:
            threads.shutdown(cancel_futures=True)

    def _fill(self, batch: Batch, rows: range, open_row: _OpenRow) -> None:
        opened: dict[int, Opened] = {}
        size = 0
        for row in rows:
            if batch.abandoned:
                return
            try:
                opened[row] = each = open_row(row, size < _MOST_OPENED_BYTES)
                batch.labels[row], size = each.label, size + each.size
            except _UNREADABLE as error:
                self._fail(batch, row, error)
            if row == rows[-1] or (size > _OPENED_BYTES and not self._at_once):
                self._finish(batch, opened)
                opened, size = {}, 0

    def _open(self, batch: Batch, row: int, keeps_content: bool) -> Opened:
        index = batch.indices.item(row)
        if self._tiles:
            opened = self._tiles.open(self._tiles.images.item(index), batch.epoch)
        elif self._reader.has_clips:
            opened = open_clip(self._reader, index, bool(support.splitter(self.pipe)))
        else:
            opened = self._reader.open(index, keeps_content)
        if type(opened.label) not in support.PLAIN_LABELS:
            self._refuse_positions(opened)
        return opened

    def _refuse_positions(self, opened: Opened) -> None:
        """A plain label comes back untouched, so a mask or boxes would no longer fit the image."""
        height, width, channels = (*opened.shape, 1)[:3]
        is_picture = hasattr(opened.label, "getpixel")  # of any size, as for super-resolution
        placed = is_picture or support.holds_positions(opened.label, width, height)
        if placed and support.motion(self.pipe, channels, opened.dtype).moves:
            raise PipelineError(
                f"{opened.name}: its label is a mask or holds boxes or points, which would not "
                "move with the image. Have the source give T.Sample(image, mask=..., boxes=...), "
                "or name those of a table or of dicts in columns=."
            )

    def _fail(self, batch: Batch, row: int, error: PipelineError) -> None:
        if not self._skip:
            raise error from error.__cause__
        batch.failures[row] = str(error)

    def _finish(self, batch: Batch, opened: dict[int, Opened]) -> None:
        """Transform these rows. After a damaged file they are planned again, without it."""
        try:
            if opened:
                self._transform(batch, list(opened), list(opened.values()))
        except _Damaged as damage:
            self._fail(batch, list(opened)[damage.index], damage.error)
            # The later files are tried first, so that one more run will do however many fail.
            for row, item in list(opened.items())[damage.index + 1 :]:
                try:
                    item.decoded()
                except _UNREADABLE as error:
                    self._fail(batch, row, error)
            self._finish(batch, {row: opened[row] for row in opened if row not in batch.failures})
        except _Abandoned:
            pass

    def _transform(
        self, batch: Batch, rows: Sequence[int], items: list[Opened], array: Array | None = None
    ) -> None:
        indices, views = batch.indices[list(rows)], None
        pipe: Any = self.pipe
        if self.feed:
            pipe = support.on_device(pipe, self.feed.device, batch.is_next.wait)
        if self._tiles:
            indices, views = self._tiles.images[indices], self._tiles.views[indices].tolist()
        keys = indices
        if batch.copies is not None:
            keys = indices + batch.copies[list(rows)] * len(self._reader.source)
        are_files = any(item.decode for item in items)

        def name(number: int) -> str:
            return items[number].name if array is None else f"item {indices[number]}"

        layout = "HWC" if are_files else self._reader.layout or "HWC"
        draw: Any = {"key": keys if batch.keyed else None, "epoch": batch.epoch}
        try:
            extras, out = self._extras(batch, rows), None
            if self._reader.has_clips:
                results = pipe([item.data for item in items], *extras, **draw, layout=f"NT{layout}")
            else:
                shapes, dtypes = [item.shape for item in items], [item.dtype for item in items]
                plan = pipe.plan_batch(shapes, dtypes, **draw, layout=layout, views=views)
                out = None if self.feed else batch.space(rows, plan.stacked, name(0))
                images: Any = array
                if are_files:
                    images = _Decoding(batch, items, plan)
                elif array is None or (not (plan.stacked and self.stack) and not pipe.mixes):
                    images = [item.data for item in items] if array is None else list(array)
                results = pipe.run_plan(plan, images, *extras, out=out)
            if self.pads and not batch.padding:
                layouts = support.result_layouts(pipe, items[0].shape, items[0].dtype, layout)
                batch.padding = Padding(layouts, self._reader.has_clips)
        except T.TransformError as error:
            place = f"The batch with {name(0)}" if error.sample is None else name(error.sample)
            raise T.TransformError(f"{place}: {error}") from None
        if extras:
            results, labels = results
            batch.relabel(rows, labels)
        batch.store(rows, results, name, in_place=out is not None)

    def _extras(self, batch: Batch, rows: Sequence[int]) -> list[Any]:
        """Give the labels, if the pipeline changes them."""
        if not (self.pipe.mixes or support.has_tv_tensors(batch.labels)):
            return []
        labels = [batch.labels[row] for row in rows]
        labels = gathered(labels, stack=True) if self.pipe.mixes else labels
        return [] if labels is None else [labels]


class _Abandoned(Exception):
    """Nobody waits for the batch any more."""


class _Damaged(Exception):
    def __init__(self, index: int, error: PipelineError) -> None:
        self.index, self.error = index, error


class _Decoding(Sequence[Any]):
    """Decodes each file when its turn comes, so that it is transformed while it is in the cache."""

    def __init__(self, batch: Batch, items: list[Opened], plan: T.BatchPlan) -> None:
        self._batch, self._items = batch, items
        self._plan = plan if len(plan) == len(items) else None

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        item = self._items[index]
        if self._batch.abandoned:
            raise _Abandoned
        if not item.decode:
            return item.data
        try:
            return item.decode(
                self._plan.window(index) if item.wants_window and self._plan else None
            )
        except _UNREADABLE as error:
            raise _Damaged(index, error) from None
