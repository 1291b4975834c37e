"""Compile inner loops on first use, and keep them on disk."""

import gc
import importlib
import os
import re
import sys
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from tempfile import TemporaryFile
from types import FunctionType
from typing import Any, TypeAlias

import numpy as np

from ...arrays import DType

Kind: TypeAlias = tuple[DType, int] | DType | type | int
"""An argument's type: (dtype, rank) for an array, a dtype or `int`, or a constant to build in."""

NOTICE = "gluonaug: compiling kernels. This takes a few seconds, once."


class _State:
    lock = threading.RLock()
    announce: Callable[[str], object] = staticmethod(lambda text: print(text, file=sys.stderr))
    announced = False


def on_compile(callback: Callable[[str], object]) -> None:
    """Send the notice that kernels are being compiled to `callback` instead of standard error."""
    _State.announce = callback


# A child forked in mid-compilation would inherit Numba's locks, held by a thread that it lacks.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=lambda: _State.lock.acquire(),
        after_in_parent=lambda: _State.lock.release(),
        after_in_child=lambda: setattr(_State, "lock", threading.RLock()),
    )


@cache
def loop(name: str, *kinds: Kind) -> Callable[..., Any]:
    """The function `module.function` of `loops/`, compiled for these arguments.

    The result skips Numba's dispatch, so callers must pass what they declared. Arrays may have any
    strides and be read-only.
    """
    with _State.lock, _without_collecting():
        from numba.core import event

        module, _, function = f"{__package__}.loops.{name}".rpartition(".")
        source = getattr(importlib.import_module(module), function)
        copy = FunctionType(source.__code__, source.__globals__, source.__name__)
        # Numba notices changes to a function's own file only, so the name covers the others.
        copy.__qualname__ = f"{function}_{zlib.crc32(repr(kinds).encode(), _digest(module)):08x}"

        def announce(_: object) -> None:
            if not _State.announced:
                _State.announced = True
                _State.announce(NOTICE)

        methods = {"on_start": staticmethod(announce), "on_end": staticmethod(id)}
        with event.install_listener("numba:compile", type("Notice", (event.Listener,), methods)()):
            return _compiled(copy, tuple(map(_numba_type, kinds)))


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Numba makes millions of objects, and searching them for garbage would add an eighth."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _compiled(function: FunctionType, signature: tuple[object, ...]) -> Callable[..., Any]:
    """Load or compile a function. Trouble with the cache only ever costs time."""
    import numba

    from .loops.options import OPTIONS

    jit = numba.njit(nogil=True, **OPTIONS)
    dispatcher = jit(function)
    try:
        _enable_caching(dispatcher)
        try:
            dispatcher.compile(signature)
        except Exception:  # A damaged file raises whatever unpickling it does.
            if not dispatcher.signatures:
                dispatcher.recompile()  # This empties the function's cache.
                dispatcher.compile(signature)
    except OSError:
        dispatcher = dispatcher if dispatcher.signatures else jit(function)
    _kept.append(dispatcher)
    entry: Callable[..., Any] = dispatcher.compile(signature)
    return entry


def _enable_caching(dispatcher: Any) -> None:
    """Use the user's cache folder. Files beside the package would outlive `pip uninstall`."""
    from numba import config
    from platformdirs import user_cache_dir

    stated = config.CACHE_DIR
    folder = stated or user_cache_dir("gluonaug", appauthor=False)
    Path(folder).mkdir(parents=True, exist_ok=True)
    TemporaryFile(dir=folder).close()  # Else Numba would silently cache inside the package.
    config.CACHE_DIR = folder
    try:
        dispatcher.enable_caching()
    finally:
        config.CACHE_DIR = stated


_kept: list[object] = []
"""Machine code lives only as long as its dispatcher."""


@cache
def _digest(module: str) -> int:
    """A checksum of a module's source, and of the project's modules that it imports."""
    source = Path(importlib.import_module(module).__file__ or "").read_text("utf-8")
    package, digest = module.rpartition(".")[0], zlib.crc32(source.encode())
    for name in re.findall(r"^from (\.+\w+) import", source, re.MULTILINE):
        digest = zlib.crc32(b"%d" % _digest(resolve_name(name, package)), digest)
    return digest


def _numba_type(kind: Kind) -> object:
    import numba

    from .loops.emitter import ConstantType

    if isinstance(kind, tuple):
        return numba.types.Array(numba.from_dtype(kind[0]), kind[1], "A")
    if isinstance(kind, int):
        return ConstantType(kind)
    return numba.from_dtype(np.dtype(kind))
