"""An image with its labels."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal

from numpy.typing import ArrayLike

from ..arrays import Array
from .boxes import BoxFormat
from .checks import checked_mask_fill, standardise

BoxFit = Literal["corners", "ellipse"]

RASTERS = ("mask", "depth", "flow", "images", "twins")
"""The fields with a value for each pixel."""
OPTIONS: Mapping[str, Any] = {"box_fit": "corners", "mask_fill": 0, "min_visibility": 0.0}
"""The fields that a pipeline's `labels` set, with what holds if neither it nor the Sample does."""
_UNSTATED: Any = ...


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    """An image with labels that every geometric step moves along with it.

    Row i of `boxes`, `labels`, `keypoints`, `instance_masks`, `polygons` and each of `columns`
    describes object i. An object is kept or dropped as a whole. Positions are (x, y) in pixels,
    and pixel i spans [i, i + 1). Lists become arrays.

    >>> import numpy as np
    >>> Sample(np.zeros((4, 6, 3), np.uint8), boxes=[[0, 0, 2, 2]], labels=[7])
    Sample(image=uint8[4, 6, 3], boxes=float64[1, 4], labels=int64[1])
    """

    image: Any
    mask: Array | None = None
    """(H, W) or (H, W, C). Its values are never blended."""
    boxes: Array | None = None
    """(N, 4) as `box_format` says, or (N, 8) for oriented boxes."""
    labels: Array | None = None
    keypoints: Array | None = None
    """(N, K, 2), or (N, K, 3) with visibility. Leave out K for one point an object."""
    _: KW_ONLY
    instance_masks: Array | None = None
    """(N, H, W)."""
    polygons: list[list[Array]] | None = None
    """For each object, a list of (P, 2) outlines, which may be empty."""
    columns: Mapping[str, Array] = field(default_factory=dict)
    """Further arrays with a row for each object."""
    images: Mapping[str, Array] = field(default_factory=dict)
    """Further (H, W) or (H, W, C) images that share the geometry, but no change of colour."""
    twins: Mapping[str, Array] = field(default_factory=dict)
    """Images that share geometry and colour but no damage. They may be a whole multiple in size."""
    depth: Array | None = None
    """(H, W), in which 0 and NaN are missing. Its values are never blended."""
    flow: Array | None = None
    """(H, W, 2): an (x, y) vector in pixels, which turns and scales with the picture."""
    box_format: BoxFormat = "xyxy"
    box_fit: BoxFit = _UNSTATED
    """What a turned box is fitted around, if its object has neither polygon nor mask."""
    mask_fill: float | None = _UNSTATED
    """The value of `mask` where the picture shows fill. None refuses a step that adds a border."""
    flip_pairs: Sequence[tuple[int, int]] | None = ()
    """Indices of left and right keypoints, which a mirror exchanges. None refuses a mirror."""
    min_visibility: float = _UNSTATED
    """The share of an object's area that must stay in view. Some of it always must."""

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

    def __post_init__(self) -> None:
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
        """A checked copy with some fields changed."""
        unstated = dict.fromkeys(OPTIONS.keys() - vars(self).keys(), _UNSTATED)
        return dataclasses.replace(self, **unstated | changes)

    def with_defaults(self, options: Mapping[str, Any]) -> "Sample":
        """A copy that takes those of a pipeline's `labels` which it does not state itself."""
        copy = self.with_image(self.image)
        fields = vars(copy)
        for name in options.keys() - fields.keys():
            fields[name] = options[name]
            if name == "mask_fill" and self.mask is not None:
                fields[name] = checked_mask_fill(options[name], self.mask)
        return copy

    def with_image(self, image: Any) -> "Sample":
        """The same labels, shared and not checked again, on another image."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), image=image)
        return copy

    @property
    def has_objects(self) -> bool:
        """Whether boxes, keypoints, polygons or instance masks are given, even if none is left."""
        arrays = self.boxes is self.keypoints is self.instance_masks is None
        return not arrays or self.polygons is not None

    @property
    def has_geometry(self) -> bool:
        """Whether anything but the image depends on where the pixels go."""
        return self.has_objects or not vars(self).keys().isdisjoint(RASTERS)

    def __repr__(self) -> str:
        given = (f"{name}={_summary(value)}" for name, value in vars(self).items())
        return f"Sample({', '.join(given)})"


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
