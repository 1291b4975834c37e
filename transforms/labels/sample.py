"""An image with its labels."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, NoReturn

from numpy.typing import ArrayLike

from ..arrays import Array
from ..declare.habits import field_rewrite
from ..errors import CallError
from .boxes import BoxFormat
from .checks import checked_mask_fill, standardise

BoxFit = Literal["corners", "ellipse"]

RASTERS = ("mask", "depth", "flow", "images", "twins")
"""The fields with a value for each pixel."""
OPTIONS: Mapping[str, Any] = {"box_fit": "corners", "mask_fill": 0, "min_visibility": 0.0}
"""The fields that a pipeline's `labels` set, with what holds if neither it nor the Sample does."""
_UNSTATED: Any = ...
"""The default of those fields, which tells a stated value from one that is left to the pipeline."""


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    """An image with its labels. A pipeline takes one and returns a new one, with the labels moved.

    Give only the labels that you have, as arrays, tensors or lists. They are checked, and kept as
    NumPy arrays, though a mask or a further image that is on a GPU stays there. A Sample cannot be
    changed, and a pipeline leaves its arrays alone.

    Positions are (x, y) in pixels from the top left corner, and pixel i spans [i, i + 1). H and W
    are the image's height and width, and N is the number of objects, which may be 0.

    Row i of `boxes`, `labels`, `keypoints`, `instance_masks`, `polygons` and each of `columns`
    describes object i. An object that leaves the picture is dropped from all of them at once.

    `box_fit`, `mask_fill` and `min_visibility` can be set for all Samples in `Compose(labels=...)`.
    A value that the Sample states comes first.

    >>> import numpy as np
    >>> from gluonaug import transforms as T
    >>> sample = T.Sample(np.zeros((4, 6, 3), np.uint8), boxes=[[0, 0, 2, 2]], labels=[7])
    >>> sample
    Sample(image=uint8[4, 6, 3], boxes=float64[1, 4], labels=int64[1])
    >>> T.FlipLeftRight()(sample).boxes.tolist()
    [[4.0, 0.0, 6.0, 2.0]]
    """

    image: Any
    """An (H, W) or (H, W, C) array, a PIL image or a tensor. `Record.invert` also takes None."""
    mask: Array | None = None
    """A class for each pixel, as (H, W) or (H, W, C). Its values are never blended."""
    boxes: Array | None = None
    """(N, 4) as `box_format` says, or (N, 8) for oriented boxes. They come back in that format."""
    labels: Array | None = None
    """The class of each object, as N numbers or names. Without objects, the image's own class."""
    keypoints: Array | None = None
    """(N, K, 2) for K points on each object, or (N, 2) for one.

    A third value after x and y is the visibility, which becomes 0 when a point leaves the picture.
    """
    _: KW_ONLY
    instance_masks: Array | None = None
    """(N, H, W): a mask for each object, which is nonzero on it."""
    polygons: list[list[Array]] | None = None
    """For each object, a list of outlines, each of them (P, 2) points. The list may be empty."""
    columns: Mapping[str, Array] = field(default_factory=dict)
    """Further arrays by name, such as `iscrowd` or track ids, with a row for each object."""
    images: Mapping[str, Array] = field(default_factory=dict)
    """Further (H, W) or (H, W, C) images by name. They move along, but keep their colours."""
    twins: Mapping[str, Array] = field(default_factory=dict)
    """Clean versions of the image by name, such as the target in denoising or super-resolution.

    They get its geometry, colour changes and `ToTensor`, but no blur, noise, JPEG or erasing. Their
    size may be a whole multiple of the image's.
    """
    depth: Array | None = None
    """A depth for each pixel, as (H, W). 0 and NaN mean missing, and values are never blended."""
    flow: Array | None = None
    """Optical flow, as (H, W, 2) vectors (x, y) in pixels. They turn and scale with the picture."""
    box_format: BoxFormat = "xyxy"
    """How `boxes` are written.

    - "xyxy": left, top, right and bottom in pixels, as in Pascal VOC and torchvision.
    - "xywh": left, top, width and height in pixels, as in COCO.
    - "yolo": centre x, centre y, width and height as shares of the image.
    - "obb": the x and y of four corners in pixels, in order around an oriented box.
    """
    box_fit: BoxFit = _UNSTATED
    """What the new box goes around after a rotation or a warp, for lack of a polygon or a mask.

    The default is the old box's "corners". The "ellipse" inside it gives a tighter box.
    """
    mask_fill: float | None = _UNSTATED
    """The value of `mask` where a step adds a border: 0 by default, or often 255 to be ignored.

    With None, a step that adds a border is an error.
    """
    flip_pairs: Sequence[tuple[int, int]] | None = ()
    """The keypoints that a mirror exchanges, as pairs of indices such as the left and right eye.

    By default none is exchanged. With None, a step that mirrors is an error.
    """
    min_visibility: float = _UNSTATED
    """The share of an object's area, from 0 to 1, that must stay in view for it to be kept.

    With the default of 0, an object is kept while any of it shows.
    """

    if TYPE_CHECKING:  # The constructor takes lists too, where the fields always hold arrays.

        def __init__(
            self,
            image: Any,
            mask: ArrayLike | None = None,
            boxes: ArrayLike | None = None,
            labels: ArrayLike | None = None,
            keypoints: ArrayLike | None = None,
            *,
            instance_masks: ArrayLike | None = None,
            polygons: Sequence[ArrayLike | Sequence[ArrayLike]] | None = None,
            columns: Mapping[str, Any] = ...,
            images: Mapping[str, Any] = ...,
            twins: Mapping[str, Any] = ...,
            depth: ArrayLike | None = None,
            flow: ArrayLike | None = None,
            box_format: BoxFormat = "xyxy",
            box_fit: BoxFit = ...,
            mask_fill: float | None = ...,
            flip_pairs: Sequence[Sequence[int]] | None = (),
            min_visibility: float = ...,
        ) -> None: ...

    else:

        def __getitem__(self, key: object) -> NoReturn:
            # Unpacking comes here too. An `__iter__` would make a Sample pass for a batch.
            raise TypeError(
                "A Sample is neither a dict nor a tuple. Read its fields by name, as in "
                "out.image, out.mask, out.boxes and out.labels."
            )

    def __post_init__(self) -> None:
        # Options that are left to the pipeline are checked at their defaults, but not stored.
        fields = vars(self)
        unstated = {name: OPTIONS[name] for name in OPTIONS if fields[name] is _UNSTATED}
        fields |= unstated
        standardise(fields)
        fields |= dict.fromkeys(unstated, _UNSTATED)
        # Only what is given is stored, which makes copies and comparisons of Samples cheap.
        given = {
            name: value
            for name, value in fields.items()
            if value is not (default := _DEFAULTS[name]) and not _is_default(value, default)
        }
        object.__setattr__(self, "__dict__", given)

    def replace(self, **changes: Any) -> "Sample":
        """A copy with some fields changed, checked as a new Sample is."""
        unstated = dict.fromkeys(OPTIONS.keys() - vars(self).keys(), _UNSTATED)
        return dataclasses.replace(self, **unstated | changes)

    def with_defaults(self, options: Mapping[str, Any]) -> "Sample":
        """A copy that takes from `options`, a pipeline's `labels`, what it does not state."""
        copy = self.with_image(self.image)
        fields = vars(copy)
        for name in options.keys() - fields.keys():
            fields[name] = options[name]
            if name == "mask_fill" and self.mask is not None:
                fields[name] = checked_mask_fill(options[name], self.mask)
        return copy

    def with_image(self, image: Any) -> "Sample":
        """A copy with another image. The labels are shared, and not checked again."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), image=image)
        return copy

    @property
    def has_objects(self) -> bool:
        """Whether boxes, keypoints, polygons or instance masks are given, even if none is left."""
        arrays = self.boxes is self.keypoints is self.instance_masks is None
        return not arrays or self.polygons is not None

    @property
    def object_count(self) -> int:
        """N, the number of objects."""
        given = self.boxes, self.keypoints, self.instance_masks, self.polygons
        return next((len(rows) for rows in given if rows is not None), 0)

    @property
    def has_geometry(self) -> bool:
        """Whether anything but the image depends on where the pixels go."""
        return self.has_objects or not vars(self).keys().isdisjoint(RASTERS)

    def __repr__(self) -> str:
        given = (f"{name}={_summary(value)}" for name, value in vars(self).items())
        return f"Sample({', '.join(given)})"


_generated_init = Sample.__init__


@functools.wraps(_generated_init)
def _init(self: Sample, /, *values: Any, **named: Any) -> None:
    try:
        _generated_init(self, *values, **named)
    except TypeError:
        if unknown := next((name for name in named if name not in _DEFAULTS), None):
            hint = field_rewrite(unknown, _DEFAULTS)
            raise CallError(f"Sample has no field {unknown!r}.{hint}") from None
        raise


def _refuse_change(self: Sample, name: str, value: object) -> NoReturn:
    raise dataclasses.FrozenInstanceError(
        f"A Sample cannot be changed. Write sample = sample.replace({name}=...)."
    )


Sample.__init__, Sample.__setattr__ = _init, _refuse_change  # type: ignore[assignment, method-assign]
# A field that was not given is not stored, so it is read from the class.
Sample.columns = Sample.images = Sample.twins = MappingProxyType({})
for _name, _value in OPTIONS.items():
    setattr(Sample, _name, _value)
_DEFAULTS = {each.name: each.default for each in dataclasses.fields(Sample)}


def _is_default(value: object, default: object) -> bool:
    return not value if type(value) is dict else type(value) is type(default) and value == default


def _summary(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name!r}: {_summary(v)}" for name, v in value.items()) + "}"
    if isinstance(value, list):
        return f"list[{len(value)}]"
    return f"{value.dtype}{list(value.shape)}" if hasattr(value, "shape") else repr(value)
