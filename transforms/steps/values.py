"""Changes of number type, range and layout."""

from typing import ClassVar

import numpy as np

from ..arrays import FLOAT32
from ..declare.arguments import DTypeName, PerChannel
from ..errors import TransformError
from ..plan import operations as ops
from ..plan.effects import Effects, Shade
from ..plan.frame import Frame, usual_level
from ..plan.step import Drawn
from ..transform import Transform

__all__ = ["Cast", "ChannelsFirst", "Normalize", "ToFloat", "ToTensor"]


class Cast(Transform):
    """Change the dtype without rescaling. Integers drop the fraction and saturate."""

    changes_type: ClassVar[bool] = True
    dtype: DTypeName = "float32"

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        dtype, level = np.dtype(self.dtype), frame.level
        if dtype == frame.dtype:
            return None
        if frame.dtype.kind == "c":
            frame.require_numbers()
        if dtype.kind == "f":
            result = frame._replace(dtype=dtype)
            if frame.dtype.kind in "iuf" and dtype.itemsize > 2:
                return Shade.linear(frame, ())._replace(result=result)
            return ops.Cast(result, False)
        guarded = frame.dtype.kind == "f" and level == 1 and dtype.kind != "b"
        if guarded or dtype.kind == "b" or level is None or level > np.iinfo(dtype.name).max:
            level = usual_level(dtype)
        result = frame._replace(dtype=dtype, level=level)
        return ops.Cast(result, guarded)


class ToTensor(Transform):
    """Turn HWC into CHW float32, with white at 1."""

    changes_type: ClassVar[bool] = True

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return _to_floats(frame._replace(channels_first=True))


class ToFloat(Transform):
    """Change to float32, with white at 1, and keep the layout."""

    changes_type: ClassVar[bool] = True

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return _to_floats(frame)


def _to_floats(frame: Frame) -> Shade:
    scale, level = (1.0, None) if frame.level is None else (1 / frame.white, 1.0)
    result = frame._replace(dtype=FLOAT32, level=level)
    return Shade.linear(frame, [scale] * frame.channels)._replace(result=result)


class ChannelsFirst(Transform):
    """Turn HWC into CHW, and keep the dtype and the values."""

    changes_type: ClassVar[bool] = True

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return Shade.linear(frame, ())._replace(result=frame._replace(channels_first=True))


class Normalize(Transform):
    """Compute (x - mean) / std for each channel. Integers become float32.

    As a pipeline's first step it takes CHW, as in Gluon; elsewhere, what the step before gives.
    """

    changes_type: ClassVar[bool] = True
    takes_channels_first: ClassVar[bool] = True
    mean: PerChannel = 0.0
    std: PerChannel = 1.0

    def check(self) -> None:
        if 0 in np.atleast_1d(self.std):
            raise ValueError(f"std={self.std} would divide by zero.")

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        means, stds = _per_channel("mean", self.mean, frame), _per_channel("std", self.std, frame)
        changes = any(means) or set(stds) != {1}
        for_unit_range = changes and max(map(abs, (*means, *stds))) <= 1
        if for_unit_range and frame.level is not None and frame.white >= 255:
            raise TransformError(
                f"these values are meant for 0..1 data, but white is {frame.white:g} here. "
                "Put ToTensor before it, or multiply mean and std by that."
            )
        dtype = frame.dtype if frame.dtype.kind == "f" else FLOAT32
        result = frame._replace(dtype=dtype, level=None if changes else frame.level)
        offsets = [-mean / std for mean, std in zip(means, stds, strict=True)]
        scales = [1 / std for std in stds]
        return Shade.linear(frame, scales, offsets)._replace(result=result)


def _per_channel(name: str, value: float | tuple[float, ...], frame: Frame) -> tuple[float, ...]:
    """One value for each channel. Alpha that is given none stays as it is."""
    values = value if isinstance(value, tuple) else (value,)
    values = values * frame.colours if len(values) == 1 else values
    if len(values) not in (frame.colours, frame.channels):
        layout = "CHW" if frame.channels_first else "HWC"
        raise TransformError(
            f"{name} has {len(values)} values, but the image, taken as {layout}, has "
            f"{frame.channels} channel(s). Give one value, or one for each channel"
            f"{', or put ToRGB first' if frame.colours == 1 else ''}."
        )
    return (*values, float(name == "std"))[: frame.channels]
