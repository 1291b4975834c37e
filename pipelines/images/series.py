"""A TIFF stack's declared axes and calibration: ImageJ's, OME's or tifffile's own."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .pixels import Array
from .resolution import pixel_sides

_IMAGEJ = {
    *("hyperstack", "mode", "loop", "finterval", "fps", "spacing", "min", "max", "LUTs", "Ranges"),
    *("unit", "yunit", "zunit", "tunit", "vunit", "xorigin", "yorigin", "zorigin"),
    *("cf", "c0", "c1", "c2", "c3", "c4"),  # the function from stored values to measurements
}
_IMAGEJ_TEXT = {"Labels", "Info"}
_OME_TEXT = {"Name", "Description"}
_OME_PIXELS = ("PhysicalSize", "TimeIncrement")
_OME_PLANE = ("DeltaT", "ExposureTime", "Position")
_STAGE = ("PositionX", "PositionY")
_MOST_PLAIN_BANDS = 32


class Series(NamedTuple):
    """An array with `axes`, which are letters as in "TZCYX". A frame is its Y, X and `channel`."""

    kind: str  # "imagej", "ome" or "shaped"
    number: int  # in its file
    axes: str
    shape: tuple[int, ...]
    channel: str  # "S", "C" or ""
    fields: Mapping[str, Any]  # as tifffile's writer takes them
    loses_positions: bool = False  # regions of interest, or stage positions that no longer hold

    @classmethod
    def of(cls, found: Any, number: int, file: Any, joins_channels: bool) -> "Series":
        """Describe one of tifffile's series."""
        axes, shape = found.axes, tuple(found.shape)
        if found.kind == "shaped" and axes == "QYX" and _is_hwc(*shape):
            axes = "YXS"
        joins_channels |= axes.endswith("C") or found.keyframe.samplesperpixel > 1
        channel = "S" if "S" in axes else "C" if "C" in axes and joins_channels else ""
        fields, has_regions = {}, False
        if found.kind == "imagej":
            has_regions = bool(file.imagej_metadata.keys() & {"ROI", "Overlays"})
            fields = {k: v for k, v in file.imagej_metadata.items() if k in _IMAGEJ | _IMAGEJ_TEXT}
            fields |= {"colormap": found.keyframe.colormap}
        elif found.kind == "ome":
            fields = _ome_fields(file.ome_metadata, number)
            has_regions = "ROIRef" in file.ome_metadata
        return cls(found.kind, number, axes, shape, channel, fields, has_regions)

    @property
    def _frame_axes(self) -> list[int]:
        """Where the axes that count frames stand, and then those of a frame."""
        inner = [self.axes.index(axis) for axis in "YX" + self.channel]
        return [at for at in range(len(self.axes)) if at not in inner] + inner

    @property
    def frame_shape(self) -> tuple[int, int, int]:
        sizes = dict(zip(self.axes, self.shape, strict=True))
        return sizes["Y"], sizes["X"], sizes.get(self.channel, 1)

    @property
    def frames(self) -> int:
        return math.prod(self.shape) // math.prod(self.frame_shape)

    def split(self, array: Array) -> Array:
        """Give the declared array as NHWC frames."""
        return array.reshape(self.shape).transpose(self._frame_axes).reshape(-1, *self.frame_shape)

    def page_numbers(self) -> Array:
        """Give a row for each frame with its pages, if each page is one plane."""
        outer = [(a, n) for a, n in zip(self.axes, self.shape, strict=True) if a not in "YXS"]
        numbers = np.arange(math.prod(size for _, size in outer)).reshape([n for _, n in outer])
        if self.channel == "C":
            numbers = np.moveaxis(numbers, [axis for axis, _ in outer].index("C"), -1)
        return numbers.reshape(self.frames, -1)

    def joined(self, frames: Sequence[Array]) -> tuple["Series", Array]:
        """The reverse of `split`, for frames of any shape, or for the first alone."""
        height, width, channels = frames[0].shape
        channel = self.channel or "S" * (channels > 1)
        axes = self.axes + channel * (not self.channel)
        inner = {"Y": height, "X": width, channel: channels}
        sizes = [
            (axis, inner.get(axis, size if len(frames) > 1 else 1))
            for axis, size in zip(axes, (*self.shape, 1), strict=False)
            if axis != "S" or channels > 1
        ]
        axes, shape = "".join(axis for axis, _ in sizes), tuple(size for _, size in sizes)
        fields = self.fields
        if (len(frames), channels) != (self.frames, self.frame_shape[2]):
            per_plane = ("Channel", "Plane", "LUTs", "Ranges", "Labels", "colormap")
            fields = {name: value for name, value in fields.items() if name not in per_plane}
        series = Series(self.kind, self.number, axes, shape, channel * (channel in axes), fields)
        order = series._frame_axes
        stacked = np.stack(frames).reshape([shape[at] for at in order])
        return series, stacked.transpose(np.argsort(order))

    def moved(self, matrix: Array) -> "Series":
        """Give the calibration of a result. `matrix` leads from there to the source."""
        fields = dict(self.fields)
        if sizes := [fields[key] for key in ("PhysicalSizeX", "PhysicalSizeY") if key in fields]:
            sides = pixel_sides(float(sizes[0]), float(sizes[-1]), matrix)
            fields["PhysicalSizeX"], fields["PhysicalSizeY"] = sides
        if "xorigin" in fields or "yorigin" in fields:
            origin = np.linalg.pinv(matrix) @ (
                fields.get("xorigin", 0),
                fields.get("yorigin", 0),
                1,
            )
            fields["xorigin"], fields["yorigin"] = origin[:2].tolist()
        is_resize = np.count_nonzero(matrix) == np.count_nonzero(matrix.diagonal() > 0)
        planes = fields.get("Plane", {})
        if not is_resize and any(name.startswith(_STAGE) for name in planes):
            fields["Plane"] = {k: v for k, v in planes.items() if not k.startswith(_STAGE)}
            return self._replace(fields=fields, loses_positions=True)
        return self._replace(fields=fields)

    def kept_fields(self, with_text: bool) -> dict[str, Any]:
        dropped = set() if with_text else _IMAGEJ_TEXT | _OME_TEXT
        return {name: value for name, value in self.fields.items() if name not in dropped}


def _is_hwc(first: int, second: int, last: int) -> bool:
    """Tell an image of many bands from a stack of planes, where a file gives no axes."""
    side = min(first, second)
    return last < side and (last <= _MOST_PLAIN_BANDS or 2 * last <= side or first == second)


def _ome_fields(xml: str, number: int) -> dict[str, Any]:
    from defusedxml.ElementTree import fromstring

    image = fromstring(xml).findall("{*}Image")[number]
    pixels = image.findall("{*}Pixels")[0]
    fields: dict[str, Any] = {k: v for k, v in pixels.items() if k.startswith(_OME_PIXELS)}
    texts = {"Name": image.get("Name"), "Description": image.findtext("{*}Description")}
    fields |= {name: text for name, text in texts.items() if text}
    channels = [dict(each.items()) for each in pixels.findall("{*}Channel")]
    if channels:
        fields["Channel"] = _columns(channels, lambda key: key not in ("ID", "SamplesPerPixel"))
    order = [f"The{axis}" for axis in pixels.get("DimensionOrder", "XYCZT")[:1:-1]]
    planes = [dict(each.items()) for each in pixels.findall("{*}Plane")]
    planes.sort(key=lambda plane: [int(plane.get(key, 0)) for key in order])
    count = int(pixels.get("SizeZ", 1)) * int(pixels.get("SizeT", 1)) * len(channels)
    if planes and len(planes) == count:
        fields["Plane"] = _columns(planes, lambda key: key.startswith(_OME_PLANE))
    return fields


def _columns(rows: list[dict[str, str]], is_kept: Callable[[str], bool]) -> dict[str, list[str]]:
    shared = (key for key in rows[0] if is_kept(key) and all(key in row for row in rows))
    return {key: [row[key] for row in rows] for key in shared}
