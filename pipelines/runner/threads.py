"""The local engine: tasks on threads. Decoders and kernels release the GIL.

A thread takes several small files through each stage together: it reads them all, then plans,
renders and writes them all. Code that has just run is still in the processor's caches.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator

from .job import PAUSE, Event, Job, Task
from .pacing import Pacer
from .tasks import perform

_GROUP_FILES, _GROUP_BYTES = 16, 1 << 21


def run_on_threads(
    job: Job, tasks: Iterator[Task], count: int, report: Callable[[Event], None], *, workers: int
) -> None:
    """Perform the tasks, calling `report` from one thread at a time.

    An interrupt or an error lets each thread record the file it is writing, and is then raised.
    """
    pacer = Pacer(workers)
    drawing, reporting = threading.Lock(), threading.Lock()
    errors: list[BaseException] = []
    # Remote files go singly, each on a thread of its own, so that their requests overlap.
    groups = _grouped(tasks, count, workers, 1 if job.extra_threads else _GROUP_FILES)

    def work(finished: threading.Event) -> None:
        try:
            while not pacer.stopped:
                with drawing:
                    group = next(groups, None)
                if group is None:
                    return
                for event in _in_step(job, group, pacer):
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


def _grouped(tasks: Iterator[Task], count: int, workers: int, most: int) -> Iterator[list[Task]]:
    """Groups get smaller towards the end, so that several workers finish together."""
    group, size = list[Task](), 0
    for number, task in enumerate(tasks):
        share = (count - number) // (2 * workers) if workers > 1 else count // 4
        if group and size + task.file[0] > _GROUP_BYTES:
            yield group
            group, size = [], 0
        group.append(task)
        size += task.file[0]
        if len(group) >= min(most, share) or size >= _GROUP_BYTES:
            yield group
            group, size = [], 0
    yield from [group] if group else ()


def _in_step(job: Job, tasks: list[Task], pacer: Pacer) -> Iterator[Event]:
    """Let each task go on to its next pause in turn, until all are done."""
    running = [perform(job, task, pacer) for task in tasks]
    try:
        while running:
            paused = []
            for events in running:
                for event in events:
                    if event is PAUSE:
                        paused.append(events)
                        break
                    yield event
            running = paused
    finally:
        for events in running:  # After an error, they give back the memory that they hold.
            events.close()


def _wait(events: list[threading.Event]) -> None:
    """Wake now and then, because on Windows Ctrl-C does not end a wait."""
    for event in events:
        while not event.wait(0.2):
            pass
