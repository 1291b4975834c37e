"""The caches: what they spare, and what must never come out of them."""

import os
import subprocess
import sys

import numpy as np
import pytest
from class_folders import stream, training_pipeline, write_tree
from PIL import Image

from gluonaug.pipelines import Loader, PipelineError, read_image
from gluonaug.pipelines.images import Source

PIPE = training_pipeline()


@pytest.fixture
def paths(tmp_path):
    return write_tree(tmp_path / "images")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "cache"


@pytest.fixture(params=["memory", "folder"])
def cache(request, folder):
    return folder if request.param == "folder" else "memory"


@pytest.fixture
def decodes(monkeypatch):
    """Counts the decodes in an epoch, whose stream must be that of a loader without a cache."""
    calls, decode = [], Source.decode
    monkeypatch.setattr(Source, "decode", lambda *a, **k: calls.append(1) or decode(*a, **k))

    def count(loader, paths):
        expected = stream(Loader(paths, PIPE, labels=range(22)).epoch(1))
        calls.clear()
        assert stream(loader.epoch(1)) == expected
        return len(calls)

    return count


def cached(paths, cache, **options):
    return Loader(paths, PIPE, labels=range(22), cache=cache, **options)


def test_later_epochs_decode_nothing(paths, cache, decodes):
    loader = cached(paths, cache)
    assert [decodes(loader, paths) for _ in range(2)] == [22, 0]


def test_the_budget_holds(paths, cache, folder, decodes):
    loader = cached(paths, cache, cache_size="100 kB", cache_as="pixels")
    smallest = sorted(read_image(path).nbytes for path in paths)
    most = np.searchsorted(np.cumsum(smallest), 100_000)
    assert decodes(loader, paths) == 22 > decodes(loader, paths) >= 22 - most
    assert cache == "memory" or (folder / "gluonaug.pixels").stat().st_size <= 100_000


def test_a_changed_file_is_noticed_even_with_its_size_and_date_kept(paths, cache, decodes):
    Image.new("RGB", (40, 40), "red").save(paths[0], "BMP")
    loader, before = cached(paths, cache), paths[0].stat()
    decodes(loader, paths)
    Image.new("RGB", (40, 40), "blue").save(paths[0], "BMP")
    os.utime(paths[0], ns=(before.st_atime_ns, before.st_mtime_ns))
    assert [decodes(loader, paths) for _ in range(2)] == [1, 0]


def test_modes_and_depths_share_a_folder(tmp_path, folder):
    deep = np.arange(35, dtype=np.uint16).reshape(5, 7) * 1000
    Image.fromarray(deep).save(tmp_path / "deep.png")
    for mode in ("rgb", "gray", "rgb", "gray"):
        [(images, _)] = Loader([tmp_path / "deep.png"], cache=folder, mode=mode)
        assert images.shape[3] == (3 if mode == "rgb" else 1) and (images[0, ..., 0] == deep).all()


@pytest.mark.parametrize("name", ["gluonaug.index", "gluonaug.pixels"])
@pytest.mark.parametrize("damage", ["cut", "zeroed", "gone"])
def test_what_a_crash_leaves_is_filled_again(paths, folder, decodes, name, damage):
    list(cached(paths, folder))
    content = (folder / name).read_bytes()
    half = len(content) // 2 + 1
    (folder / name).write_bytes(content[:half] + bytes(len(content) - half) * (damage == "zeroed"))
    if damage == "gone":
        (folder / name).unlink()
    assert decodes(cached(paths, folder), paths) > 0
    assert decodes(cached(paths, folder), paths) == 0


FILL = """
import os, sys
from gluonaug.pipelines import Loader
from gluonaug.pipelines.loader import cache
root, folder, rank, last = sys.argv[1:]
write, count = cache._write, iter(range(1, 1000))
def write_or_die(file, position, data):
    if next(count) == int(last):
        write(file, position, data[: len(data) // 2])
        os._exit(9)
    write(file, position, data)
cache._write = write_or_die
list(Loader(root, cache=folder, rank=int(rank), world_size=2, workers=2, stack=False))
"""


def fill(paths, folder, rank, last=0):
    arguments = [paths[0].parents[1], folder, rank, last]
    return subprocess.Popen([sys.executable, "-c", FILL, *map(str, arguments)])


def test_ranks_fill_one_folder_together(paths, folder, decodes):
    assert [rank.wait() for rank in [fill(paths, folder, 0), fill(paths, folder, 1)]] == [0, 0]
    assert decodes(cached(paths, folder), paths) == 0


@pytest.mark.parametrize("last", [8, 9])
def test_a_kill_in_mid_write_loses_only_that_image(paths, folder, decodes, last):
    assert fill(paths, folder, 0, last).wait() == 9
    assert [decodes(cached(paths, folder), paths) for _ in range(2)] == [19, 0]


def test_a_newer_format_and_a_bad_place_are_refused(paths, folder):
    cached(paths, folder)
    header = (folder / "gluonaug.index").read_bytes()
    (folder / "gluonaug.index").write_bytes(header[:-4] + b"\2\0\0\0")
    with pytest.raises(PipelineError, match="version 2"):
        cached(paths, folder)
    with pytest.raises(PipelineError, match="cannot hold a cache"):
        cached(paths, paths[0])
