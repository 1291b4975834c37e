"""The manifest, resuming, shards, and runs that are killed, interrupted or out of space."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import tracemalloc
from pathlib import Path

import pytest
from folders import MANIFEST, contents, make_images, manifest, random_pipe, start, wait_until

from gluonaug import pipelines
from gluonaug import transforms as T
from gluonaug.pipelines import PipelineError, convert, run
from gluonaug.pipelines.runner import Watcher, pacing
from gluonaug.pipelines.storage import LocalStorage

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def src(tmp_path):
    return make_images(tmp_path / "in", 9)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def counts(summary):
    return summary.written, summary.up_to_date, len(summary.failures)


def test_a_rerun_does_only_what_is_missing_or_changed(src, out, tmp_path):
    run(random_pipe(), src, out)
    assert counts(run(random_pipe(), src, out)) == (0, 9, 0)
    (out / "0/0000.png").unlink()
    (out / "1/0001.png").write_bytes(b"")
    make_images(src, ["2/0002.png", "new.png"], seed=50)
    assert counts(run(random_pipe(), src, out)) == (4, 6, 0)
    assert counts(run(random_pipe(seed=8), src, out)) == (10, 0, 0)
    run(random_pipe(seed=8), src, tmp_path / "fresh")
    assert contents(out) == contents(tmp_path / "fresh")
    assert manifest(out) == manifest(tmp_path / "fresh")


def test_more_copies_add_to_the_earlier_ones_and_fewer_delete_nothing(src, out):
    run(random_pipe(), src, out, copies=2)
    assert counts(run(random_pipe(), src, out, copies=3)) == (9, 18, 0)
    summary = run(random_pipe(), src, out, copies=2)
    assert list(summary.notes.values()) == [9] and len(contents(out)) == 27


def test_an_unseeded_rerun_takes_the_manifests_seed(src, out, tmp_path):
    first = run(random_pipe(None), src, out)
    before = contents(out)
    (out / "0/0000.png").unlink()
    again = run(random_pipe(None), src, out)
    assert (again.seed, again.written, contents(out)) == (first.seed, 1, before)
    assert run(random_pipe(None), src, tmp_path / "other").seed != first.seed


def test_moved_folders_are_still_up_to_date(src, out, tmp_path):
    run(random_pipe(), src, out)
    shutil.copytree(out, tmp_path / "copy", copy_function=shutil.copyfile)
    moved = src.rename(tmp_path / "moved")
    assert counts(run(random_pipe(), moved, tmp_path / "copy")) == (0, 9, 0)
    assert counts(run(random_pipe(seed=1), moved, tmp_path / "copy")) == (9, 0, 0)


def test_an_edited_output_is_noticed_and_kept(src, out):
    convert(src, out, format="bmp")
    edited = out / "0/0000.bmp"
    edited.write_bytes(edited.read_bytes()[:-3] + b"abc")
    os.utime(edited, (2**32, 2**32))
    (failure,) = convert(src, out, format="bmp").failures
    assert "has been changed" in failure.message and edited.read_bytes().endswith(b"abc")


def test_a_plain_function_is_never_taken_for_unchanged(src, out):
    for value in (1, 2):
        summary = run(T.Compose([lambda image, value=value: image * 0 + value]), src, out)
        assert counts(summary) == (9, 0, 0)
        assert pipelines.read_image(out / "0/0000.png").max() == value


def test_a_dry_run_tells_the_names_and_touches_nothing(src, out):
    class Listener(Watcher):
        def foresee(self, source, output, replaces):
            told.append(output)

    told, pipe = [], T.Compose([T.ToTensor()])
    assert run(pipe, src, out, copies=2, dry_run=True, watcher=Listener()).written == 18
    assert not out.exists()
    run(pipe, src, out, copies=2)
    assert sorted(told) == sorted(contents(out))
    assert counts(run(pipe, src, out, copies=2, dry_run=True)) == (0, 18, 0)


def test_a_newer_or_damaged_manifest_is_refused(src, out):
    convert(src, out)
    text = (out / MANIFEST).read_text()
    (out / MANIFEST).write_text(text.replace('"version": 1', '"version": 2'))
    with pytest.raises(PipelineError, match="version 2"):
        convert(src, out)
    (out / MANIFEST).write_text(text + "oops\n")
    with pytest.raises(PipelineError, match=f"{MANIFEST}:11"):
        convert(src, out)
    (out / MANIFEST).write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()[:-30])
    assert counts(convert(src, out)) == (1, 8, 0)


STALLING_STEP = """
import os, time
from gluonaug import pipelines
from gluonaug.pipelines.storage import LocalStorage

write, written = LocalStorage.write, []

def write_then_stall(self, path, content):
    write(self, path, content)
    written.append(path)
    if len(written) == 4:  # the file is in place, but not yet in the manifest
        open("stalled", "w").close()
        while not os.path.exists("go"):
            time.sleep(0.01)

LocalStorage.write = write_then_stall
"""


@pytest.fixture
def stalled(src, out, tmp_path):
    """An unseeded run in another process, held up at its fourth file."""
    (tmp_path / "stall.py").write_text(STALLING_STEP)
    pipelines.dump(random_pipe(None), tmp_path / "pipe.yaml")
    arguments = ["--workers", 1, "--copies", 20, "--import", "stall.py"]
    with start("run", "pipe.yaml", src, out, *arguments, cwd=tmp_path) as process:
        try:
            wait_until(lambda: (tmp_path / "stalled").exists() or process.poll() is not None)
            assert process.poll() is None, process.stdout.read()
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_a_run_that_is_ended_resumes(stalled, src, out, tmp_path, how):
    stalled.send_signal(how)
    (tmp_path / "go").touch()
    said = stalled.communicate()[0]
    if how != signal.SIGKILL:
        assert stalled.returncode == 130 and "Interrupted" in said and "Traceback" not in said
    there = len(contents(out))
    summary = run(random_pipe(None), src, out, copies=20)
    assert f"Chose seed {summary.seed}" in said
    recorded = there - (how == signal.SIGKILL)
    assert counts(summary) == (180 - recorded, recorded, 0)
    run(random_pipe(summary.seed), src, tmp_path / "whole", copies=20)
    assert contents(out) == contents(tmp_path / "whole")
    assert manifest(out) == manifest(tmp_path / "whole")
    assert [path.suffix for path in (out / ".gluonaug").iterdir()] == [".lock"]


@pytest.mark.parametrize("shard", [None, "0/2"])
def test_a_second_run_on_one_output_is_refused(stalled, src, out, tmp_path, shard):
    with pytest.raises(PipelineError, match="Another run"):
        run(random_pipe(), src, out, shard=shard)
    (tmp_path / "go").touch()
    stalled.communicate()
    assert stalled.returncode == 0 and len(manifest(out)[1]) == 180


def test_a_full_disk_stops_the_run_cleanly(src, out, tmp_path, monkeypatch):
    def replace(temporary, target, real=os.replace):
        if len(list(out.rglob("*.png"))) >= 4:
            raise OSError(errno.ENOSPC, "No space left on device")
        real(temporary, target)

    with monkeypatch.context() as patch, pytest.raises(PipelineError, match="disk is full"):
        patch.setattr(os, "replace", replace)
        run(random_pipe(), src, out, workers=1)
    assert not list(out.rglob("*.tmp"))
    assert counts(run(random_pipe(), src, out)) == (5, 4, 0)


def test_a_real_full_disk(tmp_path):
    def in_own_mounts(script):
        command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, sys.executable]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    make_images(tmp_path / "in", 40, shape=(100, 100, 3))
    (tmp_path / "disk").mkdir()
    mount = "mount -t tmpfs -o size=400k tmpfs disk"
    if not shutil.which("unshare") or in_own_mounts(mount).returncode:
        pytest.skip("cannot mount a small file system here")
    said = in_own_mounts(f'{mount}; "$0" -m gluonaug convert in disk; echo $?; cp -a disk out')
    assert said.stdout == "2\n" and "disk is full" in said.stderr and "Traceback" not in said.stderr
    partial = contents(tmp_path / "out")
    assert convert(tmp_path / "in", tmp_path / "out").up_to_date >= len(partial) - 2 > 0
    convert(tmp_path / "in", tmp_path / "whole")
    assert (
        partial.items() < contents(tmp_path / "out").items() == contents(tmp_path / "whole").items()
    )


def test_shards_at_once_equal_one_run(src, out, tmp_path):
    make_images(src, ["0/0000.jpg", "0/0003.bmp"], seed=40)  # their rivals may be in other shards
    run(random_pipe(), src, tmp_path / "one", copies=2, format="png")
    pipelines.dump(random_pipe(), tmp_path / "pipe.yaml")
    arguments = ["run", tmp_path / "pipe.yaml", src, out, "--copies", 2, "--format", "png"]
    shards = [start(*arguments, "--shard", f"{number}/3") for number in range(3)]
    said = [shard.communicate()[0] for shard in shards]
    assert [shard.returncode for shard in shards] == [0, 0, 0], said
    assert sum(int(text.split("Wrote ")[1].split()[0]) for text in said) == 22
    assert contents(out) == contents(tmp_path / "one")
    assert manifest(out) == manifest(tmp_path / "one")


def test_any_shard_count_resumes_from_any_other(src, out):
    first = run(random_pipe(), src, out, shard=(0, 3)).written
    assert 0 < first < 9
    halves = [run(random_pipe(), src, out, shard=(number, 2)) for number in range(2)]
    assert sum(half.written for half in halves) == 9 - first
    assert len(manifest(out)[1]) == 9
    assert counts(run(random_pipe(), src, out)) == (0, 9, 0)
    assert not list(out.rglob("*.part"))


def test_shards_of_a_random_pipeline_need_a_seed(src, out):
    with pytest.raises(PipelineError, match="--seed"):
        run(random_pipe(None), src, out, shard="0/2")
    assert convert(src, out, shard="0/2").ok


def test_memory_grows_only_by_the_names_and_no_file_stays_open(tmp_path):
    def peak(count):
        place = Path(tempfile.mkdtemp(dir=tmp_path))
        folder = make_images(place / "in", ["0.bmp"], shape=(20, 20, 3))
        for number in range(1, count):
            os.link(folder / "0.bmp", folder / f"{number}.bmp")
        tracemalloc.start()
        for _ in range(2):  # the second time it reads the manifest
            convert(folder, place / "out", workers=1)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(2)
    descriptors = len(os.listdir("/dev/fd"))  # noqa: PTH208
    # Now and then Python moves one of its own large tables, which counts as new memory once.
    assert min(peak(900), peak(900)) - peak(300) < 600 * 400
    assert len(os.listdir("/dev/fd")) == descriptors  # noqa: PTH208


def test_large_images_are_not_all_in_memory_at_once(src, out, monkeypatch):
    monkeypatch.setattr(pacing, "PIXEL_BYTES", 2 * 24 * 32 * 3)
    in_hand, most, write = set(), [], LocalStorage.write

    def slow_write(self, path, content):
        in_hand.add(path)
        threading.Event().wait(0.02)
        most.append(len(in_hand))
        in_hand.remove(path)
        write(self, path, content)

    monkeypatch.setattr(LocalStorage, "write", slow_write)
    assert convert(src, out, workers=8).written == 9
    assert max(most) <= 2


def test_small_files_that_a_thread_takes_together_come_out_as_alone(tmp_path):
    src = make_images(tmp_path / "in", 70)
    (src / "1/0004.png").write_bytes(b"")
    (src / "1/0007.png").write_bytes((src / "1/0007.png").read_bytes()[:-200])
    together, alone = (
        run(random_pipe(), src, tmp_path / f"{n}", copies=2, workers=n) for n in (1, 32)
    )
    assert together.written == alone.written == 2 * 68
    assert sorted(together.failures) == sorted(alone.failures) and len(alone.failures) == 2
    assert contents(tmp_path / "1") == contents(tmp_path / "32")
    assert manifest(tmp_path / "1") == manifest(tmp_path / "32")


def test_a_long_manifest_is_merged_whole(tmp_path):
    src = make_images(tmp_path / "in", 3)
    assert run(random_pipe(), src, tmp_path / "out", copies=100).ok
    assert [row["output"] for row in manifest(tmp_path / "out")[1]] == sorted(
        contents(tmp_path / "out")
    )


def make_coco(folder):
    names = [f"{number}.png" for number in range(6)]
    make_images(folder / "images", names)
    coco = {
        "images": [
            {"id": i, "file_name": name, "width": 32, "height": 24} for i, name in enumerate(names)
        ],
        "annotations": [
            {"id": i, "image_id": i, "category_id": 1, "bbox": [i, 2, 10, 8]} for i in range(6)
        ],
        "categories": [{"id": 1, "name": "thing"}],
    }
    (folder / "labels.json").write_text(json.dumps(coco))
    return folder


def test_coco_annotations_merge_across_shards_and_resumes(tmp_path, out):
    src, flip = make_coco(tmp_path / "coco"), T.FlipLeftRight()
    run(flip, src, tmp_path / "one", copies=2)
    for number in range(3):
        assert run(flip, src, out, copies=2, shard=(number, 3)).ok
    assert contents(out) == contents(tmp_path / "one")
    coco = json.loads(contents(out)["labels.json"])
    boxes = {a["image_id"]: a["bbox"] for a in coco["annotations"]}
    assert len(boxes) == 12
    for image in coco["images"]:
        assert (out / "images" / image["file_name"]).exists()
        assert boxes[image["id"]] == [22 - int(image["file_name"][0]), 2, 10, 8]
    (out / "labels.json").unlink()
    (out / "images/0_1.png").unlink()
    assert counts(run(flip, src, out, copies=2)) == (1, 11, 0)
    assert contents(out) == contents(tmp_path / "one")
    (src / "images/5.png").write_bytes(b"broken")
    assert len(run(flip, src, out, copies=2).failures) == 1
    assert len(json.loads(contents(out)["labels.json"])["images"]) == 10


def test_a_shard_finishes_after_another_has_merged_meanwhile(tmp_path, out):
    class Overtaken(Watcher):
        def start(self, sources):
            assert run(T.Rot90(), src, out, shard=(1, 2)).ok

    src = make_coco(tmp_path / "coco")
    for number in range(2):
        run(T.Rot90(), src, out, shard=(number, 2))
    (src / "labels.json").write_text((src / "labels.json").read_text().replace("thing", "other"))
    assert run(T.Rot90(), src, out, shard=(0, 2), watcher=Overtaken()).ok
    run(T.Rot90(), src, tmp_path / "one")
    assert contents(out) == contents(tmp_path / "one")
    assert manifest(out) == manifest(tmp_path / "one")


def test_an_edited_annotation_file_stays(tmp_path, out):
    src = make_coco(tmp_path / "coco")
    run(T.Rot90(), src, out)
    (out / "labels.json").write_text("mine")
    assert run(T.Rot90(), src, out).ok
    assert not run(T.Rot90(3), src, out).ok
    assert (out / "labels.json").read_text() == "mine"


def test_yolo_labels_follow_their_images_and_their_changes(tmp_path, out):
    src = make_images(tmp_path / "yolo", ["images/a.png", "images/a.jpg", "images/b.png"])
    (src / "labels").mkdir()
    for name in "ab":
        (src / f"labels/{name}.txt").write_text("0 0.25 0.5 0.25 0.5\n")
    assert counts(run(T.FlipLeftRight(), src, out)) == (3, 0, 0)
    labels = {name: data for name, data in contents(out).items() if name.startswith("labels/")}
    assert sorted(labels) == ["labels/a.jpg.txt", "labels/a.png.txt", "labels/b.txt"]
    assert list(map(float, labels["labels/b.txt"].split())) == [0, 0.75, 0.5, 0.25, 0.5]
    (src / "labels/b.txt").write_text("0 0.5 0.5 0.5 0.5\n")
    (out / "labels/a.png.txt").unlink()
    assert counts(run(T.FlipLeftRight(), src, out)) == (2, 1, 0)
    with pytest.raises(PipelineError, match="folder of its own"):
        run(T.FlipLeftRight(), src, src, copies=2)
