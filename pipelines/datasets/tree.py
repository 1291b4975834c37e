"""A dataset's files, and how a label file or a mask finds its image."""

import posixpath
import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from ..errors import DatasetError
from ..images import EXTENSIONS
from ..storage import Storage

Files = dict[str, bytes]  # by relative path
Json = dict[str, Any]

IMAGE_FOLDERS = {
    *("images", "image", "imgs", "img", "img_dir", "photos", "frames"),
    *("jpegimages", "leftimg8bit"),
}
_SPLIT = "(?:training|train|validation|valid|val|test)"
_SPLIT_AFFIX = re.compile(f"^{_SPLIT}[_-]?|[_-]{_SPLIT}$")
_MAX_FILE_SIZE = 2**32


def stem(path: str) -> str:
    """Give a file's name without folder or extension."""
    return posixpath.splitext(posixpath.basename(path))[0]


def extension(path: str) -> str:
    """Give a file's extension in lower case."""
    return posixpath.splitext(path)[1].lower()


def beside(path: str, name: str) -> str:
    """Give the path of the file `name` in the folder of `path`."""
    return posixpath.join(posixpath.dirname(path), name)


def fold(name: str) -> str:
    """Let names match whatever their letter case, and however their accents are stored."""
    return unicodedata.normalize("NFC", name).lower()


class Role(NamedTuple):
    """The folder in a path that says what a file is, such as `masks` or `train_masks`."""

    before: str
    name: str  # in lower case
    split: str
    after: str


def find_role(path: str, names: Collection[str]) -> Role | None:
    """Find the last folder of a path that has one of these roles."""
    parts = path.split("/")
    for index in reversed(range(len(parts) - 1)):
        folder = parts[index].lower()
        affix = _SPLIT_AFFIX.search(folder)
        name, split = (
            (folder.replace(affix[0], ""), affix[0].strip("_-")) if affix else (folder, "")
        )
        if name in names:
            return Role("/".join(parts[:index]), name, split, "/".join(parts[index + 1 :]))
    return None


def identity(path: str, names: Collection[str] = IMAGE_FOLDERS) -> str:
    """Give what an image and its labels have in common: the path less role and extension.

    >>> identity("train/images/a.jpg"), identity("train_Labels/a.txt", {"labels"})
    ('train/a', 'train/a')
    """
    path = posixpath.splitext(path)[0]
    role = find_role(path, names)
    return posixpath.join(role.before, role.split, role.after) if role else path


def pair(images: dict[str, str], companions: dict[str, str]) -> dict[str, str]:
    """Match paths by their identities, exactly or else folded."""
    exact = {key: path for path, key in companions.items()}
    taken = set(images.values())
    folded = {fold(key): path for key, path in exact.items() if key not in taken}
    found = {image: exact.get(key) or folded.get(fold(key)) for image, key in images.items()}
    return {image: path for image, path in found.items() if path}


def splits_called(name: str | None, splits: Collection[str]) -> list[str]:
    """Find a split by its name, or else all that have it as a word.

    >>> splits_called("train", ["instances_train2017", "instances_val2017"])
    ['instances_train2017']
    """
    exact = [split for split in splits if split == name]
    return exact or [split for split in splits if name in re.findall("[a-z]+", split.lower())]


class Tree:
    """The files under a root. `images` shrinks as masks and unlabelled images are told apart."""

    def __init__(self, storage: Storage, paths: Iterable[str]) -> None:
        self.storage = storage
        self.paths = sorted(paths)
        self.images = [path for path in self.paths if extension(path) in EXTENSIONS]
        self.notes: list[str] = []

    def ending_in(self, *extensions: str) -> list[str]:
        """List the files with one of these extensions."""
        return [path for path in self.paths if path.lower().endswith(extensions)]

    def note(self, paths: Collection[str], remark: str) -> None:
        """Record something that the user should know about some files."""
        if paths:
            more = f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""
            self.notes.append(f"{remark}: {min(paths)}{more}")


def read(storage: Storage, path: str, limit: int = _MAX_FILE_SIZE) -> bytes:
    """Read a file of labels of at most `limit` bytes."""
    try:
        data = storage.read(path)
    except OSError as error:
        raise DatasetError(f"{storage.describe(path)}: {error.strerror}") from error
    if len(data) > limit:
        raise DatasetError(f"{storage.describe(path)}: over the limit of {limit >> 20} MiB")
    return data


def read_text(storage: Storage, path: str, limit: int = 2**28) -> str:
    """Read a text file of labels or names."""
    try:
        return read(storage, path, limit).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise DatasetError(f"{storage.describe(path)}: not UTF-8 text; save it as UTF-8") from None
