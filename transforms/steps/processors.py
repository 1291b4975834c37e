"""What the processors of pretrained models do in a way of their own."""

from ..declare.arguments import Interpolation, Length, Size, pair
from ..plan import operations as ops
from ..plan.columns import AnyColumn, agreed, floor, maximum, minimum, nearest, where
from ..plan.effects import Effects, Shade
from ..plan.frame import Frame
from ..plan.step import Drawn
from ..transform import Transform
from .colour import ToRGB
from .resizes import resized

__all__ = ["DetrResize", "ToRGBOnWhite"]


class DetrResize(Transform):
    """Resize, keeping the ratio, to exactly the size that DETR's processor gives.

    One number is the short side, unless the long side would then exceed `max_size`. A width and a
    height are a box to fit within.
    """

    size: Size = 800
    max_size: Length = 1333
    interpolation: Interpolation = "bilinear"

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        if isinstance(self.size, int):
            width, height = self._by_short_side(frame, self.size)
        else:
            widest, highest = pair(self.size)
            scale = minimum(widest / frame.width, highest / frame.height)
            width, height = floor(frame.width * scale), floor(frame.height * scale)
        return resized(frame, maximum(width, 1), maximum(height, 1), self.interpolation)

    def _by_short_side(self, frame: Frame, size: int) -> tuple[AnyColumn, AnyColumn]:
        short, long = minimum(frame.width, frame.height), maximum(frame.width, frame.height)
        # The order of these operations matters: it decides between 1332 and 1333.
        exact = where(long / short * size > self.max_size, self.max_size * short / long, size)
        sides = nearest(exact), where(nearest(exact) == short, long, floor(exact * long / short))
        return sides if agreed(frame.width < frame.height) else sides[::-1]


class ToRGBOnWhite(ToRGB):
    """`ToRGB`, but a second or fourth channel is alpha, and the image is laid over white."""

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        if frame.channels not in (2, 4):
            return super().plan(frame, drawn)
        colours, result = frame.channels - 1, frame._replace(channels=3, alpha=False)
        # The negative of an image on white is its negative on black.
        negative = Shade.linear(frame, [-1] * colours, [frame.white] * colours)
        picked = ops.PickChannels(result, (0, 1, 2) if colours == 3 else (0, 0, 0))
        return [negative, Shade("premultiply", (frame.white,)), negative, picked]
