"""The Ray engine, on a head and a second node that the tests start on loopback."""

import os
import re
import shutil
import signal
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from folders import (
    MANIFEST,
    contents,
    encoded,
    make_images,
    manifest,
    noise,
    random_pipe,
    start,
    write_tar,
)
from servers import s3, s3_server  # noqa: F401

from gluonaug import pipelines
from gluonaug import transforms as T
from gluonaug.pipelines import run
from gluonaug.pipelines.runner import Watcher
from gluonaug.pipelines.runner.ray_engine import loopback_only

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
# ruff: noqa: F811

PROJECT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def cluster(s3_server):  # the nodes inherit the S3 server's address and dummy credentials
    ray = pytest.importorskip("ray")
    from ray.cluster_utils import Cluster

    folder = tempfile.mkdtemp(prefix="ray")  # short, for the sake of its sockets' names
    node = {"num_cpus": 1, "resources": {"TPU": 0}, "node_ip_address": "127.0.0.1"}
    with mock.patch.dict(os.environ, RAY_TMPDIR=folder), loopback_only():
        nodes = Cluster(enable_token_auth=False)
        try:
            nodes.add_node(include_dashboard=False, **node)
            nodes.add_node(**node)
            ray.init(nodes.address, log_to_driver=False)
            assert [each["NodeManagerAddress"] for each in ray.nodes()] == ["127.0.0.1"] * 2
            yield nodes
        finally:
            ray.shutdown()
            nodes.shutdown()
            shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def src(tmp_path):
    folder = make_images(tmp_path / "in", 40)
    write_tar(folder / "a.tar", {"0.png": encoded(noise(0)), "0.cls": b"3"})
    return folder


def test_ray_equals_threads_with_failures_progress_and_resume(cluster, src, tmp_path):
    class Counter(Watcher):
        done = 0

        def advance(self, sources):
            self.done += sources

    (src / "bad.png").touch()
    local = run(random_pipe(), src, tmp_path / "threads", copies=2)
    out, counter = tmp_path / "ray", Counter()
    summary = run(random_pipe(), src, out, copies=2, engine="ray", watcher=counter)
    assert (summary.written, summary.failures, counter.done) == (81, local.failures, 42)
    assert contents(out) == contents(tmp_path / "threads")
    assert manifest(out) == manifest(tmp_path / "threads")
    (out / "0/0000_1.png").unlink()
    again = run(random_pipe(), src, out, copies=2, engine="ray")
    assert (again.written, again.up_to_date) == (1, 80)


def test_ray_on_s3_equals_threads_on_disk(cluster, s3, src, tmp_path):
    run(random_pipe(), src, tmp_path / "threads")
    s3.upload(src, "in")
    assert run(random_pipe(), s3.url("in"), s3.url("out"), engine="ray").written == 41
    assert s3.contents("out") == contents(tmp_path / "threads")
    assert len(s3.read(f"out/{MANIFEST}").splitlines()) == 42


def test_a_killed_worker_loses_and_duplicates_nothing(cluster, src, tmp_path):
    out, seen, marker = tmp_path / "ray", tmp_path / "seen", tmp_path / "killed"
    seen.mkdir()

    def die_once(image, fatal=noise(21)):  # noqa: B008
        import ray

        (seen / ray.get_runtime_context().get_node_id()).touch()
        if np.array_equal(image, fatal) and not marker.exists() and list(out.glob("0/0021_1.*")):
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)  # two of this image's three copies are written
        return image

    summary = run(
        T.Compose([die_once, random_pipe(None)], seed=7), src, out, copies=3, engine="ray"
    )
    assert marker.exists() and len(list(seen.iterdir())) == 2
    assert (summary.written, summary.failures) == (121, [])
    run(T.Compose([np.copy, random_pipe(None)], seed=7), src, tmp_path / "threads", copies=3)
    assert contents(out) == contents(tmp_path / "threads")
    assert [row["output"] for row in manifest(out)[1]] == sorted(contents(out))


def test_a_file_that_kills_every_worker_is_given_up(cluster, tmp_path):
    def die_on_small(image):
        if len(image) == 5:
            os.kill(os.getpid(), signal.SIGKILL)
        return image

    src = make_images(make_images(tmp_path / "in", 3), ["fatal.png"], shape=(5, 5, 3))
    summary = run(T.Compose([die_on_small]), src, tmp_path / "out", engine="ray")
    assert (summary.written, [failure.source for failure in summary.failures]) == (3, ["fatal.png"])


OWN_STEP = """
from gluonaug import transforms as T

class Turn(T.Transform):
    k: int = 1

    def plan(self, frame, drawn):
        return T.Rot90(self.k).plan(frame, drawn)
"""


@pytest.mark.parametrize("where", ["cluster", "variable", "local"])
def test_the_command_line(cluster, src, tmp_path, where):
    (src / "bad.png").touch()
    (tmp_path / "code").mkdir()
    (tmp_path / "code/own_step.py").write_text(OWN_STEP)
    (tmp_path / "pipe.yaml").write_text("transforms: [Turn: 3]")
    address = ["--address", cluster.address] if where == "cluster" else ["--workers", 1]
    # A local Ray must keep to loopback by itself, so it inherits none of the cluster's switches.
    switches = ("RAY_USAGE", "RAY_ENABLE") if where == "local" else ()
    environment = {k: v for k, v in os.environ.items() if not k.startswith(switches)}
    if where == "variable":
        environment["RAY_ADDRESS"] = cluster.address
    earlier = cluster.global_state.job_table()
    arguments = ["run", "pipe.yaml", "in", "ray", "--import", "code/own_step.py"]
    process = start(*arguments, "--engine", "ray", *address, cwd=tmp_path, env=environment)
    said = process.communicate()[0]
    assert process.returncode == 1, said
    assert len(cluster.global_state.job_table()) - len(earlier) == (where != "local")
    assert [line.split()[0] for line in said.splitlines() if " done" not in line] == [
        "Found",
        "Failed:",
        "Wrote",
    ]
    run(T.Rot90(3), src, tmp_path / "threads")
    assert contents(tmp_path / "ray") == contents(tmp_path / "threads")


def test_the_process_that_asks_cloud_metadata_services_is_not_started(cluster):
    assert not {"dashboard", "api_server"} & cluster.head_node.all_processes.keys()


def run_example(number, **names):
    code = re.findall(r"```py\n(.*?)```", (PROJECT / "docs/scale.md").read_text(), re.DOTALL)
    exec(code[number], names)
    return names["pipe"], names["batch"]


def test_the_map_batches_example(cluster, tmp_path):
    folder = make_images(tmp_path / "in", 6, shape=(60, 80, 3))
    pipe, batch = run_example(0, folder=str(folder))
    assert batch["image"].shape == (6, 3, 224, 224)
    for path, image in zip(batch["path"], batch["image"], strict=True):
        np.testing.assert_array_equal(image, pipe(pipelines.read_image(path), key=str(path)))


def test_the_with_transform_example(tmp_path, monkeypatch):
    for name in ("HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE", "HF_HUB_DISABLE_TELEMETRY"):
        monkeypatch.setenv(name, "1")
    pytest.importorskip("datasets")
    paths = sorted(map(str, make_images(tmp_path, 6, shape=(60, 80, 3)).rglob("*.png")))
    pipe, batch = run_example(1, paths=paths)
    for key, path in enumerate(paths):
        expected = pipe(pipelines.read_image(path), key=key)
        np.testing.assert_array_equal(batch["pixel_values"][key], expected)
