"""NumPy's own format, which holds any array exactly."""

import io
import math

import numpy as np

from .pixels import Array, with_channels
from .source import TRUNCATED, Source


class NpySource(Source):
    """An HW or HWC array of numbers. Pickled objects are never loaded."""

    def _read_header(self) -> None:
        file = io.BytesIO(self.data)
        if np.lib.format.read_magic(file) == (1, 0):
            shape, fortran, dtype = np.lib.format.read_array_header_1_0(file)
        else:
            shape, fortran, dtype = np.lib.format.read_array_header_2_0(file)
        if len(shape) not in (2, 3) or dtype.kind not in "biuf":
            raise ValueError(f"it holds {dtype} of shape {shape}, not an HW or HWC image")
        if len(shape) == 3 and shape[0] in (1, 3) and min(shape[1:]) > 16:
            raise ValueError(f"its shape {shape} is that of a CHW tensor; transpose it to HWC")
        if file.tell() + math.prod(shape) * dtype.itemsize > len(self.data):
            raise ValueError(TRUNCATED)
        stored = np.ndarray(shape, dtype, self.data, file.tell(), order="F" if fortran else "C")
        self.has_channel_axis = len(shape) == 3
        self._stored = with_channels(stored)
        self._size, self._channels = (shape[0], shape[1]), self._stored.shape[2]
        self.dtype = dtype.newbyteorder("=")

    def _read_pixels(self, mask: bool, reduction: int) -> Array:
        return self._stored.astype(self.dtype, order="C")


def encode(array: Array) -> bytes:
    """Encode an array as it is."""
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return file.getvalue()
