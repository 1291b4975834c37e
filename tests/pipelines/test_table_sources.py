"""Tables and shards as users have them."""

import json
import threading
from pathlib import Path

import numpy as np
import pytest
from class_folders import CLASSES, stream, training_pipeline
from every_source import forms, npy, own_cache_folder  # noqa: F401
from folders import encoded, make_images, noise, write_tar
from servers import s3, s3_server  # noqa: F401

from gluonaug import transforms as T
from gluonaug.pipelines import ImageError, Loader, PipelineError, convert

# ruff: noqa: F811
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PIPE, FLIP = training_pipeline(), T.FlipLeftRight()
PICTURES = [noise(seed) for seed in range(3)]
FILES = list(map(encoded, PICTURES))
MASK = np.repeat(np.arange(4, dtype=np.uint8), 8)[None].repeat(24, 0)


def whole(source, transform=None, **options):
    [batch] = Loader(source, transform, shuffle=False, **options)
    return batch


@pytest.fixture
def table(tmp_path):
    make_images(tmp_path, ["a.png", "my b.png", "in/c.png"])

    def write(text, name="t.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("text", "name", "encoding"),
    [
        ("path,label\r\na.png,é\r\n\r\nmy b.png,b\r\n,\r\nin/c.png,é\r\n", "t.csv", "utf-8-sig"),
        ("label;size;path\ré;1,5;a.png\rb;2,5;my b.png\ré;1;in\\c.png", "t.CSV", "utf-8"),
        ("sep=|\npath | label\na.png | é\nmy b.png | b\n./in/c.png | é|\n", "t.csv", "utf-8"),
        ("path\tlabel\r\na.png\té\r\nmy b.png\tb\r\nin/c.png\té\r\n", "t.txt", "utf-16"),
        (',file,breed\n0,a.png,é\n1,"my b.png",b\n2,in/c.png,é\n', "t.csv", "utf-8"),
        ("a.png,é\nmy b.png,b\nin/c.png,é", "t.csv", "utf-8"),
        ("id,breed\na,é\nmy b,b\nc,é\n", "t.csv", "utf-8"),
        ("path\tclass\n/gone/a.png\té\n/gone/my b.png\tb\n/gone/in/c.png\té", "t.tsv", "utf-8"),
    ],
)
def test_tables_as_people_save_them(table, text, name, encoding):
    loader = Loader(table(text, name, encoding), shuffle=False)
    [(images, labels)] = loader
    assert np.array_equal(images, PICTURES)
    assert loader.classes == ["b", "é"] and labels.tolist() == [1, 0, 1]


def test_kinds_of_labels(table):
    path = table("f,n,x,a,b,text\na.png,7,.5,1,0,12\nmy b.png,10,2,0,1,hi\n")
    for label, expected in [("n", [7, 10]), ("x", [0.5, 2]), (["a", "b"], [[1, 0], [0, 1]])]:
        assert whole(path, columns={"label": label})[1].tolist() == expected
    assert whole(path)[1] == ["12", "hi"]
    assert whole(table("a.png 3\nin/c.png 1\n", "list.txt"))[1].tolist() == [3, 1]
    assert whole(table("a.png\nmy b.png\n", "list.txt"))[1] is None
    lines = table('{"file_name": "a.png", "tags": ["y", "x"]}\n', "metadata.jsonl")
    assert whole(lines)[1].tolist() == [[1, 0]]
    assert Loader(table("path,name\na.png,Ada\n")).classes == ["Ada"]
    assert whole(table("f,label\na.png,b\n"), classes=["c", "b"])[1].tolist() == [1]


def test_a_column_of_splits_is_never_mixed_unasked(table):
    path = table("f,label,split\na.png,x,train\nmy b.png,y,valid\nin/c.png,,test\n")
    with pytest.raises(PipelineError, match="has the splits"):
        Loader(path)
    images, labels = whole(path, split="val")
    assert np.array_equal(images, PICTURES[1:2]) and labels.tolist() == [1]
    assert len(whole(path, split="all", columns={"label": None})[0]) == 3


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("f,breed\na.png,x", {"label": "bred"}, "no column 'bred'.*breed"),
        ("f,breed\na.png,x", {"lable": "breed"}, "no role 'lable'"),
        ("f,breed\na.png,x", ["f"], "takes a dict"),
        ("f,fine,coarse\na.png,x,y", None, "columns="),
        ("f,label\na.png,x\nmy b.png,", None, "row 1 has no 'label'"),
        ("f,label\na.png,x,y", None, "more than 2 cells"),
        ('f,label\na.png,"x', None, "t.csv"),
        ("f,label\n", None, "no images"),
        ("", None, "no images"),
        ("f,label\nz.png,1", None, "no image 'z.png'.*images="),
        ("f,x,y\na.png,3,4", {"label": ["x", "y"]}, "holds positions"),
        ('f,b\na.png,"[0,0,1,1]"', {"boxes": "b"}, "box_format"),
    ],
)
def test_mistakes_are_named(table, text, columns, message):
    with pytest.raises(PipelineError, match=message):
        Loader(table(text), FLIP, columns=columns)


def test_a_missing_file_or_cell_raises_or_is_skipped(table):
    path = table("f,label\na.png,0\ngone.png,1\n,2\nmy b.png,3\nin/c.png,4")
    with pytest.raises(ImageError, match=r"gone\.png"):
        whole(path)
    assert whole(path, on_error="skip")[1].tolist() == [0, 3, 4]


def test_a_namesake_in_another_class_never_stands_in(tmp_path):
    make_images(tmp_path, ["all/dog/1.png", "all/cat/2.png", "all/dog/3.png"])
    (tmp_path / "t.csv").write_text("f,label\ncat/1.png,0\ncat/2.png,1\ndog/3.png,2")
    assert whole(tmp_path / "t.csv", on_error="skip")[1].tolist() == [1, 2]


def test_a_train_file_may_have_splits_within(table, tmp_path):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"png": FILES, "label": range(3), "split": ["extra", "train", "val"]})
    frame.to_parquet(tmp_path / "train.parquet")
    assert whole(tmp_path / "train.parquet", split="val")[1].tolist() == [2]
    with pytest.raises(PipelineError, match="has the splits"):
        Loader(tmp_path / "train.parquet")


def test_a_frame_with_categories_and_bare_ids(tmp_path):
    pd = pytest.importorskip("pandas")
    make_images(tmp_path, ["10.png", "11.png", "12.png"])
    frame = pd.DataFrame({"image_id": [10, 11, 12], "label": pd.Categorical(["c", "a", "b"])})
    images, labels = whole(frame.iloc[[2, 0]], images=tmp_path)
    assert np.array_equal(images, [PICTURES[2], PICTURES[0]]) and labels.tolist() == [1, 2]
    with pytest.raises(PipelineError, match="images="):
        Loader(frame)


def test_boxes_in_a_csv(table):
    path = table('f,boxes,names\na.png,"[[0, 0, 8, 4]]","[\'cat\']"\nmy b.png,,')
    _, found = whole(path, FLIP, columns={"boxes": "boxes", "box_format": "xyxy", "label": "names"})
    assert [each.tolist() for each in found["boxes"]] == [[[24, 0, 32, 4]], []]
    assert [each.tolist() for each in found["labels"]] == [[0], []]


@pytest.mark.parametrize("saved", [False, True])
def test_hugging_face_objects_masks_and_splits(tmp_path, saved):
    datasets = pytest.importorskip("datasets")

    def source(columns, features):
        dataset = datasets.Dataset.from_dict(columns, datasets.Features(features))
        splits = datasets.DatasetDict(train=dataset.select([2, 0]), test=dataset.select([1]))
        for name, split in splits.items() if saved else ():
            split.to_parquet(tmp_path / "data" / f"{name}-00000-of-00001.parquet")
        return tmp_path if saved else splits

    (tmp_path / "data").mkdir()
    image, category = datasets.Image(), datasets.ClassLabel(names=["x", "y"])
    objects = {"bbox": datasets.List(datasets.List(datasets.Value("float32"), 4))}
    rows = [{"bbox": [[n, 0, 2, 2]] * n, "category": [1] * n} for n in range(3)]
    found = source(
        {"image": FILES, "objects": rows},
        {"image": image, "objects": objects | {"category": datasets.List(category)}},
    )
    with pytest.raises(PipelineError, match="has the splits"):
        Loader(found)
    with pytest.raises(PipelineError, match="columns="):
        Loader(found, split="train")
    columns = {"boxes": "objects.bbox", "box_format": "xywh", "label": "objects.category"}
    [(images, labels)] = loader = Loader(found, FLIP, split="train", columns=columns, shuffle=False)
    assert np.array_equal(images, np.array(PICTURES)[[2, 0], :, ::-1])
    assert [each.tolist() for each in labels["boxes"]] == [[[28, 0, 30, 2]] * 2, []]
    assert loader.classes == ["x", "y"] and labels["labels"][0].tolist() == [1, 1]

    masks = {"pixel_values": FILES, "label": [encoded(MASK)] * 3}
    found = source(masks, {"pixel_values": image, "label": image})
    assert np.array_equal(whole(found, FLIP, split="test")[1]["mask"], [MASK[:, ::-1]])
    named = whole(found, FLIP, split="test", columns={"label": "label"})
    assert np.array_equal(named[1]["mask"], [MASK[:, ::-1]])
    with pytest.raises(PipelineError, match="mask_fill"):
        Loader(found, T.Pad(2), split="test")
    assert whole(found, T.Pad(2), split="test", mask_fill=255)[1]["mask"][0, 0, 0] == 255


def test_a_hugging_face_transform_still_runs_and_its_files_are_found(forms):
    datasets = pytest.importorskip("datasets")
    shifted = forms.hugging_face()[0].with_transform(
        lambda rows: {"image": rows["image"], "label": [n + 10 for n in rows["label"]]}
    )
    assert whole(shifted, PIPE)[1].tolist() == [n + 10 for n in forms.labels]
    splits = datasets.DatasetDict(train=shifted, test=shifted.select([0]))
    assert whole(splits, PIPE, split="test")[1].tolist() == [10]
    by_path = datasets.Dataset.from_dict({"image": list(map(str, forms.paths))})
    loader = Loader(by_path.cast_column("image", datasets.Image()), PIPE, shuffle=False)
    assert np.array_equal(next(iter(loader))[0], whole(forms.paths, PIPE)[0])
    assert loader.paths == list(map(str, forms.paths))


def test_parquet_of_paths_or_bare_bytes_with_classes_alike_in_every_split(table, tmp_path):
    pd = pytest.importorskip("pandas")
    pd.DataFrame({"path": ["a.png", "my b.png"], "y": [1, 0]}).to_parquet(tmp_path / "t.parquet")
    images, labels = whole(tmp_path / "t.parquet")
    assert np.array_equal(images, PICTURES[:2]) and labels.tolist() == [1, 0]
    (folder := tmp_path / "set").mkdir()
    pd.DataFrame({"png": FILES[:2], "label": ["a", "b"]}).to_parquet(folder / "train.parquet")
    pd.DataFrame({"png": FILES[2:], "label": ["b"]}).to_parquet(folder / "val.parquet")
    images, labels = whole(folder, split="val")
    assert np.array_equal(images, PICTURES[2:]) and labels.tolist() == [1]
    (folder / "val.parquet").write_bytes(b"PAR1 cut")
    with pytest.raises(PipelineError, match=r"val\.parquet: cannot be read"):
        Loader(folder / "val.parquet")


def test_tars_are_read_as_webdataset_reads_them(forms):
    webdataset = pytest.importorskip("webdataset")
    pattern = f"{forms.tars()[0]}/shard-{{0..1}}.tar"
    theirs = list(webdataset.WebDataset(pattern, shardshuffle=False).decode("rgb8"))
    listed = sorted(Path(pattern).parent.iterdir())
    for source in (pattern, pattern.replace("{0..1}", "*"), listed):
        images, labels = whole(source, stack=False)
        assert labels.tolist() == [sample["cls"] for sample in theirs]
        assert all(np.array_equal(a, b["jpg"]) for a, b in zip(images, theirs, strict=True))


def test_what_convert_packs_loads_with_its_classes(forms, tmp_path):
    convert(forms.root / "images", tmp_path / "packed", pack=4)
    loader = Loader(tmp_path / "packed")
    assert sorted(loader.labels) == forms.labels
    assert all(f"/{CLASSES[n]}/" in p for n, p in zip(loader.labels, loader.paths, strict=True))


def test_fields_of_tars(tmp_path):
    def labels(members, **options):
        return whole(write_tar(tmp_path / "a.tar", members), FLIP, **options)[1]

    photo, document = encoded(PICTURES[0], "JPEG"), json.dumps({"label": "x", "url": "u"}).encode()
    mixed = {
        "README.md": b"",
        "1.jpg": photo,
        "1.txt": b"a cat\n",
        "2.PNG": FILES[1],
        "2.txt": b"7",
    }
    assert labels(mixed) == ["a cat", "7"]
    assert labels({"./1.jpg": photo, "./1.json": document}).tolist() == [0]
    assert labels({"cat/1.jpg": photo, "ant/1.jpg": photo}).tolist() == [1, 0]
    assert labels({"1.jpg": photo, "1.npy": npy(np.arange(3))}).tolist() == [[0, 1, 2]]
    masked = {"1.seg.png": encoded(MASK), "1.jpg": photo}
    assert np.array_equal(labels(masked)["mask"], [MASK[:, ::-1]])
    boxed = {"1.jpg": photo, "1.json": b'{"boxes": [[0, 0, 2, 2]]}'}
    for members in (boxed, {"1.jpg": photo, "1.png": encoded(MASK)}):
        with pytest.raises(PipelineError, match="columns="):
            labels(members)
    found = labels(boxed, columns={"boxes": "json.boxes", "box_format": "xyxy"})
    assert found["boxes"][0].tolist() == [[30, 0, 32, 2]]
    pair = {"1.lr.png": encoded(PICTURES[0][::2, ::2]), "1.hr.png": FILES[0]}
    found = labels(pair, columns={"image": "lr.png", "twins": "hr.png"})
    assert np.array_equal(found["twins"]["hr.png"][0], PICTURES[0][:, ::-1])
    with pytest.raises(PipelineError, match="2 has no 'cls'"):
        labels({"1.jpg": photo, "1.cls": b"1", "2.jpg": photo})
    with pytest.raises(PipelineError, match="apart"):
        labels({"images/1.jpg": photo, "masks/1.png": encoded(MASK)})


def test_an_index_is_kept_until_its_tar_changes(tmp_path, own_cache_folder):
    path = write_tar(tmp_path / "train-0.tar", {"1.png": FILES[0], "1.cls": b"1"})
    write_tar(tmp_path / "val-0.tar", {"1.png": FILES[2], "1.cls": b"2"})
    options = {"split": "train", "cache": tmp_path / ".kept"}
    whole(tmp_path, **options)
    [index] = own_cache_folder.glob("*/made-*")
    written = index.stat().st_mtime_ns
    whole(tmp_path, **options)
    assert index.stat().st_mtime_ns == written
    write_tar(path, {"1.png": FILES[1], "1.cls": b"5"})
    images, labels = whole(tmp_path, **options)
    assert np.array_equal(images, PICTURES[1:2]) and labels.tolist() == [5]
    assert not index.exists()
    with pytest.raises(PipelineError, match="has the splits"):
        Loader(tmp_path)


def test_without_a_cache_folder_only_what_must_be_unpacked_is_refused(forms, own_cache_folder):
    own_cache_folder.parent.touch()
    assert whole(forms.tars()[0], PIPE)[1].tolist() == forms.labels
    with pytest.raises(PipelineError, match="XDG_CACHE_HOME"):
        whole(forms.parquet()[0], PIPE, on_error="skip")


def test_clips_in_parquet(tmp_path):
    pd = pytest.importorskip("pandas")
    pd.DataFrame({"frames": [FILES, FILES[::-1]], "label": [4, 5]}).to_parquet(
        tmp_path / "a.parquet"
    )
    clips, labels = whole(tmp_path / "a.parquet", layout="THWC")
    assert np.array_equal(clips, [PICTURES, PICTURES[::-1]]) and labels.tolist() == [4, 5]


@pytest.mark.parametrize(("name", "mode"), [("a.tar", "w"), ("a.tgz", "w:gz")])
def test_a_truncated_tar_is_refused_by_name(tmp_path, name, mode):
    path = write_tar(tmp_path / name, {f"{n}.png": FILES[n % 3] for n in range(3)}, mode)
    path.write_bytes(path.read_bytes()[:6500])
    with pytest.raises(PipelineError, match=f"{name}.*truncated"):
        Loader(path)
    with pytest.raises(PipelineError, match="no such file"):
        Loader(tmp_path / "b-{0..1}.tar")


def test_a_bad_image_in_a_tar_is_named_or_skipped(tmp_path):
    path = write_tar(tmp_path / "a.tar", {"1.png": FILES[0][:99], "2.png": FILES[1]})
    with pytest.raises(ImageError, match=r"a\.tar/1\.png"):
        whole(path)
    assert np.array_equal(whole(path, on_error="skip")[0], PICTURES[1:2])


def remote(s3, forms, form):
    if form == "list":
        s3.upload(forms.root, "set")
        urls = [s3.url(f"set/{path.relative_to(forms.root).as_posix()}") for path in forms.paths]
        return urls, {"labels": forms.labels}
    local, _ = getattr(forms, form)()
    s3.upload(forms.root, "set")
    return s3.url(f"set/{local.name}"), {}


@pytest.mark.parametrize("form", ["folder", "list", "csv", "tars", "compressed_tars", "parquet"])
def test_a_cached_bucket_is_not_asked_again(s3, forms, form):
    source, options = remote(s3, forms, form)
    local = Loader(forms.folder()[0], PIPE, 4)
    loader = Loader(source, PIPE, 4, cache="memory", **options)
    assert stream(loader) == stream(local)
    s3.server.requests.clear()
    assert stream(loader) == stream(local) and not s3.server.requests


@pytest.mark.parametrize("form", ["folder", "tars"])
def test_a_bucket_in_forked_workers(s3, forms, tmp_path, form):
    data = pytest.importorskip("torch.utils.data")
    from gluonaug.pipelines.torch import Dataset, Sampler

    source, _ = remote(s3, forms, form)
    dataset, local = (
        Dataset(source, PIPE, cache=tmp_path / "kept"),
        Loader(forms.folder()[0], PIPE, 4),
    )
    batches = data.DataLoader(dataset, 4, sampler=Sampler(dataset), num_workers=2, timeout=60)
    assert stream(batches) == stream(local)
    s3.server.requests.clear()
    assert stream(batches) == stream(local) and not s3.server.requests


def test_shards_behind_http(s3, forms):
    for form in (forms.tars, forms.parquet):
        urls = []
        for path in sorted(form()[0].iterdir()):
            key = {"Bucket": s3.bucket, "Key": path.name}
            s3.client.put_object(**key, Body=path.read_bytes(), ACL="public-read")
            urls.append(f"{s3.client.meta.endpoint_url}/{s3.bucket}/{path.name}")
        assert stream(Loader(urls, PIPE)) == stream(Loader(forms.folder()[0], PIPE))


def test_a_new_loader_notices_a_changed_object(s3, tmp_path):
    for number in (0, 1):
        s3.client.put_object(Bucket=s3.bucket, Key="set/a.png", Body=FILES[number])
        for source in (s3.url("set"), [s3.url("set/a.png")]):
            assert np.array_equal(whole(source, cache=tmp_path)[0][0], PICTURES[number])


@pytest.mark.parametrize("form", ["folder", "list", "tars"])
def test_one_worker_has_many_requests_in_flight(s3, forms, form):
    source, options = remote(s3, forms, form)
    loader, met = Loader(source, PIPE, workers=1, **options), threading.Barrier(11, timeout=20)
    s3.server.before = lambda *_: met.wait() < 0

    assert len(next(iter(loader))[0]) == 11 and not met.broken
