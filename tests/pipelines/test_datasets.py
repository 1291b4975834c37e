import json
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from gluonaug import transforms as T
from gluonaug.pipelines import DatasetError, Loader, read_image, run
from gluonaug.pipelines.datasets import open_dataset, shapes
from gluonaug.pipelines.preview import show

BOX = "1 0.25 0.5 0.3 0.4\n"
FLIP = T.FlipLeftRight()


def make(root, files):
    """Write a tree. None stands for a black picture, 100 wide and 50 high."""
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            Image.new("RGB", (100, 50)).save(path)
        elif isinstance(content, Image.Image):
            content.save(path)
        else:
            text = json.dumps(content) if isinstance(content, dict) else content
            path.write_bytes(text.encode() if isinstance(text, str) else text)
    return root


def load(root, image=None):
    dataset = open_dataset(root)
    image = image or dataset.images[0]
    return dataset.sample(image, read_image(root / image))


def augment(root, step, **options):
    """Give the root of an output that has every split, in PNG."""
    summary = run(step, root, root / ".out", format="png", split="all", **options)
    assert summary.ok, summary.failures
    return root / ".out"


def test_plain_folders_are_no_dataset(tmp_path):
    files = {"masks/1.jpg": None, "no_masks/1.jpg": None, "README.txt": "2 3 4 5 6"}
    files |= {f"b{n}.png": None for n in ("", "_mask", 1, 2)} | {"notes.json": "{not json"}
    assert open_dataset(make(tmp_path, files)) is None
    with pytest.raises(DatasetError, match="found no coco labels"):
        open_dataset(tmp_path, "coco")


def test_the_samples_come_out_with_boxes_on_their_masks(tmp_path):
    pipe = T.Compose([T.RandomResizedCrop(200, scale=(0.6, 1)), T.RandomFlipLeftRight()])
    run(pipe, Path(__file__).parents[2] / "samples", tmp_path, seed=1, copies=2)
    dataset = open_dataset(tmp_path, split="train")
    assert (dataset.kind, len(dataset.images), dataset.notes) == ("yolo and masks", 12, [])
    for image in dataset.images:
        sample = load(tmp_path, image)
        boxed = np.zeros((200, 200), bool)
        for left, top, right, bottom in sample.boxes.astype(int):
            boxed[max(top - 1, 0) : bottom + 2, max(left - 1, 0) : right + 2] = True
        assert sample.mask.any() and not sample.mask[~boxed].any()


# YOLO


@pytest.mark.parametrize(
    ("image", "label"),
    [
        ("images/train/a.jpg", "labels/train/a.txt"),
        ("train/images/a.jpg", "train/labels/a.txt"),
        ("Images/a.JPG", "Labels/A.TXT"),
        ("obj/a.jpg", "obj/a.txt"),
        ("images/a.jpg", "annotations/a.txt"),
    ],
)
def test_yolo_layouts(tmp_path, image, label):
    out = augment(make(tmp_path, {image: None, label: BOX}), FLIP)
    assert (out / label).with_name("a.txt").read_text() == "1 0.75 0.5 0.3 0.4\n"
    folder = image.rpartition("/")[0]
    description = yaml.safe_load((out / "data.yaml").read_text())
    assert description == {"train": folder, "val": None, "names": {0: "class_0", 1: "class_1"}}


@pytest.mark.parametrize(
    "text", [BOX, "\ufeff\r\n1\t.25  5e-1 0.30 0.4 \r\n\r\n", "1.0 0.25 0.5 0.3 0.4"]
)
def test_yolo_lines_as_people_save_them(tmp_path, text):
    sample = load(make(tmp_path, {"images/a.png": None, "labels/a.txt": text}))
    assert_allclose(sample.boxes, [[10, 15, 40, 35]])
    assert sample.labels.tolist() == [1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cat 0.5 0.5 0.1 0.1", "'cat' is not a number"),
        ("0 0,5 0,5 0,1 0,1", "decimal points"),
        ("0 nan 0.5 0.1 0.1", "'nan' is not a number"),
        ("0 50 25 10 10", "50 is outside 0 to 1"),
        ("0 0.5 0.5 0.1 0.1 0.9", "6 values"),
        ("-1 0.5 0.5 0.1 0.1", "class '-1'"),
        ("0 0.5 0.5 -0.005 0.1", "negative size"),
    ],
)
def test_yolo_mistakes_name_their_line(tmp_path, line, message):
    with pytest.raises(DatasetError, match=f"labels/a.txt, line 2: .*{message}"):
        load(make(tmp_path, {"images/a.png": None, "labels/a.txt": BOX + line}))


def test_yolo_background_lost_objects_and_orphans(tmp_path):
    files = {"images/a.png": None, "images/b.png": None, "labels/a.txt": BOX, "labels/c.txt": BOX}
    out = augment(make(tmp_path, files), T.Crop(50, 0, 50, 50))
    written = {path.name: path.read_text() for path in (out / "labels").iterdir()}
    assert written == {"a.txt": "", "b.txt": ""}
    assert load(tmp_path, "images/b.png").boxes.shape == (0, 4)
    assert "labels/c.txt" in open_dataset(tmp_path).notes[0]


def test_yolo_polygons_and_boxes_keep_their_kind(tmp_path):
    text = "0 0.1 0.2 0.9 0.2 0.9 0.8 0.1 0.8\n" + BOX
    out = augment(
        make(tmp_path, {"images/a.png": None, "labels/a.txt": text}), T.Crop(0, 0, 50, 50)
    )
    sample = load(out)
    assert_allclose(sample.boxes, [[10, 10, 50, 40], [10, 15, 40, 35]], atol=1e-3)
    assert shapes.polygon_area(sample.polygons[0][0]) == pytest.approx(1200, abs=0.01)
    assert not sample.polygons[1]


def test_joined_polygons_keep_their_area():
    square = np.array([[0, 0], [2, 0], [2, 2], [0, 2]])
    assert shapes.polygon_area(shapes.join_polygons([square, square + 5, square * 2 - 9])) == 24


@pytest.mark.parametrize(
    ("depth", "points", "expected"),
    [
        (3, "0.25 0.5 2 0.1 0.4 1 0.6 0.4 2", "0.5 0.5 2 0 0 0 0.8 0.4 1"),
        (2, "0 0 0.1 0.4 0.3 0.6", "-0.001 -0.001 0.4 0.6 0.8 0.4"),
    ],
)
def test_yolo_pose_exchanges_pairs_and_hides_what_left(tmp_path, depth, points, expected):
    files = {"images/a.png": None, "labels/a.txt": f"{BOX.strip()} {points}"}
    files["data.yaml"] = f"kpt_shape: [3, {depth}]\nflip_idx: [0, 2, 1]\nnames: [a, b]"
    out = augment(make(tmp_path, files), T.Compose([T.Crop(0, 0, 50, 50), FLIP]))
    assert (out / "labels/a.txt").read_text() == f"1 0.5 0.5 0.6 0.4 {expected}\n"
    assert yaml.safe_load((out / "data.yaml").read_text())["flip_idx"] == [0, 2, 1]


def test_data_yaml_points_at_the_output(tmp_path):
    files = {f"{split}/images/{name}.png": None for split in ("train", "valid") for name in "ab"}
    files |= {"train/labels/a.txt": BOX, "lists/val.txt": "C:\\old\\valid\\images\\b.png\r\n"}
    files["aug.yaml"] = "transforms: [Rot90]"
    files["data.yaml"] = (
        "path: /old\ntrain: ../train/images\nval: lists/val.txt\ntest: ../test/images\n"
        "download: echo\nnames: [yes, no]\n"
    )
    out = augment(make(tmp_path, files), FLIP, copies=2)
    assert yaml.safe_load((out / "data.yaml").read_text()) == {
        "train": "train/images",
        "val": "lists_val.txt",
        "names": {0: "yes", 1: "no"},
    }
    assert open_dataset(out, split="val").images == [f"valid/images/b_{n}.png" for n in (0, 1)]
    with pytest.raises(DatasetError, match="Did you mean 'train'"):
        open_dataset(out, split="trian")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("names: [a", "not valid YAML"),
        ("names: cat", "names must be"),
        ("kpt_shape: 17", "kpt_shape must be"),
        ("kpt_shape: [3, 3]\nflip_idx: [1, 2, 0]", "flip_idx must"),
    ],
)
def test_data_yaml_mistakes(tmp_path, text, message):
    with pytest.raises(DatasetError, match=f"data.yaml: {message}"):
        open_dataset(make(tmp_path, {"images/a.png": None, "labels/a.txt": BOX, "data.yaml": text}))


def test_a_deleted_label_file_leaves_no_stale_label(tmp_path):
    files = {"images/a.png": None, "images/b.png": None, "labels/a.txt": BOX, "labels/b.txt": BOX}
    run(FLIP, root := make(tmp_path / "in", files), tmp_path / "out")
    (root / "labels/a.txt").unlink()
    assert run(FLIP, root, tmp_path / "out").written == 1
    assert (tmp_path / "out/labels/a.txt").read_text() == ""


def test_labels_beside_some_images_and_apart_from_others_are_all_found(tmp_path):
    files = {"images/a.png": None, "labels/a.txt": BOX, "val/b.png": None, "val/b.txt": BOX}
    assert len(load(make(tmp_path, files), "val/b.png").boxes) == 1


def test_an_earlier_output_inside_a_dataset_is_not_part_of_it(tmp_path):
    make(tmp_path, {"images/a.png": None, "labels/a.txt": BOX})
    run(FLIP, tmp_path, tmp_path / "one")
    summary = run(FLIP, tmp_path, tmp_path / "two")
    assert (summary.written, summary.skipped) == (1, {"written by earlier runs": 3})


POSES = {
    "images/a.png": None,
    "labels/a.txt": "".join(f"0 0.5 0.5 0.6 0.6 0.2{n} 0.3 0.7 0.4 0.5 0.7\n" for n in range(4)),
}


class Turn(T.Transform, register=False):
    def plan(self, frame, drawn):
        return T.Move.turn(frame, True, False)


class FlipChannels(T.Transform, register=False):
    def plan(self, frame, drawn):
        return T.Filter(lambda image: image[..., ::-1])


@pytest.mark.parametrize(
    "step", [T.RandomFlipLeftRight(), T.RandomSymmetry(), T.TenCrop(9), Turn(p=0.01)]
)
def test_poses_are_mirrored_only_if_their_twins_are_known(tmp_path, step):
    root = make(tmp_path / "in", POSES | {"data.yaml": "kpt_shape: [3, 2]"})
    with pytest.raises(DatasetError, match=f"{type(step).__name__} mirrors poses.*flip_idx"):
        run(T.Compose([T.Rot90(), T.Compose([step])]), root, tmp_path / "out")
    with pytest.raises(DatasetError, match="mirrors poses"):
        show(T.Compose([step]), root)
    with pytest.raises(DatasetError, match="mirrors poses"):
        Loader(root, step)
    assert run(T.Compose([T.Rot90(), FlipChannels()]), root, tmp_path / "out").ok
    make(root, {"data.yaml": "kpt_shape: [3, 2]\nflip_idx: [0, 1, 2]"})
    assert run(step, root, tmp_path / "out").ok


def test_poses_are_not_taken_for_polygons(tmp_path):
    root = make(tmp_path / "one", POSES)
    with pytest.raises(DatasetError, match="look like poses"):
        open_dataset(root)
    make(root, {"data.yaml": "kpt_shape: [3, 2]\nflip_idx: [1, 0, 2]\nval: images"})
    assert load(tmp_path).flip_pairs == ((0, 1),)
    make(tmp_path / "two", POSES | {"data.yaml": "names: [other]"})
    with pytest.raises(DatasetError, match="different datasets"):
        open_dataset(tmp_path)


@pytest.mark.parametrize("radius", [0.02, 0.2, 0.45])
def test_polygons_of_one_length_are_not_taken_for_poses(tmp_path, radius):
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    ring = radius * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    lines = [f"0 {' '.join(map(str, (ring + 0.5 + n / 100).ravel()))}\n" for n in range(5)]
    files = {"images/a.png": None, "labels/a.txt": "".join(lines)}
    assert len(load(make(tmp_path, files)).polygons) == 5


# Masks


@pytest.mark.parametrize(
    "names",
    [
        ("images/img_1.png", "masks/mask_2.png"),
        ("train/a.png", "train_labels/b.png"),
        ("7f/images/7f.png", "7f/masks/3c.png"),
    ],
)
def test_masks_that_match_no_image_are_not_taken_for_pictures(tmp_path, names):
    with pytest.raises(DatasetError, match=f"{names[1]} looks like a mask"):
        open_dataset(make(tmp_path, dict.fromkeys(names)))
    assert open_dataset(tmp_path, "none") is None


@pytest.mark.parametrize(
    ("image", "mask", "written"),
    [
        ("images/a.jpg", "masks/a.png", "masks/a.png"),
        ("a.jpg", "masks/a_mask.bmp", "masks/a_mask.png"),
        ("train_images/a.jpg", "train_masks/a.png", "train_masks/a.png"),
        ("train/a.png", "trainannot/a.png", "trainannot/a.png"),
        ("images/a.png", "ground_truth/a.png", "ground_truth/a.png"),
        ("x/a.jpg", "x/a_mask.png", "x/a_mask.png"),
        ("JPEGImages/a.jpg", "SegmentationClass/a.tif", "SegmentationClass/a.png"),
    ],
)
def test_masks_keep_indices_and_palette(tmp_path, image, mask, written):
    indices = np.random.default_rng(0).choice(np.uint8([0, 7, 255]), (50, 100))
    picture = Image.fromarray(indices)
    picture.putpalette(palette := [n * 7 % 256 for n in range(768)])
    result = Image.open(augment(make(tmp_path, {image: None, mask: picture}), FLIP) / written)
    assert_array_equal(result, indices[:, ::-1])
    assert result.getpalette() == palette
    assert open_dataset(tmp_path).images == [image]


def test_several_mask_folders_and_yolo_labels_all_follow(tmp_path):
    ramp = np.tile(np.arange(100, dtype=np.uint8), (50, 1))
    masks = {"gt": ramp * np.uint16(600), "masks": ramp}
    files = {f"{folder}/a.png": Image.fromarray(mask) for folder, mask in masks.items()}
    out = augment(make(tmp_path, files | {"images/a.png": None, "labels/a.txt": BOX}), FLIP)
    for folder, mask in masks.items():
        assert_array_equal(Image.open(out / folder / "a.png"), mask[:, ::-1], strict=True)
    assert (out / "labels/a.txt").read_text() == "1 0.75 0.5 0.3 0.4\n"


def test_a_mask_of_another_size_is_an_error(tmp_path):
    with pytest.raises(DatasetError, match=r"masks/a.png: the mask is 9×9, .* is 100×50"):
        load(make(tmp_path, {"images/a.png": None, "masks/a.png": Image.new("L", (9, 9))}))


# COCO


def coco(*annotations, name="a.png", **image):
    person = {"id": 1, "name": "person", "keypoints": ["nose", "left_eye", "right_eye"]}
    return {
        "images": [{"id": 40, "file_name": name, "width": 100, "height": 50, **image}],
        "categories": [person, {"id": 5, "name": "kite"}],
        "annotations": [
            {"id": 9, "image_id": 40, "category_id": 5, "bbox": [10, 15, 30, 20]} | annotation
            for annotation in annotations
        ],
    }


def test_every_kind_of_coco_object_follows(tmp_path):
    tools = pytest.importorskip("pycocotools.coco")
    blob = np.zeros((50, 100), np.uint8, order="F")
    blob[15:35, 10:40] = blob[20, 40] = 1
    text = tools.maskUtils.encode(blob)["counts"].decode()
    runs = [515, 20, *[30, 20] * 29, 35, 1, 2979]
    document = coco(
        {"attributes": {"occluded": True}},
        {"segmentation": [[10, 15, 40, 15, 40, 35], [10, 30, 15, 35, 10, 35]]},
        {"segmentation": {"size": [50, 100], "counts": text}, "bbox": None},
        {"segmentation": {"size": [50, 100], "counts": runs}, "iscrowd": 1},
        {"category_id": 1, "keypoints": [20, 20, 2, 12, 18, 1, 0, 0, 0]},
    )
    out = augment(make(tmp_path, {"images/a.png": None, "all.json": document}), FLIP, copies=2)
    result = tools.COCO(out / "all.json")
    assert [image["file_name"] for image in result.imgs.values()] == ["a_0.png", "a_1.png"]
    assert list(result.anns) == list(range(1, 11))
    box, polygons, compressed, crowd, person = result.imgToAnns[2]
    assert (box["bbox"], box["area"]) == ([60, 15, 30, 20], 600)
    assert box["attributes"] == {"occluded": True}
    assert polygons["area"] == 312.5
    assert result.annToMask(polygons)[:, 60:90].sum() == pytest.approx(312.5, rel=0.05)
    for annotation in (compressed, crowd):
        assert_array_equal(result.annToMask(annotation), blob[:, ::-1])
        assert annotation["area"] == 601
    assert compressed["bbox"] == [59, 15, 31, 20]
    assert crowd["iscrowd"] == 1 and isinstance(crowd["segmentation"]["counts"], list)
    assert (person["keypoints"], person["num_keypoints"]) == ([80, 20, 2, 0, 0, 0, 88, 18, 1], 2)


@given(mask=arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=70)))
def test_run_lengths_are_those_of_pycocotools(mask):
    tools = pytest.importorskip("pycocotools.mask")
    text = tools.encode(np.asfortranarray(mask, np.uint8))["counts"].decode()
    assert shapes.encode_runs(mask, as_text=True) == text
    assert_array_equal(shapes.decode_runs(text, *mask.shape), mask)


@pytest.mark.parametrize("name", ["annotations/instances_{}.json", "{}/_annotations.coco.json"])
def test_coco_splits_with_the_same_file_names(tmp_path, name):
    files = {"train/a.png": None, "val/a.png": None, "val/unlisted.png": None}
    files |= {name.format("train"): coco({}, {}), name.format("val"): coco({"category_id": 1})}
    out = augment(make(tmp_path, files), FLIP)
    assert load(out, "train/a.png").labels.tolist() == [5, 5]
    assert load(out, "val/a.png").labels.tolist() == [1]
    dataset = open_dataset(tmp_path)
    assert "val/unlisted.png" in dataset.notes[0]
    assert dataset.names == {1: "person", 5: "kite"}
    assert open_dataset(tmp_path, split=max(dataset.splits)).images == ["val/a.png"]


def test_one_image_in_several_coco_files(tmp_path):
    captions = coco() | {"annotations": [{"id": 3, "image_id": "40", "caption": "A kite."}]}
    objects = coco({"bbox": [70, 0, 9, 9]}, {"note": "kept"}, name="C:\\old\\images\\A.PNG")
    files = {"images/a.png": None, "captions.json": captions}
    files["objects.json"] = json.dumps(objects).encode("utf-8-sig")
    out = augment(make(tmp_path, files), T.Crop(0, 0, 50, 40))
    captions, objects = (json.loads((out / name).read_text()) for name in list(files)[1:])
    assert captions["annotations"] == [{"id": 1, "image_id": 1, "caption": "A kite."}]
    assert [annotation["note"] for annotation in objects["annotations"]] == ["kept"]
    assert objects["images"] == [{"id": 1, "file_name": "images/a.png", "width": 50, "height": 40}]


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (json.dumps(coco({}))[:-9], "not valid JSON"),
        (coco({}, width=50, height=100), "EXIF orientation"),
        (coco({}, width=640), "listed as 640×50, but is 100×50"),
        (coco({"image_id": 2}), "image 2, which is not among"),
        (coco({"bbox": [1, 2, 3]}), "annotation 9 of a.png: bbox"),
        (coco({"bbox": [9, 9, -3, 3]}), "annotation 9 of a.png: bbox"),
        (coco({"category_id": "kite"}), "category_id"),
        (coco({"category_id": 1, "keypoints": [1, 1, 2]}), "1 keypoints, but its category 3"),
        (coco({"segmentation": {"size": [50, 100], "counts": [7]}}), "cover 7 pixels"),
        (coco({"segments_info": [{}]}), "panoptic"),
    ],
)
def test_coco_mistakes_are_named(tmp_path, document, message):
    with pytest.raises(DatasetError, match=f"set.json: .*{message}"):
        load(make(tmp_path, {"a.png": None, "set.json": document}))


def test_accents_and_ids_match_however_they_are_spelt(tmp_path):
    document = coco({"image_id": 40.0, "category_id": "5"}, name="cafe\u0301.png", width=100.0)
    assert load(make(tmp_path, {"café.png": None, "set.json": document})).labels.tolist() == [5]


def test_yolo_and_coco_together_need_a_choice(tmp_path):
    make(tmp_path, {"images/a.png": None, "labels/a.txt": BOX, "set.json": coco({})})
    with pytest.raises(DatasetError, match="both YOLO and COCO"):
        open_dataset(tmp_path)
    assert open_dataset(tmp_path, "coco").kind == "coco"


def test_a_remote_root():
    system = pytest.importorskip("fsspec").filesystem("memory")
    system.pipe({"/labelled/images/a.png": b"", "/labelled/labels/a.txt": BOX.encode()})
    sample = open_dataset("memory://labelled").sample("images/a.png", np.zeros((50, 100, 3)))
    assert_allclose(sample.boxes, [[10, 15, 40, 35]])


def test_a_missing_image_does_not_take_another_splits_namesake(tmp_path):
    both = coco({})
    both["images"].append({"id": 41, "file_name": "b.png"})
    files = {"train/a.png": None, "train/coco.json": coco({}), "val/b.png": None}
    dataset = open_dataset(make(tmp_path, files | {"val/coco.json": both}))
    assert dataset.splits == {"train": ["train/a.png"], "val": ["val/b.png"]}
    assert dataset.notes == ["Images that val/coco.json lists are not in the folder: a.png"]


def test_a_coco_split_is_found_by_a_word_of_its_name(tmp_path):
    files = {"train2017/a.png": None, "annotations/instances_train2017.json": coco({})}
    files |= {"val2017/b.png": None, "annotations/instances_val2017.json": coco({}, name="b.png")}
    assert open_dataset(make(tmp_path, files), split="val").images == ["val2017/b.png"]


def test_unnamed_coco_keypoints_are_not_mirrored(tmp_path):
    make(tmp_path, {"a.png": None, "coco.json": coco({"keypoints": [11, 16, 2, 20, 20, 2]})})
    with pytest.raises(DatasetError, match="name the keypoints"):
        run(FLIP, tmp_path, tmp_path / "out")
