"""`run` and `convert`: the arguments of a job, checked before any file is touched."""

from __future__ import annotations

import os
import re
from functools import partial
from typing import Any, Literal, Unpack

import numpy as np

from ... import transforms as T
from ...transforms import support
from ..config import OutputSettings, load
from ..datasets import Choices, Kind, checked_choices
from ..errors import PipelineError
from ..images import Background, Keep
from ..storage import Location
from .journal import Shard
from .one_file import split_output, with_format
from .report import Summary, Watcher
from .session import Engine, Session
from .threads import run_on_threads

MAX_WORKERS = 1024
_LONGEST_SIDE = 10**6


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
    lossless: bool | None = None,
    metadata: Keep | None = None,
    background: Background | None = None,
    keep_location: bool | None = None,
    full_decode: bool | None = None,
    first_frame: bool | None = None,
    keep_dates: bool = False,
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
    Calling again does only what is missing or out of date. One image may go to one named file.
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
        lossless=lossless,
        metadata=metadata,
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
    folder, file = split_output(output)
    return Session(
        pipe=pipe,
        input=input,
        output=folder,
        file=file,
        settings=with_format(settings, file, format) if file else settings,
        engine=_engine(engine, workers, address),
        shard=part,
        overwrite=overwrite,
        dry_run=dry_run,
        pack=pack,
        unpack=unpack,
        dataset_kind=dataset,
        split=split,
        originals=originals,
        keep_dates=keep_dates,
        to=to,
        choices=checked_choices(choices),
        watcher=watcher or Watcher(),
    ).run()


def convert(
    input: Location,
    output: Location,
    *,
    format: str | None = None,
    max_size: int | str | tuple[int, int] | None = None,
    quality: int | None = None,
    workers: int | None = None,
    **options: Any,
) -> Summary:
    """Convert images, shrinking those that do not fit in `max_size`. It never enlarges.

    `max_size` is the longer side, (width, height) or "WxH". Files keep their dates. Takes the
    further `options` of `run`, and carries labels as it does.
    """
    steps = [] if max_size is None else [T.ResizeToFit(_box(max_size), enlarge=False)]
    options = {"format": format, "quality": quality, "keep_dates": True, **options}
    return run(T.Compose(steps), input, output, workers=workers, **options)


def _box(size: Any) -> int | tuple[int, int]:
    """Read a size. As in "800x" and "x600", a side may be left open."""
    if isinstance(size, str):
        if not (found := re.fullmatch(r"(?=.*\d)(\d{0,9})(?:([x×])(\d{0,9}))?", size.lower())):
            raise PipelineError(f"max_size must be a side or WxH, such as 800x600, not {size!r}.")
        width, height = (int(side or _LONGEST_SIDE) for side in (found[1], found[3]))
        size = (width, height) if found[2] else width
    is_pair = isinstance(size, tuple | list) and len(size) == 2
    for side in size if is_pair else [size]:
        _check_count("max_size", 0 if side is None else side, _LONGEST_SIDE)
    return (int(size[0]), int(size[1])) if is_pair else int(size)


def _settings(configured: OutputSettings, **options: Any) -> OutputSettings:
    given = {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in options.items()
        if value is not None
    }
    # An option wins over the config, also where that gives its opposite.
    opposite = "quality" if given.get("lossless") else "lossless" if "quality" in given else ""
    kept = {name: value for name, value in configured.given().items() if name != opposite}
    settings = OutputSettings(**(kept | given))
    if settings.lossless and settings.quality:
        raise PipelineError("lossless and quality are opposites; give only one.")
    if settings.lossless and settings.format == "jpeg":
        raise PipelineError("JPEG is never lossless. Choose png, webp, tiff or avif.")
    return settings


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
