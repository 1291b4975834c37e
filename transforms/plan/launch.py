"""This process's place among the ranks of a job, as its process group or its launcher has it."""

import os
import re
import sys
from typing import Any, NamedTuple


class Launch(NamedTuple):
    rank: int
    size: int


class _Launcher(NamedTuple):
    """The variables in which a launcher gives the rank, the size, and the ranks on this machine."""

    rank: str
    size: str
    local_size: str


_TORCHRUN = _Launcher("RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE")
# A batch script has SLURM_PROCID and SLURM_NTASKS too, though it runs alone. Only srun makes steps.
_SRUN = _Launcher("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE")
_LAUNCHERS = (
    _TORCHRUN,
    _Launcher("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"),
    _Launcher("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE"),
    _Launcher("PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"),
    _SRUN,
)
"""The innermost comes first: srun may start mpirun, and either may start torchrun."""


def process_group() -> Any:
    """`torch.distributed`, if this process has joined a group, and otherwise None."""
    distributed = sys.modules.get("torch.distributed")
    is_initialized = getattr(distributed, "is_initialized", None)  # Some builds have no groups.
    return distributed if is_initialized and is_initialized() else None


def launched() -> Launch | None:
    """None for a process that nothing has made a rank, or not yet."""
    if group := process_group():
        return Launch(group.get_rank(), group.get_world_size())
    if launcher := _launcher():
        return Launch(_number(launcher.rank), _number(launcher.size))
    return None


def any_rank() -> int:
    """A number that tells ranks apart, even where their count is unknown."""
    if launch := launched():
        return launch.rank
    return next(filter(None, map(_number, (*(each.rank for each in _LAUNCHERS), "LOCAL_RANK"))), 0)


def doubt_about_ranks() -> str | None:
    """Say why the variables leave open whether this process is one rank of several."""
    if process_group():
        return None
    if launcher := _launcher():
        # A shell from `srun --pty` is task 0 of several, and hands its variables down.
        is_first = _number(launcher.rank) == 0 and _number(launcher.size) > 1
        if launcher is _SRUN and is_first and "SLURM_PTY_PORT" in os.environ:
            return "this is SLURM's task 0 of several, but in an interactive shell"
        return None
    # Lightning sets NODE_RANK in place of RANK, and has made a group by the time that it trains.
    if _number("WORLD_SIZE") > 1 and "NODE_RANK" not in os.environ:
        return "WORLD_SIZE is set without RANK"
    lone = next((each for each in _LAUNCHERS if _number(each.rank)), None)
    return f"{lone.rank} is set without {lone.size}" if lone else None


def ranks_here() -> int:
    """Count the ranks that share this machine. Where that is unknown, err on the high side."""
    launcher = _launcher()
    if stated := _number("LOCAL_WORLD_SIZE"):
        return stated
    size = launch.size if (launch := launched()) else max(_number("WORLD_SIZE"), 1)
    if launcher and _number(launcher.size) == size and launcher.local_size in os.environ:
        # SLURM writes 4(x2),3 for two machines with four tasks and one with three.
        counts = re.findall(r"(?:^|,)(\d+)", os.environ[launcher.local_size])
        return max([1, *map(int, counts)])
    # Lightning and `torch.multiprocessing.spawn` do not say, but start at most a rank for each GPU.
    torch = sys.modules.get("torch")
    gpus = torch.cuda.device_count() if torch and size > 1 else 0
    return min(size, gpus) if gpus > 1 else size


def has_own_cores() -> bool:
    """Whether the launcher is one that binds each rank to its share of the cores."""
    launcher, launch = _launcher(), launched()
    return bool(
        launcher and launcher != _TORCHRUN and launch and launch.size == _number(launcher.size)
    )


def _launcher() -> _Launcher | None:
    found = (each for each in _LAUNCHERS if os.environ.get(each.rank, "").isdecimal())
    return next((each for each in found if _number(each.size)), None)


def _number(name: str) -> int:
    value = os.environ.get(name, "")
    return int(value) if value.isdecimal() else 0
