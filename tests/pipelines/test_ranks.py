"""What launchers say of ranks, and what control groups say of memory and cores."""

import os
import pickle
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from class_folders import write_tree

from gluonaug.pipelines import Loader, PipelineError
from gluonaug.transforms import support
from gluonaug.transforms.cpu.kernels import limits

ALLOCATION = "SLURM_JOB_ID=7 SLURM_NTASKS=4 SLURM_PROCID=0 SLURM_TASKS_PER_NODE=4"
STEP = "SLURM_NTASKS=4 SLURM_STEP_NUM_TASKS=4 SLURM_STEP_TASKS_PER_NODE=3,1"


def numbered(**options):
    return Loader(np.zeros((8, 2, 2, 1), np.uint8), None, 1, False, labels=range(8), **options)


def epoch_of(loader):
    return [labels.item() for _, labels in loader]


@pytest.fixture
def export(monkeypatch):
    return lambda text: [monkeypatch.setenv(*each.split("=")) for each in text.split()]


@pytest.fixture
def join(monkeypatch):
    """Stands in for a process group. test_frameworks.py has real ones."""

    def join(rank, size):
        answers = {"is_available": 1, "is_initialized": 1, "get_rank": rank, "get_world_size": size}
        group = SimpleNamespace(**{name: lambda v=value: v for name, value in answers.items()})
        monkeypatch.setitem(sys.modules, "torch.distributed", group)

    return join


@pytest.mark.parametrize(
    ("variables", "rank", "size", "here"),
    [
        ("RANK=1 WORLD_SIZE=4 LOCAL_WORLD_SIZE=2", 1, 4, 2),
        (f"{STEP} SLURM_PROCID=0", 0, 4, 3),
        (f"{STEP} SLURM_PROCID=3 SLURM_STEP_TASKS_PER_NODE=2(x2)", 3, 4, 2),
        (f"{STEP} SLURM_PROCID=3 RANK=7 WORLD_SIZE=8 LOCAL_WORLD_SIZE=2", 7, 8, 2),
        ("OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2 OMPI_COMM_WORLD_LOCAL_SIZE=1", 1, 2, 1),
        (f"{ALLOCATION} PMI_RANK=2 PMI_SIZE=4 MPI_LOCALNRANKS=4", 2, 4, 4),
        ("MV2_COMM_WORLD_RANK=0 MV2_COMM_WORLD_SIZE=2 MV2_COMM_WORLD_LOCAL_SIZE=2", 0, 2, 2),
        (ALLOCATION, 0, 1, 1),
        (f"{ALLOCATION} SLURM_STEP_NUM_TASKS=1 SLURM_PTY_PORT=1", 0, 1, 1),
        ("RANK=-1 WORLD_SIZE=1", 0, 1, 1),
        ("RANK=first WORLD_SIZE=", 0, 1, 1),
        # Until Lightning has made its group, the ranks that it starts must do as the first did.
        ("LOCAL_RANK=1 NODE_RANK=0 WORLD_SIZE=2", 0, 1, 2),
    ],
)
def test_launchers_are_known_by_their_variables(export, variables, rank, size, here):
    early = numbered()
    export(variables)
    assert epoch_of(early) == epoch_of(numbered()) == list(range(8))[rank::size]
    assert len(early) == 8 // size and support.ranks_here() == here
    assert epoch_of(numbered(world_size=1)) == list(range(8))


@pytest.mark.parametrize(
    "variables",
    ["WORLD_SIZE=2", "RANK=1", "SLURM_PROCID=1", f"{STEP} SLURM_PROCID=0 SLURM_PTY_PORT=1"],
)
def test_where_the_variables_leave_it_open_iterating_raises(export, join, variables):
    export(variables)
    loader = numbered()
    with pytest.raises(PipelineError, match=r"Cannot tell.*world_size=1"):
        epoch_of(loader)
    assert epoch_of(numbered(rank=1, world_size=4)) == [1, 5]
    join(1, 2)
    assert epoch_of(loader) == [1, 3, 5, 7]


def test_an_epoch_that_began_before_the_group_raises(join):
    begun, waiting = iter(numbered()), numbered().epoch(0)
    next(begun)
    join(1, 2)
    assert epoch_of(waiting) == [1, 3, 5, 7]
    with pytest.raises(PipelineError, match="before the ranks were started"):
        next(begun)


def test_a_state_may_be_loaded_before_the_group_is_made(join):
    saved = numbered(rank=0, world_size=2)
    next(saved.epoch(3))
    fitting, lonely, outgrown = numbered(), numbered(), numbered()
    fitting.load_state_dict(saved.state_dict())
    lonely.load_state_dict(saved.state_dict())
    outgrown.load_state_dict(numbered().state_dict())
    assert fitting.state_dict() == saved.state_dict()
    with pytest.raises(PipelineError, match="world_size=2"):
        epoch_of(lonely)
    join(1, 2)
    assert epoch_of(fitting) == [3, 5, 7]
    with pytest.raises(PipelineError, match="world_size=1"):
        epoch_of(outgrown)


def test_an_unused_iterator_takes_no_epoch_and_set_epoch_keeps_a_resume():
    loader = numbered()
    iter(loader)
    next(iter(loader))
    assert (loader.state_dict()["epoch"], loader.state_dict()["batch"]) == (0, 1)
    loader.load_state_dict(state := loader.state_dict())
    loader.sampler.set_epoch(0)
    assert epoch_of(loader) == list(range(1, 8))
    loader.load_state_dict(state)
    loader.set_epoch(5)
    assert epoch_of(loader) == list(range(8)) and loader.state_dict()["epoch"] == 6


@pytest.fixture
def groups(tmp_path, monkeypatch):
    """Lays out control groups on a machine of 64 cores."""

    def lay_out(membership, files):
        for name, text in {"self": membership, **files}.items():
            (tmp_path / "sys" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "sys" / name).write_text(f"{text}\n")
        limits.cpu_quotas.cache_clear()

    monkeypatch.setattr(limits, "_MEMBERSHIP", tmp_path / "sys/self")
    monkeypatch.setattr(limits, "_MOUNT", tmp_path / "sys")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    yield lay_out
    limits.cpu_quotas.cache_clear()


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/slurm/job/step",
            {"slurm/job/memory.max": 4000, "slurm/job/step/memory.max": "max"}
            | {"slurm/cpu.max": "250000 100000", "slurm/job/step/cpu.max": "max 100000"},
        ),
        ("0::/", {"memory.max": 9000, "memory.high": 4000, "cpu.max": "300000 100000"}),
        (
            "4:memory:/job\n2:cpu,cpuacct:/docker/unmounted\n1:cpuset:/other\n0::/",
            {"memory/job/memory.limit_in_bytes": 4000, "memory/memory.limit_in_bytes": 2**63}
            | {"cpu/cpu.cfs_quota_us": 150000, "cpu/cpu.cfs_period_us": 50000}
            | {"cpu/docker/cpu.cfs_quota_us": -1, "cpu/docker/cpu.cfs_period_us": 50000},
        ),
    ],
)
def test_the_tightest_group_sets_memory_and_cores(groups, membership, files):
    groups(membership, files)
    loader = numbered(cache="memory")
    assert support.cpu_count() == loader.workers == 3 and loader._cache.budget == 1000


def test_ranks_that_start_later_divide_memory_and_cores(groups, join, tmp_path):
    groups("0::/", {"memory.max": 4_000_000, "cpu.max": "800000 100000"})
    write_tree(tmp_path / "in")
    loader = Loader(tmp_path / "in", stack=False, cache="memory")
    assert (loader.workers, loader._cache.budget, loader._cache.form) == (8, 1_000_000, "pixels")
    join(0, 4)
    for each in (pickle.loads(pickle.dumps(loader._cache)), list(loader) and loader._cache):
        assert (loader.workers, each.budget, each.form) == (2, 250_000, "jpeg")


def test_cores_that_a_launcher_has_bound_are_not_divided_again(groups, export, monkeypatch):
    groups("0::/", {})
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(6))
    export(f"{STEP} SLURM_PROCID=1")
    assert numbered().workers == 6
    export("RANK=0 WORLD_SIZE=8 LOCAL_WORLD_SIZE=2")
    assert numbered().workers == 3
