"""Take each step of a foreign pipeline through its rule, and report what could not be kept."""

import os
import sys
import warnings
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from ... import transforms as T
from ...transforms import support
from ..errors import ConfigError
from . import from_albumentations, from_timm, from_torchvision, saved
from .rules import Foreign, Progress, Refusal, Rule, Steps

TABLES: Mapping[str, Mapping[str, Rule]] = {
    "torchvision": from_torchvision.RULES,
    "timm": from_timm.RULES,
    "albumentations": from_albumentations.RULES,
}
DEEPEST = 12
"""The limit on nesting. A level can become two, and the result must still load from YAML."""
MOST_STEPS = 1000

_NONSENSE = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
"""What a rule raises on values that the library itself would not have stored."""


def translate(other: object) -> T.Compose:
    """Turn a torchvision, timm or Albumentations pipeline into a `Compose` that does the same.

    `other` is one of their transforms, or a list of them. It may also be what Albumentations saved:
    a dict, JSON or YAML text, or a path. That needs none of those libraries installed.

    If some steps have no counterpart, one `ConfigError` names them all. One warning names those
    whose counterpart is only close, and says how it differs.

    >>> translate({"__class_fullname__": "RandomGamma", "gamma_limit": [80, 120], "p": 1})
    Compose([RandomGamma(gamma=(0.8, 1.2), log=False)])
    """
    walk = _Walk()
    if isinstance(other, str | os.PathLike | Mapping):
        other, version = saved.read(other)
        walk.check_version(version)
    steps = walk.steps(other)
    if walk.refused:
        raise ConfigError(
            f"These steps have no counterpart:{_listed(walk.refused)}\n"
            "Take them out, and translate the rest. A plain function of an array can stand in a "
            "Compose, and docs/migration.md lists what is translated."
        )
    pipe = walk.finished(steps)
    if walk.close:
        warnings.warn(f"These steps are only close:{_listed(walk.close)}", stacklevel=2)
    return pipe


def _listed(findings: Iterable[tuple[str, str]]) -> str:
    reasons: dict[str, dict[str, None]] = {}
    for name, reason in findings:
        reasons.setdefault(name, {})[reason.rstrip(".")] = None
    return "".join(f"\n  {name:.80}: {'; '.join(each)}." for name, each in reasons.items())


def _identified(other: Any) -> tuple[str, str]:
    """A step's library and name. A subclass of a user's own belongs to no library."""
    if isinstance(other, Mapping):
        return "albumentations", saved.name_of(other)
    if isinstance(other, type):
        return "", f"{other.__name__} (a class, and no instance)"
    kind = type(other)
    return kind.__module__.partition(".")[0], getattr(other, "__name__", kind.__name__)


class _Walk:
    def __init__(self) -> None:
        self.progress = Progress()
        self.refused: list[tuple[str, str]] = []
        self.close: list[tuple[str, str]] = []
        self._count = 0

    def check_version(self, version: str) -> None:
        if version and not version.startswith("2."):
            self.close.append(
                (f"Albumentations {version}", "steps are read as version 2 means them")
            )

    def steps(self, other: Any, depth: int = 0, forced: bool = False) -> Steps:
        self._count += 1
        if depth > DEEPEST or self._count > MOST_STEPS:
            raise ConfigError(
                f"The pipeline nests more than {DEEPEST} deep, or has more than {MOST_STEPS} "
                "steps. Flatten it, or translate it in parts."
            )
        library, name = _identified(other)
        if isinstance(other, T.Transform):
            return [other]
        if isinstance(other, list | tuple) or (library, name) == ("torch", "Sequential"):
            return [step for each in other for step in self.steps(each, depth + 1)]
        if (library, name) == ("torch", "Identity"):
            return []
        if library == "albumentations" and _never_runs(other, name) and not forced:
            return []
        try:
            if (rule := TABLES.get(library, {}).get(name)) is None:
                raise Refusal("no step here does this" if library in TABLES else _OUTSIDE)
            return self._converted(other, rule, depth, forced)
        except ConfigError:
            raise
        except (Refusal, T.SpecError) as error:
            self.refused.append((name, str(error)))
        except _NONSENSE as error:
            self.refused.append((name, f"its arguments make no sense ({error!r:.120})"))
        return [T.Compose([])]

    def _converted(self, other: Any, rule: Rule, depth: int, forced: bool) -> Steps:
        library, name = _identified(other)
        is_saved, had_floats = library == "albumentations", self.progress.floats
        if is_saved and not isinstance(other, Mapping):
            self.check_version(getattr(sys.modules.get(library), "__version__", ""))
        arguments = saved.arguments_of(other) if is_saved else _attributes(other)
        step = Foreign(name, arguments, self.progress, partial(self.steps, depth=depth + 1))
        if is_saved:
            step.later_names = from_albumentations.later_names
        made = rule.convert(step)
        steps = [made] if isinstance(made, T.Transform) else list(made)
        if is_saved:
            steps = from_albumentations.with_shared_arguments(step, steps, forced)
        step.differs(rule.close, rule.close)
        step.differs("floats are not clipped to 0..1", rule.clips and had_floats)
        for key, value in arguments.items():
            if not (key in step.read or key in rule.harmless or key.startswith("_")):
                step.differs(f"{key}={value!r:.60} is not known, and is left out")
        self.close += [(name, how) for how in step.differences]
        return steps

    def finished(self, steps: Steps) -> T.Compose:
        progress, labels = self.progress, self.progress.labels
        held = list(support.nested_steps(T.Compose(steps)))
        first = next((step for step in held if not isinstance(step, T.Compose)), None)
        if isinstance(first, T.Normalize) and not progress.takes_planes:
            steps = [T.Cast(), *steps]  # As the first step, it would take the image as CHW.
        has_planes = progress.takes_planes or any(isinstance(step, T.ToTensor) for step in held)
        if progress.channels_first and not has_planes:
            steps = [*steps, T.ChannelsFirst()]
        if fills := sorted(progress.mask_fills - {0}):
            labels["mask_fill"] = fills[-1]
        if len(progress.mask_fills) > 1:
            self.close.append(("Compose", f"masks have one fill, which is {fills[-1]:g}"))
        try:
            return T.Compose(steps, labels=labels, **progress.settings)
        except T.SpecError as error:
            raise ConfigError(str(error)) from None


_OUTSIDE = "it is not a transform of torchvision, timm or Albumentations itself"


def _never_runs(step: Any, name: str) -> bool:
    given = step if isinstance(step, Mapping) else vars(step)
    return given.get("p") == 0 and not given.get("always_apply") and name != "OneOrOther"


def _attributes(step: Any) -> dict[str, Any]:
    """A torch module keeps the modules that it holds apart."""
    found = {**vars(step), **getattr(step, "_modules", {})}
    found.pop("training", None)
    return found
