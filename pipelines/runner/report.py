"""What a run tells its caller, as it goes and at the end."""

from __future__ import annotations

import warnings
from collections import Counter
from dataclasses import dataclass, field

from .job import Failure


@dataclass
class Summary:
    """The outcome of a run. In a dry run, `written` counts what would be written."""

    seed: int | None = None  # None if the pipeline draws nothing
    written: int = 0  # images, arrays or tars; their labels are not counted
    up_to_date: int = 0
    bytes_before: int = 0  # of the sources that were done
    bytes_after: int = 0  # of what was written for them, without labels
    passed: int = 0  # of those written, the ones whose split passed through unchanged
    objects: int = 0  # in the images written
    lost: int = 0  # objects that a step took out of such an image; not counted for tiles
    undescribed: list[str] = field(default_factory=list)
    """Images that earlier jobs left in a dataset, and that its label files do not describe."""
    failures: list[Failure] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)  # files, by extension or reason
    notes: Counter[str] = field(default_factory=Counter)  # how often each remark applies
    seconds: float = 0.0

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
