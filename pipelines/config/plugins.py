"""Users' own steps. Only installed entry points and explicit requests import code."""

import functools
import importlib
import sys
from collections.abc import Iterable
from pathlib import Path

from ..errors import ConfigError

ENTRY_POINT_GROUP = "gluonaug.transforms"


def import_steps(modules: Iterable[str]) -> None:
    """Import `modules`, so that configs can name the steps that they define.

    Each is a module's name, looked for in the current folder too, or a `.py` file.
    """
    for module in [modules] if isinstance(modules, str) else modules:
        _import(module)


@functools.cache
def import_installed_steps() -> None:
    """Import the steps that installed packages declare as entry points."""
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            entry.load()
        except Exception as error:
            raise ConfigError(
                f"The installed steps {entry.name!r} ({entry.value}) cannot be imported: "
                f"{type(error).__name__}: {error}. Repair or uninstall their package."
            ) from error


def _import(module: str) -> None:
    file = Path(module).resolve() if module.endswith(".py") else None
    if file and not file.is_file():
        raise ConfigError(f"Cannot import {module}: there is no such file.")
    folder, name = (file.parent, file.stem) if file else (Path.cwd(), module)
    # The folder stays on the path so that spawned workers can unpickle the steps. It goes last
    # so that a file there cannot stand in for a library that is yet to be loaded.
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()
    try:
        found = importlib.import_module(name)
    except Exception as error:
        raise ConfigError(f"Cannot import {module}: {type(error).__name__}: {error}") from error
    if file and Path(found.__file__ or "").resolve() != file:
        raise ConfigError(f"Cannot import {module}: another module is called {name!r}. Rename it.")
