"""Configs, image files, the folder runner and the loader.

Names load on first use, so importing this package costs next to nothing.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .config import dump as dump
    from .config import load as load
    from .config import loads as loads
    from .errors import ConfigError as ConfigError
    from .errors import DatasetError as DatasetError
    from .errors import ImageError as ImageError
    from .errors import PipelineError as PipelineError
    from .images import read_image as read_image
    from .images import write_image as write_image
    from .loader import Loader as Loader
    from .pretrained import from_pretrained as from_pretrained
    from .runner import Summary as Summary
    from .runner import convert as convert
    from .runner import run as run
    from .translation import translate as translate

# Each public name and the module that defines it; add a name here and in the imports above.
_MODULES = {
    "ConfigError": "errors",
    "DatasetError": "errors",
    "ImageError": "errors",
    "Loader": "loader",
    "PipelineError": "errors",
    "Summary": "runner",
    "convert": "runner",
    "dump": "config",
    "from_pretrained": "pretrained",
    "load": "config",
    "loads": "config",
    "read_image": "images",
    "run": "runner",
    "translate": "translation",
    "write_image": "images",
}
__all__ = list(_MODULES)

if not TYPE_CHECKING:  # hidden from type checkers, which would otherwise accept any name

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f".{_MODULES[name]}", __name__), name)
        return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULES})
