"""The page of commands, from the declarations that `--help` shows."""

from typing import Any

from typer.main import get_command

from gluonaug.pipelines.cli import app

_INTRODUCTION = """\
# Commands

<!-- Written by docs/write_reference.py from the commands' declarations. -->

`gluonaug COMMAND --help` shows the same, and `gluonaug --version` shows the version. For what the
options mean in full, see [Folders](../folders.md), [Labelled datasets](../datasets.md),
[Beyond one machine](../scale.md), [Configs](../yaml.md) and [Previews](../preview.md).
"""


def _is_option(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "option")


def _row(parameter: Any) -> str:
    if not _is_option(parameter):
        return f"| `{parameter.name.upper()}` | {parameter.help} |"
    flags = [*parameter.opts, *parameter.secondary_opts]
    values = (parameter.metavar or "").split("|")
    forms = ", ".join(f"`{f'{flag} {value}'.strip()}`" for flag in flags for value in values)
    has_default = parameter.show_default and parameter.default not in (None, False)
    shown = "on" if parameter.default is True else parameter.default
    return f"| {forms} | {parameter.help}{f' Default: {shown}.' * has_default} |"


def _entry(name: str, command: Any) -> list[str]:
    panels: dict[str, list[str]] = {}
    for each in command.params:
        panel = f"{each.rich_help_panel} option" if each.rich_help_panel else "Argument"
        panels.setdefault(panel, []).append(_row(each))
    tables = [
        "\n".join([f"| {panel} | Meaning |", "| --- | --- |", *rows])
        for panel, rows in panels.items()
    ]
    arguments = [
        each.name.upper() if each.required else f"[{each.name.upper()}]"
        for each in command.params
        if not _is_option(each)
    ]
    usage = " ".join(["gluonaug", name, *arguments, "[OPTIONS]"])
    return [f"## {name}", f"`{usage}`", command.help, *tables]


def page() -> str:
    group: Any = get_command(app)
    entries = [part for each in group.commands.items() for part in _entry(*each)]
    return "\n\n".join([_INTRODUCTION.strip(), *entries]) + "\n"
