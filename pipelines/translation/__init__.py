"""Pipelines of torchvision, timm and Albumentations as ours, without importing those libraries.

Each `from_*` module is one library's table of rules. `walk` takes a pipeline through them.
"""

from .walk import TABLES, translate

__all__ = ["TABLES", "translate"]
