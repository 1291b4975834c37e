"""Tables, lists and captions, whose rows follow the new file names."""

import csv
import json

import pytest
from folders import write_tar
from labelled import CROP, FLIP, Listener, make, pictures_in, regions

from gluonaug import transforms as T
from gluonaug.pipelines import DatasetError, Loader, convert, run
from gluonaug.pipelines.datasets import open_dataset

PICTURES = dict.fromkeys(["images/a.jpg", "images/b c.jpg"])
CSV = 'file,label\na.jpg,cat\nb c.jpg,"=1+1, ""x"""\n'


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def rows_of(path, separator=","):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter=separator))


@pytest.mark.parametrize(
    ("text", "separator"),
    [
        (CSV, ","),
        ("\ufeff" + CSV.replace("\n", "\r\n\r\n,\r\n"), ","),
        (CSV.replace("\n", "\r"), ","),
        (CSV.replace(",l", ";l").replace("g,", "g;"), ";"),
        (CSV.replace(",l", "\tl").replace("g,", "g\t"), "\t"),
        (CSV.replace("a.jpg", "A.JPG").replace("label\n", "label\ngone.jpg,eel\n"), ","),
    ],
)
def test_rows_follow_however_the_table_was_saved(tmp_path, out, text, separator):
    run(CROP, make(tmp_path / "in", PICTURES | {"labels.csv": text}), out, copies=2, format="png")
    assert rows_of(out / "labels.csv", separator) == [
        ["file", "label"],
        *([f"a_{n}.png", "cat"] for n in (0, 1)),
        *([f"b c_{n}.png", '=1+1, "x"'] for n in (0, 1)),
    ]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("t.csv", "My cats\nid,n\na,1\n", "My cats\nid,n\na_0,1\na_1,1\n"),
        (
            "t.csv",
            "n,path\n1,C:\\d\\images\\a.jpg\n",
            "n,path\n1,C:\\d\\images\\a_0.jpg\n1,C:\\d\\images\\a_1.jpg\n",
        ),
        ("t.csv", "a.jpg,64,1\n", "a_0.jpg,64,1\na_1.jpg,64,1\n"),
        ("t.csv", "f,Width,lat,lon\na.jpg,64,1.5,2\n", "f,Width\na_0.jpg,40\na_1.jpg,40\n"),
        ("t.txt", "images/a.jpg 3\n", "images/a_0.jpg 3\nimages/a_1.jpg 3\n"),
        ("t.txt", 'a.jpg\t"hi\n', 'a_0.jpg\t"hi\na_1.jpg\t"hi\n'),
        ("t.txt", "a.jpg#0\tA dog.\n", "a_0.jpg#0\tA dog.\na_1.jpg#0\tA dog.\n"),
        ("t.csv", "f,n,lat,long\na.jpg,1,2,3\n", "f,n\na_0.jpg,1\na_1.jpg,1\n"),
        ("t.txt", "b c.jpg\n", "b c_0.jpg\nb c_1.jpg\n"),
        ("t.json", '{"a.jpg": "cat"}', '{"a_0.jpg": "cat", "a_1.jpg": "cat"}'),
        ("t.json", '[{"image": "a.jpg"}]', '[{"image": "a_0.jpg"}, {"image": "a_1.jpg"}]'),
        ("t.csv", b"f,l\na.jpg,caf\xe9\n", b"f,l\na_0.jpg,caf\xe9\na_1.jpg,caf\xe9\n"),
    ],
)
def test_names_are_written_as_they_were(tmp_path, out, name, text, expected):
    run(CROP, make(tmp_path / "in", PICTURES | {name: text}), out, copies=2)
    assert (out / name).read_bytes() == (expected if isinstance(text, bytes) else expected.encode())


@pytest.mark.parametrize(
    "row", ["a.jpg,64,7", "a.jpg 0.25 0.5", "a.jpg;12;30;1", "a.jpg,cat,12,30"]
)
def test_two_bare_numbers_may_be_a_point(tmp_path, out, row):
    with pytest.raises(DatasetError, match=r"holds positions.*header row"):
        run(FLIP, make(tmp_path / "in", PICTURES | {"labels.csv": f"{row}\n"}), out)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("labels.csv", "file,coarse,fine\na.jpg,12,30\n"),
        ("labels.txt", "a.jpg 37 2 25\n"),
        ("labels.lst", "17\t5.0\ta.jpg\n"),
    ],
)
def test_several_numbers_that_are_plainly_classes_go_along(tmp_path, out, name, text):
    run(FLIP, make(tmp_path / "in", PICTURES | {name: text}), out)
    assert (out / name).read_text() == text


def test_hugging_face_folders(tmp_path, out):
    rows = [{"file_name": "a.jpg", "text": "ein Kätzchen\u2028", "gps": [1.5, 2.5]}]
    files = {
        f"{split}/metadata.jsonl": json.dumps(rows[0], ensure_ascii=False)
        for split in ("train", "test")
    }
    root = make(tmp_path / "in", files | dict.fromkeys(["train/a.jpg", "test/a.jpg"]))
    run(CROP, root, out, copies=2)
    for split, names in (("train", ["a_0.jpg", "a_1.jpg"]), ("test", ["a.jpg"])):
        lines = (out / split / "metadata.jsonl").read_text().splitlines()
        assert list(map(json.loads, lines)) == [
            {"file_name": n, "text": rows[0]["text"]} for n in names
        ]
    convert(root, tmp_path / "kept", keep_location=True)
    assert json.loads((tmp_path / "kept/test/metadata.jsonl").read_text()) == rows[0]
    assert next(iter(Loader(root, split="test")))[1] == ["ein Kätzchen"]


def test_boxes_in_a_table_are_refused_only_if_pixels_move(tmp_path, out):
    row = {"file_name": "images/a.jpg", "objects": {"bbox": [[1.0, 2, 30, 9]], "categories": [0]}}
    root = make(tmp_path / "in", {"images/a.jpg": None, "metadata.jsonl": json.dumps(row)})
    for start in (lambda: convert(root, out, max_size=9), lambda: Loader(root, FLIP, split="all")):
        with pytest.raises(DatasetError, match=r"metadata.jsonl: 'bbox' holds positions"):
            start()
    convert(root, out, format="png")
    assert json.loads((out / "metadata.jsonl").read_text()) == row | {"file_name": "images/a.png"}


def test_a_second_picture_in_a_row_needs_twins(tmp_path, out):
    row = {"file_name": "target/1.jpg", "edges_file_name": "edges/1.jpg"}
    root = make(
        tmp_path / "in",
        {"target/1.jpg": None, "edges/1.jpg": None, "metadata.jsonl": json.dumps(row)},
    )
    with pytest.raises(DatasetError, match=r"also names edges/1.jpg.*--twins edges"):
        run(CROP, root, out)
    run(CROP, root, out, twins="edges", format="png")
    assert json.loads((out / "metadata.jsonl").read_text()) == {
        k: v[:-3] + "png" for k, v in row.items()
    }


def test_a_column_declares_splits_and_masks_follow_in_their_column(tmp_path, out):
    text = "image,mask,Split\na.jpg,a_mask.bmp,train\nb.jpg,b_mask.bmp,valid\n"
    files = {"a.jpg": None, "b.jpg": None, "a_mask.bmp": regions(), "b_mask.bmp": regions()}
    run(CROP, make(tmp_path / "in", files | {"all.csv": text}), out, copies=2)
    assert rows_of(out / "all.csv")[1:] == [
        ["a_0.jpg", "a_0_mask.png", "train"],
        ["a_1.jpg", "a_1_mask.png", "train"],
        ["b.jpg", "b_mask.png", "valid"],
    ]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("labels.csv", CSV.encode("utf-16"), "labels.csv: not UTF-8"),
        ("metadata.jsonl", '{"file_name": "a.jpg"}\n{"file_name": \n', "line 2: not valid JSON"),
        (
            "metadata.jsonl",
            '{"file_name": "a.jpg", "x": ' + "[" * 99 + "]" * 99 + "}",
            "nests more",
        ),
        ("metadata.parquet", b"PAR1", "metadata.parquet: labels of a kind"),
    ],
    ids=range(4),
)
def test_a_table_that_cannot_be_read_stops_the_job(tmp_path, out, name, text, message):
    with pytest.raises(DatasetError, match=message):
        run(FLIP, make(tmp_path / "in", PICTURES | {name: text}), out)


def test_captions_go_with_every_copy_and_tile(tmp_path, out):
    files = {"a.png": None, "a.txt": "A cat.\r\n", "captions/a.caption": "cat, grey"}
    run(T.Tile((32, 48)), make(tmp_path / "in", files), out, watcher=Listener())
    for row in pictures_in(out):
        name = row["output"].removesuffix(".png")
        assert (out / f"{name}.txt").read_bytes() == b"A cat.\r\n"
        assert (out / f"captions/{name}.caption").read_text() == "cat, grey"


def test_a_loader_takes_classes_from_a_table(tmp_path):
    make(
        tmp_path, PICTURES | {"train.csv": "id,breed\na,pug\n", "val.csv": "id,breed\nb c,akita\n"}
    )
    loader = Loader(tmp_path, split="train")
    assert loader.classes == ["akita", "pug"] and next(iter(loader))[1].tolist() == [1]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_caption_with_positions_fails_its_image_wherever_it_lies(tmp_path, out):
    files = {
        f"{n}{e}": {"caption": "x"} if e == ".json" else None
        for n in range(30)
        for e in (".png", ".json")
    }
    root = make(tmp_path / "in", files | {"1.json": {"caption": "x", "bbox": [1, 2, 3, 4]}})
    (failure,) = run(FLIP, root, out).failures
    assert "1.json: 'bbox' holds positions" in failure.message


def test_a_table_beside_tars_is_carried(tmp_path, out):
    root = make(tmp_path / "in", PICTURES | {"labels.csv": "file,label\n-,kg\na.jpg,3\n"})
    write_tar(root / "more.tar", {"1.jpg": (root / "images/a.jpg").read_bytes()})
    assert run(CROP, root, out, format="png").written == 3
    assert rows_of(out / "labels.csv") == [["file", "label"], ["-", "kg"], ["a.png", "3"]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("train.csv", "file,found\na.jpg,\"[{'x': 5, 'y': 6, 'width': 20}]\"\n"),
        ("train.csv", 'file,shape\na.jpg,"POLYGON ((4 4, 24 4, 24 14, 4 4))"\n'),
        ("train.csv", "file,labels\na.jpg,U+306F 12 34 13 5\n"),
        ("train.csv", "file,centerx,centery\na.jpg,4,5\n"),
        ("_annotations.txt", "a.jpg 4,5,20,30,0\n"),
        ("Label.txt", 'images/a.jpg\t[{"points": [[1, 2], [20, 2], [20, 9]]}]\n'),
        ("faces.json", '{"a.jpg": [[4, 5, 20, 30]]}'),
    ],
)
def test_positions_are_seen_however_a_table_spells_them(tmp_path, out, name, text):
    with pytest.raises(DatasetError, match=f"{name}: .* holds positions.*--dataset none"):
        run(FLIP, make(tmp_path / "in", PICTURES | {name: text}), out)


@pytest.mark.parametrize(
    "text",
    [
        "file,dataset,split\na.jpg,NIH,train\nb c.jpg,NIH,val\n",
        "file,data set\na.jpg,train\nb c.jpg,valid\n",
        "file,is_valid\na.jpg,False\nb c.jpg,True\n",
        "file,partition\na.jpg,0\nb c.jpg,1\n",
    ],
)
def test_a_column_of_splits_as_people_write_it(tmp_path, text):
    dataset = open_dataset(make(tmp_path, PICTURES | {"all.csv": text}))
    assert dataset.splits == {"train": ["images/a.jpg"], "val": ["images/b c.jpg"]}
