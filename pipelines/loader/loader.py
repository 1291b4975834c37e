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
from .batch import Batch, gathered
from .cache import Form, open_cache
from .filler import Filler
from .opening import Finding, open_source
from .order import Order, place, ranks_here, whole_number
from .reading import Reader

STATE_VERSION = 1
_MOST_DEFAULT_WORKERS = 8
_THREAD_NAME = "gluonaug-loader"

Batches: TypeAlias = Generator[tuple[Any, Any], None, None]


class Loader:
    """Yields `(images, labels)`. Sample i of epoch e is `transform(image, key=i, epoch=e)`.

    `source` is a folder of class folders or with a labelled dataset, a list of paths, an NHWC
    array, or anything that can be indexed. `transform` is a pipeline, or a config's path or name.
    docs/training.md describes the other arguments.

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
        classes: Sequence[str] | None = None,
        dataset: Kind = "auto",
        split: str | None = None,
        mode: Mode = "rgb",
        srgb: bool = True,
        layout: str | None = None,
        seed: int | None = None,
        drop_last: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
        pad: bool = True,
        on_error: Literal["raise", "skip"] = "raise",
        stack: bool = True,
        prefetch: int = 2,
        thread_safe: bool = False,
        **choices: Unpack[Choices],
    ) -> None:
        if on_error not in ("raise", "skip"):
            raise PipelineError(f'on_error={on_error!r} is not valid: use "raise" or "skip".')
        if workers is None:
            workers = min(max(support.cpu_count() // ranks_here(), 1), _MOST_DEFAULT_WORKERS)
        self.batch_size = whole_number("batch_size", batch_size, 1)
        self.workers = whole_number("workers", workers, 0, 1024)
        self.prefetch = whole_number("prefetch", prefetch, 1)
        self.drop_last = bool(drop_last)
        rank, world_size = place(rank, world_size)
        opened = open_source(
            source, labels, Finding(classes, dataset, split, choices, stack), mode, thread_safe
        )
        reader = Reader(opened, mode, srgb, layout)
        reader = reader._replace(cache=open_cache(cache, cache_size, cache_as, reader.form_for))
        self._filler = Filler(reader, transform, seed, stack, skip=on_error == "skip")
        seed, samples = self._filler.seed, len(self._filler)
        self._order = Order(samples, bool(shuffle), seed, rank, world_size, bool(pad))
        if self.drop_last and -(-samples // world_size) < self.batch_size:
            raise PipelineError(
                f"drop_last=True leaves no batch of {batch_size} from {len(self._order)} samples. "
                "Use a smaller batch_size."
            )
        self.classes = list(opened.classes)
        """The names of the classes, by number."""
        self.skipped: dict[int, str] = {}
        """Why each sample was skipped, by its index."""
        self._position = self._upcoming = (0, 0)

    def __len__(self) -> int:
        """The number of batches that this rank gets in an epoch."""
        whole, rest = divmod(len(self._order), self.batch_size)
        return whole + bool(rest and not self.drop_last)

    def __iter__(self) -> Batches:
        """Go through the next epoch, or the rest of one that `load_state_dict` resumed."""
        return self.epoch(*self._upcoming)

    def indices(self, epoch: int) -> list[int]:
        """Give the source's indices in the order in which this rank gets them."""
        order = self._order.of(whole_number("epoch", epoch))
        indices: list[int] = order[: len(self) * self.batch_size].tolist()
        return indices

    def epoch(self, epoch: int, start: int = 0) -> Batches:
        """Yield the batches of an epoch, from batch number `start` on."""
        epoch, start = whole_number("epoch", epoch), whole_number("start", start, 0, len(self))
        self._move_to(epoch, start)
        self._upcoming = (epoch + 1, 0)
        return self._batches(epoch, start)

    def state_dict(self) -> dict[str, Any]:
        """Say which batch comes next, in plain values that JSON or `torch.save` can store."""
        epoch, batch = self._position
        return {"version": STATE_VERSION, "epoch": epoch, "batch": batch, **self._settings()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Have the next iteration go on from where `state` was taken, on any rank."""
        if not isinstance(state, Mapping) or not {"version", "epoch", "batch"} <= set(state):
            raise PipelineError("This is not a loader's state. Pass what state_dict() gave.")
        if state["version"] != STATE_VERSION:
            raise PipelineError(
                f"The state has format version {state['version']!r}. Upgrade gluonaug to read it."
            )
        for name, value in self._settings().items():
            if state.get(name) != value:
                raise PipelineError(
                    f"The state was saved with {name}={state.get(name)!r}, but this loader has "
                    f"{value!r}. Make them agree, or begin an epoch afresh with loader.epoch(n)."
                )
        self._move_to(whole_number("epoch", state["epoch"]), whole_number("batch", state["batch"]))
        self._upcoming = self._position

    def _settings(self) -> dict[str, Any]:
        """What a position means nothing without."""
        order = {name: value for name, value in vars(self._order).items() if name != "rank"}
        return {**order, "batch_size": self.batch_size, "drop_last": self.drop_last}

    def _move_to(self, epoch: int, batch: int) -> None:
        self._position = (epoch, batch) if batch < len(self) else (epoch + 1, 0)

    def _batches(self, epoch: int, start: int) -> Batches:
        order, size, numbers = self._order.of(epoch), self.batch_size, range(start, len(self))
        blank = (self._filler.batch(order[n * size : (n + 1) * size], epoch) for n in numbers)
        with closing(self._ahead(blank) if self.workers else self._in_turn(blank)) as filled:
            for number, batch in enumerate(filled, start):
                result = self._result(batch)
                self._move_to(epoch, number + 1)
                if result:
                    yield result
                del batch, result  # so that the memory can be lent again

    def _result(self, batch: Batch) -> tuple[Any, Any] | None:
        """Give what the user gets; None if every sample was skipped."""
        for _ in range(self._order.samples):
            self._report(batch)
            images, labels = batch.result()
            if len(labels):
                return images, gathered(labels, self._filler.stack)
            if self._order.world_size == 1 or not self._order.pad:
                break
            # The other ranks would wait for this batch forever, so it is padded with a repeat.
            following = (batch.indices[-1:] + 1) % self._order.samples
            batch = self._filler.complete(self._filler.batch(following, batch.epoch))
        return None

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
        threads = ThreadPoolExecutor(self.workers, _THREAD_NAME)

        def oldest() -> Batch:
            for task in pending[0][1]:
                task.result()
            return pending.popleft()[0]

        try:
            for batch in batches:
                tasks = filler.tasks(len(batch.indices), self.workers)
                pending.append((batch, [threads.submit(filler.fill, batch, t) for t in tasks]))
                if len(pending) > max(self.prefetch, self.workers // len(tasks)):
                    yield oldest()
            while pending:
                yield oldest()
        finally:
            for batch, _ in pending:
                batch.abandoned = True
            # The garbage collector may close this generator on one of the threads themselves.
            inside = threading.current_thread().name.startswith(_THREAD_NAME)
            threads.shutdown(wait=not inside, cancel_futures=True)
