"""PyTorch: a dataset and a sampler that carry the epoch, and gradients through a pipeline.

Nothing else in gluonaug imports this module, or torch.
"""

import os
from collections.abc import Iterator, Sequence, Sized
from typing import Any, Literal, TypeAlias, Unpack

import numpy as np

try:
    import torch
except ModuleNotFoundError as error:
    raise ModuleNotFoundError('This needs PyTorch: pip install "gluonaug[torch]"') from error
from torch.utils.data._utils.collate import default_collate_fn_map

from .. import transforms as T
from .datasets import Choices, Kind
from .errors import PipelineError
from .images import Mode
from .loader.batch import gathered
from .loader.cache import Form, MemoryCache, open_cache
from .loader.filler import Filler
from .loader.opening import Finding, open_source
from .loader.order import Order, place, whole_number
from .loader.reading import Reader

__all__ = ["Dataset", "Sampler", "differentiable", "to_tensors"]

Index: TypeAlias = int | tuple[int, int]


class Example(tuple[Any, Any]):
    """An image and its label. It remembers its batch, so that collating need copy nothing."""

    batch: Any = None
    row = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Example, (tuple(self),)


def _collate(examples: Sequence[Example], **_: Any) -> list[Any]:
    batch = examples[0].batch
    first = next(iter(batch.values())) if isinstance(batch, dict) else batch
    whole, stack = first is not None and len(first) == len(examples), not isinstance(first, list)
    if not (whole and all(e.batch is batch and e.row == n for n, e in enumerate(examples))):
        images, join = [image for image, _ in examples], torch.stack if stack else list
        named = isinstance(images[0], dict)
        batch = (
            {n: join([each[n] for each in images]) for n in images[0]} if named else join(images)
        )
    labels = gathered([label for _, label in examples], stack)
    return [batch, to_tensors(labels)]


# This is how torch's documentation extends `default_collate` to a new type.
default_collate_fn_map[Example] = _collate


def to_tensors(value: Any) -> Any:
    """Give the arrays in a batch, however it is nested, as tensors on the same memory."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufc":
        return torch.from_numpy(value)
    if isinstance(value, dict):
        return {name: to_tensors(item) for name, item in value.items()}
    return type(value)(map(to_tensors, value)) if type(value) in (list, tuple) else value


class Dataset(torch.utils.data.Dataset[Example]):
    """What `Loader` yields, sample by sample, for a `DataLoader`. The arguments are `Loader`'s.

    An index is `(epoch, index)`, as `Sampler` gives it, and then fixes the draw. A plain index
    gets a new draw every time.
    """

    def __init__(
        self,
        source: Any,
        transform: Any = None,
        *,
        cache: str | os.PathLike[str] | None = None,
        cache_size: int | str | None = None,
        cache_as: Form | Literal["auto"] = "auto",
        labels: Any = None,
        classes: Sequence[str] | None = None,
        dataset: Kind = "auto",
        split: str | None = None,
        seed: int | None = None,
        mode: Mode = "rgb",
        srgb: bool = True,
        layout: str | None = None,
        stack: bool = True,
        **choices: Unpack[Choices],
    ) -> None:
        opened = open_source(
            source,
            labels,
            Finding(classes, dataset, split, choices, stack),
            mode,
            thread_safe=False,
        )
        reader = Reader(opened, mode, srgb, layout)
        kept = open_cache(cache, cache_size, cache_as, reader.form_for)
        if isinstance(kept, MemoryCache):
            raise PipelineError(
                "Every worker would fill a memory cache of its own. Give cache= a folder, which "
                "they share; one in /dev/shm lies in memory."
            )
        self._filler = Filler(reader._replace(cache=kept), transform, seed, stack, skip=False)
        self.classes, self.seed = list(opened.classes), self._filler.seed

    def __len__(self) -> int:
        return len(self._filler)

    def __getitem__(self, index: Index) -> Example:
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Sequence[Index]) -> list[Example]:
        """Make a whole batch in one block of memory."""
        pairs = [each if isinstance(each, tuple | list) else (None, each) for each in indices]
        epochs = {epoch for epoch, _ in pairs}
        if len(epochs) != 1:
            return [self[index] for index in indices]
        numbers, epoch = np.array([range(len(self))[index] for _, index in pairs]), epochs.pop()
        batch = self._filler.batch(numbers, epoch or 0, keyed=epoch is not None)
        images, labels = self._filler.complete(batch).result()
        images = each = to_tensors(images)
        if isinstance(images, dict):
            each = [{name: images[name][row] for name in images} for row in range(len(labels))]
        examples = [Example(pair) for pair in zip(each, labels, strict=True)]
        for row, example in enumerate(examples):
            example.batch, example.row = images, row
        return examples


class Sampler(torch.utils.data.Sampler[tuple[int, int]]):
    """Yields `(epoch, index)` in the order of a `Loader` with the same arguments.

    Each pass is the next epoch, unless `set_epoch` says otherwise.
    """

    def __init__(
        self,
        dataset: Sized,
        shuffle: bool = True,
        *,
        seed: int | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        pad: bool = True,
    ) -> None:
        if seed is None:
            seed = dataset.seed if isinstance(dataset, Dataset) else 0
        seed = whole_number("seed", seed)
        self._order = Order(len(dataset), bool(shuffle), seed, *place(rank, world_size), bool(pad))
        self._upcoming = (0, 0)

    def set_epoch(self, epoch: int, start: int = 0) -> None:
        """Have the next pass be this epoch, without this rank's first `start` samples."""
        self._upcoming = whole_number("epoch", epoch), whole_number("start", start)

    def __len__(self) -> int:
        return len(self._order)

    def __iter__(self) -> Iterator[tuple[int, int]]:
        # As a generator this waits for the first `next`: DataLoader makes iterators it never uses.
        epoch, start = self._upcoming
        self._upcoming = (epoch + 1, 0)
        for index in self._order.of(epoch)[start:].tolist():
            yield epoch, index


class _Recorded(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, images: torch.Tensor, pipe: T.Transform, options: Any) -> Any:
        result, ctx.records = pipe.record(images.detach(), **options)
        ctx.shape = images.shape
        return result

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        if isinstance(ctx.records, T.Record):
            return ctx.records.backward(grad.detach()), None, None
        result = grad.new_empty(ctx.shape)
        for row, record in enumerate(ctx.records):
            result[row] = record.backward(grad[row].detach())
        return result, None, None


def differentiable(
    pipe: T.Transform, images: torch.Tensor, *, layout: str, key: Any = None, epoch: int = 0
) -> torch.Tensor:
    """Transform one image or a batch on the CPU, so that gradients flow back to `images`."""
    options = {"layout": layout, "key": key, "epoch": epoch}
    result: torch.Tensor = _Recorded.apply(images, pipe, options)  # type: ignore[no-untyped-call]
    return result
