"""`max_side`: large pictures are shrunk as they are read, and their labels with them."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ... import transforms as T
from ...transforms import support
from ..errors import PipelineError
from ..images import Mode
from ..images import Source as Header
from ..images.pixels import Array

_LENIENCE = 4 / 3
"""The decoder may reduce further than for a file that is written: a pipeline resamples this one."""


class Shrinker(NamedTuple):
    """As `ResizeToFit(side, enlarge=False)`, but a JPEG is decoded at reduced size first."""

    side: int
    mode: Mode

    def applies(self, shape: tuple[int, ...]) -> bool:
        return max(shape[:2]) > self.side

    def shape(self, whole: tuple[int, ...], dtype: Any) -> tuple[int, ...]:
        return self._planned(whole, dtype).record.output_shape if self.applies(whole) else whole

    def decode(self, header: Header) -> Array:
        alpha = self.mode == "keep" and header.alpha
        pipe, plan, _ = self._planned(header.shape(self.mode), header.dtype, alpha)
        reduction = header.reduction_for(plan.shrink(0) * _LENIENCE)
        pixels = header.decode(self.mode, reduction=reduction)
        small: Array = pipe.run_plan(plan, [pixels], reduction=reduction)[0]
        return small

    def shrunk(self, data: Any, layout: str | None) -> Any:
        """Shrink an image or a Sample that is at hand."""
        return _pipe(*self, False)(data, layout=layout)

    def followed(self, sample: T.Sample, small: Array) -> T.Sample:
        """Move labels from their image, of which only the shape counts, to the `small` one."""
        record = self._planned(sample.image.shape, sample.image.dtype).record
        return support.followed(record, sample, small)

    def label(self, label: Any, whole: tuple[int, ...], name: str) -> Any:
        """tv_tensors follow. Any other positions would be left behind."""
        if support.holds_positions(label, whole[1], whole[0]):
            raise PipelineError(
                f"{name}: its label is a mask or holds boxes or points, which max_side would not "
                "shrink. Have the source give T.Sample(image, mask=..., boxes=...)."
            )
        if support.has_tv_tensors([label]):
            return _pipe(*self, False)(np.zeros(whole[:2], np.uint8), label)[1]
        return label

    def _planned(self, shape: tuple[int, ...], dtype: Any, alpha: bool = False) -> "_Planned":
        return _planned((*self, alpha), shape, dtype)


class _Planned(NamedTuple):
    pipe: T.Compose
    plan: T.BatchPlan
    record: T.Record


@lru_cache(16)
def _pipe(side: int, mode: Mode, alpha: bool) -> T.Compose:
    fit = T.ResizeToFit(side, "nearest" if mode == "mask" else "bilinear", enlarge=False)
    return T.Compose([fit], alpha=alpha, threads=1)


@lru_cache(1024)
def _planned(settings: tuple[int, Mode, bool], shape: tuple[int, ...], dtype: Any) -> _Planned:
    pipe = _pipe(*settings)
    plan = pipe.plan_batch([shape], dtype)
    return _Planned(pipe, plan, plan.record(0))
