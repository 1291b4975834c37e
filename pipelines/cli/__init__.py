"""The `gluonaug` command. Commands import what they need when they run, so `--help` is quick."""

from __future__ import annotations

import atexit
import gc
import sys
from typing import Annotated

import typer

from ... import transforms as T
from ...transforms import support
from ..errors import PipelineError
from . import folders, inspect
from .terminal import say, tolerate_encodings

app = typer.Typer(
    help="Fast, reproducible image transforms for folders and datasets.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (folders.run, folders.convert):  # they explain extra arguments themselves
    app.command(context_settings={"allow_extra_args": True})(command)
app.command()(inspect.check)
app.command()(inspect.preview)
app.command("list")(inspect.list_steps)
app.command()(inspect.schema)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import distributions

        versions = (found.version for found in distributions(name="gluonaug"))
        print("gluonaug", next(versions, "(a checkout that is not installed)"))
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    support.on_compile(say)


def main(arguments: list[str] | None = None) -> None:
    """Run the command line. A mistake of the user's ends it with a message and status 2."""
    gc.freeze()  # going through Numba's objects takes 0.05 s now and then, and 0.3 s on the way out
    atexit.register(gc.freeze)
    tolerate_encodings()
    try:
        # On Windows, Typer would expand a glob even in quotes, into too many arguments.
        app(arguments, prog_name="gluonaug", windows_expand_args=False)
    except (PipelineError, T.TransformError) as error:
        say(str(error), label="Error:", style="bold red")
        sys.exit(2)
