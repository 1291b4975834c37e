"""A dataset's files, and how a label file or a mask finds its image."""

import posixpath
from collections.abc import Collection, Iterable
from typing import Any

from ..errors import DatasetError
from ..images import EXTENSIONS
from ..storage import Storage

Files = dict[str, bytes]  # by relative path
Json = dict[str, Any]

IMAGE_FOLDERS = {"images", "image", "imgs", "img", "jpegimages", "img_dir"}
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


def role_folder(path: str, names: Collection[str]) -> int | None:
    """Find which part of a path is the last folder with one of these lower-case names."""
    folders = path.lower().split("/")[:-1]
    return next((i for i in reversed(range(len(folders))) if folders[i] in names), None)


def identity(path: str, names: Collection[str] = IMAGE_FOLDERS) -> str:
    """Give what an image and its labels have in common: the path less role folder and extension.

    >>> identity("train/images/a.jpg"), identity("train/Labels/a.txt", {"labels"})
    ('train/a', 'train/a')
    """
    role = role_folder(path, names)
    parts = posixpath.splitext(path)[0].split("/")
    return "/".join(part for index, part in enumerate(parts) if index != role)


def pair(images: dict[str, str], companions: dict[str, str]) -> dict[str, str]:
    """Match paths by their identities, exactly or else in another letter case."""
    exact = {key: path for path, key in companions.items()}
    taken = set(images.values())
    folded = {key.lower(): path for key, path in exact.items() if key not in taken}
    found = {image: exact.get(key) or folded.get(key.lower()) for image, key in images.items()}
    return {image: path for image, path in found.items() if path}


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
