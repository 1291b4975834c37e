"""What a dataset needs from each way of storing labels."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from ... import transforms as T
from .shapes import Array
from .tree import Files, Json


class Size(NamedTuple):
    """An image's size in pixels."""

    height: int
    width: int

    def __str__(self) -> str:
        return f"{self.width}×{self.height}"

    def clip(self, boxes: Sequence[Sequence[float]]) -> Array:
        """Give xyxy boxes as an array, cut to the frame."""
        return np.reshape(np.array(boxes, float), (-1, 4)).clip(0, [self.width, self.height] * 2)

    def visible(self, keypoints: Array) -> Array:
        """Zero the (..., 3) keypoints that are hidden or out of frame, as both formats expect."""
        x, y, flag = np.moveaxis(keypoints, -1, 0)
        seen = (flag > 0) & (x >= 0) & (x <= self.width) & (y >= 0) & (y <= self.height)
        return np.where(seen[..., None], keypoints, 0)


class Labels(ABC):
    """One kind of labels for the images of a tree."""

    kind: str
    files: set[str]  # all that this reads
    unknown_twins = ""  # if keypoints do not say which are left and right: how to declare that

    @property
    def names(self) -> Mapping[int, str]:
        """The name of each class, where known."""
        return MappingProxyType({})

    def splits(self, images: Sequence[str]) -> dict[str, list[str]]:
        """Group images into the splits that the labels declare."""
        return {}

    @abstractmethod
    def files_of(self, image: str) -> list[str]:
        """List the files that an image's labels depend on."""

    @abstractmethod
    def read(self, image: str, size: Size) -> dict[str, Any]:
        """Give an image's labels as arguments of `Sample`."""

    @abstractmethod
    def encode(self, image: str, output: str, sample: T.Sample, size: Size) -> tuple[Files, Json]:
        """Give an output's own label files, and what `finish` must know of it."""

    def finish(self, entries: Sequence[Json]) -> Files:
        """Give the files that describe all outputs together."""
        return {}
