"""Settling the seed, and describing a job so that a later run knows whether it is the same."""

from __future__ import annotations

import inspect
import json
import secrets
from collections.abc import Iterator
from typing import Any

from ... import transforms as T
from ..storage import fingerprint
from .manifest import VERSION, Header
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
    recipe = fingerprint(json.dumps([config, pipe.seed, settings], sort_keys=True), code)
    job = f"{recipe:016x}-{fingerprint(input) >> 31:08x}"
    return Header(
        version=VERSION, job=job, input=input, config=config, seed=pipe.seed, settings=settings
    )


def steps_within(value: object) -> Iterator[T.Transform]:
    """Yield a step and all that it holds, however deeply."""
    if isinstance(value, T.Transform):
        yield value
        value = list(value.arguments().values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from steps_within(item)


def own_classes(pipe: T.Compose) -> list[type]:
    """Return the classes of the steps that are the user's own."""
    kinds = map(type, steps_within(pipe))
    return [kind for kind in kinds if not kind.__module__.startswith(T.__name__)]


def stated_seed(pipe: T.Compose) -> int | None:
    """Return the seed of a pipeline, or else of the first one nested in it."""
    seeds = (step.seed for step in steps_within(pipe) if isinstance(step, T.Compose))
    return next((seed for seed in seeds if seed is not None), None)
