"""What a run tells its caller, as it goes and at the end."""

from __future__ import annotations

import warnings
from collections import Counter
from dataclasses import dataclass, field

from .job import Failure


@dataclass
class Summary:
    """The outcome of a run. In a dry run, `written` counts what would be written."""

    seed: int | None = None  # the seed that was used, or None if the pipeline is not random
    written: int = 0  # the images, arrays or tars written; label files are not counted
    up_to_date: int = 0  # the outputs of an earlier run that needed nothing
    bytes_before: int = 0  # the size of the sources that were done
    bytes_after: int = 0  # the size of what was written for them, without labels
    passed: int = 0  # how many of those written passed through unchanged, as val and test do
    objects: int = 0  # the labelled objects in the images written
    lost: int = 0  # the objects that a step cut out of an image; not counted for tiles
    undescribed: list[str] = field(default_factory=list)
    """Images that earlier jobs left in a dataset, and that its label files do not describe."""
    failures: list[Failure] = field(default_factory=list)
    """Each file that could not be done, with its `source` path and a `message`."""
    skipped: Counter[str] = field(default_factory=Counter)
    """How many files were not read, by extension or reason."""
    notes: Counter[str] = field(default_factory=Counter)
    """Remarks on what was changed or left out, each with the number of files that it applies to."""
    seconds: float = 0.0  # how long the run took

    @property
    def ok(self) -> bool:
        """Whether every source was done."""
        return not self.failures


class Watcher:
    """Hears of a run's progress, from one thread at a time. Subclass it to show some."""

    def note(self, text: str) -> None:
        """Something that the user should know now."""

    def start(self, sources: int) -> None:
        """The work is planned: this many sources are to be done."""

    def advance(self, sources: int) -> None:
        """This many more have been dealt with."""

    def fail(self, failure: Failure) -> None:
        """A source could not be done. It is also in the summary."""
        warnings.warn(failure.message, stacklevel=1)

    def foresee(self, source: str, output: str, replaces: bool) -> None:
        """A dry run would write this output."""
