"""Reading and writing tars of samples, in WebDataset's layout."""

from __future__ import annotations

import io
import posixpath
import tarfile
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

from ..errors import PipelineError
from ..storage import is_hidden

MAX_SAMPLE_BYTES = 4 << 30

_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


class TarSample(NamedTuple):
    """Neighbouring members that share a key: `a/1.jpg` and `a/1.cls` have the key `a/1`."""

    key: str
    fields: dict[str, bytes]  # by the rest of the member's name, such as ".cls" or ".seg.png"
    spans: dict[str, tuple[int, int]]  # the offset and size of each, in the uncompressed tar


class Refused(NamedTuple):
    """A member that must not be used."""

    name: str
    reason: str


class DamagedTar(PipelineError):
    """A tar cannot be read to its end."""


def is_tar(path: str) -> bool:
    return path.lower().endswith(_SUFFIXES)


def split_field(field: str) -> tuple[str, str]:
    """Split off a field's extension, which may be all of it.

    >>> split_field(".seg.png"), split_field(".JPG")
    (('.seg', '.png'), ('', '.JPG'))
    """
    start, dot, ending = field.rpartition(".")
    return start, dot + ending


def extension_of(field: str) -> str:
    return split_field(field)[1].lower()


class _StrictHeader(tarfile.TarInfo):
    """tarfile takes a missing or damaged header for the end of the archive, losing the rest."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":  # the blocks of zeros at a proper end
                raise
            raise tarfile.ReadError(str(error)) from None


def read_samples(
    stream: IO[bytes], reads: Callable[[str], bool] | None = None
) -> Iterator[TarSample | Refused]:
    """Go through a tar once, front to back, so that it can come straight from the network.

    With `reads`, the fields that it rejects are left empty. The tar must then be uncompressed.
    """
    mode: Any = "r:" if reads and stream.seekable() else "r|*"
    try:
        with tarfile.open(fileobj=stream, mode=mode, tarinfo=_StrictHeader) as archive:
            yield from _group(archive, reads)
    except tarfile.TarError as error:
        raise DamagedTar(f"the tar is damaged or truncated ({error})") from None


def _group(
    archive: tarfile.TarFile, reads: Callable[[str], bool] | None
) -> Iterator[TarSample | Refused]:
    sample = TarSample("", {}, {})
    for member in archive:
        parts = [part for part in member.name.split("/") if part not in ("", ".")]
        name = "/".join(parts)
        if member.isdir():
            continue
        if member.name.startswith("/") or ".." in parts or "\\" in name:
            yield Refused(member.name, "this name could lead outside the output folder")
        elif is_hidden(name):
            continue
        elif not member.isfile():
            yield Refused(name, "links and devices in a tar are not followed")
        else:
            folder, file = posixpath.split(name)
            key = posixpath.join(folder, file.partition(".")[0])
            field = name[len(key) :]
            if sample.fields and (key != sample.key or field in sample.fields):
                yield sample
                sample = TarSample("", {}, {})
            if member.size + sum(map(len, sample.fields.values())) > MAX_SAMPLE_BYTES:
                raise DamagedTar(f"the sample {key} is over {MAX_SAMPLE_BYTES >> 30} GiB")
            content = archive.extractfile(member) if not reads or reads(field) else None
            fields = sample.fields | {field: content.read() if content else b""}
            spans = sample.spans | {field: (member.offset_data, member.size)}
            sample = TarSample(key, fields, spans)
    if sample.fields:
        yield sample


def add_member(archive: tarfile.TarFile, name: str, data: bytes) -> None:
    """Append a file with no time or owner, so that a tar's bytes follow from its content."""
    member = tarfile.TarInfo(name)
    member.size = len(data)
    archive.addfile(member, io.BytesIO(data))
