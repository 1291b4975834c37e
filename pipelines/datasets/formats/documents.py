"""What formats share that have a document for each image, in which classes go by name."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

from ...errors import DatasetError
from ..labels import Annotation, Census, ObjectReader
from ..objects import Catalogue, Object, Size
from ..pairing import Companion
from ..tree import MAX_DOCUMENT, Tree, read, read_each
from .class_lists import listed_classes

_DAMAGE = (ValueError, TypeError, LookupError, AttributeError, OverflowError)


class Document(NamedTuple):
    """The objects have no numbers yet, so `names` has the class of each."""

    size: tuple[object, object]  # height and width, as stated
    names: list[str]
    objects: list[Object]
    rest: Any


class DocumentReader(ObjectReader):
    """Reads every document once at the start, since only all of them together list the classes."""

    extensions: ClassVar[tuple[str, ...]]
    signature: ClassVar[re.Pattern[bytes]]
    limit: ClassVar[int] = MAX_DOCUMENT

    def __init__(self, tree: Tree, documents: dict[str, Companion]) -> None:
        self._storage, self.documents = tree.storage, documents
        self.files = {companion.path for companion in documents.values()}
        self.catalogue, names, counts = Catalogue(), set[str](), []
        for path, document in zip(
            paths := sorted(self.files), read_each(tree.storage, self._scan, paths), strict=True
        ):
            names.update(document.names)
            counts.append(len(document.objects))
            self.catalogue.shapes.update(each.shape for each in document.objects)
            if not self.has_unknown_geometry and (field := self.unknown_geometry(document)):
                self.has_unknown_geometry = f"{tree.storage.describe(path)}: the field {field!r}"
        listed = listed_classes(tree)
        listed = listed if names.intersection(listed) else []
        self.catalogue.names = dict(enumerate([*listed, *sorted(names.difference(listed))]))
        self._numbers = {name: number for number, name in self.catalogue.names.items()}
        self._census = Census(sum(counts), len(counts) - counts.count(0))

    @classmethod
    def find(cls, tree: Tree, required: bool) -> Self | None:
        documents: dict[str, Companion] = {}
        for series in list(tree.series(*cls.extensions)):
            if any(map(cls.signature.search, tree.heads(series))):
                tree.add_series(series, documents)
        return cls(tree, documents) if documents else None

    @abstractmethod
    def parse(self, data: bytes, size: Size | None) -> Document:
        """Read one file. Without the picture's `size`, masks may be left blank."""

    def unknown_geometry(self, document: Document) -> str:
        """Name a field beyond the format's own that says where things are."""
        return ""

    def _scan(self, path: str) -> Document:
        try:
            return self.parse(read(self._storage, path, self.limit), None)
        except _DAMAGE:  # it is reported when its image's turn comes
            return Document((0, 0), [], [], None)

    def companions(self, image: str) -> Sequence[Companion]:
        return [self.documents[image]] if image in self.documents else []

    def census(self) -> Census:
        return self._census

    def read(self, image: str, size: Size) -> Annotation:
        if image not in self.documents:
            return Annotation([])
        data = read(self._storage, path := self.documents[image].path, self.limit)
        try:
            document = self.parse(data, size)
            size.check(*document.size)
        except _DAMAGE as error:
            problem = f"it has no {error}" if isinstance(error, KeyError) else str(error)
            raise DatasetError(f"{self._storage.describe(path)}: {problem}") from None
        for name, each in zip(document.names, document.objects, strict=True):
            if name not in self._numbers:
                raise DatasetError(f"{self._storage.describe(path)}: it has changed; start again")
            each.label = self._numbers[name]
        return Annotation(document.objects, document.rest)
