"""Labels, and how they follow the pixels."""

from .collate import collate
from .follow import follow
from .sample import Sample

__all__ = ["Sample", "collate", "follow"]
