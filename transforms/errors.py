"""What a transform raises when it is declared or called wrongly."""

import sys
import warnings
from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec
from typing import Any

_OWN_PACKAGES = ("gluonaug.transforms.", "gluonaug.pipelines.")


class TransformError(ValueError):
    """A step cannot take this input."""

    sample: int | None = None
    """Which image of the batch is at fault, where that is known."""

    def about(self, step: object) -> "TransformError":
        """The same error, saying which step it is about."""
        return type(self)(f"{step!r}: {self}")

    def in_sample(self, sample: int) -> "TransformError":
        self.sample = sample
        return self


class SizeError(TransformError):
    """The image is too small or too large for a step."""


class WhiteError(TransformError):
    """A step needs the value of white, which is not known."""


class SpecError(TransformError):
    """A step is declared wrongly. `path` holds the keys and indices that lead to the mistake."""

    def __init__(self, message: str, path: tuple[str | int, ...] = ()) -> None:
        super().__init__(message)
        self.path = path

    def within(self, *outer: str | int) -> "SpecError":
        return SpecError(str(self), (*outer, *self.path))


class CallError(TransformError, TypeError):
    """A call has a keyword that no transform takes."""


class HabitWarning(UserWarning):
    """A value is valid, but was almost surely meant as another library takes it."""


_SHOWN: dict[Any, Any] = {}
"""Where Python notes the warnings about config files that it has shown."""


def warn_caller(doubts: Iterable[str]) -> None:
    """Warn at the line that called the caller, unless gluonaug is building a step for itself."""
    module = sys._getframe(2).f_globals.get("__name__", "")
    if not module.startswith(_OWN_PACKAGES) and not _is_starting_worker():
        for doubt in doubts:
            warnings.warn(doubt, HabitWarning, stacklevel=3)


def warn_at(file: str, line: int, doubt: str) -> None:
    """Warn at a line of a config."""
    if not _is_starting_worker():
        shown = _SHOWN.setdefault(file, {})
        warnings.warn_explicit(doubt, HabitWarning, file, line, "gluonaug", shown)


def _is_starting_worker() -> bool:
    """A spawned process first runs its parent's script again, which has been warned about."""
    from multiprocessing import current_process, parent_process

    return current_process().name != "MainProcess" and parent_process() is None


def require_opencv(subject: str) -> None:
    """Any of OpenCV's wheels serves. They overwrite each other, so gluonaug installs none."""
    if find_spec("cv2") is None:
        raise TransformError(f"{subject} needs OpenCV: run `pip install opencv-python-headless`.")


def squashed(name: str) -> str:
    """A name without its letter case and separators."""
    return "".join(filter(str.isalnum, name)).lower()


def suggest(word: object, options: Iterable[str]) -> str:
    """A sentence that offers the nearest option, or nothing.

    >>> suggest("RandomCorp", ["RandomCrop", "Roll"])
    " Did you mean 'RandomCrop'?"
    """
    known = {squashed(option): option for option in options}
    nearest = get_close_matches(squashed(str(word))[:100], known, n=1)
    return f" Did you mean {known[nearest[0]]!r}?" if nearest else ""
