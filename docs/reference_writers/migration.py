"""The tables in migration.md, from the rules of `translate`. The text between them stays."""

import re
from pathlib import Path

from gluonaug.pipelines.translation import TABLES

PAGE = Path(__file__).parents[1] / "migration.md"

_TABLE = re.compile(r"(<!-- write_reference\.py: (\w+) -->\n\n)(?:\|.*\n)*")


def _table(library: str) -> str:
    """Steps for which all is the same share a row."""
    rows: dict[tuple[str, str], list[str]] = {}
    for name, rule in TABLES[library.lower()].items():
        here = ", ".join(f"`{step}`" for step in rule.here.split()) or "Not needed"
        note = f"{rule.note} Only close: {rule.close}.".strip() if rule.close else rule.note
        rows.setdefault((here, note), []).append(name)
    lines = [f"| {', '.join(names)} | {here} | {note} |" for (here, note), names in rows.items()]
    lines = [f"| {library} | Here | Note |", "| --- | --- | --- |", *lines]
    return "".join(f"{line.replace('|  |', '| |')}\n" for line in lines)


def page() -> str:
    return _TABLE.sub(lambda found: found[1] + _table(found[2]), PAGE.read_text("utf-8"))
