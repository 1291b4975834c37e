"""A dataset's files, while the formats take turns to claim theirs."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, TypeVar

from ..errors import DatasetError
from ..images import EXTENSIONS
from ..messages import some_of
from ..storage import REQUESTS_IN_FLIGHT, Storage
from .names import extension, fold, spread, stem, suggests_labels, words
from .pairing import Companion, Index, Series

Files = dict[str, bytes]  # by relative path
Json = dict[str, Any]
Found = TypeVar("Found")

MANIFEST = "gluonaug-manifest.jsonl"  # names every picture, but is no table of labels
MAX_DOCUMENT = 2**26  # bytes of labels for one image
_HEAD = 2**18
_CELL = re.compile(r"""[^\r\n\t,;|"/\\<>#]+""")
_PROSE = re.compile(r"readme|licen[cs]e|notes?$|changelog|attribution|credits", re.IGNORECASE)
_PROBED_FILES = 12
_MOST_LOOSE_FILES, _MOST_NAMED_FILES = 24, 400


class Tree:
    """The files under a root. `images` shrinks as masks and unlisted images are told apart."""

    def __init__(
        self,
        storage: Storage,
        paths: Iterable[str],
        images: Iterable[str] | None = None,
        description: tuple[Storage, str] | None = None,
    ) -> None:
        """`description` is the data.yaml or the COCO file that was given as the input, if any."""
        self.storage, self.description = storage, description
        self._others: dict[str, list[str]] = defaultdict(list)  # by extension
        pictures: list[str] = []
        for path in sorted(path for path in paths if not path.endswith(MANIFEST)):
            ending = extension(path)
            (pictures if ending in EXTENSIONS else self._others[ending]).append(path)
        self.images = pictures if images is None else sorted(images)
        self.claimed: set[str] = set()
        self.notes: list[str] = []
        self._series: dict[str, list[Series]] = {}
        self._heads: dict[str, bytes] = {}

    @cached_property
    def index(self) -> Index:
        return Index(self.images)

    def keep_images(self, kept: Callable[[str], bool], remark: str = "") -> None:
        """Leave the other images out, and say so if there is a `remark`."""
        images = list(filter(kept, self.images))
        if len(images) < len(self.images):
            if remark:
                self.note([image for image in self.images if not kept(image)], remark)
            self.images = images
            vars(self).pop("index", None)

    @property
    def extensions(self) -> list[str]:
        """Those of the files that are no images."""
        return sorted(self._others)

    def ending_in(self, *extensions: str) -> list[str]:
        """List the unclaimed files with one of these extensions."""
        found = (path for ending in extensions for path in self._others.get(ending, ()))
        return [path for path in found if path not in self.claimed]

    def series(self, *extensions: str) -> Iterator[Series]:
        """Yield the unclaimed files with these extensions that are named after pictures."""
        for ending in extensions:
            if ending not in self._series:
                files = self.ending_in(ending)
                self._series[ending] = self.index.series_of(files) if files else []
            for series in self._series[ending]:
                if next(iter(series.pairs.values())).path not in self.claimed:
                    yield series

    def add_series(self, series: Series, labels: dict[str, Companion]) -> None:
        """Claim a series for a format, whose `labels` have one file for each picture."""
        seconds = [each.path for image, each in series.pairs.items() if image in labels]
        self.note(seconds, "Label files for images that have another are left out")
        # Among the label files may lie a list of classes, or of images.
        orphans = [file for file in series.orphans if not suggests_labels(stem(file))]
        orphans = [file for file in orphans if "list" not in words(stem(file))]
        self.note(orphans if series.name else (), "Label files without an image are left out")
        self.claimed.update(orphans)
        labels |= {image: each for image, each in series.pairs.items() if image not in labels}
        self.claimed.update(series.files)

    def loose(self, *extensions: str) -> Iterator[str]:
        """Yield the files that may speak of many pictures. Of very many, those named so."""
        for ending in extensions:
            paired = {file for series in self.series(ending) for file in series.files}
            files = [
                path
                for path in self.ending_in(ending)
                if path not in paired and not _PROSE.match(stem(path))
            ]
            named = spread(list(filter(suggests_labels, files)), _MOST_NAMED_FILES)
            yield from sorted({*named, *spread(files, _MOST_LOOSE_FILES)})

    def head(self, path: str) -> bytes:
        """Give the start of a file to recognise it by, even if it is UTF-16 or unreadable."""
        if path not in self._heads:
            try:
                with self.storage.open(path) as stream:
                    self._heads[path] = stream.read(_HEAD).replace(b"\0", b"").lstrip(_MARKS)
            except OSError:
                self._heads[path] = b""
        return self._heads[path]

    def names_pictures(self, path: str, *, surely: bool = False) -> bool:
        """Whether the start of a file names a picture.

        Unless `surely`, a small number will do, and so will image files that are not here.
        """
        text = fold(self.head(path).decode(errors="surrogateescape"))
        cells = (name.strip() for name in _CELL.findall(text)[:20_000])
        names = {name for each in cells for name in (each, *each.split()[:2])}
        files = {name for name in names if extension(name) in EXTENSIONS}
        if len(files) > 2 and not surely:
            return True
        names = {name for name in names if len(name) > 4 or not surely}
        return any(map(self.index.count, names | set(map(stem, files))))

    def heads(self, series: Series) -> list[bytes]:
        """Give the starts of a few files of a series, leaving out those that are empty."""
        found: list[bytes] = []
        for count in (_PROBED_FILES, _PROBED_FILES**2):  # a set may be mostly background
            found = found or [h for h in map(self.head, spread(series.files, count)) if h.strip()]
        return found

    def note(self, paths: Collection[str], remark: str) -> None:
        """Record something that the user should know about some files."""
        if paths:
            self.notes.append(f"{remark}: {some_of(paths)}")


_MARKS = b"\xef\xbb\xbf\xff\xfe"  # the bytes of byte order marks


def read(storage: Storage, path: str, limit: int = MAX_DOCUMENT) -> bytes:
    """Read a file of labels of at most `limit` bytes."""
    try:
        # Asking for the size of each small remote file would double the requests.
        file = None if storage.is_remote and limit <= MAX_DOCUMENT else storage.stat(path)
        if not (file and file.size > limit) and len(data := storage.read(path)) <= limit:
            return data
    except OSError as error:
        raise DatasetError(f"{storage.describe(path)}: {error.strerror}") from error
    raise DatasetError(f"{storage.describe(path)}: over the limit of {limit >> 20} MiB; split it")


def read_text(storage: Storage, path: str, limit: int = MAX_DOCUMENT) -> str:
    """Read a text file of labels or names."""
    try:
        return read(storage, path, limit).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise DatasetError(f"{storage.describe(path)}: not UTF-8 text; save it as UTF-8") from None


def read_each(
    storage: Storage, function: Callable[[str], Found], paths: Sequence[str]
) -> Iterator[Found]:
    """Call a function that reads a file for each path, many at once if they are remote."""
    if not storage.is_remote:
        yield from map(function, paths)
        return
    with ThreadPoolExecutor(REQUESTS_IN_FLIGHT) as threads:
        for first in range(0, len(paths), 1024):
            yield from threads.map(function, paths[first : first + 1024])
