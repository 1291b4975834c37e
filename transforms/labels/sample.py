"""An image with its labels."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from ..kernels.arrays import Array
from .boxes import BoxFormat
from .checks import standardise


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
    """(N, 4), as `box_format` says."""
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
    box_format: BoxFormat = "xyxy"
    box_fit: Literal["corners", "ellipse"] = "corners"
    """What a turned box is fitted around, if its object has neither polygon nor mask."""
    mask_fill: float = 0
    """The value of `mask` where the picture shows fill."""
    flip_pairs: Sequence[tuple[int, int]] = ()
    """Indices of left and right keypoints, which a mirror exchanges."""
    min_visibility: float = 0.0
    """The share of an object's area that must stay in view. Some of it always must."""

    def __post_init__(self) -> None:
        standardise(vars(self))

    def replace(self, **changes: Any) -> "Sample":
        """A checked copy with some fields changed."""
        return dataclasses.replace(self, **changes)

    def with_image(self, image: Any) -> "Sample":
        """The same labels, shared and not checked again, on another image."""
        return unchecked(self, {"image": image})

    @property
    def has_objects(self) -> bool:
        """Whether boxes, keypoints, polygons or instance masks are given, even if none is left."""
        arrays = self.boxes is self.keypoints is self.instance_masks is None
        return not arrays or self.polygons is not None

    @property
    def has_geometry(self) -> bool:
        """Whether anything but the image depends on where the pixels go."""
        return self.has_objects or self.mask is not None or bool(self.images)

    def __repr__(self) -> str:
        given = [
            f"{spec.name}={_summary(value)}"
            for spec in dataclasses.fields(self)
            if not _is_default(value := getattr(self, spec.name), spec.default)
        ]
        return f"Sample({', '.join(given)})"


def unchecked(sample: Sample, changes: Mapping[str, Any]) -> Sample:
    """A copy with changes that are known to be in order."""
    copy = object.__new__(type(sample))
    object.__setattr__(copy, "__dict__", {**vars(sample), **changes})
    return copy


def _is_default(value: object, default: object) -> bool:
    return (
        not value if isinstance(value, dict) else type(value) is type(default) and value == default
    )


def _summary(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name!r}: {_summary(v)}" for name, v in value.items()) + "}"
    if isinstance(value, list):
        return f"list[{len(value)}]"
    return f"{value.dtype}{list(value.shape)}" if hasattr(value, "shape") else repr(value)
