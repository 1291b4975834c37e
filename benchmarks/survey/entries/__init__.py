"""An entry for each transform. To time a new one, yield its entry from its family's function."""

from functools import cache

from ..entry import Entry
from ..forms import Form
from . import colour, filters, geometry, mixing, several

_MOVING = (geometry.crops, geometry.pads, geometry.resizes, geometry.turns, geometry.warps)
_OTHERS = (
    *(colour.values, colour.colour, colour.tone),
    *(filters.blurs, filters.damage, filters.erasing),
    *(several.choices, several.policies, mixing.classes, mixing.objects),
)


@cache
def entries(form: Form) -> dict[str, Entry]:
    """By the name of the step. A step that has no meaning in this form has no entry."""
    moving = [entry for family in _MOVING for entry in family(form)]
    for entry in moving:
        entry.geometric = True
    others = [entry for family in _OTHERS for entry in family(form)]
    return {type(entry.step).__name__: entry for entry in moving + others}
