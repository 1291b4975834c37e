"""Keyed draws stay the same, and what a release stored keeps opening."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from released import date_sources, observed

from gluonaug import pipelines
from gluonaug import transforms as T
from gluonaug.pipelines.loader import cache
from gluonaug.pipelines.loader.files import ImageFile
from gluonaug.pipelines.storage import open_storage

DATA = Path(__file__).with_name("data") / "released"
PINNED = [json.loads(line) for line in (DATA / "draws.jsonl").read_text().splitlines()]
RESULTS = dict(np.load(DATA / "results.npz"))


def rounded(value):
    """The last bit of a logarithm or cosine depends on the system's maths library."""
    return json.loads(json.dumps(value), parse_float=lambda text: float(f"{float(text):.11g}"))


@pytest.mark.parametrize("pinned", PINNED, ids=lambda pinned: str(pinned["step"])[:50])
def test_keyed_draws_are_those_of_the_release(pinned):
    assert rounded(observed(T.from_spec(pinned["step"]))) == rounded(pinned["observed"])


def test_a_config_and_a_record_open():
    pipe, image = (
        pipelines.load(DATA / "config.yaml"),
        pipelines.read_image(DATA / "in/images/a.png"),
    )
    assert (pipe.seed, pipe.fuse, pipe.output.given()) == (7, False, {"format": "png", "copies": 2})
    record = T.Record.from_json((DATA / "record.json").read_text())
    result, again = pipe.record(image, key="a", epoch=2)
    assert again == record and json.loads(again.to_json()) == json.loads(record.to_json())
    assert np.array_equal(result, RESULTS["record"])
    assert np.array_equal(record.replay(image), RESULTS["record"])


@pytest.mark.parametrize(
    ("output", "config", "count"),
    [("out", DATA / "config.yaml", 6), ("crops", T.Compose([T.FiveCrop(8)]), 15)],
)
def test_an_output_resumes_with_nothing_done_again(tmp_path, output, config, count):
    for name in ("in", output):
        shutil.copytree(DATA / name, tmp_path / name)
    date_sources(tmp_path / "in")

    def contents():
        files = (tmp_path / output).rglob("*.*")
        return {file: file.read_bytes() for file in files if file.suffix in (".png", ".txt")}

    before = contents()
    summary = pipelines.run(config, tmp_path / "in", tmp_path / output)
    assert summary.ok and (summary.written, summary.up_to_date) == (0, count)
    assert contents() == before
    lost = min(file for file in before if file.suffix == ".png")
    pixels = pipelines.read_image(lost)
    lost.unlink()
    assert pipelines.run(config, tmp_path / "in", tmp_path / output).ok
    assert contents().keys() == before.keys()
    assert np.array_equal(pipelines.read_image(lost), pixels)


def test_a_loader_state_resumes():
    loader = pipelines.Loader(DATA / "in", DATA / "config.yaml", batch_size=2)
    loader.load_state_dict(json.loads((DATA / "loader.json").read_text()))
    [(images, labels)] = loader
    assert np.array_equal(images, RESULTS["images"])
    assert np.allclose(labels["boxes"][0], RESULTS["boxes"])


def test_a_cache_folder_still_knows_its_files(tmp_path, monkeypatch):
    shutil.copytree(DATA / "cache", tmp_path / "cache")
    kept = cache.open_cache(tmp_path / "cache", None)
    files = json.loads((DATA / "cache/files.json").read_text())
    assert len(files) == 3
    for address, (size, modified, changed) in files.items():
        status = SimpleNamespace(st_size=size, st_mtime_ns=modified, st_ctime_ns=changed)
        folder, _, name = address.rpartition("/")
        file = ImageFile(open_storage(folder), name)
        with monkeypatch.context() as patch:
            patch.setattr(cache.os, "stat", lambda _, status=status: status)
            key = cache.key_of(file, "rgb", True)
        assert np.array_equal(kept.get(key), pipelines.read_image(DATA / "in/images" / name))


@pytest.fixture
def wrong(tmp_path):
    """A float picture, with two outputs that the release got wrong. `tensors` is right."""
    shutil.copytree(DATA / "wrong", tmp_path / "wrong")
    date_sources(tmp_path / "wrong/in")
    return tmp_path / "wrong"


def test_labels_of_float_crops_that_the_release_got_wrong_are_made_again(wrong):
    pipe = T.Compose([T.FiveCrop(4)], 1)
    assert pipelines.run(pipe, wrong / "in", wrong / "crops").written == 5
    assert (wrong / "crops/labels/a.txt").read_text() == "0 0.5 0.375 1 0.75\n"
    assert pipelines.run(pipe, wrong / "in", wrong / "crops").up_to_date == 5
    tensors = T.Compose([T.FiveCrop(4), T.ToTensor()], 1)
    assert pipelines.run(tensors, wrong / "in", wrong / "tensors").up_to_date == 5


def test_a_file_that_the_release_took_for_chw_is_made_again(wrong):
    pipe, source = T.Compose([T.Normalize(0.5, 0.25), T.FlipLeftRight()], 1), wrong / "in/images"
    assert pipelines.run(pipe, source, wrong / "mirrored").written == 1
    expected = (pipelines.read_image(source / "a.tif")[:, ::-1] - 0.5) / 0.25
    assert np.allclose(np.load(wrong / "mirrored/a.npy"), expected, atol=1e-6)
    assert pipelines.run(pipe, source, wrong / "mirrored").up_to_date == 1
