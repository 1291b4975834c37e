"""Two real ranks on the CPU. They are slow to start, so each launch serves several checks."""

import json
import os
import socket
import subprocess
import sys
from importlib.util import find_spec

import pytest

pytest.importorskip("torch")

import framework_ranks
from framework_ranks import BATCH, COUNT, IMAGES, PIPE, loader

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names the loopback device")

OFFLINE = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_OFFLINE": "1", "GLOO_SOCKET_IFNAME": "lo"}


def launch(folder, script, *needs):
    if missing := [name for name in needs if not find_spec(name)]:
        pytest.skip(f"needs {missing[0]}")
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = str(server.getsockname()[1])
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", f"--master-port={port}"]
    torchrun += ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1"]
    command = [*torchrun * (script == "with_torchrun"), framework_ranks.__file__, script, folder]
    variables = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "OMP_NUM_THREADS": "1"}
    environment = os.environ | OFFLINE | variables
    subprocess.run([sys.executable, *command], env=environment, cwd=folder, check=True, timeout=600)
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in (0, 1)]


def keyed(indices, epoch):
    return [[n, PIPE(IMAGES[n], key=n, epoch=epoch).ravel().tolist()] for n in indices]


def assert_the_loaders_stream(ranks, name, **options):
    for rank, seen in enumerate(ranks):
        own = loader(rank=rank, world_size=2, **options)
        assert seen[name] == {str(epoch): keyed(own.indices(epoch), epoch) for epoch in (0, 1)}
    assert_each_once(ranks, name)


def assert_each_once(ranks, name):
    for epoch in (0, 1):
        first, second = (seen[name][str(epoch)] for seen in ranks)
        assert len(first) == len(second), name
        assert sorted(first + second) == keyed(range(COUNT), epoch), name


def test_lightning(tmp_path):
    ranks = launch(tmp_path, "with_lightning", "lightning")
    for name in ("loader", "sampler", "workers"):
        assert_the_loaders_stream(ranks, name)
    assert_the_loaders_stream(ranks, "validation", shuffle=False)
    for seen in ranks:
        second = seen["loader"]["1"]
        assert seen["loader from step=6"] == {"1": second[2 * BATCH :]}
        assert seen["loader from step=4"] == seen["loader from epoch=0"] == {"1": second}
    alone = ranks[0]["budget"][0]
    assert [seen["budget"][1] for seen in ranks] == [alone // 2] * 2


def test_torchrun_accelerate_and_the_trainer(tmp_path):
    ranks = launch(tmp_path, "with_torchrun", "accelerate", "transformers")
    for name in ("no group", "loader", "sampler", "prepared loader"):
        assert_the_loaders_stream(ranks, name)
    for name in ("prepared", "prepared workers", "dispatched", "streamed"):
        assert_each_once(ranks, name)
    for seen in ranks:
        assert seen["prepared and resumed"] == {"1": seen["prepared"]["1"][2 * BATCH :]}
        assert "Leave out rank=" in seen["refusal"]

    # The Trainer has a sampler of its own, so the draws are unkeyed.
    epochs = [[each for seen in ranks for each in seen["trainer"][epoch]] for epoch in "01"]
    assert all(sorted(n for n, _ in epoch) == list(range(COUNT)) for epoch in epochs)
    assert sum(each in epochs[1] for each in epochs[0]) <= 1
