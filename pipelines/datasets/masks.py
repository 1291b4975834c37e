"""Folders of masks: one image of class or instance numbers for each picture."""

import posixpath
import re
from collections import defaultdict
from typing import Any, Literal, Self

import numpy as np

from ... import transforms as T
from ..errors import DatasetError, ImageError
from ..images import Source, encode_mask, open_image
from .labels import Labels, Size
from .tree import (
    IMAGE_FOLDERS,
    Files,
    Json,
    Tree,
    beside,
    extension,
    find_role,
    identity,
    pair,
    read,
    stem,
)

_FOLDERS = {
    *("masks", "mask", "labels", "label", "annotations", "ann_dir", "gt", "trimaps"),
    *("segmentations", "segmentationclass", "segmentationobject"),
    *("annot", "ground_truth", "groundtruth", "gtfine", "gtcoarse"),
}
_LOSSLESS = (".png", ".tif", ".tiff")
_SUFFIX = re.compile(r"[_.-](mask|label|seg|segmentation|gt)$", re.IGNORECASE)


class Masks(Labels):
    """An image with masks in several folders gets them as the channels of one mask."""

    kind = "masks"

    def __init__(self, tree: Tree, masks: dict[str, list[str]], files: set[str], fill: int) -> None:
        self._storage, self._masks, self.files, self._fill = tree.storage, masks, files, fill

    @classmethod
    def find(cls, tree: Tree, fill: int) -> Self | None:
        """Find masks, and take them out of the tree's images."""
        groups: dict[str, list[str]] = defaultdict(list)  # by role folder; "" for masks beside
        for path in tree.images:
            if role := find_role(path, _FOLDERS):
                groups[role.name].append(path)
            elif _SUFFIX.search(stem(path)) and extension(path) in _LOSSLESS:
                groups[""].append(path)
        if not groups:
            return None
        candidates = {path for group in groups.values() for path in group}
        images = {path: identity(path) for path in tree.images if path not in candidates}
        masks: dict[str, list[str]] = defaultdict(list)
        files: set[str] = set()
        for folder, group in sorted(groups.items()):
            keys = {path: identity(path, {folder}) if folder else identity(path) for path in group}
            shorn = {path: _SUFFIX.sub("", key) for path, key in keys.items()}
            pairs = pair(images, shorn) | (pair(images, keys) if folder else {})
            # One "girl_mask.png" among many photos does not make a dataset.
            if pairs and (folder or 2 * len(pairs) >= len(images)):
                files.update(group)
                tree.note(set(group) - set(pairs.values()), "Masks without an image are left out")
                for image, mask in pairs.items():
                    masks[image].append(mask)
        if not masks:
            return None
        tree.images = [path for path in tree.images if path not in files]
        tree.note([path for path in tree.images if path not in masks], "Images without a mask")
        return cls(tree, dict(masks), files, fill)

    def files_of(self, image: str) -> list[str]:
        return self._masks.get(image, [])

    def read(self, image: str, size: Size) -> dict[str, Any]:
        sources = [self._open(path) for path in self.files_of(image)]
        for source in sources:
            if (found := Size(*source.shape()[:2])) != size:
                raise DatasetError(
                    f"{source.name}: the mask is {found}, but its image, turned upright, is {size}"
                )
        if not sources:
            return {}
        mask = np.concatenate([source.decode("mask") for source in sources], axis=2)
        return {"mask": mask[..., 0] if mask.shape[2] == 1 else mask, "mask_fill": self._fill}

    def encode(self, image: str, output: str, sample: T.Sample, size: Size) -> tuple[Files, Json]:
        files, start = {}, 0
        for path in self.files_of(image):
            assert sample.mask is not None
            source = self._open(path)
            end = start + source.shape("mask")[2]
            mask, start = np.atleast_3d(sample.mask)[..., start:end].astype(source.dtype), end
            # Pillow, which most training code reads masks with, needs PNG to see a palette.
            keeps = source.format in ("tiff", "npy") and not source.palette
            ending = posixpath.splitext(path)[1] if keeps else ".png"
            name = beside(path, stem(output) + stem(path)[len(stem(image)) :] + ending)
            try:
                files[name] = encode_mask(mask, source.format if keeps else "png", source.palette)
            except ImageError as error:
                raise DatasetError(f"{source.name}: {error}") from error
        return files, {}

    def _open(self, path: str) -> Source:
        return open_image(read(self._storage, path), self._storage.describe(path))


def role_of(path: str) -> Literal["images", "labels"] | None:
    """Tell what a file's folder says that it is."""
    if find_role(path, _FOLDERS):
        return "labels"
    return "images" if find_role(path, IMAGE_FOLDERS) else None


def check_no_stray_masks(tree: Tree) -> None:
    """Refuse masks whose names match no image: as pictures, they would get draws of their own."""
    roles = {path: find_role(path, _FOLDERS) for path in tree.images}
    pictures = [path for path, role in roles.items() if not role]
    is_laid_out = any(find_role(path, IMAGE_FOLDERS) for path in pictures)
    for path, role in roles.items() if pictures else ():
        if role and (is_laid_out or role.split) and extension(path) in _LOSSLESS:
            raise DatasetError(
                f"{tree.storage.describe(path)} looks like a mask, but no image has its name. Name "
                "masks as their images, such as masks/a.png for images/a.jpg, or give the dataset "
                "as 'none' to treat all as pictures."
            )
