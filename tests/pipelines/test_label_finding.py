"""What is taken for labels, what is left alone, and what looking costs."""

import io

import numpy as np
import pytest
from folders import contents
from labelled import (
    BOX,
    CROP,
    FLIP,
    Listener,
    as_drawn,
    coco_json,
    make,
    photo,
    pictures_in,
    regions,
    saved,
    voc_xml,
    yolo_line,
)
from numpy.testing import assert_array_equal
from PIL import Image

from gluonaug import transforms as T
from gluonaug.pipelines import DatasetError, Loader, convert, run
from gluonaug.pipelines.datasets import Root, open_dataset, survey
from gluonaug.pipelines.preview import show
from gluonaug.pipelines.storage import LocalStorage

NUMBERED = ["1", "2", "3"]
TAKEOUT = {"title": "1.jpg", "geoData": {"latitude": 48.1, "longitude": 11.5}, "people": []}


def each(pattern, content=lambda name: None):
    return {pattern.format(n): content(pattern.format(n)) for n in NUMBERED}


def drawing(name):
    return regions(name, (255, 0))


def logo(name):
    return np.asarray(photo(name))[:3, 0][regions(name, (0, 1, 2))]


PLAIN = {
    "classes that share names": each("cat/{}.png") | each("dog/{}.png"),
    "classes of drawings": each("cat/{}.png", drawing) | each("dog/{}.png", drawing),
    "a class of drawings called mask": each("mask/{}.png", drawing) | each("hat/{}.png", drawing),
    "face masks": each("with_mask/{}.png") | each("without_mask/{}.png") | each("mask/{}.jpg"),
    "photos in masks": each("images/{}.png") | each("masks/{}.png"),
    "one class of drawings": each("ink/{}.png", drawing)
    | {name: None for kind in ("cat", "dog", "eel") for name in each(kind + "/{}.png")},
    "X-rays": {n: photo(n, "L") for n in [*each("normal/{}.png"), *each("pneumonia/{}.png")]},
    "a class called train": each("train/{}.jpg") | each("bus/{}.jpg") | each("test/{}.jpg"),
    "classes with such words": each("steam_train/{}.jpg") | each("test_tube/{}.jpg"),
    "a scratch folder": each("{}.jpg") | each("test/x{}.jpg"),
    "sidecars": each("{}.jpg")
    | each("{}.xmp", lambda _: "<x:xmpmeta><stArea x='0.3' y='0.2' w='0.1' h='0.1'/></x:xmpmeta>")
    | each("{}.jpg.json", lambda _: TAKEOUT)
    | each("{}.xml", lambda _: "<NonRealTimeMeta><Duration value='3'/></NonRealTimeMeta>")
    | {"README.txt": "Taken 1 2 3 4 May. 1.jpg is the best.", "notes.json": "{not json"},
    "edits": each("IMG_{}.jpg") | each("IMG_{}-edited.png"),
    "masters": {f"{n}.jpg": photo(n) for n in NUMBERED}
    | {f"{n}.tif": np.asarray(photo(n, "L")) * np.uint16(257) for n in NUMBERED},
    "one mask among photos": each("{}.jpg") | {"girl.png": None, "girl_mask.png": regions()},
    "an album": each("{}.jpg") | {"album.json": {"images": ["1.jpg"], "categories": ["trip"]}},
    "a class of logos": each("cats/{}.jpg") | each("logos/{}.png", logo),
    "a grey class called mask": each("face/{}.png") | each("mask/{}.png", lambda n: photo(n, "L")),
    "icons": {"icon.png": logo("a"), "icon-maskable.png": logo("b")},
    "dithered copies": each("p{}.jpg") | each("p{}_bw.png", lambda name: photo(name, "1")),
    "a site's graphics": {"images/hero.jpg": None, "images/labels/sale.png": logo("sale")},
    "spreadsheets": each("classic cars/{}.jpg") | {"Dropbox/shopping list.xlsx": b"PK"},
    "exiftool": each("p{}.jpg")
    | each("p{}.json", lambda name: [{"SourceFile": name, "FocusPoint": "120 300"}]),
    "places": each("p{}.jpg")
    | each("p{}.json", lambda _: {"coordinates": {"type": "Point", "coordinates": [2.3, 48.8]}}),
    "a log": each("{}.jpg") | {"steps.csv": "day,steps,x,y\n1,2,3,4\n2,3,4,5\n3,4,5,6\n"},
}


@pytest.mark.parametrize("name", PLAIN)
def test_plain_folders_are_never_stopped(tmp_path, name):
    root = make(tmp_path / "in", PLAIN[name])
    assert open_dataset(root) is None
    assert run(CROP, root, tmp_path / "out").ok
    pictures = {path for path in PLAIN[name] if path.endswith(("png", "jpg", "tif"))}
    assert {row["source"] for row in pictures_in(tmp_path / "out") if row["drawn"]} == pictures


def test_prompts_are_captions_whatever_numbers_they_hold(tmp_path):
    prompt = "a cat, 2 dogs\nSteps: 20, CFG scale: 7, Seed: 1234, Size: 512x512\n"
    root = make(tmp_path / "in", each("{}.png") | each("{}.txt", lambda _: prompt))
    run(CROP, root, tmp_path / "out", copies=2)
    assert (tmp_path / "out/2_1.txt").read_text() == prompt


@pytest.mark.parametrize("scale", [1, 2])
def test_sibling_photos_are_paired_only_on_request(tmp_path, scale):
    large = {f"hr/{n}.png": photo(n, size=(64 * scale, 48 * scale)) for n in NUMBERED}
    root, listener = make(tmp_path / "in", each("lr/{}.png") | large), Listener()
    assert run(CROP, root, tmp_path / "apart", watcher=listener).written == 6
    assert "hr and lr share names and sizes" in listener.said and "--twins" in listener.said
    assert run(CROP, root, tmp_path / "out", twins=root / "hr").written == 3
    for row in pictures_in(tmp_path / "out"):
        name = row["source"].replace("lr", "hr")
        source, result = (np.asarray(Image.open(tmp_path / f / name)) for f in ("in", "out"))
        places = as_drawn(row, np.indices((48, 64)).transpose(1, 2, 0))
        blocks = source.reshape(48, scale, 64, scale, 3).sum(axis=(1, 3))
        expected = blocks[places[..., 0], places[..., 1]]
        assert_array_equal(result.reshape(30, scale, 40, scale, 3).sum(axis=(1, 3)), expected)
    _, labels = next(iter(Loader(root, CROP, twins="hr")))
    assert labels["twins"]["hr"].shape == (3, 30 * scale, 40 * scale, 3)
    assert show(CROP, root, twins="hr").images == 3


def test_measurements_ask_what_they_are_and_never_blend(tmp_path):
    def heights(name):
        return np.where(regions(name) > 0, 0, np.asarray(photo(name, "L")) * np.uint16(99))

    root = make(tmp_path / "in", each("a/{}.jpg") | each("b/{}.png", heights))
    with pytest.raises(
        DatasetError, match=r"b/1.png has the name .* --depth b .* --masks b .* none"
    ):
        convert(root, tmp_path / "out", max_size=27)
    assert convert(root, tmp_path / "out", max_size=27, depth="b").written == 3
    result = np.asarray(Image.open(tmp_path / "out/b/1.png"))
    assert result.shape == (20, 27) and set(result.flat) <= set(heights("b/1.png").flat)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"masks": "nowhere"}, "--masks nowhere: .* has no images there"),
        ({"masks": "other"}, "no picture is named as other/x1.png"),
        ({"masks": "other", "dataset": "none"}, "leave out --dataset none"),
        ({"dataset": "vco"}, "Unknown kind of dataset"),
        ({"dataset": "voc"}, "found no voc labels"),
        ({"box_fit": "oval"}, "box_fit='oval' is not valid"),
        ({"to": "coco"}, "--to coco needs boxes"),
    ],
)
def test_options_that_do_not_fit_are_named(tmp_path, options, message):
    root = make(tmp_path / "in", each("a/k{}k.jpg") | each("other/x{}.png"))
    with pytest.raises(DatasetError, match=message):
        run(FLIP, root, tmp_path / "out", **options)


def test_images_leaves_the_others_out_and_says_so(tmp_path):
    files = each("images/{}.jpg") | each("overlays/{}.jpg") | each("masks/{}.png", regions)
    root, listener = make(tmp_path / "in", files), Listener()
    with pytest.raises(DatasetError, match=r"fits both images/1.jpg and overlays/1.jpg"):
        run(CROP, root, tmp_path / "out")
    run(CROP, root, tmp_path / "out", images="images", watcher=listener)
    assert {path.split("/")[0] for path in contents(tmp_path / "out")} == {"images", "masks"}
    assert "left out: overlays/1.jpg and 2 more" in listener.said


@pytest.mark.parametrize(
    ("labels", "given", "root"),
    [
        ({"ds/valid/labels/1.txt": yolo_line(), "ds/data.yaml": "nc: 1"}, "ds/valid/images", "ds"),
        ({"ds/labels/images/1.txt": yolo_line()}, "ds/valid/images", "ds"),
        ({"ds/valid/Annotations/1.xml": voc_xml(("a", BOX))}, "ds/valid/images", "ds/valid"),
        ({"ds/annotations/val.json": coco_json(["1.jpg"])}, "ds/valid/images", "ds"),
        ({"ds/valid/images/1.txt": yolo_line()}, "ds/valid/images/*.jpg", "ds/valid/images"),
    ],
)
def test_labels_outside_the_input_are_named_and_stop_nothing(tmp_path, labels, given, root):
    make(tmp_path, each("ds/valid/images/{}.jpg") | labels)
    listener = Listener()
    assert run(CROP, tmp_path / given, tmp_path / "out", watcher=listener).written == 3
    assert f"{tmp_path / next(iter(labels))} lies outside" in listener.said
    assert f"give {tmp_path / root} as the input" in listener.said


def test_a_run_says_what_it_found_and_what_became_of_it(tmp_path):
    files = each("images/train/{}.jpg") | {
        "images/val/1.jpg": None,
        "labels/val/1.txt": yolo_line(),
    }
    files["labels/train/1.txt"] = yolo_line() + yolo_line(1, [0, 0, 4, 4])
    listener, pipe = Listener(), T.Compose([T.Crop(9, 9, 40, 30), T.RandomFlipLeftRight()], 1)
    summary = run(pipe, make(tmp_path / "in", files), tmp_path / "out", watcher=listener)
    assert listener.said.splitlines()[0] == (
        "Found YOLO (box): 4 images (train 3, val 1), 3 objects, 2 images without objects."
    )
    assert (summary.written, summary.passed, summary.objects, summary.lost) == (4, 1, 2, 1)


class Imagined(LocalStorage):
    """Has any file that is asked for, and counts the requests."""

    reads = 0

    def read(self, path):
        self.reads += 1
        if path.endswith((".txt", ".json")):
            return yolo_line().encode() if path.endswith(".txt") else b'{"title": "x"}'
        return saved(regions(path) if "mask" in path.lower() else photo(path), "PNG")

    def open(self, path):

        return io.BytesIO(self.read(path))


LARGE = {
    "photos": lambda n: [f"{n // 500}/IMG_{n}.jpg", f"{n // 500}/IMG_{n}.jpg.json"],
    "classes": lambda n: [f"class{n // 50}/{n % 50}.png"],
    "sequences": lambda n: [f"{kind}/s{n // 50}/{n % 50}.png" for kind in ("frames", "masks")],
    "scenes": lambda n: [f"scene{n // 50}_{kind}/{n % 50}.png" for kind in ("rgb", "mask")],
    "yolo": lambda n: [f"images/{n // 50}/{n}.jpg", f"labels/{n}.txt"],
}


@pytest.mark.parametrize("name", LARGE)
def test_looking_reads_few_files_however_many_there_are(tmp_path, name):
    storage, count = Imagined(str(tmp_path)), 20_000
    dataset = survey(Root(storage), [path for n in range(count) for path in LARGE[name](n)])
    assert len(dataset.images) == count and storage.reads < 100
    assert len(dataset.files) == (0 if name in ("photos", "classes") else count)


def scan(name):
    return np.where(regions(name) > 0, photo(name, "L"), 0).astype(np.uint8)


@pytest.mark.parametrize(
    "files",
    [
        {"a.png": Image.new("RGB", (64, 48), "red"), "a_L.png": regions()},
        {"a.jpg": Image.new("RGB", (64, 48), "red"), "a.png": regions()},
        {"p.jpg": None, "p_1.png": regions("1"), "p_2.png": regions("2")},
        {"scans/1.png": scan("1"), "tumour/1.png": regions("2")},
        {"tiles/1.png": None}
        | {f"{kind}/1.png": regions(kind) for kind in ("road", "roof", "sea")},
    ],
)
def test_masks_are_found_where_no_name_tells(tmp_path, files):
    picture, *masks = files
    dataset = open_dataset(make(tmp_path, files))
    assert (dataset.images, sorted(dataset.files)) == ([picture], masks)


@pytest.mark.parametrize(
    "files",
    [
        {"cls/a.png": regions()[::2, ::2]},
        {"roi/a.jpg": regions(values=(0, 255))},
        {"depth/a.jpg": photo("far", "L")},
        {"labels/a.yaml": "boxes: [[4, 5, 20, 30]]"},
        {"labels/a.json": [[4, 5, 20, 30]]},
        {"images/a.json": {"label": "x", "location": [4, 5, 20, 30]}},
    ],
)
def test_what_is_unclear_or_unread_stops_the_job(tmp_path, files):
    with pytest.raises(DatasetError, match=f"{min(files)}.*--dataset none"):
        open_dataset(make(tmp_path, {"images/a.jpg": None} | files))
