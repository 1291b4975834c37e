"""`run` and `convert`: the arguments of a job, checked before any file is touched."""

from __future__ import annotations

import os
from functools import partial
from typing import Any, Literal, Unpack

import numpy as np

from ... import transforms as T
from ...transforms import support
from ..config import OutputSettings, load
from ..datasets import Choices, Kind, checked_choices
from ..errors import PipelineError
from ..images import Background
from ..storage import Location, open_storage
from .journal import Shard
from .report import Summary, Watcher
from .session import Engine, Session
from .threads import run_on_threads

MAX_WORKERS = 1024


def run(
    config: T.Transform | Location,
    input: Location,
    output: Location,
    *,
    seed: int | None = None,
    copies: int | None = None,
    workers: int | None = None,
    format: str | None = None,
    quality: int | None = None,
    background: Background | None = None,
    keep_location: bool | None = None,
    full_decode: bool | None = None,
    first_frame: bool | None = None,
    overwrite: bool = False,
    dry_run: bool = False,
    dataset: Kind = "auto",
    split: str | None = None,
    originals: bool = False,
    to: str | None = None,
    pack: int | None = None,
    unpack: bool = False,
    shard: str | tuple[int, int] | None = None,
    engine: Literal["threads", "ray"] = "threads",
    address: str | None = None,
    watcher: Watcher | None = None,
    **choices: Unpack[Choices],
) -> Summary:
    """Apply a pipeline to every image in a folder, dataset, file or glob, mirroring it in `output`.

    `config` is a pipeline, a YAML file or the name of a ready config. The other arguments are the
    options of `gluonaug run`; those left at None come from the config. A file that cannot be done
    gives a warning and an entry in the summary's `failures`, and the others are still done.
    Calling again does only what is missing or out of date.
    """
    if not isinstance(config, T.Transform | str | os.PathLike):
        raise PipelineError(
            f"config is a {type(config).__name__}; give a Compose, a YAML file or a ready config."
        )
    steps = config if isinstance(config, T.Transform) else load(config)
    settings = _settings(
        getattr(steps, "output", OutputSettings()),
        format=format,
        quality=quality,
        copies=copies,
        background=background,
        keep_location=keep_location,
        full_decode=full_decode,
        first_frame=first_frame,
    )
    part = Shard.parse(shard)
    pipe = _pipeline(steps, seed, is_sharded=shard is not None)
    _check_count("pack", pack, 10**6)
    if pack and unpack:
        raise PipelineError("pack and unpack are opposites; give only one.")
    if not (os.fspath(input) and os.fspath(output)):  # an unset shell variable, not "here"
        raise PipelineError("The input or the output is an empty string; give a folder.")
    return Session(
        pipe=pipe,
        input=input,
        output=open_storage(output),
        settings=settings,
        engine=_engine(engine, workers, address),
        shard=part,
        overwrite=overwrite,
        dry_run=dry_run,
        pack=pack,
        unpack=unpack,
        dataset_kind=dataset,
        split=split,
        originals=originals,
        to=to,
        choices=checked_choices(choices),
        watcher=watcher or Watcher(),
    ).run()


def convert(
    input: Location,
    output: Location,
    *,
    format: str | None = None,
    max_size: int | None = None,
    quality: int | None = None,
    workers: int | None = None,
    **options: Any,
) -> Summary:
    """Convert images, shrinking those whose longer side is over `max_size`. It never enlarges.

    Takes the further `options` of `run`, and carries labels as it does.
    """
    _check_count("max_size", max_size, 10**6)
    steps = [] if max_size is None else [T.ResizeToFit(max_size, enlarge=False)]
    options = {"format": format, "quality": quality, **options}
    return run(T.Compose(steps), input, output, workers=workers, **options)


def _settings(configured: OutputSettings, **options: Any) -> OutputSettings:
    given = {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in options.items()
        if value is not None
    }
    return OutputSettings(**(configured.given() | given))


def _pipeline(steps: T.Transform, seed: int | None, is_sharded: bool) -> T.Compose:
    arguments = steps.arguments() if isinstance(steps, T.Compose) else {"transforms": [steps]}
    arguments = {name: arguments[name] for name in arguments.keys() & T.Compose.parameters()}
    pipe = T.Compose(**arguments)
    pipe = pipe.replace(seed=support.setting_of(pipe, "seed") if seed is None else seed)
    if pipe.mixes:
        raise PipelineError(
            "This pipeline mixes samples with each other, but a folder is done one file at a time. "
            "Take the mixing steps out, or use pipelines.Loader."
        )
    if is_sharded and pipe.is_random and pipe.seed is None:
        raise PipelineError(
            "The shards of a random pipeline must agree on a seed. Give each the same --seed, "
            "or put `seed:` in the config."
        )
    return pipe


def _engine(name: str, workers: int | None, address: str | None) -> Engine:
    _check_count("workers", workers, MAX_WORKERS)
    if name == "ray":
        from .ray_engine import require_ray, run_on_ray

        require_ray()
        return partial(run_on_ray, workers=workers, address=address)
    if name != "threads":
        raise PipelineError(f"Unknown engine {name!r}. The engines are threads and ray.")
    if address:
        raise PipelineError("--address is that of a Ray cluster; add --engine ray.")
    return partial(run_on_threads, workers=workers or support.cpu_count())


def _check_count(name: str, value: object, limit: int) -> None:
    if value is not None and not (hasattr(value, "__index__") and 1 <= value.__index__() <= limit):
        raise PipelineError(f"{name} must be a whole number from 1 to {limit:,}, not {value!r}.")
