"""Workloads that start from JPEG files."""

import io
import os
import tarfile
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any
from unittest import mock

from harness.peers import cv2, torch, torchvision
from harness.pictures import Array, Pictures
from harness.shrinkers import QUALITY, SHRINKERS, shrink_folder
from harness.timing import Call
from PIL import Image

from gluonaug import pipelines

from . import recipes
from .contest import Contest
from .recipes import Writer

_BATCH = 64
_EPOCH = 4 * _BATCH
_PHOTOS = 8


def jpeg(pictures: Pictures, **caching: Any) -> Contest:
    folder, recipe = pictures.folder(_EPOCH), recipes.train()
    files = sorted(folder.rglob("*.jpg"))

    def epoch(write: Writer) -> None:
        for first in range(0, _EPOCH, _BATCH):
            recipe.batch(write, files[first : first + _BATCH])

    peers: dict[str, Call] = {name: partial(epoch, write) for name, write in _readers().items()}
    return Contest(_EPOCH, _epochs(folder, 1, **caching), peers)


def jpeg_threads(pictures: Pictures) -> Contest:
    folder = pictures.folder(_EPOCH)
    return Contest(_EPOCH, _epochs(folder, 2), {"one thread": _epochs(folder, 1)}, cores=2)


def loader(pictures: Pictures) -> Contest:
    """The `DataLoader`s keep their workers between epochs, so starting them is not counted."""
    folder = pictures.folder(2 * _EPOCH)
    files, recipe = sorted(folder.rglob("*.jpg")), recipes.train()

    def data_loader(write: Writer) -> Call:
        dataset = _Files(files, partial(recipe.one, write))
        batches = torch.utils.data.DataLoader(
            dataset, _BATCH, shuffle=True, num_workers=2, persistent_workers=True
        )
        return partial(_drain, batches)

    peers = {name: data_loader(write) for name, write in _readers().items()}
    return Contest(len(files), _epochs(folder, 2), peers, cores=2)


def tars(pictures: Pictures) -> Contest:
    def pack(files: list[Path], folder: Path) -> None:
        with tarfile.open(folder / f"{files[0].stem}.tar", "w") as archive:
            for file in files:
                archive.add(file, file.name)
                label = tarfile.TarInfo(f"{file.stem}.cls")
                label.size = 1
                archive.addfile(label, io.BytesIO(b"0"))

    return _against_loose_files(pictures, pack)


def parquet(pictures: Pictures) -> Contest:
    import pyarrow.parquet

    def pack(files: list[Path], folder: Path) -> None:
        images = [{"bytes": file.read_bytes(), "path": file.name} for file in files]
        table = pyarrow.table({"image": images, "label": [0] * len(files)})
        pyarrow.parquet.write_table(table, folder / f"{files[0].stem}.parquet")

    return _against_loose_files(pictures, pack)


def _against_loose_files(pictures: Pictures, pack: Callable[[list[Path], Path], None]) -> Contest:
    """Indexing and unpacking are done once for a shard, so they are not counted."""
    folder, shards = pictures.folder(_EPOCH), pictures.new_folder()
    files = sorted(folder.rglob("*.jpg"))
    for first in range(0, _EPOCH, _BATCH):
        pack(files[first : first + _BATCH], shards)
    loose = _epochs(folder, 1)
    loose()  # It loads the kernels, before the cache folder is moved for the shards' files.
    with mock.patch.dict(os.environ, XDG_CACHE_HOME=str(pictures.new_folder())):
        (ours := _epochs(shards, 1))()
    return Contest(_EPOCH, ours, {"loose files": loose})


def large_photos(pictures: Pictures, cached: bool) -> Contest:
    """`max_side=512` against full size. A first epoch fills a new cache each time."""
    folder = pictures.camera_folder(_PHOTOS)

    def shrinking() -> Call:
        return _epochs(folder, 1, max_side=512, cache="memory", cache_as="pixels")

    ours = shrinking() if cached else lambda: shrinking()()
    return Contest(_PHOTOS, ours, {"full size": _epochs(folder, 1)})


def thumbnails(pictures: Pictures) -> Contest:
    return _shrinking(pictures, pictures.folder(128), 128, 256)


def camera(pictures: Pictures) -> Contest:
    return _shrinking(pictures, pictures.camera_folder(4), 4, 1024)


def thumbnails_threads(pictures: Pictures) -> Contest:
    one, two = (_convert(pictures, pictures.folder(_EPOCH), 256, workers) for workers in (1, 2))
    return Contest(_EPOCH, two, {"one thread": one}, cores=2)


def _readers() -> dict[str, Writer]:
    """The train recipe behind each peer's own decoder."""
    recipe = recipes.train()
    album, vision = recipe.albumentations_writer(), recipe.torchvision_writer()
    return {
        "AlbumentationsX": lambda file, out: album(cv2.imread(file, cv2.IMREAD_COLOR_RGB), out),
        "torchvision": lambda file, out: vision(torchvision.io.decode_image(file, "RGB"), out),
        "torchvision on Pillow": lambda file, out: vision(_opened_as_rgb(file), out),
    }


def _opened_as_rgb(file: Path) -> Image.Image:
    image = Image.open(file)
    return image if image.mode == "RGB" else image.convert("RGB")


@dataclass
class _Files:
    files: list[Path]
    load: Callable[[Path], Array]

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> tuple[Array, int]:
        return self.load(self.files[index]), 0


def _epochs(folder: Path, workers: int, **caching: Any) -> Call:
    pipe, epochs = recipes.train().ours(), count()
    batches = pipelines.Loader(
        folder, pipe, batch_size=_BATCH, shuffle=True, workers=workers, **caching
    )
    return lambda: _drain(batches.epoch(next(epochs)))


def _drain(batches: Iterable[Any]) -> None:
    deque(batches, maxlen=0)


def _shrinking(pictures: Pictures, folder: Path, images: int, size: int) -> Contest:
    def shrink(peer: str) -> None:
        shrink_folder(peer, folder, pictures.new_folder(), size)

    peers: dict[str, Call] = {peer: partial(shrink, peer) for peer in SHRINKERS}
    return Contest(images, _convert(pictures, folder, size, 1), peers)


def _convert(pictures: Pictures, folder: Path, size: int, workers: int) -> Call:
    def convert() -> None:
        output = pictures.new_folder()  # Into the same folder, a repeat would find nothing to do.
        summary = pipelines.convert(
            folder, output, format="jpeg", max_size=size, quality=QUALITY, workers=workers
        )
        if not summary.ok:
            raise RuntimeError(f"convert failed: {summary.failures}")

    return convert
