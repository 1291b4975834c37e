"""`cache_as`: the cache of re-packed JPEGs, and the choice between it and pixels."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from class_folders import stream, training_pipeline, write_tree
from image_files import exif, noise, rgb_profile, saved
from PIL import Image

from gluonaug import transforms as T
from gluonaug.pipelines import Loader, PipelineError
from gluonaug.pipelines.loader.files import ImageFile

PIPE = training_pipeline()
SAMPLES = Path(__file__).parents[2] / "samples"


@pytest.fixture
def paths(tmp_path):
    """Plain JPEGs, and one of each kind that needs care."""
    image = noise(70, 90)
    odd = {
        "turned.jpg": saved(image, "JPEG", exif=exif(6), icc_profile=rgb_profile()),
        "grey.jpg": saved(image[..., 0], "JPEG"),
        "restarts.jpg": saved(image, "JPEG", restart_marker_rows=1),
        "progressive.jpg": saved(image, "JPEG", progressive=True),
        "cmyk.jpg": saved(Image.fromarray(image).convert("CMYK"), "JPEG"),
        "lossless.png": saved(image, "PNG"),
    }
    for name, data in odd.items():
        (tmp_path / name).write_bytes(data)
    return write_tree(tmp_path / "images", 16) + [tmp_path / name for name in odd]


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "cache"


@pytest.fixture(params=["memory", "folder"])
def cache(request, folder):
    return folder if request.param == "folder" else "memory"


@pytest.fixture
def reads(monkeypatch, paths):
    """Counts the files read in an epoch, whose stream must be that of a loader without a cache."""
    calls, read = [], ImageFile.read
    monkeypatch.setattr(ImageFile, "read", lambda file: calls.append(1) or read(file))

    def count(loader, epoch=1, pipe=PIPE, **options):
        expected = stream(Loader(paths, pipe, labels=range(22), **options).epoch(epoch))
        calls.clear()
        assert stream(loader.epoch(epoch)) == expected
        return len(calls)

    return count


def cached(paths, cache, pipe=PIPE, cache_as="jpeg", **options):
    return Loader(paths, pipe, labels=range(22), cache=cache, cache_as=cache_as, **options)


def forms_in(folder):
    return {file.name for file in folder.iterdir()} & {"gluonaug.pixels", "gluonaug.jpeg-data"}


@pytest.mark.parametrize("workers", [0, 3])
def test_later_epochs_read_no_file(paths, cache, reads, workers):
    loader = cached(paths, cache, workers=workers)
    assert [reads(loader, epoch) for epoch in range(4)] == [22, 0, 0, 0]


@pytest.mark.parametrize(
    "steps",
    [
        [T.RandomCrop(24)],
        [T.RandomCrop(24), T.RandomFlipLeftRight(), T.Transpose()],
        [T.RandomCrop(30), T.RandomRotation(30)],
        [T.RandomCrop(30), T.GaussianBlur(sigma=2.0), T.RandomErasing()],
        [T.RandomResizedCrop(50, interpolation="bicubic"), T.RandomColorJitter(0.4, 0.4, 0.4, 0.1)],
        [T.Resize(32), T.CenterCrop(24)],
        [T.Views([T.RandomResizedCrop(16)], copies=2)],
        [T.RandomResizedCrop(16), T.MixUp(num_classes=22)],
        [T.RandomCrop(24), lambda image: image[::-1]],
    ],
)
def test_any_pipeline_gives_the_same_stream(paths, reads, steps):
    pipe = T.Compose(steps, seed=1)
    loader = cached(paths, "memory", pipe)
    assert [reads(loader, epoch, pipe) for epoch in range(2)] == [22, 0]


def test_one_folder_serves_any_mode_and_later_runs(paths, folder, reads):
    assert reads(cached(paths, folder)) == 22
    for options in ({"mode": "gray"}, {"srgb": False}):
        assert reads(cached(paths, folder, **options), **options) == 0


def test_boxes_and_masks_follow():
    pipe = T.Compose([T.RandomResizedCrop(32)], seed=0)
    plain, tiled = Loader(SAMPLES, pipe), Loader(SAMPLES, pipe, cache=True, cache_as="jpeg")
    for epoch in range(2):
        [(images, labels)], [(expected, right)] = tiled.epoch(epoch), plain.epoch(epoch)
        assert np.array_equal(images, expected) and "boxes" in right
        np.testing.assert_equal(labels, right)


def test_the_budget_holds(paths, cache, folder, reads):
    loader = cached(paths, cache, cache_size="40 kB")
    assert reads(loader) == 22 > reads(loader) > 0
    assert cache == "memory" or (folder / "gluonaug.jpeg-data").stat().st_size <= 40_000


def test_a_changed_file_is_read_again(paths, cache, reads):
    reads(loader := cached(paths, cache))
    paths[0].write_bytes(saved(noise(50, 50), "JPEG"))
    assert [reads(loader) for _ in range(2)] == [1, 0]


def test_a_damaged_file_is_reported_in_every_epoch(paths, cache):
    data = paths[3].read_bytes()
    paths[3].write_bytes(data[:900] + data[1500:])
    loader = cached(paths, cache, cache_as="auto", cache_size=200_000)
    for epoch in range(2):
        with pytest.raises(PipelineError, match=paths[3].name):
            list(loader.epoch(epoch))


@pytest.mark.parametrize("name", ["gluonaug.jpeg-index", "gluonaug.jpeg-data"])
@pytest.mark.parametrize("damage", ["cut", "bit", "swap"])
def test_a_damaged_entry_is_made_again_even_while_in_use(paths, folder, reads, name, damage):
    running = cached(paths, folder)
    assert [reads(running) for _ in range(2)] == [22, 0]
    content = bytearray((folder / name).read_bytes())
    half = len(content) // 16 * 8
    if damage == "cut":
        del content[half:]
    elif damage == "bit":
        content[half] ^= 1
    else:
        content[half : half + 16] = content[half + 8 : half + 16] + content[half : half + 8]
    (folder / name).write_bytes(content)
    assert reads(running) + reads(cached(paths, folder)) > 0
    assert reads(cached(paths, folder)) == 0


def test_a_newer_format_is_refused(paths, folder):
    cached(paths, folder)
    header = (folder / "gluonaug.jpeg-index").read_bytes()
    (folder / "gluonaug.jpeg-index").write_bytes(header[:-4] + b"\2\0\0\0")
    with pytest.raises(PipelineError, match="version 2"):
        cached(paths, folder)


def test_an_unknown_form_is_refused(paths):
    with pytest.raises(PipelineError, match=r"cache_as='png' is not valid.*\"jpeg\""):
        cached(paths, "memory", cache_as="png")


@pytest.mark.parametrize(("size", "kept"), [("1 MB", "pixels"), ("200 kB", "jpeg-data")])
def test_auto_keeps_pixels_if_they_fit(paths, cache, folder, reads, size, kept):
    loader = cached(paths, cache, cache_as="auto", cache_size=size)
    assert [reads(loader) for _ in range(2)] == [22, 0]
    assert cache == "memory" or forms_in(folder) == {f"gluonaug.{kept}"}


def test_auto_keeps_pixels_of_files_that_have_no_tiles(paths, folder):
    Loader([paths[-1]] * 10, cache=folder, cache_size=1000)
    assert forms_in(folder) == {"gluonaug.pixels"}


@pytest.mark.parametrize(("form", "size"), [("pixels", "200 kB"), ("jpeg", "1 MB")])
def test_auto_goes_on_with_what_a_folder_holds(paths, folder, reads, form, size):
    reads(cached(paths, folder, cache_as=form))
    assert reads(cached(paths, folder, cache_as="auto", cache_size=size)) == 0
    assert len(forms_in(folder)) == 1


def test_tiles_leave_a_folders_pixels_alone(paths, folder, reads):
    reads(cached(paths, folder, cache_as="pixels"))
    before = {file: file.read_bytes() for file in folder.iterdir()}
    assert [reads(cached(paths, folder)) for _ in range(2)] == [22, 0]
    assert before == {file: file.read_bytes() for file in before}


def test_a_torch_dataset_takes_it_to_its_workers(paths, folder, reads):
    pytest.importorskip("torch")
    from gluonaug.pipelines.torch import Dataset

    dataset = pickle.loads(pickle.dumps(Dataset(paths, PIPE, cache=folder, cache_as="jpeg")))
    plain = Dataset(paths, PIPE)
    for index in [(epoch, n) for epoch in range(2) for n in range(22)]:
        assert np.array_equal(dataset[index][0], plain[index][0])
    assert reads(cached(paths, folder)) == 0
