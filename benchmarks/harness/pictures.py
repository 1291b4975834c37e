"""The inputs: photos, folders of them, camera-sized JPEGs and labels."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

Array: TypeAlias = NDArray[Any]

SAMPLES = Path(__file__).parents[2] / "samples" / "images"

_PHOTO_SIZES = ((500, 375), (500, 333), (375, 500), (500, 400), (640, 480))
_CAMERA_SIZE = (4000, 3000)
_CAMERA_TILES = 4


class Labelled(NamedTuple):
    image: Array
    mask: Array
    boxes: Array
    labels: Array


class Pictures:
    """Inputs made on first use from the JPEGs under `source`, or else from the samples."""

    def __init__(self, source: Path | None, scratch: Path) -> None:
        self.scratch = scratch
        self.files = _jpegs(source or self._enlarged_samples())
        if not self.files:
            raise SystemExit(f"There are no JPEG files under {source}.")

    def photos(self, count: int) -> list[Array]:
        return [np.array(image) for image in self._opened(count)]

    def stack(self, count: int, width: int, height: int) -> Array:
        """Photos cut to one size, as NHWC."""
        fitted = (ImageOps.fit(image, (width, height)) for image in self._opened(count))
        return np.stack([np.asarray(image) for image in fitted])

    def folder(self, count: int) -> Path:
        """A folder of `count` JPEG files, all in one class."""
        root = self.new_folder()
        (root / "photos").mkdir()
        for index, file in enumerate(islice(cycle(self.files), count)):
            shutil.copyfile(file, root / "photos" / f"{index:04}.jpg")
        return root

    def new_folder(self) -> Path:
        return Path(mkdtemp(dir=self.scratch))

    def camera_folder(self, count: int) -> Path:
        """12-megapixel JPEGs, of about the size that a phone writes."""
        root = self.new_folder()
        for index in range(count):
            shifted = np.roll(self.camera_picture, index * 333, axis=(0, 1))
            Image.fromarray(shifted).save(root / f"{index:04}.jpg", quality=92)
        return root

    @cached_property
    def camera_picture(self) -> Array:
        """A wall of photos at twice their size, with a sensor's grain."""
        width, height = (side // _CAMERA_TILES for side in _CAMERA_SIZE)
        tiles = self.stack(_CAMERA_TILES**2, width, height)
        rows = tiles.reshape(_CAMERA_TILES, _CAMERA_TILES, height, width, 3).swapaxes(1, 2)
        return _with_grain(rows.reshape(*_CAMERA_SIZE[::-1], 3), 4)

    def _opened(self, count: int) -> Iterator[Image.Image]:
        return (Image.open(file).convert("RGB") for file in islice(cycle(self.files), count))

    def _enlarged_samples(self) -> Path:
        """The samples are smooth drawings; grain gives them a photo's file size."""
        root = self.new_folder()
        for file in _jpegs(SAMPLES):
            for width, height in _PHOTO_SIZES:
                picture = _with_grain(np.array(ImageOps.fit(Image.open(file), (width, height))), 12)
                Image.fromarray(picture).save(root / f"{width}x{height}-{file.name}", quality=95)
        return root


@contextmanager
def open_pictures(source: Path | None) -> Iterator[Pictures]:
    with TemporaryDirectory(prefix="gluonaug-benchmark-") as scratch:
        yield Pictures(source, Path(scratch))


def labelled(image: Array, seed: int = 0, objects: int = 8) -> Labelled:
    """The image with `objects` boxes, and a mask that shows them."""
    rng, (height, width) = np.random.default_rng(seed), image.shape[:2]
    sizes = rng.uniform(0.1, 0.4, (objects, 2))
    corners = rng.uniform(0, 1 - sizes)
    boxes = (np.hstack([corners, corners + sizes]) * ([width, height] * 2)).astype(np.float32)
    mask = np.zeros((height, width), np.uint8)
    for label, (left, top, right, bottom) in enumerate(boxes.astype(int), 1):
        mask[top:bottom, left:right] = label
    return Labelled(image, mask, boxes, np.arange(objects))


def _jpegs(root: Path) -> list[Path]:
    return sorted(file for file in root.rglob("*") if file.suffix.lower() in (".jpg", ".jpeg"))


def _with_grain(image: Array, most: int) -> Array:
    grain = np.random.default_rng(0).integers(-most, most + 1, (*image.shape[:2], 1), np.int16)
    grainy: Array = (image + grain).clip(0, 255).astype(np.uint8)
    return grainy
