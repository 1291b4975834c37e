"""Each format's own rules, and trips from one to another."""

import base64
import io
import itertools
import json
import tracemalloc
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from folders import contents
from hypothesis import given
from hypothesis import strategies as st
from labelled import (
    BOX,
    CROP,
    FLIP,
    coco_json,
    labelme_json,
    make,
    paletted,
    regions,
    saved,
    voc_box,
    voc_boxes,
    voc_xml,
    yolo_line,
)
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from gluonaug import transforms as T
from gluonaug.pipelines import DatasetError, Loader, convert, read_image, run
from gluonaug.pipelines.datasets import open_dataset, shapes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TRIANGLE = [[20, 14], [44, 14], [44, 32]]
PERSON = {"id": 1, "name": "person", "keypoints": ["nose", "left_eye", "right_eye"]}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def check_as_ultralytics(root):
    """The rules by which it keeps an image, restated. Give the rows of each label file."""
    description, found = yaml.safe_load((root / "data.yaml").read_text()), {}
    assert {"train", "val", "names"} <= description.keys()
    assert sorted(description["names"]) == list(
        range(description.get("nc", len(description["names"])))
    )
    for split in filter(None, (description["train"], description["val"])):
        for image in (root / split).glob("*.*"):
            label = "/labels/".join(image.as_posix().rsplit("/images/", 1)).rpartition(".")[0]
            with open(label + ".txt") as file:  # noqa: PTH123
                rows = found[image.stem] = [np.array(line.split(), float) for line in file]
            for row in rows:
                assert 0 <= row[0] < len(description["names"])
                if shape := description.get("kpt_shape"):
                    numbers = np.append(row[1:5], row[5:].reshape(shape)[:, :2])
                elif any(len(other) > 6 for other in rows):
                    points = row[1:].reshape(-1, 2)
                    assert len(points) >= 3
                    numbers = np.append((points.min(0) + points.max(0)) / 2, np.ptp(points, axis=0))
                else:
                    numbers = row[1:].reshape(4)
                assert numbers.min() >= -0.01 and numbers.max() <= 1.01
    return found


def objects_of(root):
    """What a dataset says, by split and stem, in a form that does not depend on its format."""
    dataset, found = open_dataset(root), {}
    for image in dataset.images:
        sample = dataset.sample(image, read_image(root / image))
        said = {"names": [dataset.names[label] for label in sample.labels.tolist()]}
        outlines = [parts[0] for parts in sample.polygons or ()]
        if sample.box_format == "obb":
            outlines = list(sample.boxes.reshape(-1, 4, 2))
        said["boxes"] = [shapes.bounds(each) for each in outlines] or sample.boxes.tolist()
        said |= {"outlines": outlines, "keypoints": sample.keypoints, "pairs": sample.flip_pairs}
        found[dataset.parts.role_of(image), image.rpartition("/")[2].partition(".")[0]] = said
    return found


def yolo_set(line, more=""):
    files = {f"labels/{s}/{n}.txt": line for s, n in (("train", "a"), ("val", "b"))}
    return files | {
        **dict.fromkeys(["images/train/a.jpg", "images/train/empty.jpg", "images/val/b.jpg"]),
        "data.yaml": "train: images/train\nval: images/val\nnames: [ant, 'R&D <b>']\n" + more,
    }


def coco_set(annotation, category={"id": 7, "name": "R&D <b>"}):  # noqa: B006
    categories = [{"id": 0, "name": "ant"}, category]
    annotation = {"category_id": category["id"]} | annotation
    return {
        **dict.fromkeys(["train/a.jpg", "val/b.jpg"]),
        "train.json": coco_json(["a.jpg"], annotation, categories=categories),
        "val.json": coco_json(["b.jpg"], annotation, categories=categories),
    }


def documents(ending, content):
    return {
        f"{name}{e}": content if e == ending else None
        for name in ("train/a", "val/b")
        for e in (".jpg", ending)
    }


ALL, SHAPED = ("yolo", "coco", "voc"), ("yolo", "coco")
SOURCES = {
    "yolo boxes": (yolo_set(yolo_line(1)), ALL),
    "yolo polygons": (yolo_set("1 0.25 0.25 0.75 0.25 0.5 0.75\n"), SHAPED),
    "yolo oriented": (yolo_set("1 .9 .4 1.04 .5 .9 .6 .76 .5\n"), SHAPED),
    "yolo poses": (
        yolo_set(
            yolo_line(1)[:-1] + " .5 .5 2 .4 .4 1 0 0 0", "kpt_shape: [3, 3]\nflip_idx: [0, 2, 1]"
        ),
        SHAPED,
    ),
    "coco boxes": (coco_set({}), ALL),
    "coco polygons": (coco_set({"segmentation": [np.ravel(TRIANGLE).tolist()]}), SHAPED),
    "coco poses": (coco_set({"keypoints": [30, 20, 2, 25, 18, 1, 0, 0, 0]}, PERSON), SHAPED),
    "voc": (documents(".xml", voc_xml(("R&amp;D &lt;b&gt;", BOX), ("ant", [0, 0, 64, 48]))), ALL),
    "labelme boxes": (
        documents(".json", labelme_json(("a", "rectangle", [[44, 14], [20, 32]]))),
        ALL,
    ),
    "labelme polygons": (documents(".json", labelme_json(("a", "polygon", TRIANGLE))), SHAPED),
}


@pytest.mark.parametrize(
    ("name", "trip"),
    [(name, trip) for name, (_, to) in SOURCES.items() for trip in itertools.permutations(to, 2)],
)
def test_every_format_survives_a_trip_through_those_that_can_hold_it(tmp_path, name, trip):
    root = make(tmp_path / "in", SOURCES[name][0])
    expected, pictures = objects_of(root), {file.read_bytes() for file in root.rglob("*.jpg")}
    for to in trip:
        assert convert(root, tmp_path / to, to=to).ok
        root = tmp_path / to
        found = objects_of(root)
        assert open_dataset(root).kind.startswith(to) and found.keys() == expected.keys()
        assert {file.read_bytes() for file in root.rglob("*.jpg")} == pictures
        for key, said in expected.items():
            assert (found[key]["names"], found[key]["pairs"]) == (said["names"], said["pairs"])
            for field in ("boxes", "outlines", "keypoints"):
                if said[field] is not None:
                    assert_allclose(found[key][field], said[field], atol=1e-3)
        if to == "yolo":
            check_as_ultralytics(root)
        elif to == "coco":
            tools = pytest.importorskip("pycocotools.coco")
            file = tools.COCO(next(root.rglob("*val.json")))
            assert all(any(root.rglob(image["file_name"])) for image in file.imgs.values())
            assert {each["category_id"] for each in file.anns.values()} <= file.cats.keys() - {0}


def test_what_a_format_cannot_hold_is_reduced_and_counted(tmp_path):
    blob = np.zeros((48, 64), bool)
    blob[14:32, 20:44] = True
    runs = {"size": [48, 64], "counts": shapes.encode_runs(blob, as_text=False)}
    kinds = [{}, {"segmentation": [np.ravel(TRIANGLE).tolist()]}, {"segmentation": runs}]
    document = coco_json(["a.jpg"], *kinds, {"segmentation": runs, "iscrowd": 1})
    document["annotations"].append({"id": 1, "image_id": 70, "caption": "A cat."})
    root = make(tmp_path / "in", {"a.jpg": None, "set.json": document, "a_mask.png": regions()})
    assert convert(root, tmp_path / "yolo", to="yolo").notes == {
        "objects changed from box to polygon": 1,
        "objects changed from mask to polygon": 1,
        "crowds left out, since YOLO cannot mark them": 1,
        "captions left out, since yolo holds none": 1,
    }
    for row in check_as_ultralytics(tmp_path / "yolo")["a"]:
        assert_allclose(shapes.bounds(row[1:].reshape(-1, 2) * [64, 48]), BOX, atol=0.51)
    assert convert(root, tmp_path / "voc", to="voc").notes["objects changed from mask to box"] == 2
    assert voc_boxes(tmp_path / "voc/Annotations/a.xml").tolist() == [BOX] * 4
    assert_array_equal(Image.open(tmp_path / "voc/SegmentationClass/a.png"), regions())
    assert (tmp_path / "voc/ImageSets/Segmentation/train.txt").read_text() == "a\n"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.json": labelme_json(("tip", "point", [[3, 4]]))}, "points or lines"),
        ({"one.json": coco_json(["a.jpg"]), "two.json": coco_json(["a.jpg"])}, "the same images"),
        ({"a_mask.png": regions()}, "has only masks"),
    ],
)
def test_what_has_no_usual_reduction_is_refused(tmp_path, out, files, message):
    with pytest.raises(DatasetError, match=message):
        convert(make(tmp_path / "in", {"a.jpg": None} | files), out, to="yolo")


def test_namesakes_keep_their_labels_in_a_flat_layout(tmp_path, out):
    files = {f"{name}/1.xml": voc_xml((name, BOX)) for name in ("cat", "dog")}
    root = make(tmp_path / "in", files | dict.fromkeys(["cat/1.jpg", "dog/1.jpg"]))
    convert(root, out, to="yolo")
    for image in (out / "images/train").iterdir():
        label = int((out / "labels/train" / f"{image.stem}.txt").read_text()[0])
        assert image.read_bytes() == (root / ["cat", "dog"][label] / "1.jpg").read_bytes()


def test_a_description_can_be_the_input(tmp_path):
    make(
        tmp_path / "datasets/pets", yolo_set(yolo_line(1)) | coco_set({}) | {"runs/plot.png": None}
    )
    make(tmp_path, {"pets.yaml": "path: pets\ntrain: images/train\nval: images/val\nnc: 2"})
    for number, name in enumerate(["pets.yaml", "datasets/pets/data.yaml"]):
        summary = run(CROP, tmp_path / name, tmp_path / str(number))
        assert (summary.written, summary.objects) == (3, 2)
        assert len(Loader(tmp_path / name, split="train").indices(0)) == 2
    make(tmp_path / "coco", {"val2017/a.jpg": None, "train2017/b.jpg": None})
    make(
        tmp_path / "coco/annotations",
        {"val.json": coco_json(["a.jpg"]), "train.json": coco_json(["b.jpg"])},
    )
    convert(tmp_path / "coco/annotations/val.json", tmp_path / "val")
    assert sorted(contents(tmp_path / "val")) == ["annotations/val.json", "val2017/a.jpg"]


# YOLO


def test_an_oriented_box_may_overhang_and_stays_one(tmp_path):
    root = make(tmp_path / "in", yolo_set("0 .9 .4 1.04 .5 .9 .6 .8 .5\n"))
    run(FLIP, root, tmp_path / "flipped")
    assert (
        tmp_path / "flipped/labels/val/b.txt"
    ).read_text() == "0 0.1 0.4 -0.04 0.5 0.1 0.6 0.2 0.5\n"
    corners = shapes.turned([-10, 18, 74, 30], 35) / [64, 48]
    make(root, {"labels/train/a.txt": "0 " + " ".join(map(str, corners.ravel()))})
    pipe = T.Compose([T.RandomRotation((-40, 40)), T.RandomCrop(20)], seed=0)
    run(pipe, root, tmp_path / "cut", copies=30)
    rows = [
        row
        for name, rows in check_as_ultralytics(tmp_path / "cut").items()
        for row in rows
        if name != "b"
    ]
    assert len(rows) > 20
    for row in rows:
        a, b, c, d = row[1:].reshape(4, 2)
        assert_allclose([*(a + c - b - d), np.dot(b - a, d - a)], 0, atol=1e-4)


def test_quadrilaterals_that_are_no_rectangles_are_polygons(tmp_path):
    root = make(tmp_path, yolo_set("0 .4 .1 .6 .1 .9 .9 .1 .9\n"))
    assert open_dataset(root).objects.catalogue.shapes == {"polygon"}
    make(root, yolo_set("0 .1 .1 .6 .1 .6 .9 .1 .9\n", "task: segment"))
    assert open_dataset(root).objects.catalogue.shapes == {"polygon"}


def test_missing_keypoints_without_a_flag_are_negative(tmp_path, out):
    line = yolo_line()[:-1] + " -1 -1 .1 .5 .5 .5"
    run(T.Crop(16, 0, 32, 48), make(tmp_path / "in", yolo_set(line, "kpt_shape: [3, 2]")), out)
    assert check_as_ultralytics(out)["a"][0][5:].tolist() == [-0.001] * 4 + [0.5, 0.5]


def test_yaml_aliases_cannot_blow_up(tmp_path):
    levels = "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n}, ' * 9}]\n" for n in range(12))
    with pytest.raises(DatasetError, match="more than 1,000,000 values"):
        open_dataset(make(tmp_path, yolo_set(yolo_line(), "k0: &k0 x\n" + levels)))


# COCO


def test_cvats_rotation_follows(tmp_path, out):
    turned, level = ({"attributes": {"rotation": n, "occluded": False}} for n in (30, 0))
    document = coco_json(["a.jpg"], turned | {"bbox": [10, 20, 20, 8]}, level)
    run(FLIP, make(tmp_path / "in", {"a.jpg": None, "set.json": document}), out)
    first, second = json.loads((out / "set.json").read_text())["annotations"]
    assert (first["bbox"], first["attributes"]) == (
        [34, 20, 20, 8],
        {"rotation": 330, "occluded": False},
    )
    assert (second["bbox"], second["attributes"]["rotation"]) == ([20, 14, 24, 18], 0)


@given(degrees=st.floats(0, 179), width=st.floats(2, 50), height=st.floats(2, 50))
def test_turning_a_box_can_be_undone(degrees, width, height):
    box, found = shapes.unturned(shapes.turned([3, 4, 3 + width, 4 + height], degrees))
    assert_allclose(
        [*box, (found + 1) % 360 - 1], [3, 4, 3 + width, 4 + height, degrees], atol=1e-5
    )


@pytest.mark.parametrize(
    "field",
    [
        {"vbox": [1, 2, 30, 40]},
        {"foot_kpts": [3.5, 4, 2]},
        {"amodal_segm": [[1, 2, 3, 4, 5, 6]]},
        {"angle": 12},
        {"centerx": 14, "centery": 9},
        {"ignore_area": [4, 4, 20, 10]},
        {"extra": {"head": {"x": 3, "y": 4}}},
        {"dp_x": [10.5, 20.5, 33.0, 40.1]},
    ],
)
def test_other_coco_fields_with_geometry_are_refused_if_pixels_move(tmp_path, out, field):
    root = make(tmp_path / "in", {"a.jpg": None, "set.json": coco_json(["a.jpg"], field)})
    with pytest.raises(
        DatasetError, match=r"set.json: the field .* would not follow FlipLeftRight"
    ):
        run(FLIP, root, out)
    run(T.RandomBrightness(0.2), root, out)
    assert json.loads((out / "set.json").read_text())["annotations"][0].items() >= field.items()


def test_other_coco_fields_without_geometry_are_copied(tmp_path, out):
    fields = {"attribute_ids": [3, 40, 52, 7], "score": 0.5, "track": 4, "color": [9, 90, 200]}
    document = coco_json(["a.jpg"], fields)
    document["images"][0] |= {"latitude": 4.5, "coco_url": "http://x/a.jpg", "license": 3}
    run(FLIP, make(tmp_path / "in", {"a.jpg": None, "set.json": document}), out)
    result = json.loads((out / "set.json").read_text())
    assert result["annotations"][0].items() >= fields.items()
    assert result["images"] == [
        {"id": 1, "file_name": "a.jpg", "width": 64, "height": 48, "license": 3}
    ]


@pytest.mark.parametrize("names", [["1", "2"], ["head", "tail"], ["kp_a", "kp_b"]])
def test_keypoint_names_without_sides_count_as_none(tmp_path, out, names):
    category, pose = {"id": 1, "keypoints": names}, {"keypoints": [22, 20, 2, 40, 20, 2]}
    root = make(tmp_path / "in", coco_set(pose, category))
    with pytest.raises(DatasetError, match=r"mirrors poses.*flip_idx"):
        run(FLIP, root, out)
    run(FLIP, make(root, coco_set(pose, category | {"flip_idx": [1, 0]})), out)
    assert json.loads((out / "val.json").read_text())["annotations"][0]["keypoints"][::3] == [
        24,
        42,
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_coco_as_tools_save_it(tmp_path, encoding):
    document = coco_json(["é猫.jpg"], categories=[{"id": 1, "name": "猫"}])
    text = json.dumps(dict(reversed(document.items())), indent=1, ensure_ascii=False)
    root = make(tmp_path, {"é猫.jpg": None, "x.JSON": text.replace("\n", "\r\n").encode(encoding)})
    assert objects_of(root)["train", "é猫"]["names"] == ["猫"]


def test_an_open_coco_file_takes_little_more_memory_than_its_text(tmp_path):
    outline = {"segmentation": [np.linspace(1, 40, 40).round(2).tolist()]}
    make(tmp_path, {"a.jpg": None, "set.json": coco_json(["a.jpg"], *[outline] * 5000)})
    open_dataset(tmp_path)
    tracemalloc.start()
    dataset = open_dataset(tmp_path)
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    size = (tmp_path / "set.json").stat().st_size
    assert dataset.objects.census().objects == 5000 and held < 1.5 * size and peak < 3 * size


# Pascal VOC and LabelMe


def test_everything_in_a_voc_object_follows(tmp_path, out):
    more = "<pose>Left</pose><truncated>0</truncated><difficult>1</difficult>"
    more += "<point><x>30</x><y>20</y></point>"
    more += "".join(
        f"<part><name>head</name>{voc_box(b)}</part>" for b in ([20, 14, 26, 20], [40, 14, 44, 20])
    )
    text = voc_xml(("cat", BOX, more)).replace("<size>", "<path>C:\\me\\a.jpg</path><size>")
    root = make(tmp_path / "in", {"JPEGImages/a.jpg": None, "Annotations/a.xml": text})
    run(T.Compose([T.Crop(0, 0, 36, 48), FLIP]), root, out, format="png")
    result = ElementTree.parse(out / "Annotations/a.xml")
    assert voc_boxes(out / "Annotations/a.xml").tolist() == [[0, 14, 16, 32]]
    said = [
        "filename",
        "path",
        "size/width",
        *(f"object/{n}" for n in ("pose", "truncated", "difficult", "point/x")),
    ]
    assert [result.findtext(path) for path in said] == ["a.png", None, "36", "Right", "1", "1", "7"]
    [part] = result.findall("object/part/bndbox")
    assert [side.text for side in part] == ["11", "15", "16", "20"]


def test_a_loader_reads_a_voc_tree(tmp_path):
    files = {f"Annotations/{n}.xml": voc_xml((n, BOX, "<difficult>1</difficult>")) for n in "ba"}
    files |= dict.fromkeys(["JPEGImages/a.jpg", "JPEGImages/b.jpg"])
    make(tmp_path, files | {"SegmentationClass/a.png": paletted(regions())})
    loader = Loader(tmp_path, shuffle=False)
    [(_, labels)] = loader
    assert loader.classes == ["a", "b"] and [each.tolist() for each in labels["labels"]] == [
        [0],
        [1],
    ]
    assert labels["boxes"][0].tolist() == [BOX] and labels["columns"]["difficult"][0].all()
    assert_array_equal(next(iter(Loader(tmp_path, dataset="masks")))[1]["mask"], [regions()])


@pytest.mark.parametrize(
    "saved_as",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: ('<?xml version="1.0" encoding="UTF-16"?>' + text).encode("utf-16"),
        lambda text: '\n<?xml version="1.0"?>' + text.replace(">21<", "> 21.0\n<"),
        lambda text: text.replace("xmin", "XMin").replace("annotation", "Annotation"),
        lambda text: text.replace(">64<", ">0<").replace(">48<", ">0<"),
    ],
)
def test_voc_as_tools_save_it(tmp_path, saved_as):
    root = make(tmp_path, {"a.jpg": None, "A.XML": saved_as(voc_xml(("cat", BOX)))})
    assert objects_of(root)["train", "a"]["boxes"] == [BOX]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.xml", '<!DOCTYPE a [<!ENTITY e "x">]>' + voc_xml(("&e;", BOX)), "entities"),
        ("a.xml", f"<annotation>{'<a>' * 9999}{'</a>' * 9999}</annotation>", "nests more than 64"),
        ("a.xml", f"<annotation>{' ' * 2**24}</annotation>", "over the limit of 16 MiB"),
        ("a.xml", voc_xml(("cat", BOX))[:-9], "not valid XML"),
        ("a.xml", voc_xml(("cat", BOX)).replace(">21<", ">21,5<"), "object 1: bndbox must be"),
        ("a.xml", voc_xml(("cat", [44, 14, 20, 32])), "object 1: its bndbox ends at 20"),
        ("a.xml", voc_xml(("cat", BOX)).replace(">64<", ">640<"), "listed as 640×48"),
        ("a.xml", voc_xml(("cat", BOX)).replace("bndbox", "robndbox"), "robndbox"),
        ("a.json", '{"shapes": [' + "[" * 99999, "nests too deeply"),
        ("a.json", labelme_json(("a", "cuboid", TRIANGLE)), "shape 1: a 'cuboid' is not read"),
        ("a.json", labelme_json(("a", "polygon", TRIANGLE[:2])), "needs 3 points"),
    ],
    ids=range(11),
)
def test_a_bad_document_fails_its_image_by_name(tmp_path, out, name, text, message):
    (failure,) = run(FLIP, make(tmp_path / "in", {"a.jpg": None, name: text}), out).failures
    assert f"{name}: " in failure.message and message in failure.message and not contents(out)


def test_every_labelme_shape_follows(tmp_path, out):
    blob = base64.b64encode(saved(np.uint8([[1, 1, 0], [1, 0, 0]]), "PNG")).decode()
    document = labelme_json(
        ("box", "rectangle", [[44, 32], [20, 14]], {"description": "kept"}),
        ("two", "polygon", TRIANGLE, {"group_id": 4}),
        ("two", "polygon", [[1, 1], [5, 1], [5, 5]], {"group_id": 4}),
        ("ball", "circle", [[10, 10], [10, 14]]),
        ("cut", "circle", [[48, 10], [52, 10]]),
        ("left_eye", "point", [[8, 9]]),
        ("right_eye", "point", [[60, 9]]),
        ("road", "linestrip", [[0, 40], [40, 40], [60, 30]]),
        ("blob", "mask", [[4, 20], [6, 21]], {"mask": blob}),
    )
    root = make(tmp_path / "in", {"images/a.jpg": None, "json/a.json": document})
    run(T.Compose([T.Crop(0, 0, 50, 48), FLIP]), root, out)
    result = json.loads((out / "json/a.json").read_text())
    assert (result["imagePath"], result["imageData"], result["imageWidth"]) == (
        "../images/a.jpg",
        None,
        50,
    )
    box, first, second, ball, cut, eye, road, mask = result["shapes"]
    assert (box["points"], box["description"]) == ([[6, 14], [30, 32]], "kept")
    assert (first["points"], second["group_id"]) == ([[30, 14], [6, 14], [6, 32]], 4)
    assert (ball["shape_type"], ball["points"]) == ("circle", [[40, 10], [36, 10]])
    assert cut["shape_type"] == "polygon" and np.min(cut["points"]) == 0
    assert (eye["label"], eye["points"]) == ("right_eye", [[42, 9]])
    assert road["points"] == [[50, 40], [10, 40], [0, 35]]
    assert mask["points"] == [[44, 20], [45, 21]]
    assert_array_equal(Image.open(io.BytesIO(base64.b64decode(mask["mask"]))), [[1, 1], [0, 1]])


def test_a_new_class_renumbers_what_was_converted_before(tmp_path, out):
    root = make(tmp_path / "in", {"a.jpg": None, "a.xml": voc_xml(("zebra", BOX))})
    convert(root, out, to="yolo")
    convert(make(root, {"b.jpg": None, "b": voc_xml(("ant", BOX))}), out, to="yolo")
    assert [found["names"] for found in objects_of(out).values()] == [["zebra"], ["ant"]]


def test_documents_lose_their_location(tmp_path):
    voc = voc_xml(("cat", BOX)).replace("<size>", "<gps><latitude>48.8</latitude></gps><size>")
    labelme = labelme_json(("cat", "polygon", TRIANGLE)) | {"location": "48.8584,2.2945"}
    for name, content in {"a.xml": voc, "a.json": labelme}.items():
        convert(make(tmp_path / name, {"a.jpg": None, name: content}), tmp_path / "out" / name)
        assert "48.8" not in (tmp_path / "out" / name / name).read_text()
