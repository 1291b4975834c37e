"""WebDataset tars. A sample is a row, and each of its fields a column.

A tar is read through once for an index of where its members lie, and then by those places.
"""

import bz2
import gzip
import io
import json
import logging
import lzma
import shutil
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from typing import IO, Any

import numpy as np

from ...datasets.fields import load_json
from ...datasets.formats.tables import as_number
from ...datasets.names import extension
from ...errors import DatasetError, ImageError, PipelineError
from ...images import EXTENSIONS
from ...runner.tars import DamagedTar, Refused, TarSample, extension_of, read_samples
from ...storage import LocalStorage, Storage
from ..columns import Columns, dug, split_name
from ..files import Embedded, Encoded, Identity, Shard
from .base import Cells, Table
from .derived import NoRoom, derived

_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b\x08": gzip, b"BZh": bz2, b"\xfd7z": lzma}
_NUMBERS = (".cls", ".cls2", ".class", ".label", ".id", ".index", ".inx")


class Tar(Table):
    def __init__(self, shard: Shard, folder: str) -> None:
        self.shard, self.name, self.folder = shard, shard.name, folder
        self.is_remote = shard.storage.is_remote
        self._index: dict[str, Any] = {}

    def first(self) -> Mapping[str, Any]:
        with closing(self._samples(self.shard.storage, self.shard.path)) as samples:
            for sample in samples:
                if isinstance(sample, TarSample) and any(map(_is_picture, sample.fields)):
                    return {_name(field): self._value(sample, field) for field in sample.fields}
        return {}

    def open(self, columns: Columns) -> None:
        pictures = columns.pictures
        others = [name for name in columns.labels + columns.placed if name not in pictures]
        self._plain = self._uncompressed()

        def write(file: IO[bytes]) -> None:
            file.write(json.dumps(self._indexed(pictures, others)).encode())

        try:
            self._index = json.loads(derived(self.shard, (pictures, others), write).read_bytes())
        except NoRoom:  # Keeping the index only saves time.
            self._index = self._indexed(pictures, others)
        for problem in self._index["refused"][:3]:
            logging.getLogger("gluonaug").warning(
                "Skipped %s", repr(f"{self.name}: {problem}")[1:-1]
            )

    def values(self, name: str) -> list[Any]:
        values: list[Any] = self._index["values"][name]
        return values

    def cells(self, name: str) -> Cells:
        if name not in self._index["members"]:
            return self.values(name)
        return _Members(self.shard, self._plain, self._index["keys"], self._index["members"][name])

    def keys(self) -> list[str]:
        keys: list[str] = self._index["keys"]
        return keys

    def _uncompressed(self) -> tuple[Storage, str]:
        """A compressed tar can be read only from its start, so it is unpacked once."""
        shard = self.shard
        if extension(shard.path) == ".tar" and shard.storage.is_remote:
            return shard.storage, shard.path  # A look at each of thousands would take long.
        if (module := _DECOMPRESSORS.get(shard.read(0, 3))) is None:
            return shard.storage, shard.path

        def unpack(target: IO[bytes]) -> None:
            try:
                with shard.storage.open(shard.path) as stream, module.open(stream) as content:
                    shutil.copyfileobj(content, target, 1 << 20)
            except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
                raise PipelineError(f"{self.name}: it is damaged or truncated ({error})") from None

        path = derived(shard, "tar", unpack)
        return LocalStorage(str(path.parent)), path.name

    def _samples(self, storage: Storage, path: str, reads: Any = None) -> Any:
        try:
            with storage.open(path) as stream:
                yield from read_samples(stream, reads)
        except DamagedTar as error:
            raise DamagedTar(f"{self.name}: {error}") from None
        except OSError as error:
            raise PipelineError(f"{self.name}: {error.strerror or error}") from error

    def _indexed(self, pictures: list[str], others: list[str]) -> dict[str, Any]:
        """List where the pictures lie, and what the other columns hold."""
        keys, refused = [], []
        members: dict[str, list[Any]] = {name: [] for name in pictures}
        values: dict[str, list[Any]] = {name: [] for name in others}

        def reads(field: str) -> bool:
            return any(split_name(name, [_name(field)])[0] == _name(field) for name in others)

        samples: Iterator[TarSample | Refused] = self._samples(*self._plain, reads)
        for sample in samples:
            if isinstance(sample, Refused):
                refused.append(f"{sample.name}: {sample.reason}")
            elif any(map(_is_picture, sample.fields)):
                keys.append(sample.key)
                for name in pictures:
                    field = _field_for(name, sample, pictures)
                    members[name].append((field, *sample.spans.get(field, (0, 0))))
                row = {_name(f): self._value(sample, f) for f in sample.fields if reads(f)}
                for name in others:
                    value = dug(row, name)
                    if isinstance(value, Encoded | bytes):
                        raise DatasetError(
                            f"{self.name}: the field {name} is no number, text, JSON or .npy "
                            "array, so it cannot be a label. Choose others with columns=."
                        )
                    values[name].append(value.tolist() if hasattr(value, "tolist") else value)
        return {"keys": keys, "members": members, "values": values, "refused": refused}

    def _value(self, sample: TarSample, field: str) -> Any:
        data, ending = sample.fields[field], extension_of(field)
        name = f"{self.name}/{sample.key}{field}"
        try:
            if ending == ".json":
                return load_json(data) if data.strip() else None
            if ending == ".npy":
                return np.load(io.BytesIO(data))
        except (ValueError, EOFError) as error:
            raise DatasetError(f"{name}: {error}") from None
        if _is_picture(field):
            return Embedded(data, name)
        with suppress(UnicodeDecodeError):
            text = data.decode("utf-8-sig").strip()
            return as_number(text) if ending in _NUMBERS else text
        return data


def _name(field: str) -> str:
    return field[1:].lower()


def _is_picture(field: str) -> bool:
    return extension_of(field) in EXTENSIONS


def _field_for(name: str, sample: TarSample, pictures: list[str]) -> str:
    """Where a tar mixes formats, `.png` stands in for `.jpg`, and `.seg.tif` for `.seg.png`."""
    fields = {_name(field): field for field in sample.fields}
    alike = (
        field
        for other, field in fields.items()
        if other.rpartition(".")[0] == name.rpartition(".")[0]
        and other not in pictures
        and _is_picture(field)
    )
    return fields.get(name) or next(alike, f".{name}")


class _Members:
    def __init__(
        self, shard: Shard, plain: tuple[Storage, str], keys: list[str], members: list[Any]
    ) -> None:
        self.shard, (self.storage, self.path) = shard, plain
        self.names = [key + field for key, (field, _, _) in zip(keys, members, strict=True)]
        self.spans = np.array([span for _, *span in members], np.int64)

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, row: int) -> Encoded:
        return Member(self, row)


class Member(Encoded):
    __slots__ = ("_of", "_row")

    def __init__(self, members: _Members, row: int) -> None:
        self._of, self._row = members, row

    def read(self) -> bytes:
        start, size = self._of.spans[self._row].tolist()
        if not start:
            raise ImageError(f"{self}: the tar has no such member")
        try:
            return self._of.storage.read_part(self._of.path, start, size)
        except OSError as error:
            raise ImageError(f"{self}: {error.strerror or error}") from error

    def identify(self) -> Identity:
        shard = self._of.shard
        return f"{shard.address}/{self._of.spans.item(self._row, 0)}", shard.version

    def __str__(self) -> str:
        return f"{self._of.shard.name}/{self._of.names[self._row]}"
