"""Turning what went wrong with one file into a line for the report."""

from __future__ import annotations

from ... import transforms as T
from ..errors import PipelineError, StorageError
from .job import Failure, Fatal, Job, check_space
from .pacing import Stopped


def as_failure(job: Job, source: str, error: Exception) -> Failure:
    """Describe a file's error, or raise it again if it ends the whole run."""
    if isinstance(error, Fatal | Stopped):
        raise error
    if isinstance(error, StorageError):
        raise Fatal(f"{error} Then repeat the command to do the rest.") from None
    if isinstance(error, OSError):
        check_space(error, job.output)
        reason = error.strerror or str(error)
    elif isinstance(error, PipelineError | T.TransformError):
        reason = str(error)
    else:  # from a user's own step, say; one odd file must not cost the rest of the job
        reason = f"{type(error).__name__}: {error}"
    name = job.input.describe(source)
    return Failure(source, reason if reason.startswith(f"{name}:") else f"{name}: {reason}")
