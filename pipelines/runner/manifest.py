"""The manifest: which source, job and draw each output came from.

It is JSON Lines. A line with "version" describes a job; every other line is a `Row`.
Runs append to parts of their own (see `journal`), which are merged into the one manifest.
"""

from __future__ import annotations

import contextlib
import json
import sqlite3
import tempfile
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from ..datasets.tree import MANIFEST as MANIFEST
from ..errors import PipelineError
from ..storage import File, Storage
from .naming import fold, split_suffix

VERSION = 1
STATE = ".gluonaug"  # the folder of parts, locks and unfinished files
PART = ".part"

# In place of a copy's number: a source that is written as it is.
PASSED = -1  # because its split is not transformed
ORIGINAL = -2  # beside its copies

_LINES_IN_MEMORY = 256  # a longer manifest is put together in a temporary file
_INSERT = "INSERT OR REPLACE INTO rows VALUES (?, ?, ?, ?, ?, ?, ?)"


class Header(TypedDict):
    """Everything but the source that decides an output's bytes."""

    version: int
    job: str  # RECIPE-INPUT: a hash of config, seed and settings, and one of the input's address
    input: str
    config: Any
    seed: int | None
    settings: dict[str, Any]


class Row(TypedDict):
    """One written file. The last one made for a source and copy has the `stamp`."""

    output: str
    source: str
    job: str
    size: int
    crc32: int
    copy: NotRequired[int]
    key: NotRequired[str]
    drawn: NotRequired[Any]
    stamp: NotRequired[str]  # of the source and its labels
    companions: NotRequired[list[str]]  # its label files, further frames or unpacked members
    view: NotRequired[str]  # what a tile or a view adds to its name
    frame: NotRequired[int]  # the source's frame, for stills after the first
    split: NotRequired[str]  # the split that its source was in
    entry: NotRequired[Any]  # its part of a dataset's annotation file
    members: NotRequired[list[dict[str, Any]]]  # of a tar


def is_result(row: Row) -> bool:
    """Tell the pictures and tars, which a summary counts, from their labels."""
    return "copy" in row


def base_name(row: Row) -> str:
    """Give the name that an output would have if it were no tile or view."""
    if "view" not in row:
        return row["output"]
    start, _, end = row["output"].rpartition(row["view"])
    return start + end


def to_line(record: Header | Row) -> bytes:
    return json.dumps(record).encode() + b"\n"


def _encode(name: str) -> bytes:
    """Take any system's names, even those that are not valid Unicode, whatever the locale here."""
    return name.encode(errors="surrogatepass")


def _decode(name: bytes) -> str:
    return name.decode(errors="surrogatepass")


def outputs_made_from(storage: Storage, manifest: str) -> Iterator[tuple[str, str]]:
    """Yield each output and source, in a manifest inside `storage`, that was made from there."""
    jobs = set()
    damage = OSError, json.JSONDecodeError, UnicodeError, KeyError, TypeError, AttributeError
    with contextlib.suppress(*damage), storage.open(manifest) as stream:
        for record in map(json.loads, stream):
            if "input" in record and storage.is_at(record["input"]):
                jobs.add(record["job"])
            elif "output" in record and record["job"] in jobs:
                yield record["output"], record["source"]


def list_parts(output: Storage) -> list[File]:
    """Return the parts in the order in which they were written."""
    return sorted(file for file in output.walk(STATE, depth=1) if file.path.endswith(PART))


class Manifest:
    """The manifest with all parts applied, indexed in a temporary file to keep memory flat."""

    def __init__(self, output: Storage) -> None:
        self._output = output
        self.jobs: dict[str, Header] = {}
        self.latest: Header | None = None
        self._index = sqlite3.connect("", check_same_thread=False)
        self._index.executescript(
            """
            CREATE TABLE rows (output PRIMARY KEY, stem, source, job, is_result, recorded, line);
            CREATE INDEX by_source ON rows (source);
            CREATE INDEX by_stem ON rows (stem);
            """
        )
        self.parts: list[File] = []
        self.merged: File | None = None
        self.is_empty = True
        self.has_changed = False  # since the merged file was written

    def __enter__(self) -> Manifest:
        try:
            self.catch_up()
        except BaseException:
            self._index.close()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        self._index.close()

    def catch_up(self) -> bool:
        """Read what has been written since the last call; return whether any part was."""
        known, self.parts = set(self.parts), list_parts(self._output)
        fresh = [part for part in self.parts if part not in known]
        merged = self._output.stat(MANIFEST)
        for file in [merged, *self.parts] if merged and merged != self.merged else fresh:
            self._apply(file)
        self.merged = merged
        self.has_changed |= bool(fresh)
        return bool(fresh)

    def add(self, row: Row) -> None:
        self._index.execute(_INSERT, self._columns(row, 0, to_line(row)))
        self.has_changed = True

    def remove(self, output: str) -> None:
        self._index.execute("DELETE FROM rows WHERE output = ?", [_encode(output)])
        self.has_changed = True

    def _apply(self, file: File) -> None:
        self._index.executemany(_INSERT, self._parse(file))

    def _parse(self, file: File) -> Iterator[tuple[object, ...]]:
        with self._output.open(file.path) as stream:
            for number, line in enumerate(stream, 1):
                try:
                    record = json.loads(line)
                    if "version" not in record:
                        yield self._columns(record, file.modified, line.rstrip() + b"\n")
                        continue
                    is_newer = record["version"] > VERSION
                    if not is_newer:
                        self.jobs[record["job"]] = record
                        self.latest = record if number == 1 else self.latest
                except (ValueError, KeyError, TypeError):
                    if not line.endswith(b"\n") or not line.strip(b"\0\r\n "):
                        continue  # cut off by a kill or a power failure; that output is made again
                    raise PipelineError(
                        f"{self._output.describe(file.path)}:{number}: this is not a manifest "
                        "line. Delete the line, or choose another output folder."
                    ) from None
                if is_newer:
                    raise PipelineError(
                        f"{self._output.describe(file.path)} has format version "
                        f"{record['version']}, but this gluonaug reads up to {VERSION}. "
                        "Upgrade gluonaug, or choose another output folder."
                    )

    def _columns(self, row: Row, recorded: int, line: bytes) -> tuple[object, ...]:
        self.is_empty = False
        stem = fold(split_suffix(base_name(row))[0])
        names = map(_encode, (row["output"], stem, row["source"]))
        return (*names, row["job"], is_result(row), recorded, line)

    def rows_of(self, source: str) -> list[tuple[Row, int]]:
        """Return the rows of a source, each with the time by which it had been recorded."""
        if self.is_empty:
            return []
        query = "SELECT line, recorded FROM rows WHERE source = ? ORDER BY output"
        found = self._index.execute(query, [_encode(source)])
        return [(json.loads(line), recorded) for line, recorded in found]

    def taken(self, stem: str, source: str) -> list[str]:
        """Return the outputs of other sources that have this stem, in any letter case."""
        if self.is_empty:
            return []
        query = "SELECT output FROM rows WHERE stem = ? AND source != ?"
        found = self._index.execute(query, [_encode(fold(stem)), _encode(source)])
        return [_decode(output) for (output,) in found]

    def input_of(self, output: str) -> str | None:
        """Return the address of the input folder from which a file was made."""
        query = "SELECT job FROM rows WHERE output = ?"
        found = self._index.execute(query, [_encode(output)]).fetchone()
        return self.jobs[found[0]]["input"] if found and found[0] in self.jobs else None

    def results(self) -> Iterator[tuple[str, str, str]]:
        """Yield each picture or tar with its source and its job."""
        for output, source, job in self._index.execute(
            "SELECT output, source, job FROM rows WHERE is_result ORDER BY output"
        ):
            yield _decode(output), _decode(source), job

    def count_results(self) -> int:
        """Count the pictures and tars."""
        return int(self._index.execute("SELECT total(is_result) FROM rows").fetchone()[0])

    def save(self, latest: Header) -> None:
        """Write the one manifest. Its bytes do not depend on the order in which work was done."""
        used = {job for (job,) in self._index.execute("SELECT DISTINCT job FROM rows")}
        earlier = sorted((used & self.jobs.keys()) - {latest["job"]})
        headers = map(to_line, [latest, *(self.jobs[job] for job in earlier)])
        rows = (line for (line,) in self._index.execute("SELECT line FROM rows ORDER BY output"))
        start = b"".join([*headers, *islice(rows, _LINES_IN_MEMORY)])
        if (following := next(rows, None)) is None:
            self._output.write(MANIFEST, start)
        else:
            with tempfile.TemporaryDirectory() as folder:
                with (staged := Path(folder, MANIFEST)).open("wb") as stream:
                    stream.writelines(chain([start, following], rows))
                self._output.write(MANIFEST, staged)
        self.merged = self._output.stat(MANIFEST)
