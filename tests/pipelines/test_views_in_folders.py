"""Views and tiles in `run`, the loader and the preview."""

import json
from pathlib import Path

import numpy as np
import pytest
from folders import contents, encoded, make_images, manifest, noise, read_tar, write_tar

from gluonaug import transforms as T
from gluonaug.pipelines import Loader, PipelineError, preview, read_image, run, write_image
from gluonaug.pipelines.datasets import open_dataset
from gluonaug.pipelines.images import Source

SAMPLES = Path(__file__).parents[2] / "samples"
TILE = T.Compose([T.Tile(16, overlap=0.25)])
CROPS = T.Compose(
    [T.Views({"global": T.RandomCrop(16), "very_local": T.RandomCrop(8)}, {"very_local": 3})],
    seed=1,
)


def write_yolo(root, name, image, rows):
    write_image(root / "images" / name, image)
    (root / "labels").mkdir(exist_ok=True)
    lines = (" ".join(map(str, row)) + "\n" for row in rows)
    (root / "labels" / name).with_suffix(".txt").write_text("".join(lines))
    return root


def samples_in(root):
    dataset = open_dataset(root)
    return {Path(p).stem: dataset.sample(p, read_image(root / p)) for p in dataset.images}


def test_a_large_labelled_picture_is_tiled_and_stitched(tmp_path):
    random, image = np.random.default_rng(0), np.tile(noise(0, (401, 601, 3)), (10, 10, 1))
    sides = np.vstack([random.integers(12, 120, (200, 2)), [[2500, 40], [1500, 1800]]])
    corners = random.integers(0, (6000, 4000) - sides)
    boxes, labels = np.hstack([corners, corners + sides]), np.arange(len(sides)) % 3
    shares = np.hstack([corners + sides / 2, sides]) / ((6000, 4000) * 2)
    rows = [(label, *row) for label, row in zip(labels, shares, strict=True)]
    source = write_yolo(tmp_path / "in", "field.tif", image[:4000, :6000], rows)
    pipe = T.Compose([T.Tile(1024, overlap=0.2)])
    assert run(pipe, source, tmp_path / "out").written == 8 * 5

    tiles, records = samples_in(tmp_path / "out"), pipe.record(image[:4000, :6000])[1]
    ordered = [tiles["field_x{}_y{}".format(*record.window)] for record in records]
    for tile, (x, y, _, _) in zip(ordered, (record.window for record in records), strict=True):
        cut = (boxes - (x, y, x, y)).clip(0, 1024)
        shows = (cut[:, 2:] > cut[:, :2]).all(axis=1)
        assert np.array_equal(tile.image, image[y : y + 1024, x : x + 1024])
        assert (
            np.allclose(tile.boxes, cut[shows], atol=0.01) and (tile.labels == labels[shows]).all()
        )
    whole = T.stitch(records, ordered)
    assert np.array_equal(whole.image, image[:4000, :6000])
    found = np.column_stack([whole.boxes.round(), whole.labels])
    assert sorted(found.tolist()) == sorted(np.column_stack([boxes, labels]).tolist())


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_five_crops_have_their_own_labels_in_any_type(tmp_path, dtype):
    image = np.zeros((60, 80, 3), dtype)
    source = write_yolo(tmp_path / "in", "a.tif", image, [(0, 0.25, 0.25, 0.2, 0.2)])
    assert run(T.FiveCrop(40), source, tmp_path / "out").ok
    lines = [file.read_text().split() for file in sorted((tmp_path / "out/labels").iterdir())]
    assert len(lines) == 5 and [0, 0.5, 0.375, 0.4, 0.3] in [list(map(float, row)) for row in lines]


def test_a_file_is_hwc_even_if_normalize_comes_first(tmp_path):
    source, steps = (
        make_images(tmp_path / "in", ["a.png"]),
        [T.Normalize(127.0, 64.0), T.FlipLeftRight()],
    )
    assert run(T.Compose(steps), source, tmp_path / "out").ok
    expected = (read_image(source / "a.png")[:, ::-1] - 127.0) / 64
    assert np.allclose(np.load(tmp_path / "out/a.npy"), expected)
    assert np.allclose(next(iter(Loader(source, steps)))[0][0], expected)


def test_views_are_named_by_branch_and_decoded_once(tmp_path, monkeypatch):
    source, decodes, decode = make_images(tmp_path / "in", ["a.png"]), [], Source.decode
    image = read_image(source / "a.png")

    def counted(self, *args, **options):
        if str(source) in self.name:  # another test's loader may still be reading ahead
            decodes.append(self.name)
        return decode(self, *args, **options)

    monkeypatch.setattr(Source, "decode", counted)
    assert run(CROPS, source, tmp_path / "out", copies=2).written == 8 and len(decodes) == 1
    [(batch, _)] = Loader(source, CROPS)
    assert batch["very_local"].shape == (1, 3, 8, 8, 3) and len(decodes) == 2
    expected = CROPS(image, key="a.png#1")["very_local"][2]
    assert np.array_equal(read_image(tmp_path / "out/a_1_very-local_2.png"), expected)


def test_a_rerun_replaces_only_lost_tiles_and_a_dry_run_names_them_all(tmp_path, capsys):
    source, out = make_images(tmp_path / "in", ["a.png", "b.png"]), tmp_path / "out"
    planned = run(TILE, source, out, dry_run=True)
    assert not out.exists() and planned.written == run(TILE, source, out).written == 12
    before = contents(out)
    assert sorted(before) == sorted(line["output"] for line in manifest(out)[1])
    assert run(TILE, source, out).up_to_date == 12
    (out / "a_x12_y8.png").unlink()
    assert run(TILE, source, out).up_to_date == 6 and contents(out) == before


def test_a_tile_never_replaces_another_sources_output(tmp_path):
    source = make_images(tmp_path / "in", ["a.png", "a_x0_y0.png", "a.tif"])
    summary = run(TILE, source, tmp_path / "out", format="png")
    assert summary.ok and len(contents(tmp_path / "out")) == summary.written == 18


def test_coco_lists_each_tile(tmp_path):
    source = make_images(tmp_path / "in", ["a.png"])
    document = {
        "images": [{"id": 1, "file_name": "a.png", "width": 32, "height": 24}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [20, 18, 4, 4]}],
        "categories": [{"id": 1, "name": "dot"}],
    }
    (source / "train.json").write_text(json.dumps(document))
    assert run(TILE, source, tmp_path / "out").ok
    found = {name: tile.boxes.tolist() for name, tile in samples_in(tmp_path / "out").items()}
    assert len(found) == 6 and {name: boxes for name, boxes in found.items() if boxes} == {
        "a_x12_y8": [[8, 10, 12, 14]],
        "a_x16_y8": [[4, 10, 8, 14]],
    }


def test_each_tile_in_a_tar_is_a_sample_with_its_class(tmp_path):
    write_tar(tmp_path / "in/0.tar", {"a.png": encoded(noise(0)), "a.cls": b"3"})
    assert run(TILE, tmp_path / "in", tmp_path / "out").ok
    members = read_tar(tmp_path / "out/0.tar")
    assert len(members) == 12 and members["a_x12_y8.cls"] == b"3" and "a_x12_y8.png" in members


@pytest.mark.parametrize("options", [{"workers": 0}, {"workers": 2, "cache": "memory"}])
def test_in_the_loader_each_tile_is_a_sample(tmp_path, options):
    make_images(tmp_path, ["cat/a.png"])
    make_images(tmp_path, ["dog/a.png"], shape=(16, 40, 3), seed=1)
    pipe = T.Compose([T.RandomHue(0.3), TILE, T.RandomRot90()], seed=3)
    images = [read_image(tmp_path / name / "a.png") for name in ("cat", "dog")]
    expected = np.concatenate(pipe(images, key=[0, 1], epoch=1))
    loader = Loader(tmp_path, pipe, batch_size=4, **options)
    tiles, classes = map(np.concatenate, zip(*loader.epoch(1), strict=True))
    assert len(loader) == 3 and np.array_equal(tiles, expected[loader.indices(1)])
    assert np.array_equal(classes, np.array(loader.indices(1)) >= 6)
    assert np.array_equal(next(loader.epoch(1, start=2))[0], tiles[8:])


def test_a_drawn_number_of_tiles_is_refused():
    with pytest.raises(PipelineError, match="behind Tile"):
        Loader([noise(0)], [T.ScaleJitter(scale=(0.5, 2)), TILE])


@pytest.mark.parametrize("pipe", [T.Compose([T.Tile(256)]), CROPS], ids=["tiles", "views"])
def test_torch_workers_give_the_loaders_batches(pipe):
    torch = pytest.importorskip("torch")
    from gluonaug.pipelines.torch import Dataset, Sampler, to_tensors

    dataset = Dataset(SAMPLES, pipe)
    batches = torch.utils.data.DataLoader(dataset, 4, sampler=Sampler(dataset), num_workers=1)
    for ours, theirs in zip(batches, Loader(SAMPLES, pipe, batch_size=4), strict=True):
        torch.testing.assert_close(ours, to_tensors(list(theirs)), rtol=0, atol=0)


@pytest.mark.parametrize("pipe", [T.Compose([T.Tile(256)]), CROPS], ids=["tiles", "views"])
@pytest.mark.parametrize("steps", [False, True])
def test_the_preview_shows_them(pipe, steps):
    plain = preview.show(T.Compose([]), SAMPLES / "images/reef.jpg", steps=steps)
    shown = preview.show(pipe, SAMPLES / "images/reef.jpg", steps=steps)
    assert shown.sheet.size > plain.sheet.size and shown.images == 1


@pytest.mark.parametrize(("steps", "count"), [([], 10), ([T.ToTensor()], 2)])
def test_the_summary_counts_each_crop_that_is_a_file(tmp_path, steps, count):
    source, pipe = make_images(tmp_path / "in", 2), T.Compose([T.FiveCrop(8), *steps])
    assert run(pipe, source, tmp_path / "out", dry_run=True).written == count
    assert run(pipe, source, tmp_path / "out").written == len(contents(tmp_path / "out")) == count
    again = run(pipe, source, tmp_path / "out")
    assert (again.written, again.up_to_date, again.notes) == (0, count, {})
