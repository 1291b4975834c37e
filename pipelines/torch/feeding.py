"""`Loader(device=...)`: batches are begun on the host, and finished on a torch device."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

import numpy as np
import torch

from ...transforms import support
from ..errors import PipelineError
from .tensors import for_losses

_ON_THE_HOST = ("sizes", "lengths")
"""Programs slice by these, which would make them wait for the device."""


class Feed:
    """The way to a device. On CUDA, batches are made on a stream of their own, beside training."""

    def __init__(self, device: Any) -> None:
        with _naming(device):
            self._wanted = self.device = torch.device(device)

    def begin_epoch(self) -> None:
        """A bare "cuda" means the caller's own, and a rank may choose that late."""
        with _naming(str(self._wanted)):
            self.device = torch.empty(0, device=self._wanted).device
        _side_stream(self.device)  # Threads that asked at once could each make their own.

    def aside(self) -> AbstractContextManager[Any]:
        """Work for the device that is begun in here does not hold up the caller's."""
        stream = _side_stream(self.device)
        return nullcontext() if stream is None else torch.cuda.stream(stream)

    def mark(self) -> Any:
        """The point that the work in `aside` has reached."""
        stream = _side_stream(self.device)
        return None if stream is None else stream.record_event()

    def hand_over(self, images: Any, mark: Any) -> None:
        """Let the caller's stream use images that were made up to `mark`."""
        if mark is not None:
            stream = torch.cuda.current_stream(self.device)
            stream.wait_event(mark)
            for tensor in _tensors_in(images):
                tensor.record_stream(stream)  # Or its memory could be lent again too early.

    def labels(self, labels: Any, field: str | None = None) -> Any:
        """Classes and masks go to the device. Objects stay, as each image has arrays of its own."""
        if isinstance(labels, dict):
            return {
                name: value if name in _ON_THE_HOST else self.labels(value, name)
                for name, value in labels.items()
            }
        if not isinstance(labels, np.ndarray) or labels.dtype.kind not in "biufc":
            return labels
        return support.to_device(for_losses(labels, field), self.device)


@cache
def _side_stream(device: torch.device) -> Any:
    """One for all loaders and epochs, since each stream keeps a pool of memory to itself."""
    return torch.cuda.Stream(device) if device.type == "cuda" else None  # type: ignore[no-untyped-call]


@contextmanager
def _naming(device: object) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        reason = str(error).partition("\n")[0]
        raise PipelineError(
            f"device={device!r} cannot be used, so name another or leave it out: {reason}"
        ) from None


def _tensors_in(images: Any) -> Iterator[torch.Tensor]:
    if isinstance(images, dict | list):
        for part in images.values() if isinstance(images, dict) else images:
            yield from _tensors_in(part)
    else:
        yield images
