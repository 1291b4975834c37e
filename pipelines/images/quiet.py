"""Keeping decoders' remarks off the terminal. The flaws that matter are errors here."""

import contextlib
import logging
from collections.abc import Iterator
from contextvars import ContextVar

# A filter that is on only during our own calls leaves a program's use of these libraries alone.
_is_quiet = ContextVar("_is_quiet", default=False)
for _library in ("tifffile", "imagecodecs"):
    logging.getLogger(_library).addFilter(lambda record: not _is_quiet.get())


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    token = _is_quiet.set(True)
    try:
        yield
    finally:
        _is_quiet.reset(token)
