"""The local engine: tasks on threads. Decoders and kernels release the GIL."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator

from .job import Event, Job, Task
from .pacing import Pacer
from .tasks import perform


def run_on_threads(
    job: Job, tasks: Iterator[Task], count: int, report: Callable[[Event], None], *, workers: int
) -> None:
    """Perform the tasks, calling `report` from one thread at a time.

    An interrupt or an error lets each thread record the file it is writing, and is then raised.
    """
    pacer = Pacer(workers)
    drawing, reporting = threading.Lock(), threading.Lock()
    errors: list[BaseException] = []

    def work(finished: threading.Event) -> None:
        try:
            while not pacer.stopped:
                with drawing:
                    task = next(tasks, None)
                if task is None:
                    return
                for event in perform(job, task, pacer):
                    with reporting:
                        report(event)
        except BaseException as error:
            errors.append(error)
            pacer.stopped = True
        finally:
            finished.set()

    # Events rather than `join`, which takes a thread for finished once it has been interrupted.
    started: list[threading.Event] = []
    try:
        for _ in range(min(count, workers + job.extra_threads)):
            finished = threading.Event()
            threading.Thread(target=work, args=[finished], daemon=True).start()
            started.append(finished)
        _wait(started)
    finally:
        pacer.stopped = True
        _wait(started)
    if errors:
        raise errors[0]


def _wait(events: list[threading.Event]) -> None:
    """Wake now and then, because on Windows Ctrl-C does not end a wait."""
    for event in events:
        while not event.wait(0.2):
            pass
