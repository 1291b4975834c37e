"""Settling the seed, and describing a job so that a later run knows whether it is the same."""

from __future__ import annotations

import inspect
import json
import secrets
from typing import Any

from ... import transforms as T
from ...transforms import support
from ..storage import fingerprint
from .manifest import VERSION, Header, Row
from .report import Watcher


def settle_seed(pipe: T.Compose, latest: Header | None, watcher: Watcher) -> int | None:
    """Return the pipeline's seed, else that of the last run into this output, else a new one."""
    if not pipe.is_random:
        return None
    if pipe.seed is not None:
        return pipe.seed
    if latest and latest["seed"] is not None:
        watcher.note(f"Using seed {latest['seed']}, from the manifest.")
        return latest["seed"]
    seed = secrets.randbelow(2**31)
    watcher.note(f"Chose seed {seed}.")
    return seed


def describe(pipe: T.Compose, input: str, settings: dict[str, Any]) -> Header:
    """Give the manifest's line for a job."""
    try:
        config = T.to_spec(pipe.replace(seed=None, threads=None))
        code = [inspect.getsource(kind) for kind in own_classes(pipe)]
    except (T.TransformError, OSError, TypeError):
        # There is no telling whether a plain function still does the same, so nothing is reused.
        config, code = repr(pipe), [secrets.token_hex()]
    steps = [step for step in support.nested_steps(pipe) if not isinstance(step, T.Compose)]
    if len(steps) > 1 and pipe[0].takes_channels_first:
        # An earlier release took such a pipeline's files for CHW. The mark has them made again.
        code.append("HWC")
    recipe = fingerprint(json.dumps([config, pipe.seed, settings], sort_keys=True), code)
    job = f"{recipe:016x}-{fingerprint(input) >> 31:08x}"
    return Header(
        version=VERSION, job=job, input=input, config=config, seed=pipe.seed, settings=settings
    )


def has_wrong_labels(row: Row, pipe: T.Compose) -> bool:
    """Find the float crops whose labels an earlier release moved as if they were CHW."""
    is_suspect = row.get("drawn", ()) is None and "entry" in row and row["output"].endswith(".npy")
    return is_suspect and not any(isinstance(s, T.ToTensor) for s in support.nested_steps(pipe))


def own_classes(pipe: T.Compose) -> list[type]:
    """Return the classes of the steps that are the user's own."""
    kinds = map(type, support.nested_steps(pipe))
    return [kind for kind in kinds if not kind.__module__.startswith(T.__name__)]
