"""What Linux's control groups allow this process, as in a container or a SLURM job."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

_MEMBERSHIP, _MOUNT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


@cache
def cpu_quotas() -> list[int]:
    """Each limit on processor time, in cores, rounded up."""
    found = [*_numbers("cpu", "cpu.max"), *_numbers("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return [-(-quota // period) for quota, period in found if quota > 0]


def memory_limits() -> list[int]:
    """Each limit on memory, in bytes."""
    names = ("memory.max", "memory.high", "memory.limit_in_bytes")
    return [limit for name in names for (limit,) in _numbers("memory", name)]


def _numbers(controller: str, *files: str) -> Iterator[list[int]]:
    """What these files hold in each group that has them. A group without a limit says "max"."""
    for folder in _groups(controller):
        with suppress(OSError, ValueError):
            yield [int(word) for name in files for word in (folder / name).read_bytes().split()]


def _groups(controller: str) -> Iterator[Path]:
    """This process's group and those above it, whose limits hold too."""
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text("utf-8", "surrogateescape").splitlines():
            _, controllers, group = line.split(":", 2)
            # Version 2 has one tree, and names no controller. Version 1 has a tree for each.
            if not controllers or controller in controllers.split(","):
                own = PurePosixPath(group.lstrip("/"))
                tree = _MOUNT / controller if controllers else _MOUNT
                yield from (tree / each for each in (own, *own.parents))
