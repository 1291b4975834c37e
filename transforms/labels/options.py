"""A pipeline's `labels`: options for the Samples that do not state their own."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeAlias

from pydantic import BeforeValidator, WithJsonSchema

from ..declare.arguments import Probability
from ..declare.parameter import Parameter
from ..errors import SpecError, squashed, suggest
from .sample import BoxFit

_OPTIONS = {
    name: Parameter(name, kind, None, keyword_only=True)
    for name, kind in {"min_visibility": Probability, "box_fit": BoxFit, "mask_fill": float}.items()
}
_SCHEMA = {
    "type": "object",
    "properties": {
        "min_visibility": {"type": "number", "minimum": 0, "maximum": 1},
        "box_fit": {"enum": ["corners", "ellipse"]},
        "mask_fill": {"type": "number"},
    },
    "additionalProperties": False,
}


def checked_options(given: object) -> dict[str, Any]:
    if not isinstance(given := {} if given is None else given, Mapping):
        raise ValueError("it holds options, such as {min_visibility: 0.25}")
    names, options = {squashed(name): name for name in _OPTIONS}, {}
    for written, value in given.items():
        if (name := names.get(squashed(str(written)))) is None:
            hint = suggest(written, _OPTIONS) or f" They are: {', '.join(_OPTIONS)}."
            raise ValueError(f"there is no option {written!r}.{hint}")
        try:
            value = _OPTIONS[name].checked("", value.lower() if isinstance(value, str) else value)
        except SpecError as error:
            raise ValueError(str(error).removeprefix(": ")) from None
        options[name] = int(value) if name == "mask_fill" and value.is_integer() else value
    return dict(sorted(options.items()))


LabelOptions: TypeAlias = Annotated[
    dict[str, Any], BeforeValidator(checked_options), WithJsonSchema(_SCHEMA)
]
