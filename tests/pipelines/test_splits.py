"""Splits in runs and loaders, originals, and running again into one output."""

import json

import numpy as np
import pytest
import yaml
from folders import contents
from labelled import CROP, FLIP, Listener, coco_json, make, pictures_in, regions, yolo_line

from gluonaug import transforms as T
from gluonaug.pipelines import DatasetError, Loader, PipelineError, convert, run

NOTHING = T.Compose([])
COCO = {
    **dict.fromkeys(["train/a.jpg", "train/b.jpg", "val/c.jpg"]),
    "train.json": coco_json(["a.jpg", "b.jpg"]),
    "val.json": coco_json(["c.jpg"], {"area": 77.5}),
}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def coco(tmp_path):
    return make(tmp_path / "in", COCO)


def listed(out):
    """The images that the COCO files describe, which must be those that are there."""
    names = sorted(
        f"{split}/{image['file_name']}"
        for split in ("train", "val")
        for image in json.loads((out / f"{split}.json").read_text())["images"]
    )
    assert names == sorted(path for path in contents(out) if not path.endswith(".json"))
    return names


def test_only_training_is_augmented_and_the_rest_passes_through_once(coco, out):
    summary = run(CROP, coco, out, copies=2)
    assert (summary.written, summary.passed) == (5, 1)
    assert listed(out) == [*(f"train/{n}_{c}.jpg" for n in "ab" for c in "01"), "val/c.jpg"]
    assert (out / "val/c.jpg").read_bytes() == (coco / "val/c.jpg").read_bytes()
    assert json.loads((out / "val.json").read_text()) == {"info": {}, **COCO["val.json"]}
    again = run(CROP.replace(seed=4), coco, out, copies=2)
    assert (again.written, again.up_to_date) == (4, 1)


@pytest.mark.parametrize(
    ("pipe", "split", "changed"),
    [(FLIP, None, "abc"), (CROP, "all", "abc"), (CROP, "Validation", "c"), (FLIP, "train", "ab")],
)
def test_which_splits_are_transformed(coco, out, pipe, split, changed):
    run(pipe, coco, out, split=split)
    differ = (p for p in listed(out) if (out / p).read_bytes() != (coco / p).read_bytes())
    assert "".join(path[-5] for path in differ) == changed


@pytest.mark.parametrize("val", [{}, {"format": "png"}, {"copies": 2}])
def test_a_run_for_each_split_gives_one_dataset_in_either_order(coco, tmp_path, val):
    jobs = [(CROP, {"split": "train", "copies": 2}), (T.Resize(16), {"split": "val", **val})]
    for name, order in (("one", jobs), ("two", jobs[::-1] + jobs)):
        for pipe, options in order:
            summary = run(pipe, coco, tmp_path / name, **options)
            assert summary.ok and not summary.undescribed
        assert len(listed(tmp_path / name)) == 4 + val.get("copies", 1)
    assert contents(tmp_path / "one") == contents(tmp_path / "two")


@pytest.mark.parametrize("copies", [1, 2])
def test_originals_stand_beside_their_copies(tmp_path, out, copies):
    files = {"images/a.png": None, "images/a_0.png": None, "labels/a.txt": yolo_line()}
    root = make(tmp_path / "in", files)
    assert run(CROP, root, out, copies=copies, originals=True).written == 2 * copies + 2
    assert len(pictures_in(out)) == 2 * copies + 2
    for name in files:
        assert (out / name).read_bytes() == (root / name).read_bytes()


def test_originals_can_be_added_later(coco, out):
    run(CROP, coco, out)
    before = contents(out)
    assert run(CROP, coco, out, originals=True).written == 2
    assert (
        "train/a_original.jpg" in listed(out)
        and contents(out)["train/a.jpg"] == before["train/a.jpg"]
    )


def test_whatever_is_run_again_each_image_is_described_or_named(coco, out):
    run(CROP, coco, out, copies=2)
    assert not run(NOTHING, coco, out).undescribed
    assert len(listed(out)) == 5
    (coco / "train/b.jpg").unlink()
    make(coco, {"train.json": coco_json(["a.jpg"], {"bbox": [1, 1, 9, 9]})})
    assert run(CROP, coco, out).undescribed == ["train/a_1.jpg", "train/b_0.jpg", "train/b_1.jpg"]
    assert run(CROP, coco, out, format="png").undescribed[0] == "train/a_1.jpg"


def test_an_image_whose_label_file_was_replaced_is_named(tmp_path, out):
    root = make(tmp_path / "in", {"images/a.jpg": None, "labels/a.txt": yolo_line()})
    run(CROP, root, out)
    assert run(FLIP, root, out, format="png").undescribed == ["images/a.jpg"]


def test_shards_and_a_dry_run_agree_with_one_run(coco, tmp_path, out):
    run(CROP, coco, out, copies=2, originals=True)
    for shard in range(3):
        run(CROP, coco, tmp_path / "sharded", copies=2, originals=True, shard=(shard, 3))
    assert contents(tmp_path / "sharded") == contents(out)
    listener, foreseen = Listener(), []
    listener.foresee = lambda source, output, replaces: foreseen.append(output)
    run(CROP, coco, tmp_path / "dry", copies=2, originals=True, dry_run=True, watcher=listener)
    assert sorted(foreseen) == listed(out)


def test_splits_without_one_for_training_ask(tmp_path, out):
    root = make(tmp_path / "in", dict.fromkeys(["val/cat/a.jpg", "test/cat/a.jpg"]))
    with pytest.raises(DatasetError, match=r"none is for training.*--split"):
        run(CROP, root, out)
    assert run(CROP, root, out, split="val,test").passed == 0
    assert convert(root, tmp_path / "small", max_size=9).passed == 0


def test_no_val_split_is_made_up(tmp_path, out):
    root = make(tmp_path / "in", {"images/train/a.jpg": None, "labels/train/a.txt": yolo_line(1)})
    run(CROP, root, out, watcher=(listener := Listener()))
    names = {0: "class_0", 1: "class_1"}
    described = yaml.safe_load((out / "data.yaml").read_text())
    assert described == {"train": "images/train", "val": None, "names": names}
    assert "There is no val split" in listener.said


def test_an_image_in_several_splits_counts_as_training(tmp_path, out):
    files = {"images/a.jpg": None, "labels/a.txt": yolo_line()}
    root = make(tmp_path / "in", files | {"data.yaml": "train: images\nval: images\nnc: 1"})
    assert run(CROP, root, out, copies=2).passed == 0


@pytest.mark.parametrize(
    ("train", "val"),
    [
        ("train", "val"),
        ("Training", "Validation"),
        ("data/train2017", "data/dev"),
        ("seg_train", "seg_valid"),
    ],
)
def test_a_loader_never_mixes_splits_of_class_folders(tmp_path, train, val):
    make(tmp_path, dict.fromkeys([f"{train}/cat/1.png", f"{train}/dog/1.png", f"{val}/dog/1.png"]))
    with pytest.raises(PipelineError, match=r"has the splits (train, val|val, train)"):
        Loader(tmp_path)
    loader = Loader(tmp_path, split="val")
    assert loader.classes == ["cat", "dog"] and next(iter(loader))[1].tolist() == [1]
    assert len(next(iter(Loader(tmp_path, split="all")))[1]) == 3


def test_a_loader_knows_the_splits_of_masks(tmp_path):
    files = {f"{split}/images/{split}.jpg": None for split in ("train", "val", "test")}
    make(tmp_path, files | {f"{s}/masks/{s}.png": regions(s) for s in ("train", "val", "test")})
    with pytest.raises(PipelineError, match="Choose one with split="):
        Loader(tmp_path)
    assert np.array_equal(next(iter(Loader(tmp_path, split="val")))[1]["mask"], [regions("val")])


def test_a_folder_is_augmented_into_itself_without_touching_val(tmp_path):
    make(tmp_path, dict.fromkeys(["train/a.png", "val/a.png"]))
    assert run(CROP, tmp_path, tmp_path, copies=2).ok
    assert sorted(contents(tmp_path)) == [
        "train/a.png",
        "train/a_0.png",
        "train/a_1.png",
        "val/a.png",
    ]


def test_a_loader_reads_only_the_coco_files_that_its_split_names(tmp_path):
    files = {f"{kind}_train2017.json": coco_json(["a.jpg"]) for kind in ("instances", "people")}
    make(tmp_path, files | {"a.jpg": None, "b.jpg": None, "val2017.json": coco_json(["b.jpg"])})
    for split, count in {"instances_train2017": 1, "people": 1, "train": 2, "train2017": 2}.items():
        [(_, labels)] = Loader(tmp_path, split=split)
        assert [len(boxes) for boxes in labels["boxes"]] == [count]


def test_an_image_that_moves_to_val_leaves_its_copies_out_of_it(tmp_path, out):
    root = make(tmp_path / "in", dict.fromkeys(["a.png", "b.png", "c.png"]))
    run(CROP, make(root, {"train.txt": "a.png\nb.png\n", "val.txt": "c.png\n"}), out, copies=2)
    make(root, {"train.txt": "a.png\n", "val.txt": "b.png\nc.png\n"})
    assert run(CROP, root, out, copies=2).undescribed == ["b_0.png", "b_1.png"]
    assert (out / "val.txt").read_text() == "b.png\nc.png\n"


def test_a_label_file_goes_when_its_picture_is_replaced_without_it(tmp_path, out):
    files = {"images/a.png": None, "masks/a.png": regions(), "labels/a.txt": yolo_line()}
    run(CROP, root := make(tmp_path / "in", files), out)
    (root / "masks/a.png").unlink()
    run(CROP.replace(seed=9), root, out)
    assert sorted(contents(out)) == ["data.yaml", "images/a.png", "labels/a.txt"]
    assert "data.yaml is from an earlier job" in next(
        iter(run(FLIP, root, out, dataset="none").notes)
    )
    assert sorted(contents(out)) == ["data.yaml", "images/a.png"]


def test_a_stray_folder_hides_no_labelled_splits_and_is_named_beside_others(tmp_path, out):
    files = {f"{s}/{n}": None for s in ("train", "valid") for n in ("cat/a.jpg", "dog/b.jpg")}
    root, listener = make(tmp_path / "in", files | {"runs/plot.png": None}), Listener()
    run(CROP, root, out, dry_run=True, watcher=listener)
    assert "train and valid are not taken for splits" in listener.said
    with pytest.raises(DatasetError, match="not taken for splits"):
        Loader(root, split="train")
    make(root, {name.replace(".jpg", ".txt"): yolo_line() for name in files})
    assert run(CROP, root, out).passed == 3
