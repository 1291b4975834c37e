"""A job whose output is one named file. It keeps no manifest in that file's folder."""

from __future__ import annotations

import os

from ..config import OutputSettings
from ..errors import PipelineError
from ..images import EXTENSIONS, sniff
from ..storage import Location, Storage, open_storage, split_location
from .job import Job, Task
from .naming import Name, copy_tag, split_suffix
from .sources import Sources


def split_output(output: Location) -> tuple[Storage, str]:
    """Give the folder to write in, and the name of the file if the output is called like one."""
    folder, name = split_location(os.fspath(output))
    whole = open_storage(output)
    if split_suffix(name)[1].lower() not in EXTENSIONS or whole.is_folder():
        return whole, ""
    return open_storage(folder), name


def with_format(settings: OutputSettings, name: str, asked_for: str | None) -> OutputSettings:
    """The file's extension chooses the format, over that of a config."""
    format = EXTENSIONS[split_suffix(name)[1].lower()]
    if asked_for and settings.format != format:
        raise PipelineError(f"{name} is no name for a {settings.format} file. Leave --format out.")
    return OutputSettings(**settings.given() | {"format": format})


def without_own_format(settings: OutputSettings, input: Storage, source: str) -> OutputSettings:
    """A source that has the format already need not be compressed again."""
    with input.open(source) as stream:
        is_own = sniff(stream.read(64)) == settings.format
    return OutputSettings(**settings.given() | {"format": None}) if is_own else settings


class _FileName(Name):
    """Keeps the extension as it was given, which is its only exception."""

    def with_suffix(self, suffix: str, part: str = "") -> str:
        (given,) = self.exceptions
        is_alike = EXTENSIONS.get(suffix.lower()) == EXTENSIONS[given.lower()]
        return self.stem + part + (given if is_alike else suffix)


def task_for(job: Job, sources: Sources, source: str, name: str) -> Task:
    stem, suffix = split_suffix(name)
    names: dict[int, Name] = {
        copy: _FileName(stem + copy_tag(copy, job.copies), (suffix,)) for copy in job.copies
    }
    return Task(source, "", names, {}, file=sources.size_and_date([source]))
