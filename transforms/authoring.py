"""The names that someone who writes a step, or a tool around steps, needs."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import cast

from .declare import declared, spec
from .declare.arguments import Border, Fill, NonNegative, Number, Positive, Probability, Range, Size
from .declare.parameter import REQUIRED, Parameter
from .declare.spec import to_spec
from .plan.columns import agreed
from .plan.draws import Draws
from .plan.effects import Displace, Effects, Filter, Move, Paint, Resample, Shade, Warp
from .plan.frame import Frame
from .plan.step import Drawn
from .transform import Transform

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
    "agreed",
    "from_spec",
    "registry",
    "to_spec",
]

# Only transforms are ever registered, which the layer that keeps the names cannot say.
registry = cast(Mapping[str, type[Transform]], MappingProxyType(declared.registry))
"""Every transform class by name. Defining a subclass of `Transform` adds it."""
from_spec = cast(Callable[[object], Transform], spec.from_spec)
