"""The loader's arguments that say how a source is opened."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ...transforms import support
from ..datasets import Choices, Kind
from ..errors import PipelineError
from ..images import Mode

_OF_SAMPLES = ("mask_fill", "min_visibility", "box_fit")


class Options(NamedTuple):
    classes: Sequence[str] | None
    kind: Kind
    split: str | None
    choices: Choices
    stack: bool | str
    columns: Mapping[str, Any] | None = None
    mode: Mode = "rgb"
    layout: str | None = None
    thread_safe: bool = False

    @property
    def has_clips(self) -> bool:
        return str(self.layout).upper() in support.CLIP_LAYOUTS

    @property
    def of_samples(self) -> dict[str, Any]:
        """What every Sample is to state."""
        return {name: value for name, value in self.choices.items() if name in _OF_SAMPLES}

    def refuse(self, what: str, *names: str) -> None:
        """Raise if one of these arguments, which mean nothing for `what`, is given."""
        given = {**self._asdict(), **self.choices}
        if name := next((name for name in names if given.get(name) is not None), ""):
            raise PipelineError(f"{name}= does not apply to {what}.")
