"""The loader's order, for a `DataLoader`."""

from collections.abc import Iterator, Sized
from typing import Any

import numpy as np
from torch.utils.data import ConcatDataset, DistributedSampler, Subset

from ..errors import PipelineError
from ..images.pixels import Array
from ..loader.callers import epoch_that_lightning_prepares, is_called_by_lightning
from ..loader.order import Order, whole_number
from ..loader.ranks import Place
from ..loader.sampling import sampled
from .dataset import Dataset
from .indices import Dated, DatedLookup, Index, Request


class Sampler(DistributedSampler[Index]):
    """Gives a `DataLoader` the order and the draws of a `Loader` with the same arguments.

    It yields `(epoch, index)`, so that the epoch reaches the workers. Where an epoch can hold a
    sample twice, a third number counts its earlier copies. Each pass is the next epoch, unless
    `set_epoch` says otherwise. `seed` is by default the dataset's.

    It shares out an epoch between ranks, so Lightning adds no sampler of its own. `dataset` may
    also be a `Subset` or a `ConcatDataset`; a subset's `indices` are then replaced by an equal list
    that passes the epoch on.
    """

    def __init__(
        self,
        dataset: Sized,
        shuffle: bool = True,
        *,
        seed: int | None = None,
        weights: Any = None,
        repeats: int = 1,
        subset: Any = None,
        rank: int | None = None,
        world_size: int | None = None,
        pad: bool = True,
    ) -> None:
        ours = _datasets_in(dataset)
        if seed is None:
            seed = ours[0].seed if ours else 0
        self.seed, self.shuffle = whole_number("seed", seed), bool(shuffle)
        self._is_wrapped = isinstance(dataset, Subset | ConcatDataset)
        keys = _innermost_indices(dataset) if self._is_wrapped else None
        order = Order(len(dataset), self.shuffle, self.seed, bool(pad), keys=keys)
        if isinstance(dataset, Dataset):
            rows, labels = dataset._filler.rows, lambda: dataset._source.labels
        else:
            rows, labels = np.arange(len(dataset)), lambda: _labels_of(dataset)
        self._order = sampled(order, rows, labels, subset, weights, repeats)
        self._place = Place(rank, world_size)
        self.epoch = self._start = 0
        self._foreseen: int | None = None  # the epoch that began before Lightning named it
        _let_epochs_through(dataset)

    @property
    def rank(self) -> int:  # type: ignore[override]
        return self._place.now().rank

    @property
    def num_replicas(self) -> int:  # type: ignore[override]
        return self._place.now().size

    def set_epoch(self, epoch: int, start: int = 0) -> None:
        """Have the next pass be this epoch, without this rank's first `start` samples."""
        foreseen, self._foreseen = self._foreseen, None
        if foreseen not in (None, epoch) and is_called_by_lightning():
            raise PipelineError(
                f"Lightning began to read epoch {foreseen} from the DataLoader's workers, and now "
                f"calls it epoch {epoch}. Give Lightning a pipelines.Loader, or set num_workers=0."
            )
        self.epoch, self._start = whole_number("epoch", epoch), whole_number("start", start)

    def __len__(self) -> int:
        return self._order.count(self._place.now())

    def __iter__(self) -> Iterator[Index]:
        # As a generator this waits for the first `next`: DataLoader makes iterators it never uses.
        foreseen = self._foreseen = epoch_that_lightning_prepares()
        if foreseen is not None and foreseen != self.epoch:
            self.epoch, self._start = foreseen, 0
        epoch, start, has_copies = self.epoch, self._start, self._order.has_copies
        indices, copies = self._order.of(epoch, self._place.certain())
        self.epoch, self._start = epoch + 1, 0
        for index, copy in zip(indices[start:].tolist(), copies[start:].tolist(), strict=True):
            if self._is_wrapped:
                yield Dated.of(Request(epoch, index, copy))
            else:
                yield (epoch, index, copy) if has_copies else (epoch, index)


def _parts(dataset: Any) -> list[Any]:
    if isinstance(dataset, ConcatDataset):
        return dataset.datasets
    return [dataset.dataset] if isinstance(dataset, Subset) else []


def _datasets_in(dataset: Any) -> list[Dataset]:
    if isinstance(dataset, Dataset):
        return [dataset]
    return [each for part in _parts(dataset) for each in _datasets_in(part)]


def _let_epochs_through(dataset: Any) -> None:
    """A Subset has no hook for this, so its indices become an equal list that passes them on."""
    if isinstance(dataset, Subset) and _datasets_in(dataset):
        dataset.indices = DatedLookup(np.asarray(dataset.indices).tolist())
    for part in _parts(dataset):
        _let_epochs_through(part)


def _as_wrapped(dataset: Any, columns: list[Array]) -> Array:
    """Arrange a value for each sample of the parts as the wrapper arranges the samples."""
    whole = np.concatenate(columns)
    return whole[np.asarray(dataset.indices, int)] if isinstance(dataset, Subset) else whole


def _innermost_indices(dataset: Any) -> Array:
    if parts := _parts(dataset):
        return _as_wrapped(dataset, list(map(_innermost_indices, parts)))
    return np.arange(len(dataset))


def _labels_of(dataset: Any) -> Array | None:
    """Give each sample's label, or None if some are unknown."""
    if isinstance(dataset, Dataset) and (labels := dataset._source.labels) is not None:
        return np.fromiter(labels, object)[dataset._filler.rows]
    parts = _parts(dataset)
    known = [labels for labels in map(_labels_of, parts) if labels is not None]
    return _as_wrapped(dataset, known) if parts and len(known) == len(parts) else None
