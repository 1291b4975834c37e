"""What the planner hands to an engine, and what comes back. All of it pickles."""

from __future__ import annotations

import errno
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ... import transforms as T
from ..config import OutputSettings
from ..errors import PipelineError
from ..storage import Storage
from .manifest import Row
from .naming import Name

if TYPE_CHECKING:
    from ..datasets import Dataset


@dataclass(frozen=True)
class Job:
    """The same for every task of a run."""

    id: str
    pipe: T.Compose
    settings: OutputSettings
    input: Storage
    output: Storage
    dataset: Dataset | None
    ignores_labels: bool
    overwrite: bool
    unpack: bool
    identities: np.ndarray  # of the input files, sorted
    extra_threads: int  # beyond the workers, to wait on remote storage

    @property
    def copies(self) -> int:
        return self.settings.copies or 1

    @cached_property
    def pipe_with_alpha(self) -> T.Compose:
        return self.pipe.replace(alpha=True)

    def is_input(self, output_path: str) -> bool:
        """Whether a path in the output is also one of the inputs, under whatever name."""
        file = self.output.stat(output_path)
        if file is None:
            return False
        place = np.searchsorted(self.identities, file.identity)
        return bool(place < len(self.identities) and self.identities[place] == file.identity)


class Task(NamedTuple):
    """One image, one tar, or the images to pack into one tar."""

    source: str
    stamp: str
    names: dict[int, Name]  # of the copies that are to be made; a tar has only copy 0
    ours: dict[str, int]  # the checksums of earlier outputs, which may be replaced
    members: tuple[Task, ...] = ()

    @property
    def size(self) -> int:
        """The number of input files."""
        return len(self.members) or 1


class Failure(NamedTuple):
    """A source that could not be done. The message names it."""

    source: str
    message: str


class Note(NamedTuple):
    """Something to tell at the end, with the number of files that it applies to."""

    text: str
    file: str = ""  # to name at once, if the user should have a look at it


class Finished(NamedTuple):
    """This many more sources have been dealt with."""

    sources: int


Event = Row | Failure | Note | Finished


class Fatal(PipelineError):
    """No further task can succeed, so the run stops."""


def check_space(error: OSError, output: Storage) -> None:
    """Stop the run if the error means a full disk."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        raise Fatal(
            f"The disk is full ({error.strerror}) while writing {output.name}. What is there is "
            "complete. Make room, then repeat the command to do the rest."
        ) from None
