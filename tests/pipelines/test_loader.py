"""The loader against its definition: sample i of epoch e is pipe(image, key=i, epoch=e)."""

import gc
import json
import pickle
import shutil
import subprocess
import sys
import threading
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from class_folders import CLASSES, stream, training_pipeline, write_tree
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from gluonaug import transforms as T
from gluonaug.pipelines import ImageError, Loader, PipelineError, read_image
from gluonaug.pipelines.datasets import open_dataset

SAMPLES = Path(__file__).parents[2] / "samples"
PHOTOS = Path(__file__).parents[3] / "shared/data/photos"
PIPE = training_pipeline()


@pytest.fixture
def paths(tmp_path):
    return write_tree(tmp_path)


def joined(batches):
    return [np.concatenate(part) for part in zip(*batches, strict=True)]


def numbered(count, transform=None, **options):
    return Loader(np.zeros((count, 2, 2, 1), np.uint8), transform, labels=range(count), **options)


@pytest.mark.parametrize("workers", [0, 1, 3])
@pytest.mark.parametrize("cache", [None, "memory", "folder"])
@pytest.mark.parametrize("more", [(), (np.sqrt,)])
def test_each_sample_is_the_keyed_call_on_a_full_decode(tmp_path, paths, workers, cache, more):
    pipe, cache = training_pipeline(*more), tmp_path / "kept" if cache == "folder" else cache
    loader = Loader(tmp_path, pipe, batch_size=9, workers=workers, cache=cache)
    assert loader.classes == CLASSES and len(loader) == 3
    for epoch in range(2):
        images, labels = joined(loader)
        order = loader.indices(epoch)
        assert sorted(order) == list(range(22)) != order
        expected = [pipe(read_image(paths[i], "rgb"), key=i, epoch=epoch) for i in order]
        assert np.array_equal(images, expected)
        assert labels.tolist() == [CLASSES.index(paths[i].parent.name) for i in order]
    assert loader.indices(0) != loader.indices(1)


@pytest.mark.parametrize(
    "steps",
    [
        [T.RandomFlipTopBottom(), T.RandomCrop(24)],
        [T.RandomCrop(32), T.RandomRot90(), T.RandomCrop(20, pad=3)],
        [T.OneOf([T.CenterCrop(30), T.RandomRotation((-9, 9))]), T.Resize(12), T.RandomErasing()],
        [T.Resize(36, keep_ratio=True), T.CenterCrop(24), T.RandAugment(), T.ToTensor()],
    ],
)
def test_a_batch_planned_from_headers_reads_only_its_windows(paths, steps):
    pipe, images = T.Compose(steps, seed=0), [read_image(path) for path in paths * 3]
    expected = pipe(images, key=range(66))
    assert (next(iter(Loader(paths * 3, pipe, 66, shuffle=False, workers=1)))[0] == expected).all()

    plan = pipe.plan_batch([image.shape for image in images], np.uint8, key=range(66))
    spoilt, out = [~image for image in images], np.empty_like(expected)
    for row, image in enumerate(spoilt):
        x, y, width, height = plan.window(row)
        image[y : y + height, x : x + width] ^= 255
    assert pipe.run_plan(plan, spoilt, out=out) is out
    assert (out == expected).all()


def test_a_jpeg_with_a_piece_missing_is_refused_whatever_the_crop(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (240, 320, 3), np.uint8)
    Image.fromarray(pixels).save(path := tmp_path / "a.jpg")
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2] + data[len(data) // 2 + 4096 :])
    loader = Loader([path], T.Compose([T.RandomCrop(64)], seed=0), batch_size=1)
    for epoch in range(20):
        with pytest.raises(ImageError, match=r"a\.jpg"):
            list(loader.epoch(epoch))


@pytest.mark.skipif(not PHOTOS.is_dir(), reason="needs the shared photos")
def test_converting_only_the_window_of_photos_with_profiles_is_exact():
    pipe = T.Compose([T.RandomResizedCrop(224)], seed=1)
    partial, full = (Loader(PHOTOS, pipe, cache=cache).epoch(1) for cache in (None, "memory"))
    assert all((a == b).all() for (a, _), (b, _) in zip(partial, full, strict=True))


class OneHandle:
    """A source that two threads must not read at once."""

    def __init__(self, images):
        self.images, self.position = images, 0

    def __len__(self):
        return len(self.images)

    def __getitem__(self, index):
        self.position = index
        time.sleep(0.001)
        return self.images[self.position], self.position


def test_every_kind_of_source_gives_the_same_stream(tmp_path):
    images, labels = np.random.default_rng(0).integers(0, 256, (10, 20, 24, 3), np.uint8), range(10)
    files = [tmp_path / f"{number}.png" for number in labels]
    for image, file in zip(images, files, strict=True):
        Image.fromarray(image).save(file)
    expected = stream(Loader(images, PIPE, 4, labels=labels, workers=0))
    sources = [
        (images, np.array(labels)),
        (files, list(labels)),
        (np.array(files), np.array(labels)),
        [(str(file), n) for n, file in enumerate(files)],
        [(file.read_bytes(), n) for n, file in enumerate(files)],
        [{"image": Image.fromarray(image), "label": n} for n, image in enumerate(images)],
        OneHandle(images),
    ]
    for source in sources:
        assert stream(Loader(source, PIPE, 4, workers=3)) == expected
    planes = images.transpose(0, 3, 1, 2)
    crop = T.RandomCrop(8)
    [(first, none)], [(last, _)] = Loader(planes, crop, layout="CHW"), Loader(images, crop)
    assert none is None and (first == last.transpose(0, 3, 1, 2)).all()


def test_grey_cmyk_and_alpha_arrive_as_rgb(tmp_path):
    kinds = {"L": "jpg", "CMYK": "jpg", "RGBA": "png", "LA": "png", "P": "gif"}
    pictures = [Image.new("RGB", (9, 7), (102, 102, 102)).convert(mode) for mode in kinds]
    for picture, (mode, extension) in zip(pictures, kinds.items(), strict=True):
        picture.save(tmp_path / f"{mode}.{extension}")
    for source in (tmp_path, pictures):
        [(images, _)] = Loader(source)
        assert images.shape == (5, 7, 9, 3) and abs(images.astype(int) - 102).max() <= 2
    assert next(iter(Loader(tmp_path, mode="gray")))[0].shape == (5, 7, 9, 1)


def test_class_numbers_survive_an_empty_class_and_follow_a_given_list(tmp_path, paths):
    (tmp_path / "bat").mkdir()
    assert Loader(tmp_path, PIPE).classes == ["ant", "bat", "bee", "cat"]
    [(_, labels)] = Loader(tmp_path, PIPE, shuffle=False, classes=CLASSES[::-1])
    assert labels[0] == 2
    with pytest.raises(PipelineError, match="cat is not among"):
        Loader(tmp_path, classes=["ant", "bee"])


@pytest.mark.parametrize("names", [["mask", "no_mask"], ["masks", "shoes"], ["labels", "tins"]])
def test_a_class_may_be_named_like_a_folder_of_labels(tmp_path, names):
    for name in names:
        (tmp_path / name).mkdir()
        Image.new("L", (4, 4)).save(tmp_path / name / "0.png")
    assert next(iter(Loader(tmp_path, shuffle=False)))[1].tolist() == [0, 1]


@pytest.mark.parametrize("cache", [None, "memory"])
def test_a_labelled_dataset_gives_a_dict_of_labels(cache):
    dataset, pipe = open_dataset(SAMPLES), training_pipeline()
    loader = Loader(SAMPLES, pipe, shuffle=False, cache=cache)
    [(images, labels)] = loader
    assert loader.classes == list(dataset.names.values())
    for n, name in enumerate(dataset.images):
        expected = pipe(dataset.sample(name, read_image(SAMPLES / name)), key=n)
        assert (images[n] == expected.image).all() and (labels["mask"][n] == expected.mask).all()
        assert np.array_equal(labels["boxes"][n], expected.boxes)
        assert np.array_equal(labels["labels"][n], expected.labels)


@pytest.mark.parametrize("workers", [0, 3])
@pytest.mark.parametrize("cache", [None, "memory"])
def test_steps_across_samples_get_the_whole_batch(tmp_path, paths, workers, cache):
    flip = T.RandomApply([T.RandomFlipTopBottom()])
    for pipe in (
        training_pipeline(flip, T.RandomApply([T.OneOf([T.MixUp(3), T.CutMix(3)])])),
        training_pipeline(T.RandomApply([T.CutMix(3)]), flip, T.RandomBrightness(0.2)),
        training_pipeline(np.sqrt, T.MixUp(3)),
        T.Compose([T.Resize(9), T.Cast(), T.MixUp(3), T.ToTensor()], seed=1),
    ):
        loader = Loader(tmp_path, pipe, 8, workers=workers, cache=cache)
        for number, (images, labels) in enumerate(loader.epoch(1)):
            keys = loader.indices(1)[8 * number : 8 * number + 8]
            given = [read_image(paths[key]) for key in keys]
            classes = [CLASSES.index(paths[key].parent.name) for key in keys]
            expected = pipe(given, classes, key=keys, epoch=1)
            assert np.array_equal(images, expected[0]) and np.array_equal(labels, expected[1])
    dataset = open_dataset(SAMPLES)
    samples = [dataset.sample(name, read_image(SAMPLES / name)) for name in dataset.images]
    for first in ([T.ResizeToFit(64)], [T.Letterbox(64), T.ToTensor()], []):
        mosaic = T.Compose([*first, T.Mosaic(128), T.CopyPaste(), T.CenterCrop(96)], seed=0)
        [(images, labels)] = Loader(SAMPLES, mosaic, shuffle=False, workers=workers)
        expected = T.collate(mosaic(samples, key=range(6)))
        assert (images == expected["image"]).all() and (labels["mask"] == expected["mask"]).all()
        assert all(map(np.array_equal, labels["boxes"], expected["boxes"]))
    array, mixup = np.random.default_rng(0).random((6, 8, 8, 3)), T.Compose(T.MixUp(6), seed=0)
    loader = Loader(array, mixup, shuffle=False, labels=range(6), workers=workers)
    assert stream(loader) == stream([mixup(array, range(6), key=range(6))])
    clip = T.Compose([T.RandomCrop(8)], same_on_batch=True)
    [(images, _)] = Loader([paths[0]] * 6, clip, workers=workers)
    assert (images == images[0]).all()


@given(st.integers(1, 40), st.integers(1, 7), st.integers(1, 5), st.booleans())
def test_ranks_share_out_the_samples(count, batch_size, world_size, pad):
    options = {"batch_size": batch_size, "world_size": world_size, "pad": pad, "workers": 0}
    loaders = [numbered(count, rank=rank, **options) for rank in range(world_size)]
    epochs = [[labels.tolist() for _, labels in loader.epoch(2)] for loader in loaders]
    seen = [index for batches in epochs for batch in batches for index in batch]
    assert list(map(len, epochs)) == list(map(len, loaders))
    assert set(seen) == set(range(count))
    assert len(seen) == (-(-count // world_size) * world_size if pad else count)
    assert not pad or len({tuple(map(len, batches)) for batches in epochs}) == 1


def test_ranks_come_from_the_launcher(monkeypatch):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert numbered(6, shuffle=False).indices(0) == [1, 3, 5]
    assert numbered(3, shuffle=False, world_size=1).indices(0) == [0, 1, 2]


def test_drop_last_and_seeds():
    assert [len(images) for images, _ in numbered(10, batch_size=4, drop_last=True)] == [4, 4]
    nested = T.Compose([T.Compose([], seed=1)])
    assert numbered(30, nested).indices(0) == numbered(30, seed=1).indices(0)
    assert numbered(30, seed=1).indices(0) not in (numbered(30).indices(e) for e in (0, 1))


RESUME = """
import json, pickle, sys
from gluonaug.pipelines import Loader
from gluonaug import transforms as T
loader = Loader(sys.argv[1], T.Compose([T.RandomResizedCrop(16)]), 5, workers=1)
loader.load_state_dict(json.loads(sys.argv[2]))
sys.stdout.buffer.write(pickle.dumps([*loader, *loader]))
assert "torch" not in sys.modules
"""


def test_a_new_process_resumes_exactly_even_without_a_seed(tmp_path, paths):
    loader = Loader(tmp_path, T.Compose([T.RandomResizedCrop(16)]), 5, workers=2)
    list(loader)
    batches = iter(loader)
    next(batches), next(batches)
    command = [sys.executable, "-c", RESUME, str(tmp_path), json.dumps(loader.state_dict())]
    rest = stream([*batches, *loader])
    assert stream(pickle.loads(subprocess.check_output(command))) == rest
    assert stream(loader.epoch(1, start=2)) == rest[:3]
    assert (loader.state_dict()["epoch"], loader.state_dict()["batch"]) == (2, 0)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"version": 2}, "Upgrade"), ({"batch_size": 3}, "batch_size=3"), ({"epoch": -1}, "epoch")],
)
def test_a_state_that_does_not_fit_is_refused(change, message):
    with pytest.raises(PipelineError, match=message):
        numbered(9).load_state_dict(numbered(9).state_dict() | change)


@pytest.mark.parametrize("cache", [None, "memory"])
def test_an_unreadable_file_raises_or_is_skipped(tmp_path, paths, cache, caplog):
    good, _ = joined(Loader(tmp_path, PIPE, 4, shuffle=False))
    paths[5].write_bytes(paths[5].read_bytes()[:900])
    with pytest.raises(ImageError, match=paths[5].name):
        list(Loader(tmp_path, PIPE, 4, cache=cache))
    for size in (1, 4):
        loader = Loader(tmp_path, PIPE, size, shuffle=False, cache=cache, on_error="skip")
        images, labels = joined(loader)
        assert (images == np.delete(good, 5, axis=0)).all() and len(labels) == 21
        assert list(loader.skipped) == [5] and paths[5].name in caplog.text
    mixing = Loader(tmp_path, training_pipeline(T.MixUp(3)), 4, cache=cache, on_error="skip")
    assert [part.shape[:2] for part in joined(mixing)] == [(21, 3), (21, 3)]


def test_skipping_keeps_the_batch_counts_of_ranks_equal(paths):
    files = ["missing.jpg", *paths[:3]]
    for rank in (0, 1):
        assert len(list(Loader(files, PIPE, 1, rank=rank, world_size=2, on_error="skip"))) == 2


@pytest.mark.parametrize("cache", [None, "memory"])
def test_a_step_that_fails_names_the_file(tmp_path, paths, cache):
    Image.new("RGB", (8, 8)).save(paths[3])
    with pytest.raises(T.TransformError, match=f"{paths[3].name}: RandomCrop"):
        list(Loader(tmp_path, T.RandomCrop(32), cache=cache))
    with pytest.raises(PipelineError, match=r"\.jpg comes out as.*stack=False"):
        list(Loader(tmp_path, cache=cache))
    [(images, _)] = Loader(tmp_path, shuffle=False, cache=cache, stack=False)
    assert all((x == read_image(path)).all() for x, path in zip(images, paths, strict=True))
    assert all(image.flags.writeable for image in images)


def test_leaving_early_stops_the_threads_and_little_was_read_ahead():
    calls = []
    loader = numbered(1000, lambda image: calls.append(1) or image, batch_size=4, workers=2)
    for _ in loader:
        time.sleep(0.05)
        assert any("loader" in thread.name for thread in threading.enumerate())
        break
    assert not any("loader" in thread.name for thread in threading.enumerate())
    assert 4 < len(calls) <= 12


def test_a_batch_stays_as_it_was_while_any_view_of_it_lives(paths):
    loader, kept = Loader(paths, T.RandomResizedCrop(640), 4, cache="memory"), []
    for number, (images, _) in enumerate(batch for _ in range(3) for batch in loader):
        if number % 3 == 0:
            kept.append((images[1, ::9], images[1, ::9].copy()))
    assert all((view == copy).all() for view, copy in kept)


def test_memory_and_open_files_stay_flat_over_20_epochs(tmp_path, paths):
    for cache in (None, "memory", tmp_path / "kept"):
        loader, marks = Loader(tmp_path, PIPE, 11, workers=2, cache=cache), []
        tracemalloc.start()
        for epoch in range(20):
            list(loader)
            if epoch in (4, 19):
                gc.collect()
                marks.append(
                    (tracemalloc.get_traced_memory()[0], len([*Path("/dev/fd").glob("*")]))
                )
        tracemalloc.stop()
        assert marks[1][0] < marks[0][0] + 2_000_000 and marks[1][1] == marks[0][1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch_size": 0}, "batch_size=0"),
        ({"workers": "2"}, "workers='2'"),
        ({"rank": 2, "world_size": 2}, "from 0 to 1"),
        ({"world_size": 2}, "needs rank"),
        ({"rank": 1}, "needs world_size"),
        ({"on_error": "ignore"}, "skip"),
        ({"mode": "bgr"}, "rgb"),
        ({"cache": 3}, "memory"),
        ({"cache": "memory", "cache_size": "lots"}, "8 GB"),
        ({"labels": [1]}, "own labels"),
        ({"split": "val"}, "no splits"),
        ({"drop_last": True}, "leaves no batch"),
    ],
)
def test_bad_arguments_are_named(tmp_path, paths, options, message):
    with pytest.raises(PipelineError, match=message):
        Loader(tmp_path, **options)


def test_labels_that_would_have_to_move_are_refused():
    images, masks = np.zeros((2, 8, 9, 3), np.uint8), np.zeros((2, 8, 9), np.uint8)
    for label in (masks[0], masks[:1], Image.fromarray(masks[0]), {"boxes": [[0, 0, 1, 1]]}):
        with pytest.raises(PipelineError, match=r"T\.Sample"):
            list(Loader([(images[0], label)], T.RandomFlipLeftRight(p=0.01)))
        assert len(list(Loader([(images[0], label)], T.RandomHue(0.1)))) == 1
    with pytest.raises(PipelineError, match=r"T\.Sample"):
        Loader(images, T.Rot90(), labels=masks)
    assert next(iter(Loader(images, T.Rot90(), labels=np.zeros((2, 4, 10)))))[1].shape == (2, 4, 10)


def test_bad_sources_are_named(tmp_path, paths):
    (tmp_path / "ant" / "empty").mkdir()
    shutil.copy(paths[0], tmp_path / "loose.jpg")
    for source, message in [
        (tmp_path, "loose.jpg is in no class folder"),
        (tmp_path / "dog", "not a folder"),
        (tmp_path / "ant" / "empty", "no images"),
        (iter(paths), "list"),
        ({"a": paths[0]}, "list"),
        ((paths, [1, 2]), "as many labels"),
    ]:
        with pytest.raises(PipelineError, match=message):
            Loader(source)
