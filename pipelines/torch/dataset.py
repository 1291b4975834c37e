"""The loader's samples, for a `DataLoader`."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Unpack

import numpy as np
import torch
from torch.utils.data._utils.collate import default_collate_fn_map

from ..datasets import Choices, Kind
from ..errors import PipelineError
from ..images import Mode
from ..loader.cache import Form, MemoryCache, open_cache
from ..loader.filler import Filler
from ..loader.gathering import gathered
from ..loader.opening import open_source
from ..loader.options import Options
from ..loader.padding import Padding
from ..loader.reading import Reader
from .indices import Index, Request, request_of
from .tensors import to_tensors


class Example(tuple[Any, Any]):
    """An image and its label. It remembers its batch, so that collating need copy nothing."""

    batch: Any = None
    row = 0
    padding: Padding | None = None
    unmixed: "tuple[Dataset, Request] | None" = None
    """Where it came from, if it was made alone by a pipeline that works across a batch."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Example, (tuple(self),)


def _collate(examples: Sequence[Example], **_: Any) -> list[Any]:
    examples = _mixed(examples)
    if padding := examples[0].padding:
        parts, labels = zip(*examples, strict=True)
        by_branch = isinstance(parts[0], dict) and {n: [e[n] for e in parts] for n in parts[0]}
        return list(to_tensors(padding.stacked(by_branch or parts, list(labels))))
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


def _mixed(examples: Sequence[Example]) -> list[Example]:
    """ConcatDataset asks for one sample at a time, so each part's are made again, together."""
    result, groups = list(examples), dict[tuple[Dataset, int | None], dict[int, Request]]()
    for row, example in enumerate(examples):
        if origin := getattr(example, "unmixed", None):
            dataset, request = origin
            groups.setdefault((dataset, request.epoch), {})[row] = request
    for (dataset, _), requests in groups.items():
        if len(requests) > 1:
            for row, example in zip(requests, dataset._made([*requests.values()]), strict=True):
                result[row] = example
    return result


class Dataset(torch.utils.data.Dataset[Example]):
    """What `Loader` yields, sample by sample, for a `DataLoader`. The arguments are `Loader`'s.

    An index is `(epoch, index)`, as `Sampler` gives it, and then fixes the draw. A plain index
    gets a new draw every time. What concerns the order, such as `weights`, is for the sampler.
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
        columns: Mapping[str, Any] | None = None,
        classes: Sequence[str] | None = None,
        dataset: Kind = "auto",
        split: str | None = None,
        seed: int | None = None,
        mode: Mode = "rgb",
        srgb: bool = True,
        layout: str | None = None,
        max_side: int | None = None,
        stack: bool | Literal["pad"] = True,
        **choices: Unpack[Choices],
    ) -> None:
        options = Options(classes, dataset, split, choices, stack, columns, mode, layout)
        opened = open_source(source, labels, options)
        reader = Reader.of(opened, options, srgb, max_side)
        kept = open_cache(cache, cache_size, cache_as, reader.form_for)
        if isinstance(kept, MemoryCache):
            raise PipelineError(
                "Every worker would fill a memory cache of its own. Give cache= a folder, which "
                "they share; one in /dev/shm lies in memory."
            )
        self._filler = Filler(reader._replace(cache=kept), transform, seed, stack, skip=False)
        self.classes, self.seed = list(opened.classes), self._filler.seed
        self._source = opened
        # If this only reads files in the usual way, a loader that is given it reads them itself.
        is_plain = transform is None and (layout, max_side, mode, srgb) == (None, None, "rgb", True)
        self._plain_source = opened if is_plain else None

    @property
    def labels(self) -> Any:
        return self._source.labels

    @property
    def paths(self) -> list[str] | None:
        return self._source.paths

    def __len__(self) -> int:
        return len(self._filler)

    def __getitem__(self, index: Index) -> Example:
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Sequence[Index]) -> list[Example]:
        """Make a whole batch in one block of memory."""
        requests = list(map(request_of, indices))
        if len({request.epoch for request in requests}) != 1:
            return [self[index] for index in indices]
        examples = self._made(requests)
        if len(requests) == 1 and self._filler.takes_whole_batches:
            examples[0].unmixed = self, requests[0]
        return examples

    def _made(self, requests: Sequence[Request]) -> list[Example]:
        numbers = np.array([range(len(self))[request.number] for request in requests])
        epoch, copies = requests[0].epoch, np.array([request.copy for request in requests])
        batch = self._filler.batch(numbers, epoch or 0, epoch is not None, copies)
        images, labels = self._filler.complete(batch).result()
        images = each = to_tensors(images)
        if isinstance(images, dict):
            each = [{name: images[name][row] for name in images} for row in range(len(labels))]
        examples = [Example(pair) for pair in zip(each, labels, strict=True)]
        for row, example in enumerate(examples):
            example.batch, example.row, example.padding = images, row, batch.padding
        return examples
