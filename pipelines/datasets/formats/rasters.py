"""Masks, depth maps and twins: images that belong to a picture, and share its geometry."""

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .... import transforms as T
from ...errors import DatasetError
from ...images import (
    EXTENSIONS,
    FORMATS,
    Encoding,
    Mode,
    Source,
    copy_unchanged,
    decode_mask,
    encode_mask_like,
    large_file,
    mask_format,
    open_image,
)
from ...images.pixels import Window
from ...storage import Storage
from ..labels import Reader, Result, Writer
from ..names import extension, fold, stem
from ..objects import Size
from ..pairing import Companion
from ..shapes import Array
from ..splits import Splits
from ..tree import Files, read
from .raster_finding import Layer, Role

_FIELDS = {"masks": "mask", "depth": "depth"}
_LIMIT = 2**33


class Raster:
    """A file that belongs to a picture of `size`. A twin goes by its `name`, and has a `mode`."""

    def __init__(self, role: Role, name: str, source: Source, size: Size, mode: Mode) -> None:
        self.role, self.name, self.source, self._mode = role, name, source, mode
        self.window: Window | None = None
        self._values: Array | None = None
        found = Size(*source.shape()[:2])
        self.scale = scale = max(found.height // size.height, 1) if role == "twins" else 1
        if found != (size.height * scale, size.width * scale):
            what = {"masks": "mask", "depth": "depth map", "twins": "twin"}[role]
            hint = "; a twin may be a whole multiple of its image, so give the smaller as --images"
            raise DatasetError(
                f"{source.name}: the {what} is {found}, but its image, turned upright, is {size}"
                + hint * (role == "twins")
            )

    @property
    def values(self) -> Array:
        """Decoded on first use, since of a large picture only windows may be wanted."""
        if self._values is None:
            source, window = self.source, self.window
            if self.role != "twins":
                self._values = decode_mask(source, window)
            else:
                mode = self._mode
                self._values = source.decode_window(window, mode) if window else source.decode(mode)
        return self._values

    def cut(self, window: Window) -> "Raster":
        """Give the part that lies in a window of the picture."""
        part = copy.copy(self)
        x, y, width, height = (side * self.scale for side in window)
        part.window = x, y, width, height
        part._values = (
            None if self.source.reads_windows else self.values[y : y + height, x : x + width]
        )
        return part


EncodeTwin = Callable[[Raster, Array | None], tuple[str, bytes]]


class Rasters(Reader, Writer):
    """The masks of several layers are the channels of one mask, and so are depth maps."""

    kind = "masks"

    def __init__(
        self, storage: Storage, layers: Sequence[Layer], sizes: set[tuple[int, int]]
    ) -> None:
        self._storage, self.layers = storage, layers
        self.sizes = {Size(*size) for size in sizes}
        roles = sorted({layer.role for layer in layers}, key="masks depth twins".index)
        self.title = " and ".join(roles)
        self.files = {
            file for each in layers for file in (*each.series.files, *each.series.orphans)
        }
        self.revisions = [f"{layer.role} {layer.series.name}" for layer in layers if layer.is_named]
        self.revisions += ["stored values"] * any(layer.is_unusual for layer in layers)
        rules = {each.rule for layer in layers for each in layer.series.pairs.values()}
        self._endings = sorted({rule.picture.affix.suffix for rule in rules}, key=len)[::-1]
        self.folder = "masks"  # in a new layout

    def companions(self, image: str) -> Sequence[Companion]:
        return [layer.series.pairs[image] for layer in self.layers if image in layer.series.pairs]

    def has_mask(self, image: str) -> bool:
        return any(image in layer.series.pairs for layer in self.layers if layer.role == "masks")

    def ending_of(self, image: str) -> str:
        """Give the end of a picture's stem, such as `_leftImg8bit`, by which loaders know it."""
        name = stem(image)
        length = next((len(each) for each in self._endings if fold(name).endswith(each)), 0)
        return name[len(name) - length :] if length < len(name) else ""

    def read(self, image: str, size: Size, mode: Mode = "keep", every: bool = True) -> list[Raster]:
        """Twins are decoded in `mode`. Unless `every`, masks that an option names hide others."""
        is_chosen = not every and any(e.is_named for e in self.layers if e.role == "masks")
        rasters = []
        for layer in (layer for layer in self.layers if layer.is_named or not is_chosen):
            if file := layer.series.pairs.get(image):
                data = large_file(self._storage, file.path) or read(
                    self._storage, file.path, _LIMIT
                )
                source = open_image(data, self._storage.describe(file.path))
                rasters.append(Raster(layer.role, layer.series.name, source, size, mode))
            elif layer.role == "twins":
                raise DatasetError(
                    f"{self._storage.describe(image)}: it has no twin in {layer.series.name}"
                )
        return rasters

    def writer(self, splits: Splits) -> Writer:
        return self

    def write(self, result: Result) -> tuple[Files, None]:
        layers = [layer for layer in self.layers if result.source in layer.series.pairs]
        encoded = encode_rasters(
            result.rasters, result.sample, result.record, result.encoding, result.encode_twin
        )
        return {
            result.path_for(
                layer.series.pairs[result.source], self._folder_for(layer), ending
            ): data
            for layer, (ending, data) in zip(layers, encoded, strict=True)
        }, None

    def _folder_for(self, layer: Layer) -> str:
        number = [each for each in self.layers if each.role == layer.role].index(layer)
        folder = self.folder if layer.role == "masks" else layer.role
        return f"{folder}_{number + 1}" if number else folder


def sample_fields(rasters: Sequence[Raster], fill: float | None) -> dict[str, Any]:
    """Give rasters as arguments of `Sample`. Masks are widened if they cannot hold `fill`."""
    twins = {each.name: each.values for each in rasters if each.role == "twins"}
    fields: dict[str, Any] = {"twins": twins}
    for role, field in _FIELDS.items():
        if parts := [each.values for each in rasters if each.role == role]:
            whole = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)
            if whole.dtype == bool and role == "masks" and fill:
                whole = whole.astype(np.uint8)
            fields[field] = whole[..., 0] if whole.shape[2] == 1 else whole
    return fields


def encode_rasters(
    rasters: Sequence[Raster],
    sample: T.Sample | None,
    record: T.Record,
    asked: Encoding,
    encode_twin: EncodeTwin,
) -> Iterator[tuple[str, bytes]]:
    """Yield each raster's extension and bytes, as `sample` has it or else as it was."""
    starts = dict.fromkeys(_FIELDS, 0)
    for raster in rasters:
        role, source, values = raster.role, raster.source, raster.values
        if role == "twins":
            yield encode_twin(raster, sample.twins[raster.name] if sample else None)
            continue
        format, start = mask_format(source), starts[role]
        starts[role] += values.shape[2]
        if sample:
            values = np.atleast_3d(getattr(sample, _FIELDS[role]))[..., start : starts[role]]
        is_kept = not sample and format == source.format
        data = copy_unchanged(source, asked) if is_kept else None
        ending = extension(source.name)
        ending = ending if EXTENSIONS.get(ending) == format else FORMATS[format].extension
        yield ending, data or encode_mask_like(values, source, source.metadata.after(record), asked)
