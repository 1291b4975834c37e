"""Telling what the fields of a tar's samples are, by the rules that hold for folders."""

from __future__ import annotations

import contextlib
import io
import zipfile
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...transforms import support
from ..datasets import Size
from ..datasets.dataset import ask_for_fill
from ..datasets.evidence import Probe, are_two_valued, judge, probe
from ..datasets.fields import geometry_in
from ..datasets.formats.foreign import file_holds_positions
from ..datasets.formats.map_files import places_a_picture
from ..datasets.formats.raster_finding import Role
from ..datasets.labels import step_that
from ..datasets.names import depth_words, mask_words, picture_words, suggests_labels
from ..errors import DatasetError, ImageError
from ..images import EXTENSIONS, open_image
from .job import Job
from .tars import TarSample, extension_of

_ROLES: tuple[Role, ...] = ("masks", "depth", "twins")
_DOCUMENTS = (".json", ".xml", ".txt", ".csv", ".pts")


class Divided(NamedTuple):
    """One sample's fields. The rasters belong to the first of the pictures."""

    pictures: list[str]
    rasters: dict[str, Role]
    others: list[str]
    options: dict[str, Any]  # of its Sample


class Fields:
    """Judges each field of one tar when it is first seen with something in it."""

    def __init__(self, job: Job, name: str) -> None:
        self._job, self._name = job, name
        self._moving = "" if job.ignores_labels else step_that("moves", job.pipe)
        self._roles: dict[str, Role | None] = {}  # None for a picture
        self._blank: set[str] = set()  # taken for masks until they show what they are
        self._folders: set[str] = set()
        self._options: dict[str, Any] = {
            name: value for name, value in job.choices.items() if not isinstance(value, list)
        }

    def learn(self, samples: Sequence[TarSample]) -> None:
        pairs: dict[tuple[str, str], list[tuple[Probe, Probe]]] = {}
        for sample in samples:
            images = self._images(sample)
            for field in images:
                if role := next((r for r in _ROLES if self._is_named(r, field)), None):
                    self._roles[field] = role
            if len(images) < 2 or all(field in self._roles for field in images):
                continue
            probes = {
                f: p for f in images if self._roles.get(f) is None and (p := _probe(sample, f))
            }
            first = min(probes, key=lambda f: self._likelihood(f, probes[f]), default="")
            self._roles.setdefault(first, None)
            for field in probes.keys() - self._roles.keys():
                pairs.setdefault((field, first), []).append((probes[field], probes[first]))
        for (field, first), seen in sorted(pairs.items()):
            self._judge(field, first, seen)
        for field in [field for field, role in self._roles.items() if role == "masks"]:
            if len(samples) > 1 or any(field == each for each, _ in pairs):
                self._check_fill([p for sample in samples if (p := _probe(sample, field))])

    def _is_named(self, option: str, field: str) -> bool:
        given: Any = self._job.choices.get(option) or ()
        names = {f".{name.lower().lstrip('*.')}" for name in given}
        return not names.isdisjoint([field.lower(), field.lower().rpartition(".")[0]])

    def _likelihood(self, field: str, seen: Probe) -> tuple[object, ...]:
        """The least of these is a sample's main picture."""
        is_label = mask_words(field) + depth_words(field), seen.content in ("labels", "blank")
        return (
            not self._is_named("images", field),
            is_label,
            -picture_words(field),
            not seen.is_lossy,
        )

    def _judge(self, field: str, first: str, seen: list[tuple[Probe, Probe]]) -> None:
        verdict = judge(seen, field, first)
        is_blank = all(own.content == "blank" and own.size == other.size for own, other in seen)
        if verdict == "picture" and is_blank:
            self._blank |= {field} if any(other.content != "blank" for _, other in seen) else set()
        elif verdict in ("depth", "unclear") and not self._job.ignores_labels:
            raise DatasetError(
                f"{self._name}: the field {field} has the size of {first}, and is not plainly a "
                f"mask or a photo. Add --depth {field[1:]} for measurements, --masks {field[1:]} "
                f"for classes, or --twins {field[1:]} for pictures."
            )
        else:
            self._roles[field] = "masks" if verdict in ("mask", "misfit") else None

    def _check_fill(self, masks: list[Probe]) -> None:
        pipe = self._job.pipe
        is_set = "mask_fill" in {*self._options, *(support.setting_of(pipe, "labels") or ())}
        if not (is_set or are_two_valued(masks)):
            if step := step_that("fills", pipe) or step_that("fills", pipe, masks[0].size):
                raise DatasetError(f"{self._name}: {ask_for_fill(step)}")
            self._options["mask_fill"] = None

    @staticmethod
    def _images(sample: TarSample) -> list[str]:
        """Beside a picture, an array of another size is an embedding or the like."""
        images = [field for field in sample.fields if extension_of(field) in EXTENSIONS]
        pictures = [field for field in images if extension_of(field) != ".npy"]
        if not pictures or pictures == images:
            return images
        size = _size(sample, pictures[0])
        return [f for f in images if f in pictures or (size and _size(sample, f) == size)]

    def divide(self, sample: TarSample) -> Divided:
        """Raises `DatasetError` if a field would not follow the pictures."""
        images = self._images(sample)
        self._check_layout(sample, images)
        if len(images) > 1 and not self._roles.keys() >= set(images):
            self.learn([sample])
        roles = {f: self._roles.get(f, "masks" if f in self._blank else None) for f in images}
        rasters = {field: role for field, role in roles.items() if role}
        order = {field: place for place, field in enumerate(self._roles)}
        pictures = sorted((f for f in images if f not in rasters), key=lambda f: order.get(f, 0))
        others = [field for field in sample.fields if field not in images]
        for field in others if self._moving and pictures else ():
            if _holds_positions(sample, field, pictures[0]):
                raise DatasetError(
                    f"{self._name}: {sample.key}{field} says where things are, and would not "
                    f"follow {self._moving}. Export the labels as a YOLO, COCO or VOC folder, or "
                    "add --dataset none to copy them as they are."
                )
        return Divided(pictures, rasters, others, self._options)

    def _check_layout(self, sample: TarSample, images: list[str]) -> None:
        """Refuse labels that are no fields of their picture's sample."""
        folder, _, name = sample.key.rpartition("/")
        self._folders.add(
            "labels" if mask_words(folder) else "images" * bool(picture_words(folder))
        )
        is_document = any(extension_of(field) in (*_DOCUMENTS, ".jsonl") for field in sample.fields)
        is_apart = not images and is_document and suggests_labels(name)
        if len(images) == 1 and mask_words(name) and not is_apart:
            seen = _probe(sample, images[0])
            is_apart = seen is not None and seen.content == "labels"
        if (is_apart or self._folders >= {"images", "labels"}) and not self._job.ignores_labels:
            raise DatasetError(
                f"{self._name}: it holds a dataset with labels apart, such as {sample.key}, which "
                "would not follow their images. Extract it first, or add --dataset none."
            )


def _probe(sample: TarSample, field: str) -> Probe | None:
    with contextlib.suppress(ImageError, KeyError):  # it is reported when its turn comes
        return probe(open_image(sample.fields[field]))
    return None


def _size(sample: TarSample, field: str) -> Size | None:
    with contextlib.suppress(ImageError):
        return Size(*open_image(sample.fields[field]).shape()[:2])
    return None


def _holds_positions(sample: TarSample, field: str, picture: str) -> bool:
    ending, data = extension_of(field), sample.fields[field]
    if places_a_picture(sample.key + field, data):
        return True
    if ending in _DOCUMENTS:
        return file_holds_positions(ending, data, by_name_only=False)
    if ending in (".cls", ".id", ".index"):
        return False
    shapes = _array_shapes(data) if ending == ".npz" else {}
    size = _size(sample, picture) if shapes else None
    is_raster = any(size in (shape[:2], shape[-2:]) for shape in shapes.values())
    named = {name: [2, 3] for name in (field, *shapes)}
    is_called_so = bool(geometry_in(named, by_name_only=True)) or "mask" in field.lower()
    return is_raster or is_called_so


def _array_shapes(data: bytes) -> dict[str, tuple[int, ...]]:
    """Read the headers in an .npz file, and no array."""
    shapes = {}
    with (
        contextlib.suppress(zipfile.BadZipFile, ValueError),
        zipfile.ZipFile(io.BytesIO(data)) as file,
    ):
        for name in file.namelist():
            with file.open(name) as stream:
                is_first = np.lib.format.read_magic(stream) == (1, 0)
                read = (
                    np.lib.format.read_array_header_1_0
                    if is_first
                    else np.lib.format.read_array_header_2_0
                )
                shapes[name] = read(stream)[0]
    return shapes
