"""The progress display of `run` and `convert`."""

from __future__ import annotations

import time

from rich import progress
from rich.text import Text

from ..runner import Failure, Watcher
from .terminal import console, printable, say

LOG_SECONDS = 30  # between lines of progress where there is no terminal


class _Rate(progress.ProgressColumn):
    def render(self, task: progress.Task) -> Text:
        return Text(f"{task.speed:,.0f}/s" if task.speed else "", "progress.data.speed")


class Display(Watcher):
    """A bar in a terminal; in a log, a line now and then."""

    def __init__(self) -> None:
        self._bar = progress.Progress(
            progress.SpinnerColumn("line" if console(True).options.ascii_only else "dots"),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            _Rate(),
            progress.TimeRemainingColumn(compact=True),
            console=console(True),
            transient=True,
            redirect_stdout=False,
            disable=not console(True).is_interactive,
        )
        self._task = self._bar.add_task("", total=None)
        self._done = self._total = 0
        self._update_at = 0.0

    def __enter__(self) -> Display:
        self._bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def note(self, text: str) -> None:
        say(printable(text))

    def start(self, sources: int) -> None:
        self._total = sources
        self._bar.update(self._task, total=sources)
        self._update_at = time.monotonic() + LOG_SECONDS * self._bar.disable

    def advance(self, sources: int) -> None:
        self._done += sources
        if (now := time.monotonic()) < self._update_at:
            return
        self._update_at = now + (LOG_SECONDS if self._bar.disable else 0.05)
        self._bar.update(self._task, completed=self._done)
        if self._bar.disable:
            say(f"{self._done:,} of {self._total:,} done")

    def fail(self, failure: Failure) -> None:
        say(printable(failure.message), label="Failed:", style="red")

    def foresee(self, source: str, output: str, replaces: bool) -> None:
        self.__exit__()  # the list goes to standard output, past the bar
        print(printable(f"{source} -> {output}{' (replaces it)' * replaces}"))
