"""The commands that only look: `check`, `preview`, `list` and `schema`."""

import itertools
import json
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from ... import transforms as T
from ...transforms import support
from ..errors import PipelineError
from ..messages import counted
from .folders import Depth, Imports, Input, Kind, MaskFill, Masks, Twins
from .terminal import say

Config = Annotated[str, typer.Argument(help="A YAML file, or the name of a ready config.")]


def _count(help: str, most: int, least: int = 1) -> Any:
    return typer.Option(help=help, min=least, max=most, metavar="N")


def check(
    config: Config,
    size: Annotated[str, typer.Option(help="The input's size.", metavar="WxH")] = "640x480",
    channels: Annotated[int, _count("The input's channels.", 4096)] = 3,
    dtype: Annotated[str, typer.Option(help="The input's dtype.", metavar="NAME")] = "uint8",
    compile: Annotated[bool, typer.Option(help="Compile every kernel that it can need.")] = True,
    imports: Imports = None,
) -> None:
    """Find a config's mistakes, show each step's shape and what folds, and compile its kernels."""
    from ..images import MAX_PIXELS
    from ..preview import check, compile_kernels
    from .tables import show_check

    pipe = _load(config, imports)
    sides = re.fullmatch(r"([1-9]\d{0,5})(?:[x×,]([1-9]\d{0,5}))?", size.lower().replace(" ", ""))
    if not sides:
        raise PipelineError(f"--size {size!r} is not valid: give width and height, as in 640x480.")
    shape = int(sides[2] or sides[1]), int(sides[1]), channels
    if shape[0] * shape[1] > MAX_PIXELS:
        raise PipelineError(f"--size {size} is over the limit of {MAX_PIXELS:,} pixels.")
    try:
        dtype = T.Cast(dtype).dtype
    except T.SpecError as error:
        raise PipelineError(str(error).replace("Cast: dtype=", "--dtype ")) from None
    try:
        found = check(pipe, shape, dtype)
    except T.TransformError as error:
        raise PipelineError(
            f"{config}: {error}\nThe input tried was {shape[1]}×{shape[0]} {dtype} with {channels} "
            "channel(s); --size, --dtype and --channels set another."
        ) from None
    show_check(config, pipe, shape, dtype, found)
    if compile:
        compile_kernels(pipe, shape, dtype)


def preview(
    config: Config,
    input: Input,
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", help="Default: a new preview.jpg.", metavar="FILE"),
    ] = None,
    images: Annotated[int, _count("Rows: images, spread over the input.", 100)] = 4,
    draws: Annotated[int, _count("Results for each image.", 100)] = 4,
    steps: Annotated[bool, typer.Option("--steps", help="Show one draw, step by step.")] = False,
    size: Annotated[int, _count("A tile's side in pixels.", 2048, least=64)] = 256,
    seed: Annotated[
        int | None, typer.Option(help="Default: the config's, or a new one.", min=0, metavar="N")
    ] = None,
    dataset: Kind = "auto",
    masks: Masks = None,
    twins: Twins = None,
    depth: Depth = None,
    mask_fill: MaskFill = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the output, unless it is an input.")
    ] = False,
    imports: Imports = None,
) -> None:
    """Write a contact sheet of a few images and what a pipeline makes of them, with labels."""
    options = dict(locals())
    from ..preview import show

    pipe = _load(options.pop("config"), options.pop("imports"))
    names = (Path(f"preview{f'-{n}' * (n > 1)}.jpg") for n in itertools.count(1))
    output = options["output"] = output or str(
        next(n for n in names if overwrite or not n.exists())
    )
    shown = show(pipe, title=Path(config).name, **options)
    parts = [f"{output}: {counted(shown.images, 'image')}"]
    if shown.objects:
        parts.append(
            f"{shown.lost} of {shown.objects} objects lost ({shown.lost / shown.objects:.0%})"
        )
    if shown.seed is not None:
        parts.append(f"seed {shown.seed}")
    say("; ".join(parts) + ".", label="Wrote", style="bold green", stderr=False)


def list_steps(
    name: Annotated[
        str | None, typer.Argument(help="A step or a ready config to show in full.")
    ] = None,
    imports: Imports = None,
) -> None:
    """Describe the steps and the ready configs."""
    from ..config import import_installed_steps, import_steps, ready_configs
    from .tables import show_catalogue, show_config, show_step

    import_installed_steps()
    import_steps(imports or ())
    ready = ready_configs()
    if name is None:
        show_catalogue(ready)
    elif name in ready:
        show_config(ready[name])
    elif step := {n.lower(): c for n, c in T.registry.items()}.get(
        re.sub("[-_]", "", name.lower())
    ):
        show_step(step)
    else:
        hint = support.suggest(name, [*T.registry, *ready]) or " `gluonaug list` shows them all."
        raise PipelineError(f"There is no step or ready config called {name!r}.{hint}")


def schema(imports: Imports = None) -> None:
    """Print a JSON Schema with which editors complete and check configs."""
    from ..config import import_steps, json_schema

    import_steps(imports or ())
    print(json.dumps(json_schema(), indent=1))


def _load(config: str, imports: list[str] | None) -> T.Compose:
    from ..config import import_steps, load

    import_steps(imports or ())
    return load(config)
