"""Seeing what a pipeline does before running it: as pictures, and as shapes and passes."""

from .checking import Check, Stage, check
from .compiling import compile_kernels
from .drawing import draw_labels
from .sheet import Tile, contact_sheet
from .showing import Preview, show

__all__ = [
    "Check",
    "Preview",
    "Stage",
    "Tile",
    "check",
    "compile_kernels",
    "contact_sheet",
    "draw_labels",
    "show",
]
