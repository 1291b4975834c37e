"""The forms in which a transform is called, and the images for each."""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from harness.pictures import Array, Labelled, Pictures, labelled

SIZES = {"32": (32, 32), "224": (224, 224), "photo": (500, 375), "12mp": (4000, 3000)}
DTYPES = ("uint8", "float32")
CHANNELS = (1, 3, 4, 9)

_BATCHES = {"32": 64, "224": 16, "photo": 8, "12mp": 2}


class Form(NamedTuple):
    width: int
    height: int
    batch: int = 1
    dtype: str = "uint8"
    channels: int = 3
    labels: bool = False

    @property
    def white(self) -> float:
        return 255 if self.dtype == "uint8" else 1.0

    @property
    def group(self) -> str:
        """The row of the summary in which this form counts."""
        if self.labels or self.batch > 1:
            return "With a mask and boxes" if self.labels else "Batches"
        return f"One image, {self.width}×{self.height}"

    def sized(self, width: int, height: int) -> "Form":
        return self._replace(width=width, height=height)

    def __str__(self) -> str:
        batch = f"{self.batch}×" if self.batch > 1 else ""
        shape = f"{batch}{self.height}×{self.width}×{self.channels}"
        return f"{shape} {self.dtype}{' labels' * self.labels}"


def form(
    size: str, batch: bool = False, dtype: str = "uint8", channels: int = 3, labels: bool = False
) -> Form:
    return Form(*SIZES[size], _BATCHES[size] if batch else 1, dtype, channels, labels)


EVERY_FORM = [form(*f) for f in product(SIZES, (False, True), DTYPES, CHANNELS, (False, True))]

USUAL_FORMS = [
    *(form(size) for size in SIZES),
    *(form(size, batch=True) for size in ("32", "224", "photo")),
    *(form("224", channels=channels) for channels in (1, 4, 9)),
    *(form("224", dtype="float32", channels=channels) for channels in (1, 3, 9)),
    form("32", batch=True, channels=1),
    form("32", batch=True, dtype="float32"),
    form("photo", dtype="float32"),
    form("32", labels=True),
    form("photo", labels=True),
    form("224", batch=True, labels=True),
]
"""Each size, alone and in a batch, then one thing varied at a time. All of them take hours."""


@cache
def images(pictures: Pictures, form: Form) -> Array:
    """NHWC. Further channels repeat the first three."""
    if form[:2] == SIZES["12mp"]:
        colour = np.stack([pictures.camera_picture] * form.batch)
    else:
        colour = pictures.stack(form.batch, form.width, form.height)
    picked = np.ascontiguousarray(colour[..., np.arange(form.channels) % 3])
    return picked if form.dtype == "uint8" else picked / np.float32(255)


@cache
def samples(pictures: Pictures, form: Form) -> list[Labelled]:
    return [labelled(image, seed) for seed, image in enumerate(images(pictures, form))]


def forget() -> None:
    """Free the images made so far."""
    images.cache_clear()
    samples.cache_clear()
