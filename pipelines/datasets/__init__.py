"""Labelled datasets: found by their content, read as Samples, and written back.

`opening` lets each of the `formats` claim its files in a `tree`, which gives a `Dataset`. Readers
and writers meet only in the neutral model of `objects`. An `Export` writes a run's labels.
"""

from .dataset import Dataset, Labels
from .export import Export
from .labels import Carrying, Result, Written
from .objects import Size
from .opening import Choices, Kind, Places, Root, checked_choices, find_root, open_dataset, survey
from .outside import labels_outside

__all__ = [
    "Carrying",
    "Choices",
    "Dataset",
    "Export",
    "Kind",
    "Labels",
    "Places",
    "Result",
    "Root",
    "Size",
    "Written",
    "checked_choices",
    "find_root",
    "labels_outside",
    "open_dataset",
    "survey",
]
