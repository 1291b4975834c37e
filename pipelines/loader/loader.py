"""The loader: epochs, positions within them, and the threads that work ahead."""

import logging
import os
import threading
from collections import deque
from collections.abc import Generator, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from typing import Any, Literal, TypeAlias, Unpack

from ...transforms import support
from ..datasets import Choices, Kind
from ..errors import PipelineError
from ..images import Mode
from .batch import Batch
from .cache import Form, open_cache
from .filler import Filler
from .gathering import gathered
from .opening import open_source
from .options import Options
from .order import Order, whole_number
from .ranks import Place, cores_of_rank
from .reading import Reader
from .sampling import sampled

STATE_VERSION = 1
_MOST_DEFAULT_WORKERS = 8
_THREAD_NAME = "gluonaug-loader"

Batches: TypeAlias = Generator[tuple[Any, Any], None, None]


class Loader:
    """Yields `(images, labels)`. Sample i of epoch e is `transform(image, key=i, epoch=e)`.

    `source` is a folder of class folders or with a labelled dataset, a table, shards, a list of
    paths, an NHWC array, or anything that can be indexed. `transform` is a pipeline, or a config's
    path or name. docs/sources.md and docs/training.md describe the other arguments.

    >>> import numpy as np
    >>> from gluonaug import transforms as T
    >>> images, labels = np.zeros((10, 8, 8, 3), np.uint8), np.arange(10)
    >>> loader = Loader(images, T.RandomCrop(4), labels=labels, batch_size=6, shuffle=False)
    >>> [(batch.shape, classes.tolist()) for batch, classes in loader]
    [((6, 4, 4, 3), [0, 1, 2, 3, 4, 5]), ((4, 4, 4, 3), [6, 7, 8, 9])]
    """

    def __init__(
        self,
        source: Any,
        transform: Any = None,
        batch_size: int = 64,
        shuffle: bool = True,
        workers: int | None = None,
        cache: bool | str | os.PathLike[str] | None = None,
        *,
        cache_size: int | str | None = None,
        cache_as: Form | Literal["auto"] = "auto",
        labels: Any = None,
        columns: Mapping[str, Any] | None = None,
        classes: Sequence[str] | None = None,
        dataset: Kind = "auto",
        split: str | None = None,
        mode: Mode = "rgb",
        srgb: bool = True,
        layout: str | None = None,
        max_side: int | None = None,
        seed: int | None = None,
        weights: Any = None,
        repeats: int = 1,
        subset: Any = None,
        drop_last: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
        pad: bool = True,
        on_error: Literal["raise", "skip"] = "raise",
        stack: bool | Literal["pad"] = True,
        prefetch: int = 2,
        thread_safe: bool = False,
        device: Any = None,
        **choices: Unpack[Choices],
    ) -> None:
        if on_error not in ("raise", "skip"):
            raise PipelineError(f'on_error={on_error!r} is not valid: use "raise" or "skip".')
        self.batch_size = whole_number("batch_size", batch_size, 1)
        self.workers = workers
        self.prefetch = whole_number("prefetch", prefetch, 1)
        self.drop_last = bool(drop_last)
        self._place = Place(rank, world_size)
        options = Options(
            classes, dataset, split, choices, stack, columns, mode, layout, thread_safe
        )
        self._source = opened = open_source(source, labels, options)
        reader = Reader.of(opened, options, srgb, max_side)
        reader = reader._replace(cache=open_cache(cache, cache_size, cache_as, reader.form_for))
        self._filler = Filler(reader, transform, seed, stack, on_error == "skip", _feed(device))
        self._cache = reader.cache
        order = Order(len(self._filler), bool(shuffle), self._filler.seed, bool(pad))
        rows = self._filler.rows
        self._order = sampled(order, rows, lambda: opened.labels, subset, weights, repeats)
        self._require_a_batch(self._place.now())
        self.classes = list(opened.classes)
        """The names of the classes, by number."""
        self.skipped: dict[int, str] = {}
        """Why each sample was skipped, by its index."""
        self._position = self._upcoming = (0, 0)
        self._resumed_size: int | None = None
        """The world size of a state that has been loaded, until its epoch begins."""

    @property
    def labels(self) -> Any:
        """Each sample's label in the source's order, or None if only reading it would tell."""
        return self._source.labels

    @property
    def paths(self) -> list[str] | None:
        """Each sample's file in the source's order, or None if the source does not say."""
        return self._source.paths

    @property
    def workers(self) -> int:
        """The number of threads. By default it follows this rank's share of the cores."""
        if self._workers is None:
            return min(cores_of_rank(), _MOST_DEFAULT_WORKERS)
        return self._workers

    @workers.setter
    def workers(self, count: int | None) -> None:
        self._workers = None if count is None else whole_number("workers", count, 0, 1024)

    # Lightning and many scripts call `loader.sampler.set_epoch`, as on a DataLoader.
    sampler = property(lambda self: self)
    batch_sampler = None

    def __len__(self) -> int:
        """The number of batches that this rank gets in an epoch."""
        return self._length(self._place.now())

    def __repr__(self) -> str:
        """What it holds and how it hands that out. No image is read for this."""
        order, launch, pipe = self._order, self._place.now(), self._filler.pipe
        sizes = {"samples": len(order.members), "classes": len(self.classes), "batches": len(self)}
        settings = {"batch_size": self.batch_size, "shuffle": order.shuffle, "seed": order.seed}
        settings |= {"workers": self.workers}
        if launch.size > 1:
            settings |= {"rank": launch.rank, "world_size": launch.size}
        lines = [
            ", ".join(f"{name}={count}" for name, count in sizes.items() if count),
            ", ".join(f"{name}={value}" for name, value in settings.items()),
            f"transform={pipe[0] if len(pipe) == 1 else pipe.replace(seed=None, threads=None)}",
        ]
        body = "".join(f"\n{line}," for line in lines).replace("\n", "\n    ")
        return f"{type(self).__name__}({body}\n)"

    def __iter__(self) -> Batches:
        """Go through the next epoch, or the rest of one that `load_state_dict` resumed."""
        # As a generator this waits for the first `next`: Lightning makes iterators it never uses.
        if self._resumed_size is not None:
            _require_same("world_size", self._resumed_size, self._place.certain().size)
            self._move_to(*self._upcoming, len(self))
            self._upcoming = self._position
        yield from self.epoch(*self._upcoming)

    def set_epoch(self, epoch: int) -> None:
        """Have the next iteration be this epoch. One that was resumed goes on where it was."""
        if (epoch := whole_number("epoch", epoch)) != self._upcoming[0]:
            self._position = self._upcoming = (epoch, 0)
            self._resumed_size = None

    def indices(self, epoch: int) -> list[int]:
        """Give the source's indices in the order in which this rank gets them."""
        order = self._order.of(whole_number("epoch", epoch), self._place.certain()).indices
        indices: list[int] = order[: len(self) * self.batch_size].tolist()
        return indices

    def epoch(self, epoch: int, start: int = 0) -> Batches:
        """Yield the batches of an epoch, from batch number `start` on."""
        epoch, start = whole_number("epoch", epoch), whole_number("start", start, 0, len(self))
        self._move_to(epoch, start, len(self))
        self._upcoming, self._resumed_size = (epoch + 1, 0), None
        return self._batches(epoch, start)

    def state_dict(self) -> dict[str, Any]:
        """Say which batch comes next, in plain values that JSON or `torch.save` can store."""
        epoch, batch = self._position
        size = self._resumed_size or self._place.now().size
        used = {name: value for name, value in self._settings().items() if value is not None}
        return {
            "version": STATE_VERSION,
            "epoch": epoch,
            "batch": batch,
            "world_size": size,
            **used,
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Have the next iteration go on from where `state` was taken, on any rank."""
        if not isinstance(state, Mapping) or not {"version", "epoch", "batch"} <= set(state):
            raise PipelineError("This is not a loader's state. Pass what state_dict() gave.")
        if state["version"] != STATE_VERSION:
            raise PipelineError(
                f"The state has format version {state['version']!r}. Upgrade gluonaug to read it."
            )
        for name, value in self._settings().items():
            _require_same(name, state.get(name), value)
        size = whole_number("world_size", state.get("world_size"), 1)
        if not self._place.is_open:
            _require_same("world_size", size, self._place.now().size)
        epoch, batch = whole_number("epoch", state["epoch"]), whole_number("batch", state["batch"])
        self._move_to(epoch, batch, len(self))
        self._upcoming, self._resumed_size = self._position, size

    def _settings(self) -> dict[str, Any]:
        """What a position means nothing without, besides the world size."""
        own = {"batch_size": self.batch_size, "drop_last": self.drop_last}
        return self._order.settings() | own

    def _length(self, launch: support.Launch) -> int:
        whole, rest = divmod(self._order.count(launch), self.batch_size)
        return whole + bool(rest and not self.drop_last)

    def _require_a_batch(self, launch: support.Launch) -> None:
        if not self._length(launch._replace(rank=0)):
            raise PipelineError(
                f"drop_last=True leaves no batch of {self.batch_size} from "
                f"{self._order.count(launch)} samples. Use a smaller batch_size."
            )

    def _move_to(self, epoch: int, batch: int, length: int) -> None:
        self._position = (epoch, batch) if batch < length else (epoch + 1, 0)

    def _batches(self, epoch: int, start: int) -> Batches:
        launch, was_open = self._place.certain(), self._place.is_open
        self._require_a_batch(launch)
        if self._cache:
            self._cache.settle()
        if self._filler.feed:
            self._filler.feed.begin_epoch()
        indices, copies = self._order.of(epoch, launch)
        length, size, is_empty = self._length(launch), self.batch_size, True
        parts = (slice(number * size, (number + 1) * size) for number in range(start, length))
        blank = (self._filler.batch(indices[part], epoch, copies=copies[part]) for part in parts)
        with closing(self._ahead(blank) if self.workers else self._in_turn(blank)) as filled:
            for number, batch in enumerate(filled, start):
                if was_open and support.process_group() and self._place.now() != launch:
                    raise PipelineError(
                        "This epoch began before the ranks were started, so each of them would "
                        "get all of it. Begin to iterate once the process group is made."
                    )
                result = self._result(batch, must_yield=launch.size > 1 and self._order.pad)
                self._move_to(epoch, number + 1, length)
                if result:
                    is_empty = False
                    yield result
                del batch, result  # so that the memory can be lent again
        if is_empty and length and not start:
            raise self._all_skipped(epoch, indices.item(0))

    def _result(self, batch: Batch, must_yield: bool) -> tuple[Any, Any] | None:
        """Give what the user gets; None if every sample was skipped."""
        if (result := self._delivered(batch)) or not must_yield:
            return result
        # The other ranks would wait for this batch forever, so it is padded with a repeat.
        for index in self._order.stand_ins(batch.indices.item(-1))[:, None]:
            stand_in = self._filler.complete(self._filler.batch(index, batch.epoch))
            if result := self._delivered(stand_in):
                return result
        raise self._all_skipped(batch.epoch, batch.indices.item(0))

    def _delivered(self, batch: Batch) -> tuple[Any, Any] | None:
        self._report(batch)
        if feed := self._filler.feed:
            feed.hand_over(batch.images, batch.mark)
        images, labels = batch.result()
        if not len(labels):
            return None
        if batch.padding:
            images, labels = batch.padding.stacked(images, labels)
        else:
            labels = gathered(labels, self._filler.stack)
        return images, feed.labels(labels) if feed else labels

    def _all_skipped(self, epoch: int, first: int) -> PipelineError:
        return PipelineError(
            f"Every sample of epoch {epoch} was skipped, so check that the source is right and "
            f"within reach. The first: {self.skipped[first]}"
        )

    def _report(self, batch: Batch) -> None:
        for row, reason in sorted(batch.failures.items()):
            if (index := batch.indices.item(row)) not in self.skipped:
                self.skipped[index] = reason
                # repr keeps control codes in a file's name from reaching the terminal.
                logging.getLogger("gluonaug").warning("Skipped %s", repr(reason)[1:-1])

    def _in_turn(self, batches: Iterable[Batch]) -> Generator[Batch, None, None]:
        return (self._filler.complete(batch) for batch in batches)

    def _ahead(self, batches: Iterable[Batch]) -> Generator[Batch, None, None]:
        """Keep `prefetch` batches in the making, or as many as it takes to occupy every thread."""
        filler, pending = self._filler, deque[tuple[Batch, list[Future[None]]]]()
        workers = self.workers
        threads = ThreadPoolExecutor(workers, _THREAD_NAME)

        def oldest() -> Batch:
            pending[0][0].is_next.set()
            for task in pending[0][1]:
                task.result()
            batch, _ = pending.popleft()
            if pending:
                pending[0][0].is_next.set()
            return batch

        try:
            for batch in batches:
                tasks = filler.tasks(len(batch.indices), workers)
                pending.append((batch, [threads.submit(filler.fill, batch, t) for t in tasks]))
                if len(pending) > max(self.prefetch, workers // len(tasks)):
                    yield oldest()
            while pending:
                yield oldest()
        finally:
            for batch, _ in pending:
                batch.abandoned = True
                batch.is_next.set()
            # The garbage collector may close this generator on one of the threads themselves.
            inside = threading.current_thread().name.startswith(_THREAD_NAME)
            threads.shutdown(wait=not inside, cancel_futures=True)


def _feed(device: Any) -> Any:
    if device is None:
        return None
    from ..torch.feeding import Feed

    return Feed(device)


def _require_same(name: str, saved: Any, value: Any) -> None:
    if saved != value:
        raise PipelineError(
            f"The state was saved with {name}={saved!r}, but this loader has {value!r}. "
            "Make them agree, or begin an epoch afresh with loader.epoch(n)."
        )
