"""Files that have not been read yet: on their own, in a tar, or in a table's cell."""

import hashlib
import os
import sys
from typing import Any

import numpy as np

from ..errors import ImageError
from ..images import Mode
from ..storage import File, LocalStorage, Storage, open_storage, split_root

Identity = tuple[str, tuple[int, ...]]
"""Where some content is, and what changes when it does."""


class Encoded:
    """An image in some file format. Messages call it by its `str`."""

    __slots__ = ()

    def read(self) -> bytes:
        raise NotImplementedError

    def identify(self) -> Identity | None:
        """Give None if it is out of reach."""
        raise NotImplementedError


class ImageFile(Encoded):
    """`stamps` has what is known of a remote folder's files, so that none is asked about twice."""

    __slots__ = ("_stamps", "path", "storage")

    def __init__(self, storage: Storage, path: str, stamps: dict[str, int] | None = None) -> None:
        self.storage, self.path, self._stamps = storage, path, stamps

    def read(self) -> bytes:
        try:
            return self.storage.read(self.path)
        except OSError as error:
            raise ImageError(f"{self}: {error.strerror or error}") from error

    def identify(self) -> Identity | None:
        storage, path = self.storage, self.path
        stamps = {} if self._stamps is None else self._stamps
        try:
            if isinstance(storage, LocalStorage):
                # Unlike the modification time, the change time cannot be carried over by a copy.
                status = os.stat(address := storage.locate(path))  # noqa: PTH116
                return address, (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            if path not in stamps and (found := storage.stat(path)):
                stamps[path] = found.stamp
        except OSError:
            return None
        return (f"{storage.address}/{path}", (stamps[path],)) if path in stamps else None

    def __str__(self) -> str:
        return self.storage.describe(self.path)


class Shard:
    """A file that holds many samples, as it was when the loader was made."""

    def __init__(self, storage: Storage, file: File) -> None:
        self.storage, self.path, self.size = storage, file.path, file.size
        self.name = storage.describe(file.path)
        identity = ImageFile(storage, file.path, {file.path: file.stamp}).identify()
        self.address, self.version = identity or (self.name, ())

    def read(self, start: int, size: int) -> bytes:
        return self.storage.read_part(self.path, start, size)


class Embedded(Encoded):
    """A file's bytes, which are at hand."""

    __slots__ = ("_content", "_name")

    def __init__(self, content: bytes, name: str) -> None:
        self._content, self._name = content, name

    def read(self) -> bytes:
        return self._content

    def identify(self) -> Identity:
        return f"sha256:{hashlib.sha256(self._content).hexdigest()}", ()

    def __str__(self) -> str:
        return self._name


class Resolver:
    """Turns whatever stands for an image into an `Encoded`, or else into pixels."""

    def __init__(self, mode: Mode) -> None:
        self.mode, self.has_remote = mode, False
        self._folders: dict[str, tuple[Storage, dict[str, int]]] = {}

    def image(self, data: Any, name: str, mode: Mode | None = None) -> Any:
        if isinstance(data, Encoded):
            return data
        if isinstance(data, np.ndarray):
            if data.dtype.kind not in "OU":
                return data
            data = data.tolist()  # pandas holds a list of files so.
        if isinstance(data, dict) and is_stored_image(data):
            data = data["path"] if data.get("bytes") is None else data["bytes"]
        if isinstance(data, str | os.PathLike) and data:
            return self.file(data)
        if isinstance(data, bytes | bytearray | memoryview):
            return Embedded(bytes(data), name)
        if is_missing(data):
            return Embedded(b"", name)  # It fails as an empty file does, and can be skipped.
        if isinstance(data, list | tuple):
            return [self.image(frame, name, mode) for frame in data]
        return _from_pillow(data, mode or self.mode) if is_pillow(data) else data

    def file(self, path: str | os.PathLike[str]) -> ImageFile:
        folder, name = split_root(path)
        if (known := self._folders.get(folder)) is None:
            known = open_storage(folder), {}
            self.has_remote |= known[0].is_remote
            if not ("://" in folder and "?" in folder):  # each signed URL is a folder of its own
                known = self._folders.setdefault(folder, known)
        return ImageFile(known[0], name, known[1])


def is_stored_image(cell: Any) -> bool:
    """Whether this is an image as Hugging Face stores it."""
    return isinstance(cell, dict) and cell.keys() in ({"bytes", "path"}, {"path"}, {"bytes"})


def is_missing(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str | float) and (cell == "" or cell != cell))


def is_pillow(data: Any) -> bool:
    pillow = sys.modules.get("PIL.Image")
    return bool(pillow and isinstance(data, pillow.Image))


def _from_pillow(image: Any, mode: Mode) -> Any:
    """Give a PIL image the channels that its file would be read with."""
    from PIL import Image

    if mode == "mask":
        return np.asarray(image)
    if mode == "keep":
        return image
    if image.mode[0] in "IF":  # deeper than 8 bits, which Pillow's conversions would clip
        return np.asarray(image)[..., None].repeat(3 if mode == "rgb" else 1, 2)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.atleast_3d(np.asarray(image.convert("RGB" if mode == "rgb" else "L")))
