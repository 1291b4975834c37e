"""One set of labelled pictures, in every form that a loader takes."""

import io
import os

import numpy as np
import pytest
from class_folders import CLASSES, write_tree
from folders import write_tar

os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_OFFLINE="1", HF_DATASETS_OFFLINE="1")


@pytest.fixture(autouse=True)
def own_cache_folder(tmp_path, monkeypatch):
    """Keep indices and unpacked shards out of the user's cache folder."""
    from gluonaug.pipelines.loader.tables import derived

    monkeypatch.setattr(derived, "user_cache_path", lambda *_, **__: tmp_path / ".user")
    return tmp_path / ".user" / "shards"


class Forms:
    """Each method gives a source and its options. All have the samples of `folder`, in order."""

    def __init__(self, root, count=11):
        self.root, self.paths = root, write_tree(root / "images", count)
        self.names = [path.parent.name for path in self.paths]
        self.labels = [CLASSES.index(name) for name in self.names]
        self.rows = list(zip(self.paths, self.labels, strict=True))

    def folder(self):
        return self.root / "images", {}

    def dicts(self):
        return [{"img": path.read_bytes(), "labels": n} for path, n in self.rows], {}

    def frame(self):
        pd = pytest.importorskip("pandas")
        index = np.arange(len(self.paths))[::-1]
        frame = pd.DataFrame({"file": map(str, self.paths), "breed": self.names, "age": 3}, index)
        return frame, {"columns": {"image": "file", "label": "breed"}}

    def series(self):
        frame, _ = self.frame()
        return frame.file, {"labels": frame.breed.map(CLASSES.index)}

    def csv(self):
        lines = [f"images/{path.parent.name}/{path.name},{path.parent.name}" for path in self.paths]
        (self.root / "table.csv").write_text("\n".join(["path,label", *lines]))
        return self.root / "table.csv", {}

    def arrow(self):
        cells = [{"bytes": path.read_bytes(), "path": path.name} for path in self.paths]
        return pytest.importorskip("pyarrow").table({"image": cells, "label": self.names}), {}

    def parquet(self):
        table, parquet = self.arrow()[0], pytest.importorskip("pyarrow.parquet")
        (folder := self.root / "parquet").mkdir(exist_ok=True)
        for number, part in enumerate([table.slice(0, 7), table.slice(7)]):
            parquet.write_table(part, folder / f"train-{number}.parquet", row_group_size=3)
        return folder, {}

    def hugging_face(self):
        datasets = pytest.importorskip("datasets")
        features = {"image": datasets.Image(), "label": datasets.ClassLabel(names=CLASSES)}
        columns = {"image": [{"bytes": path.read_bytes()} for path in self.paths[::-1]]}
        dataset = datasets.Dataset.from_dict(
            columns | {"label": self.labels[::-1]}, datasets.Features(features)
        )
        return dataset.select(range(len(dataset))[::-1]), {}

    def tars(self, ending="tar", mode="w"):
        members = [
            (f"{key:03}.{field}", data)
            for key, (path, label) in enumerate(self.rows)
            for field, data in [("jpg", path.read_bytes()), ("cls", b"%d" % label)]
        ]
        for number, part in enumerate([members[:8], members[8:]]):
            write_tar(self.root / ending / f"shard-{number}.{ending}", part, mode)
        return self.root / ending, {}

    def compressed_tars(self):
        return self.tars("tar.gz", "w:gz")

    def wrapped(self):
        data = pytest.importorskip("torch.utils.data")
        from gluonaug.pipelines.torch import Dataset

        first = data.Subset(Dataset(self.root / "images"), range(5))
        return data.ConcatDataset([first, data.Subset(self.rows, range(5, len(self.rows)))]), {}


FORMS = [
    *("dicts", "frame", "series", "csv", "arrow", "parquet", "hugging_face", "tars"),
    *("compressed_tars", "wrapped"),
]


@pytest.fixture
def forms(tmp_path):
    return Forms(tmp_path)


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()
