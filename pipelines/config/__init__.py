"""Pipelines as YAML files.

`document` turns text into plain data with line numbers, and `files` turns that into a `Pipeline`.
"""

from .files import dump, load, loads
from .pipeline import OutputSettings, Pipeline
from .plugins import import_installed_steps, import_steps
from .ready import ready_configs
from .schema import json_schema

__all__ = [
    "OutputSettings",
    "Pipeline",
    "dump",
    "import_installed_steps",
    "import_steps",
    "json_schema",
    "load",
    "loads",
    "ready_configs",
]
