"""A GeoTIFF's place on Earth, which follows the pixels, and what GDAL says of its bands."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .pixels import Array
from .tags import DOUBLE, Directory, Tag, Value

_SYSTEM = (Tag.GEO_KEYS, Tag.GEO_NUMBERS, Tag.GEO_TEXT)
_PLACEMENT = (Tag.PIXEL_SCALE, Tag.TIE_POINTS, Tag.TRANSFORMATION, Tag.SENSOR_MODEL)
GEO_TAGS = frozenset(_SYSTEM + _PLACEMENT)

_RASTER_TYPE, _PIXEL_IS_POINT = 1025, 2
# Where a sensor model (RPC) has the offset, the scale and the polynomials for columns and for rows.
_MODEL_AXES = np.array([[3, 8, *range(52, 92)], [2, 7, *range(12, 52)]])


class Georeference(NamedTuple):
    """The tags as the source has them, and the way back to it from a picture of `size`."""

    source_tags: Mapping[int, Value]
    size: tuple[int, ...]  # height and width
    matrix: Array = np.eye(3)
    obstacle: str = ""  # a step that no matrix describes

    @classmethod
    def of(cls, page: Directory, size: tuple[int, int]) -> "Georeference | None":
        tags = {tag: value for tag in page if tag in GEO_TAGS and (value := page.get(tag))}
        return cls(tags, size) if tags else None

    def moved(self, matrix: Array, obstacle: str, size: tuple[int, ...]) -> "Georeference":
        return Georeference(self.source_tags, size, self.matrix @ matrix, self.obstacle or obstacle)

    def tags(self, size: tuple[int, ...]) -> Mapping[int, Value]:
        """Give the tags for a picture of this size."""
        if self.obstacle:
            raise ValueError(
                f"a georeference cannot follow {self.obstacle}. Take that step out, or drop the "
                "georeference with --metadata none"
            )
        if size != self.size:
            raise ValueError("its georeference is of another size; pass metadata.after(record)")
        if np.array_equal(self.matrix, np.eye(3)):
            return self.source_tags
        tags = {tag: value for tag, value in self.source_tags.items() if tag in _SYSTEM}
        placement = self._placement()
        if Tag.SENSOR_MODEL in self.source_tags:
            placement[Tag.SENSOR_MODEL] = self._sensor_model()
        return tags | {
            tag: Value(DOUBLE, np.array(v, "<f8").tobytes()) for tag, v in placement.items()
        }

    def _numbers(self, tag: Tag) -> Array:
        value = self.source_tags.get(tag)
        return np.frombuffer(value.data if value else b"", "<u2" if tag == Tag.GEO_KEYS else "<f8")

    def _placement(self) -> dict[int, Array]:
        keys = self._numbers(Tag.GEO_KEYS).reshape(-1, 4).tolist()
        is_centred = [_RASTER_TYPE, 0, 1, _PIXEL_IS_POINT] in keys
        back = _between_centres(self.matrix) if is_centred else self.matrix
        scale, points = self._numbers(Tag.PIXEL_SCALE), self._numbers(Tag.TIE_POINTS).reshape(-1, 6)
        if len(scale) and len(points):
            world = np.diag([scale[0], -scale[1], scale[2] if len(scale) > 2 else 0, 1])
            world[:3, 3] = points[0, 3:] - world[:3, :3] @ points[0, :3]
        elif Tag.TRANSFORMATION in self.source_tags:
            world = self._numbers(Tag.TRANSFORMATION).reshape(4, 4).copy()
        elif len(points):  # ground control points
            forward, points = np.linalg.inv(back), points.copy()
            points[:, :2] = points[:, :2] @ forward[:2, :2].T + forward[:2, 2]
            return {Tag.TIE_POINTS: points}
        else:
            return {}
        world[:, [0, 1, 3]] = world[:, [0, 1, 3]] @ back
        (a, b, _, x), (c, d, _, y), (e, f, depth, z), _ = world.tolist()
        if b == c == e == f == 0 and a > 0 > d:  # north is up: the form that every reader knows
            return {Tag.PIXEL_SCALE: np.r_[a, -d, depth], Tag.TIE_POINTS: np.r_[0, 0, 0, x, y, z]}
        return {Tag.TRANSFORMATION: world}

    def _sensor_model(self) -> Array:
        forward = np.linalg.inv(_between_centres(self.matrix))
        old = self._numbers(Tag.SENSOR_MODEL)
        new = old.copy()
        for axis, (*factors, shift) in zip(_MODEL_AXES, forward[:2].tolist(), strict=True):
            lesser, source = np.argsort(np.abs(factors))
            if abs(factors[lesser]) > 1e-9:
                raise ValueError(
                    "its sensor model (RPC) follows only turns by right angles. Take the step "
                    "out, or drop the georeference with --metadata none"
                )
            new[axis] = old[_MODEL_AXES[source]]
            new[axis[:2]] *= factors[source]
            new[axis[0]] += shift
        return new


def _between_centres(matrix: Array) -> Array:
    """Give the same map for positions that count from the first pixel's centre."""
    shifted = matrix.copy()
    shifted[:2, 2] += matrix[:2, :2] @ (0.5, 0.5) - 0.5
    return shifted


def no_data_of(page: Directory, dtype: np.dtype[np.generic]) -> float | None:
    """Give the value that marks missing pixels, if samples of this type can have it."""
    try:
        value = float(page.bytes_of(Tag.NO_DATA).strip(b"\0").replace(b",", b"."))
    except ValueError:
        return None
    if dtype.kind == "f":  # the lowest float is often written with too few digits
        limit = float(np.finfo(np.dtype(dtype.str)).max)
        is_limit = 0.99999 < abs(value) / limit < 1.00001
        return float(np.copysign(limit, value)) if is_limit else value
    limits = np.iinfo(dtype.name)
    return value if value.is_integer() and limits.min <= value <= limits.max else None


def band_items(xml: bytes, everything: bool, keep_location: bool) -> bytes:
    """Keep the bands' names, units, scales and offsets, but no statistics, which go stale."""
    items = [
        item
        for item in re.findall(rb"<Item\b[^>]*>[^<]*</Item>", xml)
        if (everything or b' sample="' in item)
        and b'name="STATISTICS_' not in item
        and (keep_location or b"GPS" not in item)
    ]
    return b"\n".join([b"<GDALMetadata>", *items, b"</GDALMetadata>"]) if items else b""
