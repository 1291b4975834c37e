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
    """Apply a pipeline to every image in `input`, and mirror the tree in `output`.

    Labels follow the pixels, or the job is refused before anything is written. Calling again does
    only what is missing or out of date. A file that cannot be done gives a warning and an entry in
    the summary's `failures`, and the others are still done. A job that cannot start or go on raises
    `PipelineError`.

    - `config`: a pipeline, a YAML file or the name of a ready config.
    - `input`: a folder, a data.yaml, a COCO file, an image, a tar, a glob or a URL.
    - `output`: a folder or a URL. One image may also go to a named file.
    - `seed`: by default the config's, else that of the last run into `output`, else a new one.
    - `copies`: results for each image; one by default.
    - `workers`: the cores to use; all by default. The output does not depend on it.
    - `overwrite`: replace files that this job did not write. Inputs are never replaced.
    - `dry_run`: count what would be written, and write nothing.
    - `watcher`: a `pipelines.runner.Watcher` that is told of the progress.

    How files are written. An option left at None comes from the config's `output:` section.

    - `format`: "jpeg", "png", "webp", "tiff", "avif", "npy" and so on; by default each source's.
    - `quality`: 1 to 100, for lossy formats; high by default.
    - `lossless`: keep every value, or refuse the file.
    - `background`: the colour behind alpha, in a format that has none; white by default.
    - `metadata`: "safe" by default; "all" adds ratings, keywords and captions; "none" keeps only
      what the pixels need.
    - `keep_location`: keep GPS tags and place names, which are otherwise dropped.
    - `keep_dates`: give each local output its source's modification time.
    - `full_decode`: never decode a JPEG at reduced size, however much it is shrunk.
    - `first_frame`: drop further frames and pages.

    Labels:

    - `dataset`: the kind to read, such as "yolo" or "coco". With "none", every image is a picture.
    - `split`: the splits to transform, with commas between, or "all". The others pass through
      unchanged. By default a random pipeline transforms only the training split.
    - `originals`: keep each source beside its copies.
    - `to`: write the objects as "yolo", "coco" or "voc".
    - `images`, `masks`, `depth`, `twins`: the folders or patterns that hold each kind of image.
    - `mask_fill`, `min_visibility`, `box_fit`: as in `Sample`. They win over the config's.

    Large jobs:

    - `pack`: write WebDataset tars of this many source images each.
    - `unpack`: write the members of tars as files.
    - `shard`: do only slice I of N, given as "I/N" or (I, N) and counted from 0.
    - `engine`, `address`: "ray" runs the job on a Ray cluster, by default a local one.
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
    """Convert the images in `input`, and shrink those that do not fit in `max_size`.

    `max_size` is the longer side, or a box as (width, height) or "WxH". "800x" and "x600" limit one
    side. Images keep their aspect ratio and are never enlarged.

    This is `run` with a built-in pipeline. It takes the same `options`, carries labels in the same
    way, and resumes alike. Local outputs get their sources' dates, unless `keep_dates=False`.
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
