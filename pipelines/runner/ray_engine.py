"""The Ray Data engine. The driver plans and keeps the manifest; workers read, render and write."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import itertools
import logging
import os
import pickle
import socket
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

from ..errors import PipelineError
from ..storage import LocalStorage
from .failures import as_failure
from .job import Event, Fatal, Finished, Job, Task
from .recipe import own_classes
from .tars import is_tar
from .threads import run_on_threads

BATCH = 256  # images in one Ray task at most: enough to hide its cost, little to lose or wait for
ATTEMPTS = 5  # at a batch whose workers die; Ray Data itself would try for ever


def require_ray() -> None:
    if not all(map(importlib.util.find_spec, ["ray", "pyarrow"])):
        raise PipelineError("--engine ray needs an extra: pip install 'gluonaug[ray]'")


@contextlib.contextmanager
def loopback_only() -> Iterator[None]:
    """Make the Ray nodes that start within listen on loopback and contact nothing else."""
    settings = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    with mock.patch.dict(os.environ, settings):
        from ray._private import node, ray_constants

        # Ray has no options for these two. It finds its address by routing to a public DNS server.
        # And with usage statistics and the dashboard off, it still starts their process, which
        # asks three clouds' metadata services where it is.
        with (
            mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
            mock.patch.object(node.Node, "start_api_server"),
        ):
            yield


@contextlib.contextmanager
def _connected(address: str | None, workers: int | None) -> Iterator[None]:
    """Use the Ray that the caller has set up, or else join or start one for this run."""
    import ray

    if ray.is_initialized() and not address:
        yield
        return
    address = address or os.environ.get("RAY_ADDRESS") or "local"
    options: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0"))
        if ray.is_initialized():
            raise PipelineError("This process is already connected to Ray; leave out the address.")
        if address == "local":
            stack.enter_context(loopback_only())
            # With no accelerator to describe, Ray asks no metadata service about one.
            options |= {"num_gpus": 0, "resources": {"TPU": 0}}
            options |= {"num_cpus": workers, "include_dashboard": False}
        stack.callback(ray.shutdown)
        try:
            ray.init(address, **options)
        except Exception as error:
            raise PipelineError(
                f"Cannot reach Ray at {address}: {error} The address comes from --address, or else "
                "from RAY_ADDRESS; `--address local` starts a Ray on this machine."
            ) from None
        yield


def run_on_ray(
    job: Job,
    tasks: Iterator[Task],
    count: int,
    report: Callable[[Event], None],
    *,
    workers: int | None,
    address: str | None,
) -> None:
    """Perform the tasks in batches. A batch's events arrive once, however often it was tried."""
    with _connected(address, workers), _quiet_data_context():
        import ray

        cores = workers or int(ray.cluster_resources().get("CPU", 1))
        size = min(BATCH, max(1, count // (8 * cores)))
        batches = [{"tasks": pickle.dumps(batch)} for batch in _batches(tasks, size)]
        tally = ray.remote(_Attempts).options(num_cpus=0, max_restarts=-1, max_task_retries=-1)
        shared = ray.put(_pickle_with_own_steps(job))
        results = ray.data.from_items(batches, override_num_blocks=len(batches)).map_batches(
            functools.partial(_perform_block, job=shared, attempts=tally.remote()),
            batch_size=None,
            compute=ray.data.TaskPoolStrategy(size=workers),
        )
        try:
            for block in results.iter_batches(batch_size=None, prefetch_batches=0):
                for events, error in map(pickle.loads, block["outcome"]):
                    for event in events:
                        report(event)
                    if error:
                        raise error
        except ray.exceptions.RayError as error:
            reason = str(error).strip().splitlines()[-1]
            raise PipelineError(
                f"Ray gave up: {reason} Repeat the command to do what is missing."
            ) from error


@contextlib.contextmanager
def _quiet_data_context() -> Iterator[None]:
    """Leave the terminal to the run's own progress display."""
    import ray.data

    context = ray.data.DataContext.get_current()
    with (
        mock.patch.object(context, "enable_progress_bars", False),
        mock.patch.object(context, "print_on_execution_start", False),
        mock.patch.object(logging.getLogger("ray.data"), "handlers", [logging.NullHandler()]),
    ):
        yield


def _batches(tasks: Iterator[Task], size: int) -> Iterator[list[Task]]:
    for are_tars, group in itertools.groupby(tasks, lambda task: is_tar(task.source)):
        while batch := list(itertools.islice(group, 1 if are_tars else size)):
            yield batch


def _pickle_with_own_steps(job: Job) -> bytes:
    """Send the code of the user's steps along, as their file may not be on the other machines."""
    cloudpickle = importlib.import_module("ray.cloudpickle")
    with contextlib.ExitStack() as stack:
        for module in {sys.modules[kind.__module__] for kind in own_classes(job.pipe)}:
            if "site-packages" not in Path(getattr(module, "__file__", "")).parts:
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return bytes(cloudpickle.dumps(job))


class _Attempts:
    """An actor that counts how often each batch has been started."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def start(self, first_source: str) -> int:
        self._counts[first_source] += 1
        return self._counts[first_source]


def _perform_block(block: Any, job: Any, attempts: Any) -> Any:
    """Runs in a Ray worker, on one core."""
    import ray

    work, outcomes = pickle.loads(ray.get(job)), []
    for tasks in map(pickle.loads, block["tasks"]):
        attempt = ray.get(attempts.start.remote(tasks[0].source))
        outcomes.append(pickle.dumps(_perform_batch(work, tasks, attempt)))
    return {"outcome": outcomes}


def _perform_batch(job: Job, tasks: list[Task], attempt: int) -> tuple[list[Event], Fatal | None]:
    events: list[Event] = []
    # Without this, a node would quietly write to its own disk.
    if isinstance(job.output, LocalStorage) and not Path(job.output.scratch or "").is_dir():
        return events, Fatal(
            f"The Ray node {socket.gethostname()} cannot see {job.output.address}. "
            "Use a shared file system or object storage."
        )
    if attempt > ATTEMPTS:
        reason = f"{ATTEMPTS} workers died on its batch of {len(tasks)}; a rerun uses smaller ones"
        for task in tasks:
            events += as_failure(job, task.source, PipelineError(reason)), Finished(task.size)
        return events, None
    try:
        run_on_threads(job, iter(tasks), len(tasks), events.append, workers=1)
    except Fatal as error:
        return events, error
    return events, None
