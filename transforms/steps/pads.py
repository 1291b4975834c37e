"""Padding."""

from dataclasses import KW_ONLY
from typing import Annotated, Literal

from ..declare.arguments import AnyCase, Border, Fill, Padding, Size, pair, sides
from ..plan.columns import AnyColumn, maximum
from ..plan.effects import Effects, Move
from ..plan.frame import Frame
from ..plan.step import Drawn
from ..transform import Transform

__all__ = ["Pad", "PadToMultiple", "PadToSize"]

Position = Annotated[Literal["center", "top-left"], AnyCase]


class Pad(Transform):
    """Add `pad` pixels on every side, or (top, bottom, left, right)."""

    pad: Padding
    fill: Fill = 0
    border: Border = "constant"

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        top, bottom, left, right = sides(self.pad)
        width, height = frame.width + left + right, frame.height + top + bottom
        return Move(width, height, -left, -top, self.border, frame.pixel(self.fill))


class _PadOut(Transform):
    _: KW_ONLY
    fill: Fill = 0
    border: Border = "constant"
    position: Position = "center"

    def _onto(self, frame: Frame, width: AnyColumn, height: AnyColumn) -> Move:
        left, top = (width - frame.width) // 2, (height - frame.height) // 2
        x, y = (-left, -top) if self.position == "center" else (0, 0)
        return Move(width, height, x, y, self.border, frame.pixel(self.fill))


class PadToSize(_PadOut):
    """Pad each side that is shorter than `size`. `position` says where the image goes."""

    size: Size

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        width, height = pair(self.size)
        return self._onto(frame, maximum(frame.width, width), maximum(frame.height, height))


class PadToMultiple(_PadOut):
    """Pad each side to the next multiple of `multiple`. `position` says where the image goes."""

    multiple: Size

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        x, y = pair(self.multiple)
        return self._onto(frame, frame.width + -frame.width % x, frame.height + -frame.height % y)
