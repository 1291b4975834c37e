"""Making a Sample of a row's masks, boxes and further pictures."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ... import transforms as T
from ...transforms import support
from ..datasets.fields import unquoted
from ..errors import DatasetError
from ..images import Mode, decode_mask, open_image
from ..images.pixels import Array
from .columns import Columns
from .files import Encoded, Resolver
from .options import Options


class Annotator(NamedTuple):
    columns: Columns
    resolver: Resolver
    options: Options

    def of(self, cells: Mapping[str, Any], label: Any, name: str) -> Callable[[Array], T.Sample]:
        """`cells` has the row's columns that move with the image. Errors call the row `name`."""
        return partial(self._sample, cells, label, name)

    def raster(self, cell: Any, name: str, mode: Mode = "mask") -> Array:
        """Give a mask's stored values, or a twin's pixels."""
        is_numbers = isinstance(cell, list) and bool(cell) and isinstance(cell[0], list)
        data = cell if is_numbers else self.resolver.image(cell, name, mode)
        if isinstance(data, Encoded):
            header = open_image(data.read(), str(data))
            data = decode_mask(header) if mode == "mask" else header.decode(mode)
        values = np.asarray(data)
        return values[..., 0] if mode == "mask" and values.shape[2:] == (1,) else values

    def _sample(self, cells: Mapping[str, Any], label: Any, name: str, pixels: Array) -> T.Sample:
        columns, fields = self.columns, self.options.of_samples
        for field, column in (("mask", columns.mask), ("depth", columns.depth)):
            if column:
                fields[field] = self.raster(cells[column], f"{name}, {column}")
        fields["twins"] = {
            column: self.raster(cells[column], f"{name}, {column}", self.options.mode)
            for column in columns.twins
        }
        try:
            if columns.boxes:
                fields |= self._boxes(_numbers(cells[columns.boxes]), *pixels.shape[1::-1])
            if columns.keypoints:
                fields["keypoints"] = _numbers(cells[columns.keypoints])
                fields["flip_pairs"] = columns.flip_pairs
            if label is not None:
                fields["labels"] = np.atleast_1d(label)
            return T.Sample(pixels, **fields)
        except (T.TransformError, TypeError, ValueError) as error:
            raise DatasetError(f"{name}: {error}") from None

    def _boxes(self, boxes: Array, width: int, height: int) -> dict[str, Any]:
        """Upright boxes become corners, as those of any other source are."""
        kind: Any = self.columns.box_format
        boxes = boxes.reshape(-1, 8 if kind == "obb" else 4) if boxes.ndim < 2 else boxes
        if kind == "obb" or boxes.shape[1:] != (4,):
            return {"boxes": boxes, "box_format": kind}
        return {"boxes": support.to_corners(boxes, kind, width, height)}


def _numbers(cell: Any) -> Array:
    cell = unquoted(cell)
    is_empty = cell is None or (isinstance(cell, str) and not cell)
    return np.array([] if is_empty else list(cell), float)
