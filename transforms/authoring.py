"""The names that someone who writes a step, or a tool around steps, needs."""

from .arguments import Border, Fill, NonNegative, Number, Positive, Probability, Range, Size
from .base import Drawn, Transform, registry
from .draw.generator import Draws
from .parameter import REQUIRED, Parameter
from .plan.effects import Displace, Effects, Filter, Move, Paint, Resample, Shade, Warp
from .plan.frame import Frame

__all__ = [
    "REQUIRED",
    "Border",
    "Displace",
    "Drawn",
    "Draws",
    "Effects",
    "Fill",
    "Filter",
    "Frame",
    "Move",
    "NonNegative",
    "Number",
    "Paint",
    "Parameter",
    "Positive",
    "Probability",
    "Range",
    "Resample",
    "Shade",
    "Size",
    "Transform",
    "Warp",
    "registry",
]
