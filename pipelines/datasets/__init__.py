"""Labelled datasets: YOLO, COCO and folders of masks, read as Samples and written back."""

from .dataset import Dataset, Kind, open_dataset
from .masks import role_of

__all__ = ["Dataset", "Kind", "open_dataset", "role_of"]
