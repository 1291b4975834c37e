"""The formats. To add one, write its reader and writer in a file, and list them here."""

from collections.abc import Callable

from ..labels import ObjectReader, Writer
from ..objects import Catalogue
from ..splits import Splits
from .cityscapes import CityscapesReader
from .coco import CocoReader
from .coco_writer import CocoWriter
from .labelme import LabelMeReader
from .voc import VocReader, VocWriter
from .yolo import YoloReader
from .yolo_writer import YoloWriter

_READERS: list[type[ObjectReader]] = [
    YoloReader,
    CocoReader,
    VocReader,
    LabelMeReader,
    CityscapesReader,
]
READERS = {reader.kind: reader for reader in _READERS}

WRITERS: dict[str, Callable[[Catalogue, Splits], Writer]] = {
    "yolo": YoloWriter,
    "coco": CocoWriter,
    "voc": VocWriter,
}
"""Those that can lay out a dataset anew, for `--to`."""
