"""What the planner hands to an engine, and what comes back. All of it pickles."""

from __future__ import annotations

import errno
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ... import transforms as T
from ...transforms import support
from ..config import OutputSettings
from ..errors import PipelineError
from ..images import Encoding, background_rgb
from ..storage import Storage
from .manifest import ORIGINAL, Row
from .naming import Name

if TYPE_CHECKING:
    from ..datasets import Choices, Export


@dataclass(frozen=True, kw_only=True)
class Job:
    """The same for every task of a run."""

    id: str
    pipe: T.Compose
    settings: OutputSettings
    input: Storage
    output: Storage
    export: Export | None  # writes the labels of loose images
    choices: Choices  # how to read labels
    ignores_labels: bool
    classes: Mapping[str, tuple[str, int]]  # each folder's class and its number, for packing
    keeps_originals: bool
    spares_held_out: bool  # whether samples in a tar's `val` and `test` folders pass through
    keeps_dates: bool
    overwrite: bool
    unpack: bool
    identities: np.ndarray  # every input's `File.identity`, sorted
    extra_threads: int  # beyond the workers, to wait on remote storage
    unchanged: Job | None = None
    """The job without steps, which writes the sources that pass through, and the originals."""

    @cached_property
    def copies(self) -> list[int]:
        """The numbers of the outputs of a source that is transformed."""
        return [*range(self.settings.copies or 1), *[ORIGINAL] * self.keeps_originals]

    def for_copy(self, copy: int) -> Job:
        return self.unchanged if copy < 0 and self.unchanged else self

    def shares(self, copies: Iterable[int]) -> list[tuple[Job, list[int]]]:
        """Divide some copies between this job and the one without steps."""
        if not self.unchanged:
            return [(self, list(copies))]
        groups = groupby(copies, lambda copy: copy < 0)
        return [(self.unchanged if is_kept else self, list(group)) for is_kept, group in groups]

    @cached_property
    def sample_options(self) -> dict[str, Any]:
        return self.export.dataset.options_for(self.pipe) if self.export else {}

    @cached_property
    def may_copy(self) -> bool:
        """Whether an unchanged file may keep its bytes: no format, quality or size is set."""
        asks_size = any(isinstance(s, T.ResizeToFit) for s in support.nested_steps(self.pipe))
        return not (self.settings.format or self.settings.quality or asks_size)

    @cached_property
    def encoding(self) -> Encoding:
        asked = self.settings
        return Encoding(
            asked.quality,
            bool(asked.lossless),
            background_rgb(asked.background),
            asked.metadata or "safe",
            bool(asked.keep_location),
        )

    @cached_property
    def decodes_in_full(self) -> bool:
        return bool(self.settings.full_decode or self.settings.lossless)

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
    names: dict[int, Name]  # of the copies that are to be made; a tar is one, whatever it holds
    ours: dict[str, int]  # the checksums of earlier outputs, which may be replaced
    members: tuple[Task, ...] = ()
    split: str = ""
    labelled: tuple[tuple[set[str], set[str]], ...] = ()
    """Each earlier copy's pictures and label files. Labels go once their pictures are replaced."""
    file: tuple[int, int] = (0, 0)  # the source's size in bytes, and its modification time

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
    times: int = 1


PAUSE = Note("")
"""Tells nothing. A task yields it between stages, so that `threads` lets others catch up."""


class Tally(NamedTuple):
    """So many objects were written with an image, and so many of its source's were lost."""

    objects: int
    lost: int


class Finished(NamedTuple):
    """This many more sources have been dealt with."""

    sources: int
    size: int = 0  # of those that were done, in bytes


Event = Row | Failure | Note | Tally | Finished


class Fatal(PipelineError):
    """No further task can succeed, so the run stops."""


def check_space(error: OSError, output: Storage) -> None:
    """Stop the run if the error means a full disk."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        raise Fatal(
            f"The disk is full ({error.strerror}) while writing {output.name}. What is there is "
            "complete. Make room, then repeat the command to do the rest."
        ) from None
