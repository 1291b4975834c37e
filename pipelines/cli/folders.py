"""The `run` and `convert` commands."""

import signal
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import PipelineError
from .terminal import say, show_summary

if TYPE_CHECKING:
    from ..runner import Summary


def _option(panel: str, help: str, *names: str, metavar: str = "") -> Any:
    return typer.Option(
        *names, help=help, rich_help_panel=panel, metavar=metavar, show_default=False
    )


IMAGES, JOB, LABELS, SCALE = "Images", "Job", "Labels", "Scale"

Input = Annotated[
    str,
    typer.Argument(help="A folder, a data.yaml, a COCO file, an image, a quoted glob or a URL."),
]
Output = Annotated[
    str, typer.Argument(help="The folder, or URL, that mirrors the input; or one image's new file.")
]
Imports = Annotated[
    list[str] | None,
    typer.Option("--import", metavar="MODULE", help="A module or .py file with your own steps."),
]
Format = Annotated[
    str | None,
    _option(IMAGES, "jpeg, png, webp, tiff, avif, npy... Default: each source's.", metavar="NAME"),
]
Quality = Annotated[int | None, _option(IMAGES, "1 to 100. Default: high.", metavar="Q")]
Lossless = Annotated[bool, _option(IMAGES, "Keep every value, or refuse the file.", "--lossless")]
Metadata = Annotated[
    str | None,
    _option(
        IMAGES, "safe (default); all adds ratings, keywords and captions; none.", metavar="WHICH"
    ),
]
Background = Annotated[
    str | None,
    _option(IMAGES, "Behind alpha, where the format has none. Default: white.", metavar="COLOUR"),
]
KeepLocation = Annotated[bool, _option(IMAGES, "Keep GPS tags and place names.", "--keep-location")]
FullDecode = Annotated[
    bool, _option(IMAGES, "Never decode JPEGs at reduced size.", "--full-decode")
]
FirstFrame = Annotated[bool, _option(IMAGES, "Drop further frames and pages.", "--first-frame")]
Workers = Annotated[int | None, _option(JOB, "Cores to use. Default: all.", metavar="N")]
Overwrite = Annotated[
    bool, _option(JOB, "Replace files that this job did not write.", "--overwrite")
]
DryRun = Annotated[bool, _option(JOB, "Show what would be written.", "--dry-run")]
Kind = Annotated[
    str,
    _option(
        LABELS, "auto (default), yolo, coco, voc, labelme, masks, table or none.", metavar="KIND"
    ),
]
Split = Annotated[
    str | None,
    _option(
        LABELS, "Splits to transform, or all. Default: train if the pipeline draws.", metavar="NAME"
    ),
]
To = Annotated[str | None, _option(LABELS, "Write labels as yolo, coco or voc.", metavar="FORMAT")]
Images = Annotated[list[str] | None, _option(LABELS, "The folder of pictures.", metavar="DIR")]
Masks = Annotated[list[str] | None, _option(LABELS, "A folder of masks.", metavar="DIR")]
Twins = Annotated[
    list[str] | None, _option(LABELS, "A folder of pictures that share the draw.", metavar="DIR")
]
Depth = Annotated[list[str] | None, _option(LABELS, "A folder of depth maps.", metavar="DIR")]
MaskFill = Annotated[int | None, _option(LABELS, "Masks' value on added borders.", metavar="N")]
Shard = Annotated[str | None, _option(SCALE, "Do slice I (from 0) of N.", metavar="I/N")]
Engine = Annotated[str, _option(SCALE, "threads (default) or ray.", metavar="NAME")]
Address = Annotated[
    str | None,
    _option(SCALE, "A Ray cluster. Default: RAY_ADDRESS, or a local Ray.", metavar="HOST:PORT"),
]
Pack = Annotated[int | None, _option(SCALE, "Write tars of N source images each.", metavar="N")]
Unpack = Annotated[bool, _option(SCALE, "Write the members of tars as files.", "--unpack")]


def run(
    context: typer.Context,
    config: Annotated[str, typer.Argument(help="A YAML file, or the name of a ready config.")],
    input: Input,
    output: Output,
    imports: Imports = None,
    seed: Annotated[
        int | None, _option(JOB, "Default: the config's, the manifest's or a new one.", metavar="N")
    ] = None,
    copies: Annotated[int | None, _option(JOB, "Results for each image.", metavar="N")] = None,
    workers: Workers = None,
    overwrite: Overwrite = False,
    dry_run: DryRun = False,
    format: Format = None,
    quality: Quality = None,
    lossless: Lossless = False,
    background: Background = None,
    metadata: Metadata = None,
    keep_location: KeepLocation = False,
    full_decode: FullDecode = False,
    first_frame: FirstFrame = False,
    dataset: Kind = "auto",
    split: Split = None,
    originals: Annotated[
        bool, _option(LABELS, "Keep each source beside its copies.", "--originals")
    ] = False,
    to: To = None,
    images: Images = None,
    masks: Masks = None,
    twins: Twins = None,
    depth: Depth = None,
    mask_fill: MaskFill = None,
    min_visibility: Annotated[
        float | None,
        _option(LABELS, "The share of an object that must stay in view.", metavar="SHARE"),
    ] = None,
    box_fit: Annotated[
        str | None, _option(LABELS, "Fit turned boxes to corners or ellipse.", metavar="SHAPE")
    ] = None,
    shard: Shard = None,
    engine: Engine = "threads",
    address: Address = None,
    pack: Pack = None,
    unpack: Unpack = False,
) -> None:
    """Apply a pipeline to a folder of images, with their labels. Repeat it to resume."""
    options = dict(locals())
    from .. import runner
    from ..config import import_steps

    import_steps(options.pop("imports") or ())
    _carry_out(runner.run, options)


def convert(
    context: typer.Context,
    input: Input,
    output: Output,
    format: Format = None,
    max_size: Annotated[
        str | None,
        _option(IMAGES, "Shrink to fit this side or box. Never enlarges.", metavar="N|WxH"),
    ] = None,
    quality: Quality = None,
    lossless: Lossless = False,
    background: Background = None,
    metadata: Metadata = None,
    keep_location: KeepLocation = False,
    full_decode: FullDecode = False,
    first_frame: FirstFrame = False,
    workers: Workers = None,
    overwrite: Overwrite = False,
    dry_run: DryRun = False,
    dataset: Kind = "auto",
    split: Split = None,
    to: To = None,
    images: Images = None,
    masks: Masks = None,
    twins: Twins = None,
    depth: Depth = None,
    shard: Shard = None,
    engine: Engine = "threads",
    address: Address = None,
    pack: Pack = None,
    unpack: Unpack = False,
) -> None:
    """Convert or shrink a folder of images, with their labels. Repeat it to resume."""
    options = dict(locals())
    from .. import runner

    _carry_out(runner.convert, options)


def _carry_out(command: Callable[..., "Summary"], options: dict[str, Any]) -> None:
    from ..storage import open_storage
    from .progress import Display

    if options.pop("context").args:
        raise PipelineError('Too many paths. Give one input and one output; quote a glob: "*.jpg".')
    # A flag that is not given leaves the choice to the config.
    given = {name: value for name, value in options.items() if value is not False}
    # Schedulers end a job with SIGTERM; take it as Ctrl-C, so that finished work is recorded.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with Display() as display:
            summary = command(**given, watcher=display)
    except KeyboardInterrupt:
        say("Repeat the command to do the rest.", label="Interrupted.", style="bold yellow")
        raise typer.Exit(130) from None
    finally:
        signal.signal(signal.SIGTERM, previous)
    show_summary(summary, open_storage(options["output"]).name, options["dry_run"])
    if not summary.ok:
        raise typer.Exit(1)
