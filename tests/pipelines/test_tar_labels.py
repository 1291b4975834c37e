"""Labels in tars follow the rules for folders."""

import io
import json

import numpy as np
import pytest
from folders import contents, decoded, read_tar, write_tar
from labelled import BOX, CROP, FLIP, make, photo, regions, saved, voc_xml, yolo_line
from numpy.testing import assert_array_equal

from gluonaug import transforms as T
from gluonaug.pipelines import DatasetError, convert, run


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def tar_with(tmp_path, fields):
    return write_tar(tmp_path / "a.tar", {"3.jpg": saved(photo(), "JPEG")} | fields)


def arrays(save=np.savez, *values, **named):
    save(file := io.BytesIO(), *values, **named)
    return file.getvalue()


@pytest.mark.parametrize("name", ["3.png", "3.gt.png", "3.ann.png"])
def test_a_mask_is_known_by_what_it_holds_and_keeps_its_name(tmp_path, out, name):
    convert(tar_with(tmp_path, {name: saved(regions(), "PNG")}), out, max_size=27)
    members = read_tar(out / "a.tar")
    assert list(members) == ["3.jpg", name]
    assert decoded(members[name]).shape == (20, 27)
    assert np.unique(decoded(members[name])).tolist() == [0, 10]


def test_masks_that_start_empty_are_still_masks(tmp_path, out):
    members = {}
    for n in range(20):
        members |= {
            f"{n}.jpg": saved(photo(), "JPEG"),
            f"{n}.png": saved(regions() * (n > 17), "PNG"),
        }
    run(T.Compose([T.Invert(), T.Resize(20)]), write_tar(tmp_path / "a.tar", members), out)
    found = [np.unique(decoded(read_tar(out / "a.tar")[f"{n}.png"])).tolist() for n in (0, 17, 19)]
    assert found == [[0], [0], [0, 10]]


def test_two_pictures_keep_their_names_and_share_the_draw(tmp_path, out):
    run(CROP, tar_with(tmp_path, {"3.png": saved(photo(), "PNG")}), out)
    first, second = (decoded(data).astype(int) for data in read_tar(out / "a.tar").values())
    assert list(read_tar(out / "a.tar")) == ["3.jpg", "3.png"] and abs(first - second).mean() < 8


def test_an_array_of_the_pictures_size_moves(tmp_path, out):
    run(FLIP, tar_with(tmp_path, {"3.mask.npy": arrays(np.save, regions())}), out)
    assert_array_equal(
        np.load(io.BytesIO(read_tar(out / "a.tar")["3.mask.npy"])), regions()[:, ::-1]
    )


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("3.json", b'{"boxes": [[1, 2, 30, 40]]}'),
        ("3.json", b'{"faces": [[0.1, 0.2, 0.3, 0.4]]}'),
        ("3.txt", yolo_line().encode()),
        ("3.xml", voc_xml(("cat", BOX)).encode()),
        ("3.mask.npz", arrays(values=regions())),
        ("3.npz", arrays(values=regions())),
        ("3.keypoints.npy", arrays(np.save, np.ones((17, 2)))),
    ],
    ids=range(7),
)
def test_other_geometry_is_refused_if_pixels_move(tmp_path, out, name, data):
    tar = tar_with(tmp_path, {name: data})
    with pytest.raises(DatasetError, match=f"{name} says where things are.*--dataset none"):
        run(FLIP, tar, out)
    assert not contents(out)
    for number, summary in enumerate(
        [run(T.Invert(), tar, out / "0"), run(FLIP, tar, out / "1", dataset="none")]
    ):
        assert summary.ok and read_tar(out / f"{number}/a.tar")[name] == data


def test_depth_and_borders_are_asked_for(tmp_path, out):
    depth = np.asarray(photo("far", "L")) * np.uint16(99)
    tar = tar_with(
        tmp_path,
        {"3.depth.png": saved(depth, "PNG"), "3.png": saved(regions(values=(0, 1, 2)), "PNG")},
    )
    with pytest.raises(DatasetError, match=r"--depth depth.png"):
        run(T.Pad(1), tar, out)
    with pytest.raises(DatasetError, match="--mask-fill"):
        run(T.Pad(1), tar, out, depth="depth.png")
    run(T.Pad(1), tar, out, depth="depth.png", mask_fill=255)
    members = read_tar(out / "a.tar")
    assert_array_equal(decoded(members["3.depth.png"]), np.pad(depth, 1))
    assert decoded(members["3.png"])[0, 0] == 255


def test_json_loses_its_location_and_states_the_new_size(tmp_path, out):
    exif = {"GPS GPSLatitude": "[48, 8, 0]", "Image Make": "x"}
    fields = {"width": 64, "original_width": 64, "latitude": 48.1, "exif": json.dumps(exif)}
    tar = tar_with(tmp_path, {"3.json": json.dumps(fields).encode()})
    run(CROP, tar, out)
    kept = {"width": 40, "original_width": 64, "exif": '{"Image Make": "x"}'}
    assert json.loads(read_tar(out / "a.tar")["3.json"]) == kept
    convert(tar, tmp_path / "kept", keep_location=True)
    assert read_tar(tmp_path / "kept/a.tar") == read_tar(tar)


def test_tars_have_splits_and_originals(tmp_path, out):
    members = {"3.jpg": saved(photo(), "JPEG"), "3.cls": b"1"}
    for name in ("pets-train-000.tar", "pets-train-001.tar", "pets-val-000.tar"):
        write_tar(tmp_path / "in" / name, members)
    assert run(CROP, tmp_path / "in", out, originals=True).passed == 1
    assert read_tar(out / "pets-val-000.tar") == members
    assert list(read_tar(out / "pets-train-001.tar")) == ["3_0.jpg", "3_0.cls", "3.jpg", "3.cls"]
    assert run(CROP, tmp_path / "in", out, originals=True).up_to_date == 3


def test_packing_takes_classes_captions_rows_and_splits_along(tmp_path, out):
    files = dict.fromkeys(["train/cat/1.jpg", "train/dog/2.jpg", "val/dog/3.jpg"])
    files |= {"train/dog/2.txt": "A dog.", "ages.csv": "file,age\n2.jpg,7\n"}
    root = make(tmp_path / "in", files)
    assert run(CROP, root, out, pack=9, copies=2).ok
    train, val = (read_tar(out / split / "shard-000000.tar") for split in ("train", "val"))
    assert val == {"val/dog/3.jpg": (root / "val/dog/3.jpg").read_bytes(), "val/dog/3.cls": b"1"}
    assert [train[f"train/dog/2_1.{field}"] for field in ("cls", "txt", "json")] == [
        b"1",
        b"A dog.",
        b'{"age": "7"}',
    ]
    assert (out / "classes.txt").read_text() == "cat\ndog\n"
    make(root, {"train/dog/2.txt": "An old dog."})
    assert run(CROP, root, out, pack=9, copies=2).written == 1


@pytest.mark.parametrize(
    "apart",
    [{"3_mask.png": saved(regions(), "PNG")}, {"metadata.jsonl": b'{"file_name": "3.jpg"}'}],
)
def test_labels_that_are_samples_of_their_own_are_refused(tmp_path, out, apart):
    with pytest.raises(DatasetError, match="Extract it first"):
        run(FLIP, tar_with(tmp_path, apart), out)


def test_val_samples_in_a_tar_pass_through(tmp_path, out):
    members = dict.fromkeys(["train/test/1.jpg", "val/cat/2.jpg"], saved(photo(), "JPEG"))
    tar = write_tar(tmp_path / "a.tar", members)
    run(CROP, tar, out, copies=2)
    assert list(read_tar(out / "a.tar")) == [
        "train/test/1_0.jpg",
        "train/test/1_1.jpg",
        "val/cat/2.jpg",
    ]
    run(CROP, tar, out, copies=2, split="all")
    assert len(read_tar(out / "a.tar")) == 4
