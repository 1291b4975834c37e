"""Images with their labels, out of arrays, tensors, Samples, batches and loaders."""

import copy
import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ... import transforms as T
from ...transforms import support
from ..errors import PipelineError
from ..images import EXTENSIONS, read_image
from ..loader import Loader
from ..loader.files import is_pillow
from ..loader.gathering import is_labelled
from .pictures import UNIT, puts_channels_first, puts_white_at_one, steps_that_ran, unnormalised
from .style import Names, name_of
from .tiles import Subject

_IMAGE_KEYS = ("image", "pixel_values")
_FIELDS = {
    **{name: name for name in ("mask", "boxes", "keypoints", "instance_masks", "polygons")},
    "masks": "instance_masks",
    "bboxes": "boxes",
    "labels": "labels",
    "label": "labels",
}
"""The keys of a dict of labels, ours and other libraries', with the fields of a Sample."""
_MOST_CHANNELS = 4
"""Of grey, RGB and their forms with alpha."""


class Unpacker(NamedTuple):
    """Finds the first `most` images in whatever holds them."""

    most: int
    names: Names
    layout: str | None
    box_format: str

    def subjects(self, data: Any) -> list[Subject]:
        if self.layout is not None:
            self = self._replace(layout=_image_layout(self.layout))
        found = list(islice(self._walk(data, None, ""), self.most))
        if not found:
            raise PipelineError(f"This {type(data).__name__} holds no images to show.")
        return found

    def _walk(self, data: Any, label: Any, view: str) -> Iterator[Subject]:
        """`label` has the form of `data`, or is one value for all that is in it."""
        if isinstance(data, Loader):
            yield from self._of_loader(data)
        elif isinstance(data, T.Sample):
            yield self._subject(data, label, view)
        elif isinstance(data, str | os.PathLike):
            subject = self._subject(T.Sample(read_image(data)), label, view)
            yield subject._replace(path=os.fspath(data))
        elif isinstance(data, Mapping):
            yield from self._of_dict(data, label, view)
        elif label is None and _is_images_and_labels(data):
            # A list of Samples, as an unstacked batch has for labels, holds the images too.
            images, labels = (_by_branch(data[1]), None) if is_labelled(data[1]) else data
            yield from self._walk(images, labels, view)
        elif is_pillow(data) or hasattr(data, "__array__"):
            yield from self._of_array(data, label, view)
        elif isinstance(data, Iterable) or hasattr(data, "__getitem__"):
            yield from self._of_rows(data, label, view)
        else:
            raise PipelineError(
                f"A {type(data).__name__} cannot be shown. Pass images, Samples, a batch or a "
                "loader, with or without a pipeline before them."
            )

    def _of_loader(self, loader: Loader) -> Iterator[Subject]:
        """The batches that come next, with their Normalize undone. The loader does not move on."""
        twin = copy.copy(loader)
        twin.workers, twin.skipped = 0, {}
        # Unstacked, labels stay Samples, which know their box format and their left and right.
        twin._filler = filler = copy.copy(loader._filler)
        filler.stack = filler.pads = False
        steps, alpha = steps_that_ran(filler.pipe), support.setting_of(filler.pipe, "alpha")
        layout = self.layout or ("CHW" if puts_channels_first(steps) else None)
        inner = self._replace(names=self.names or loader.classes, layout=layout)
        if sum(isinstance(step, T.Normalize) for step in steps) > 1:
            steps = []  # There is no telling which of them a view went through.
        for batch in twin:
            for subject in inner._walk(batch, None, ""):
                image = unnormalised(subject.sample.image, steps, bool(alpha))
                if image.dtype.kind == "f" and puts_white_at_one(steps):
                    image = image.clip(*UNIT)
                yield subject._replace(sample=subject.sample.with_image(image))

    def _of_dict(self, data: Mapping[Any, Any], label: Any, view: str) -> Iterator[Subject]:
        """An image or a batch beside its labels, or else named views."""
        if key := _image_key(data):
            yield from self._walk(data[key], data, view)
            return
        for name, views in data.items():
            own = label[name] if isinstance(label, Mapping) and name in label else label
            yield from islice(self._walk(views, own, str(name)), max(self.most // len(data), 1))

    def _of_array(self, data: Any, label: Any, view: str) -> Iterator[Subject]:
        data = support.unwrapped(data, None).data if is_pillow(data) else data
        shape = np.shape(data)
        if len(shape) < 2 or 0 in shape[-2:]:
            raise PipelineError(f"An image is HW, HWC or CHW, and this has shape {tuple(shape)}.")
        layout = self.layout or _guessed_layout(shape, may_be_batch=True)
        inner = self._replace(layout=layout)
        if len(shape) > len(layout):
            yield from inner._of_rows(data, label, view)
        else:
            yield inner._subject(T.Sample(data), label, view)

    def _of_rows(self, data: Any, label: Any, view: str) -> Iterator[Subject]:
        label = _fields_in(label)
        for row, item in enumerate(data):
            own = _row_of(label, row, len(data) if hasattr(data, "__len__") else None)
            # A row of class shares must not be divided again among the views of its image.
            if not isinstance(own, Mapping | None) and _rank(own) < 2:
                own = self._caption(own)
            yield from self._walk(item, own, view)

    def _subject(self, sample: T.Sample, label: Any, view: str) -> Subject:
        image = _as_array(sample.image)
        if (self.layout or _guessed_layout(image.shape)) == "CHW" and image.ndim == 3:
            image = np.moveaxis(image, 0, -1)
        label = _fields_in(label)
        if not isinstance(label, Mapping) and _rank(label) >= 2:
            label = {"mask": label}
        if isinstance(label, Mapping):
            sample, label = self._sample(label), None
        if label is None and not sample.has_objects:
            label = sample.labels
        caption = " ".join(filter(None, [view, self._caption(label)]))
        return Subject(caption, _with_arrays(sample.with_image(image)))

    def _sample(self, given: Mapping[str, Any]) -> T.Sample:
        fields = {name: value for name, value in given.items() if value is not None}
        for name in fields.keys() - {"polygons"}:
            fields[name] = _as_array(fields[name])
        if "mask" in fields and fields["mask"].shape[:-2] == (1,):
            fields["mask"] = fields["mask"][0]
        # torchvision's BoundingBoxes state their format.
        stated = getattr(getattr(given.get("boxes"), "format", None), "name", None)
        is_oriented = np.shape(fields.get("boxes", ()))[1:] == (8,)
        box_format: Any = "obb" if is_oriented else (stated or self.box_format).lower()
        return T.Sample(None, **fields, box_format=box_format)

    def _caption(self, label: Any) -> str:
        """A class's name, or the largest shares of a soft label."""
        if label is None or isinstance(label, str):
            return label or ""
        values = _as_array(label).ravel()
        are_shares = values.dtype.kind in "fb" and bool(((values >= 0) & (values <= 1)).all())
        if len(values) < 2 or not are_shares:
            return ", ".join(name_of(value, self.names) for value in values[:8].tolist())
        shares = values.astype(float)
        largest = np.argsort(-shares, kind="stable")[:3].tolist()
        return ", ".join(
            name_of(n, self.names) + f" {shares[n]:.0%}" * bool(shares[n] < 0.995)
            for n in largest
            if shares[n] >= 0.02
        )


def _image_layout(layout: str) -> str:
    """The layout of one image, without the axes of batches and clips."""
    name = str(layout).upper().lstrip("NT")
    if name not in ("HW", "HWC", "CHW"):
        raise PipelineError(
            f"layout={layout!r} is not valid: use HW, HWC or CHW, or NHW and so on."
        )
    return name


def _guessed_layout(shape: tuple[int, ...], may_be_batch: bool = False) -> str:
    """The channels are on the short axis. A wrong guess is plain to see, and changes no data."""
    if len(shape) < 3:
        return "HW"
    first, middle, last = shape[-3:]
    if min(first, last) <= _MOST_CHANNELS:
        return "HWC" if last <= first else "CHW"
    if 2 * last <= min(first, middle):
        return "HWC"
    return "HW" if may_be_batch and len(shape) == 3 else "CHW"


def _is_images_and_labels(data: Any) -> bool:
    """Tell `(images, labels)` from two pictures. A torch DataLoader gives the pair as a list."""
    if not isinstance(data, tuple | list) or len(data) != 2 or is_labelled(data[0]):
        return False
    if is_labelled(data[1]):
        return isinstance(data, tuple) and isinstance(data[1], list)
    images, labels = map(_rank, data)
    if isinstance(data[0], Mapping) and not _image_key(data[0]):  # named views
        return isinstance(data, tuple) or not isinstance(data[1], Mapping)
    return labels < min(images, 2) or (labels < images and (images > 3 or type(data) is not list))


def _rank(value: Any) -> int:
    """The number of axes, counting those of lists. A plain label has none."""
    if isinstance(value, list | tuple):
        return 1 + (_rank(value[0]) if value else 0)
    if isinstance(value, Mapping):
        return _rank(value[key]) if (key := _image_key(value)) else 0
    if is_pillow(value):
        return 2 if value.mode in ("P", "L", "I", "1") else 3
    if isinstance(value, str | os.PathLike):
        return 3 * os.fspath(value).lower().endswith(tuple(EXTENSIONS))
    return int(getattr(value, "ndim", 0))


def _by_branch(samples: list[Any]) -> Any:
    """A dict of views for each image becomes one dict, as a batch's images are."""
    are_named = isinstance(samples[0], Mapping)
    return {name: [each[name] for each in samples] for name in samples[0]} if are_named else samples


def _image_key(data: Mapping[Any, Any]) -> str | None:
    return next((key for key in _IMAGE_KEYS if key in data), None)


def _fields_in(label: Any) -> Any:
    """A dict of labels with a Sample's names, or just its classes if it has nothing to draw."""
    if not isinstance(label, Mapping):
        return label
    fields = {_FIELDS[key]: value for key, value in label.items() if key in _FIELDS}
    return fields if fields.keys() - {"labels"} else fields.get("labels")


def _row_of(label: Any, row: int, count: int | None) -> Any:
    if isinstance(label, Mapping):
        return {name: _row_of(values, row, count) for name, values in label.items()}
    if isinstance(label, str) or not _rank(label):
        return label
    if len(label) != count:
        raise PipelineError(
            f"There are {count} images but {len(label)} labels. Give one for each, or say which "
            'axes are the images\' with layout=, as in "NHW".'
        )
    return getattr(label, "iloc", label)[row]


def _with_arrays(sample: T.Sample) -> T.Sample:
    """A Sample leaves its masks and further images on their device."""
    changes: dict[str, Any] = {}
    for field in ("mask", "depth", "images", "twins"):
        if isinstance(value := getattr(sample, field), Mapping):
            changes[field] = {name: _as_array(each) for name, each in value.items()}
        elif value is not None:
            changes[field] = _as_array(value)
    return sample.replace(**changes)


def _as_array(value: Any) -> np.ndarray[Any, Any]:
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = value.float() if value.is_floating_point() else value  # NumPy has no bfloat16.
    return np.asarray(value)
