"""A record as JSON: the kind of source, and each step that ran with what it drew."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from .cpu.lowering import lowered
from .declare.arguments import Flag, Integer, Length, Number
from .declare.spec import from_spec, to_spec
from .errors import TransformError
from .labels.options import LabelOptions
from .plan.folding import passes_of
from .plan.frame import UNKNOWN, Frame
from .plan.plan import Plan
from .plan.step import Step

FORMAT_VERSION = 1


class _Fields(BaseModel):
    model_config = ConfigDict(defer_build=True)


class _Versioned(_Fields):
    version: Integer


class _Source(_Fields):
    width: Length
    height: Length
    channels: Length
    dtype: Annotated[str, Field(pattern=r"^(bool|(u?int|float|complex)\d+)$")]
    level: Number | Literal["unknown"] | None
    alpha: Flag
    channels_first: Flag
    flat: Flag


class _Step(_Fields):
    step: Any
    drawn: dict[str, Any]


class _Record(_Versioned):
    source: _Source
    fuse: Flag
    steps: list[_Step]
    labels: LabelOptions = Field(default_factory=dict)


def dumps(plan: Plan, label_options: Mapping[str, Any]) -> str:
    frame = plan.source
    level = "unknown" if frame.level == UNKNOWN else frame.level
    source = {**frame._asdict(), "dtype": frame.dtype.name, "level": level}
    source["flat"] = source.pop("no_channel_axis")
    steps = [{"step": to_spec(step), "drawn": drawn} for step, drawn, _ in plan.steps]
    fields = {"version": FORMAT_VERSION, "source": source, "fuse": plan.fuse, "steps": steps}
    return json.dumps(fields | ({"labels": label_options} if label_options else {}), default=_plain)


def loads(text: str | bytes) -> tuple[Plan, Mapping[str, Any]]:
    try:
        text = (text.decode() if isinstance(text, bytes) else text).removeprefix("\ufeff")
        version = _Versioned.model_validate_json(text).version
        if version != FORMAT_VERSION:
            raise TransformError(
                f"The record has format version {version}, and this gluonaug reads version "
                f"{FORMAT_VERSION}. Upgrade gluonaug."
            )
        record = _Record.model_validate_json(text)
        source = record.source
        dtype = np.dtype(source.dtype)
    except (ValidationError, UnicodeError, AttributeError, TypeError) as error:
        raise TransformError(f"This is not what Record.to_json wrote: {_reason(error)}.") from None
    level = UNKNOWN if isinstance(source.level, str) else source.level
    size = source.width, source.height, source.channels
    frame = Frame(*size, dtype, level, source.alpha, source.channels_first, source.flat)
    plan = Plan.of(frame, (), record.fuse)
    for entry in record.steps:
        step = from_spec(entry.step)
        assert isinstance(step, Step)
        try:
            plan = plan.then(step, {name: _with_tuples(v) for name, v in entry.drawn.items()})
            for planned in passes_of([placed for placed in plan.chain if placed.step is step]):
                lowered(planned)
        except (LookupError, TypeError, ValueError, ArithmeticError):
            raise TransformError(
                f"The record is damaged: {step!r} cannot have drawn {entry.drawn!r:.200}."
            ) from None
    return plan, record.labels


def _plain(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    raise TransformError(
        f"A step drew a {type(value).__name__}, which a record cannot store. "
        "Draw numbers, flags, strings or tuples of them."
    )


def _reason(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc'])) or 'the text'}: {first['msg']}"


def _with_tuples(value: object) -> object:
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value
