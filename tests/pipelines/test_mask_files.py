"""Masks keep their values, depth and slices, and a border is never silently a class."""

import numpy as np
import pytest
import tifffile
from labelled import FLIP, make, photo, regions, saved, yolo_line
from numpy.testing import assert_array_equal
from PIL import Image

from gluonaug import transforms as T
from gluonaug.pipelines import DatasetError, Loader, convert, loads, read_image, run
from gluonaug.pipelines.images import png
from gluonaug.pipelines.preview import show

CLASSES = regions(values=(0, 3, 7))
PAD = T.Compose([T.Pad(2)])


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def with_mask(tmp_path, mask, name="masks/a.png", **more):
    return make(tmp_path / "in", {"images/a.png": None, name: mask, **more})


def test_convert_carries_labels_as_run_does(tmp_path, out):
    convert(with_mask(tmp_path, regions(), **{"labels/a.txt": yolo_line()}), out, max_size=27)
    assert np.unique(Image.open(out / "masks/a.png")).tolist() == [0, 10]
    assert (out / "labels/a.txt").read_text() == "0 0.5 0.479167 0.375 0.375\n"


def test_a_job_that_can_add_a_border_asks_what_it_is(tmp_path, out):
    root = with_mask(tmp_path, CLASSES)
    rare = T.Compose([FLIP, T.RandomRotation((-9, 9), rotate_with_proba=0.01)])
    for start in (lambda p: run(p, root, out), lambda p: Loader(root, p), lambda p: show(p, root)):
        with pytest.raises(DatasetError, match=r"RandomRotation can add a border.*--mask-fill"):
            start(rare)
        with pytest.raises(DatasetError, match="Tile can add a border"):
            start(T.Compose([T.Tile(50)]))
        start(T.Compose([T.Tile(32), T.RandomResizedCrop(9), T.Pad(2, border="reflect")]))


def test_a_border_that_was_not_foreseen_fails_its_image(tmp_path):
    sample = T.Sample(np.asarray(photo()), CLASSES, mask_fill=None)
    assert_array_equal(FLIP(sample).mask, CLASSES[:, ::-1])
    with pytest.raises(T.TransformError, match="Give mask_fill"):
        PAD(sample)


@pytest.mark.parametrize(
    ("mask", "more", "config", "option", "border"),
    [
        (regions(), {}, None, None, 0),
        (CLASSES, {"labels/a.txt": yolo_line()}, None, None, 0),
        (CLASSES, {}, None, 255, 255),
        (CLASSES, {}, 9, None, 9),
        (CLASSES, {}, 9, 0, 0),
        (regions() > 0, {}, None, 255, 255),
    ],
)
def test_what_a_border_is(tmp_path, out, mask, more, config, option, border):
    labels = "" if config is None else f"\nlabels: {{mask_fill: {config}}}"
    root, pipe = with_mask(tmp_path, mask, **more), loads("transforms: [Pad: 2]" + labels)
    expected = np.pad(mask.astype(np.uint8), 2, constant_values=border)
    run(pipe, root, out, mask_fill=option)
    assert_array_equal(Image.open(out / "masks/a.png"), expected)
    assert_array_equal(next(iter(Loader(root, pipe, mask_fill=option)))[1]["mask"][0], expected)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.bmp"])
def test_a_mask_of_one_bit_stays_one(tmp_path, out, name):
    root = with_mask(tmp_path, regions() > 0, f"masks/{name}")
    assert_array_equal(read_image(root / "masks" / name, "mask")[..., 0], regions() // 10)
    run(FLIP, root, out)
    assert_array_equal(Image.open(next(out.glob("masks/*"))), regions()[:, ::-1] > 0, strict=True)


@pytest.mark.parametrize("bits", [2, 4])
def test_a_mask_of_a_few_bits_reads_as_its_source_did(tmp_path, out, bits):
    values = regions(values=(0, 1, 3))[:, :61]
    root = make(tmp_path / "in", {"images/a.png": photo(size=(61, 48))})
    make(root, {"masks/a.png": png.encode_shallow(values, bits)})
    assert_array_equal(Image.open(root / "masks/a.png"), values * (255 // (2**bits - 1)))
    assert_array_equal(read_image(root / "masks/a.png", "mask")[..., 0], values)
    run(FLIP, root, out)
    assert_array_equal(Image.open(out / "masks/a.png"), np.fliplr(Image.open(root / "masks/a.png")))


@pytest.mark.parametrize("values", [CLASSES, CLASSES > 0, CLASSES * np.uint16(300)])
def test_white_is_zero_does_not_invert_a_mask(tmp_path, out, values):
    root = with_mask(tmp_path, b"", "masks/a.tif")
    tifffile.imwrite(root / "masks/a.tif", values, photometric="miniswhite")
    assert_array_equal(read_image(root / "masks/a.tif", "mask")[..., 0], values)
    run(FLIP, root, out)
    with tifffile.TiffFile(out / "masks/a.tif") as file:
        assert file.pages[0].photometric == tifffile.PHOTOMETRIC.MINISWHITE
        assert_array_equal(file.asarray(), values[:, ::-1], strict=True)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_stacks_keep_their_slices(tmp_path, out):
    stacks = {
        "images/a.tif": np.stack([photo(str(n), "L") for n in range(5)]),
        "masks/a.tif": np.stack([regions(str(n)) for n in range(5)]),
    }
    root = make(tmp_path / "in", dict.fromkeys(stacks, b""))
    for name, stack in stacks.items():
        tifffile.imwrite(root / name, stack, photometric="minisblack")
    assert run(FLIP, root, out).ok
    for name, stack in stacks.items():
        assert_array_equal(tifffile.imread(out / name), stack[..., ::-1], strict=True)
    (failure,) = run(FLIP, root, tmp_path / "png", format="png").failures
    assert "5 pages, which only TIFF keeps together" in failure.message


def test_a_compressed_mask_is_not_compressed_again(tmp_path, out):
    root = with_mask(tmp_path, saved(regions(values=(0, 255)), "JPEG"), "masks/a.jpg")
    run(T.Compose([FLIP, T.Pad(1)]), root, out)
    expected = np.pad(np.fliplr(Image.open(root / "masks/a.jpg")), 1)
    assert_array_equal(Image.open(out / "masks/a.png"), expected)


def test_a_pipelines_labels_yield_to_what_a_sample_states():
    pipe = loads(
        "transforms: [Crop: {x: 0, y: 0, width: 5, height: 9}]\nlabels: {min_visibility: 0.6}"
    )
    sample = T.Sample(np.zeros((9, 9, 3), np.uint8), boxes=[[1, 1, 9, 9]])
    result, record = pipe.record(sample)
    stated = sample.replace(min_visibility=0.0).replace(labels=[1])
    assert [len(each.boxes) for each in (result, pipe(sample), pipe(stated))] == [0, 0, 1]
    assert [len(each.boxes) for each in pipe([sample, stated])] == [0, 1]
    assert len(T.Record.from_json(record.to_json()).replay(sample).boxes) == 0
    assert (sample.min_visibility, sample.box_fit, sample.mask_fill) == (0, "corners", 0)
