"""Refusing a job whose folders the output disk would take for one, such as `Cat` and `cat`."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import combinations

from ..datasets.names import folder_of
from ..errors import PipelineError
from ..storage import Storage
from .job import Job, Task
from .naming import fold
from .tars import DamagedTar, TarSample, is_tar, read_samples

# Two spellings for each way in which disks differ: letter case, Unicode form and trailing dots.
_SPELLINGS = [("a", "A"), ("\u00e9", "e\u0301"), ("a", "a.")]


def check_folders(output: Storage, paths: Iterable[str]) -> None:
    """Refuse to write files at these paths if two of their folders would merge."""
    folders: set[str] = set()
    for folder in set(map(folder_of, paths)):
        while folder and folder not in folders:
            folders.add(folder)
            folder = folder_of(folder)
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for above, _, name in (folder.rpartition("/") for folder in sorted(folders)):
        alike[above, fold(name.upper()).rstrip(". ")].append(name)
    confuses = cache(output.confuses)
    for (above, _), names in alike.items():
        for one, other in combinations(names, 2):
            if confuses(one, other):
                raise _clash(output, *(f"{above}/{name}".lstrip("/") for name in (one, other)))


def check_unpacked_folders(job: Job, tasks: Iterable[Task], loose: Iterable[str]) -> None:
    """Do the same for the members of tars. That reads each tar twice, but only on such a disk."""
    if any(job.output.confuses(*pair) for pair in _SPELLINGS):
        members = (path for task in tasks if is_tar(task.source) for path in _members(job, task))
        check_folders(job.output, (path for paths in (members, loose) for path in paths))


def _members(job: Job, task: Task) -> Iterator[str]:
    (name,) = task.names.values()
    is_plain = task.source.lower().endswith(".tar")  # then the headers are enough
    # A damaged tar fails in its turn, and the others are still done.
    with contextlib.suppress(OSError, DamagedTar), job.input.open(task.source) as stream:
        for sample in read_samples(stream, (lambda field: False) if is_plain else None):
            if isinstance(sample, TarSample):
                yield f"{name.stem}/{sample.key}"


def _clash(output: Storage, one: str, other: str) -> PipelineError:
    show = ascii if fold(one) == fold(other) and one.lower() != other.lower() else repr
    return PipelineError(
        f"The folders {show(one)} and {show(other)} would become one in {output.name}, whose disk "
        "does not tell such names apart, and their files would be mixed. Rename one of them, or "
        "write to a bucket or a disk that is case-sensitive."
    )
