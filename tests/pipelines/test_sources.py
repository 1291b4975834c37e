"""Every source gives the stream that a folder of the same pictures gives."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from class_folders import CLASSES, stream, training_pipeline
from every_source import FORMS, forms, own_cache_folder  # noqa: F401
from PIL import Image

from gluonaug import transforms as T
from gluonaug.pipelines import Loader, PipelineError, read_image

# ruff: noqa: F811
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PIPE = training_pipeline()
SAMPLING = {"weights": "balanced", "repeats": 2, "subset": range(1, 10)}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("more", [{}, {"max_side": 64, **SAMPLING}])
def test_one_stream_on_any_workers_with_any_cache_and_after_a_resume(forms, tmp_path, form, more):
    reference = Loader(forms.folder()[0], PIPE, 4, workers=0, **more)
    expected = [stream(reference.epoch(epoch)) for epoch in (0, 1)]
    source, options = getattr(forms, form)()
    caches = [{}, {"cache": "memory"}, {"cache": tmp_path / "kept", "cache_as": "jpeg"}]
    for workers in (0, 1, 2):
        for cache in caches:
            loader = Loader(source, PIPE, 4, workers=workers, **options, **cache, **more)
            assert [stream(loader), stream(loader)] == expected
    next(loader.epoch(1))
    resumed = Loader(source, PIPE, 4, **options, **more)
    resumed.load_state_dict(json.loads(json.dumps(loader.state_dict())))
    assert stream(resumed) == expected[1][1:]
    assert list(loader.labels) == forms.labels


@pytest.mark.parametrize("form", FORMS)
def test_a_data_loader_gives_that_stream_too(forms, tmp_path, form):
    data = pytest.importorskip("torch.utils.data")
    from gluonaug.pipelines.torch import Dataset, Sampler

    expected = stream(Loader(forms.folder()[0], PIPE, 4, **SAMPLING).epoch(1))
    source, options = getattr(forms, form)()
    for workers, cache in [(2, tmp_path / "kept"), (1, None), (0, tmp_path / "kept")]:
        dataset = Dataset(source, PIPE, cache=cache, **options)
        dataset = dataset if workers else pickle.loads(pickle.dumps(dataset))
        (sampler := Sampler(dataset, **SAMPLING)).set_epoch(1, start=4 * (workers == 1))
        batches = data.DataLoader(dataset, 4, sampler=sampler, num_workers=workers)
        assert stream(batches) == expected[workers == 1 :]


def test_the_reference_is_the_keyed_call(forms):
    [(images, labels)] = Loader(forms.folder()[0], PIPE, shuffle=False)
    assert np.array_equal(images, PIPE(list(map(read_image, forms.paths)), key=range(11)))
    assert labels.tolist() == forms.labels


@pytest.mark.parametrize("form", ["folder", "frame", "series", "csv", "wrapped"])
def test_paths_are_in_the_order_of_the_source(forms, form):
    source, options = getattr(forms, form)()
    assert Loader(source, **options).paths == list(map(str, forms.paths))


def test_paths_and_classes_of_embedded_images(forms):
    for form in (forms.parquet, forms.arrow):
        loader = Loader(form()[0])
        assert loader.paths == [path.name for path in forms.paths] and loader.classes == CLASSES
    loader = Loader(forms.hugging_face()[0])
    assert loader.paths is None and loader.classes == CLASSES
    assert Loader(forms.tars()[0]).paths[4] == f"{forms.root}/tar/shard-1.tar/004.jpg"
    loader = Loader(np.zeros((3, 4, 4, 3), np.uint8))
    assert loader.paths is None and loader.labels is None


@pytest.mark.parametrize("form", ["parquet", "hugging_face", "tars", "dicts"])
def test_a_cache_spares_the_decoding(forms, tmp_path, monkeypatch, form):
    source, _ = getattr(forms, form)()
    expected = stream(Loader(source, PIPE, cache=tmp_path / "kept"))
    monkeypatch.setattr("simplejpeg.decode_jpeg", None)
    assert stream(Loader(source, PIPE, cache=tmp_path / "kept")) == expected


def test_a_shuffled_or_filtered_frame_goes_by_position(forms):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"path": map(str, forms.paths), "label": range(11)})
    for part in (frame.sample(frac=1, random_state=0), frame[frame.label % 2 == 1]):
        expected = [read_image(forms.paths[label]) for label in part.label]
        for source, labels in [
            (part.path, part.label),
            ((part.path, part.label), None),
            (part, None),
        ]:
            [(images, found)] = Loader(source, labels=labels, shuffle=False, stack=False)
            assert found.tolist() == part.label.tolist()
            assert all(map(np.array_equal, images, expected))
    [(_, found)] = Loader(forms.paths[:2], labels={1: 7, 0: 5}, shuffle=False, stack=False)
    assert found.tolist() == [5, 7]
    with pytest.raises(PipelineError, match="by position"):
        Loader(forms.paths[:2], labels=dict.fromkeys(forms.paths[:2], 0))


class Refilling:
    """Gives the same objects for every item, filled anew."""

    def __init__(self, kind):
        self.kind, self.pixels, self.label = kind, np.zeros((6, 6, 3), np.uint8), np.zeros(1, int)
        self.picture, self.row = Image.new("RGB", (6, 6)), {}

    def __len__(self):
        return 8

    def __getitem__(self, index):
        self.pixels[:], self.label[:] = index, index
        self.picture.paste((index,) * 3, (0, 0, 6, 6))
        self.row.update(image=self.pixels, label=self.label)
        if self.kind == "tensor":
            return sys.modules["torch"].from_numpy(self.pixels), self.label
        if self.kind == "sample":
            return T.Sample(self.pixels, labels=self.label)
        pairs = {"array": (self.pixels, self.label), "pillow": (self.picture, self.label)}
        return pairs.get(self.kind, self.row)


@pytest.mark.parametrize("kind", ["array", "pillow", "dict", "sample", "tensor"])
@pytest.mark.parametrize("workers", [0, 2])
def test_a_source_may_refill_one_buffer(kind, workers):
    if kind == "tensor":
        pytest.importorskip("torch")
    [(images, labels)] = Loader(Refilling(kind), shuffle=False, workers=workers, layout="HWC")
    labels = labels["labels"] if kind == "sample" else labels
    assert images[:, 0, 0, 0].tolist() == np.ravel(labels).tolist() == list(range(8))


def test_rows_with_other_names_for_their_labels_are_used_or_refused():
    image, flip = np.zeros((4, 6, 3), np.uint8), T.FlipLeftRight()
    mask = np.arange(24, dtype=np.uint8).reshape(4, 6)

    def labels(row, **options):
        return next(iter(Loader([{"image": image, **row}], flip, **options)))[1]

    assert labels({"labels": 3}).tolist() == labels({"target": 3, "id": 9}).tolist() == [3]
    assert labels({"id": 9, "width": 6}) is None
    for name in ("mask", "annotation"):
        for cell in (mask, Image.fromarray(mask)):
            assert np.array_equal(labels({name: cell})["mask"], [mask[:, ::-1]])
    objects = {"objects": {"bbox": [[0, 1, 2, 2]], "category": [5]}}
    for row in (objects, {"boxes": [[0, 1, 2, 3]], "labels": [5]}, {"fine": 1, "coarse": 2}):
        with pytest.raises(PipelineError, match="columns="):
            labels(row)
    columns = {"boxes": "objects.bbox", "box_format": "xywh", "labels": "objects.category"}
    found = labels(objects, columns=columns)
    assert found["boxes"][0].tolist() == [[4, 1, 6, 3]] and found["labels"][0].tolist() == [5]
    assert labels(objects, columns={"label": None}) is None


def test_parts_with_different_classes_are_numbered_together(forms):
    data = pytest.importorskip("torch.utils.data")
    from gluonaug.pipelines.torch import Dataset

    parts = [
        Dataset({"path": forms.paths[:2], "label": names})
        for names in (["dog", "fox"], ["cat", "dog"])
    ]
    loader = Loader(data.ConcatDataset(parts), PIPE, shuffle=False)
    assert loader.classes == ["cat", "dog", "fox"]
    assert next(iter(loader))[1].tolist() == loader.labels.tolist() == [1, 2, 0, 1]


def test_torchvision_folders_tell_their_labels_and_paths(forms):
    datasets = pytest.importorskip("torchvision.datasets")
    from torch.utils.data import Subset

    loader = Loader(
        Subset(datasets.ImageFolder(forms.root / "images"), [9, 0]), PIPE, shuffle=False
    )
    assert loader.paths == [str(forms.paths[9]), str(forms.paths[0])]
    assert next(iter(loader))[1].tolist() == loader.labels.tolist() == [2, 0]


def test_loading_imports_no_library_of_tables_or_tensors(forms):
    script = """
import sys
from gluonaug import pipelines, transforms
assert len(list(pipelines.Loader(sys.argv[1], transforms.Resize(8)))) == 1
assert not {"pandas", "pyarrow", "datasets", "torch", "polars"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, forms.csv()[0]], check=True)
