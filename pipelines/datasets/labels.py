"""What a format provides: a reader, which finds and reads its labels, and a writer."""

import posixpath
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from types import MappingProxyType
from typing import Any, ClassVar, Literal, NamedTuple, Self

from ... import transforms as T
from ...transforms import support
from ..errors import DatasetError
from ..images import Encoding
from .fields import with_size, without_location
from .names import extension, folder_of, stem
from .objects import Catalogue, Object, Size
from .pairing import Companion
from .shapes import Array
from .splits import Splits
from .tree import Files, Json, Tree


def step_that(
    does: Literal["moves", "mirrors", "fills"], pipe: T.Transform, size: Size | None = None
) -> str:
    """Name a step by which a pipeline can do this in some draw, or give "" if it cannot."""
    sides = size and (size.width, size.height)
    if not getattr(support.motion(pipe, size=sides), does):
        return ""
    steps = (s for s in reversed(list(support.nested_steps(pipe))) if isinstance(s, T.Transform))
    return next(type(s).__name__ for s in steps if getattr(support.motion(s, size=sides), does))


class Annotation(NamedTuple):
    """One picture's objects, and what their reader did not interpret."""

    objects: list[Object]
    rest: Any = None


class Census(NamedTuple):
    """How many objects there are, and how many images have any."""

    objects: int
    labelled: int
    is_estimate: bool = False


class Carrying(NamedTuple):
    """What decides how fields about a whole picture are carried to one of its results."""

    old: Size
    new: Size
    record: T.Record
    keep_location: bool

    def fields(self, fields: Any) -> Any:
        """Give JSON with the result's size, and without the place where the photo was taken."""
        kept = fields if self.keep_location else without_location(fields)
        return with_size(kept, self.old, self.new)


@dataclass
class Result:
    """One picture that is being written, with its labels as the pipeline left them."""

    source: str
    output: str
    source_size: Size
    size: Size
    channels: int
    sample: T.Sample | None  # None if no label has moved
    record: T.Record
    encoding: Encoding
    encode_twin: Callable[[Any, Array | None], tuple[str, bytes]]
    """Gives the extension and the bytes of a twin, given its new pixels if it has moved."""
    annotation: Annotation = field(default_factory=lambda: Annotation([]))
    rasters: Sequence[Any] = ()
    remarks: Counter[str] = field(default_factory=Counter)
    """What was reduced or left out, and how often."""
    renamed: dict[str, str] = field(default_factory=dict)
    """The new path of each of the source's companions."""

    @property
    def keep_location(self) -> bool:
        return self.encoding.keep_location

    @property
    def carrying(self) -> Carrying:
        return Carrying(self.source_size, self.size, self.record, self.keep_location)

    @cached_property
    def turn(self) -> support.Turn:
        return support.turn_of(self.record)

    def path_for(self, companion: Companion, role: str, ending: str = "") -> str:
        """Name a companion after the output. In a new layout, it goes into the folder `role`."""
        folder, name = folder_of(companion.path), companion.stem_for(self.output)
        if folder_of(self.output) != folder_of(self.source):
            folder = "/".join([role, *folder_of(self.output).split("/")[1:]])
            name = stem(self.output)
        path = posixpath.join(folder, name + (ending or extension(companion.path)))
        self.renamed[companion.path] = path
        return path


class Written(NamedTuple):
    """A picture in the output, with what each writer has noted of it."""

    source: str
    output: str
    entry: Json


class Writer(ABC):
    """Writes one kind of labels. It pickles, and threads share it."""

    kind: ClassVar[str]
    mask_folder: ClassVar[str] = "masks"

    def place(self, image: str) -> str:
        """Say where in the output a picture belongs."""
        return image

    @abstractmethod
    def write(self, result: Result) -> tuple[Files, Any]:
        """Give a picture's own label files, and its entry for `finish`, which must suit JSON."""

    def finish(self, outputs: Iterable[Written], remarks: list[str]) -> Files:
        """Give the files that describe all outputs together."""
        return {}


class Reader(ABC):
    """One kind of labels for the images of a tree. It pickles, and threads share it."""

    kind: ClassVar[str]
    title: str  # as in "Found YOLO boxes"
    files: set[str]  # all that this reads
    splits: Mapping[str, Iterable[str]] = MappingProxyType({})
    revisions: Sequence[str] = ()
    """Words that go into the job's id, so that outputs of a release that read less are redone."""

    def companions(self, image: str) -> Sequence[Companion]:
        """List the files that belong to this image alone."""
        return ()

    def files_of(self, image: str) -> list[str]:
        """List the files that an image's output depends on."""
        return [companion.path for companion in self.companions(image)]

    def check(self, pipe: T.Transform) -> None:  # noqa: B027 (most labels follow any)
        """Refuse a pipeline that would make these labels wrong."""

    @abstractmethod
    def writer(self, splits: Splits) -> Writer:
        """Give a writer of the same format and layout."""


class ObjectReader(Reader):
    """Labels that are boxes, polygons, poses and the like."""

    expected: ClassVar[str]  # where its files are, for a message
    catalogue: Catalogue
    unknown_twins = ""  # how to declare which keypoints are left and right
    has_unknown_geometry = ""  # a file and its field, which cannot follow the pixels
    columns: ClassVar[Sequence[tuple[str, str]]] = ()
    """A Sample's columns, each with the flag of an object that it holds."""

    @classmethod
    @abstractmethod
    def find(cls, tree: Tree, required: bool) -> Self | None:
        """Look for this format. If it is `required`, files that say little are taken for it."""

    @abstractmethod
    def read(self, image: str, size: Size) -> Annotation: ...

    @abstractmethod
    def census(self) -> Census: ...

    def lists(self, image: str) -> bool:
        """Whether an image is part of the dataset. Most formats take any other for background."""
        return True

    def check(self, pipe: T.Transform) -> None:
        if self.catalogue.flip_pairs is None and (step := step_that("mirrors", pipe)):
            raise DatasetError(
                f"{step} mirrors poses, but it is not known which keypoints are left and right. "
                f"Take that step out, or {self.unknown_twins}."
            )
        if self.has_unknown_geometry and (step := step_that("moves", pipe)):
            raise DatasetError(
                f"{self.has_unknown_geometry} holds positions or angles that would not follow "
                f"{step}. Remove that field, or add --dataset none to take the images alone."
            )

    def only(self, splits: Collection[str]) -> Self:
        """Give a reader of the labels that these splits have, where splits have their own."""
        return self

    def check_conversion(self) -> None:
        """Refuse to be written in another format, if that cannot be right."""

    def unconverted(self, annotation: Annotation) -> Iterable[str]:
        """Name each thing in an annotation's `rest` that another format leaves out."""
        return ()
