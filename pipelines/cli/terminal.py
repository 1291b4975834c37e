"""Showing a run in a terminal. File names are shown as they are, never as markup or controls."""

from __future__ import annotations

import codecs
import functools
import io
import sys
import time
from collections import Counter
from typing import TYPE_CHECKING

from ..messages import counted

if TYPE_CHECKING:
    from rich.console import Console

    from ..runner import Summary


# Our own signs, for a stream that lacks them.
_PLAIN = dict(zip("×–·…│╮╯²", "x--.|\\/2", strict=True)) | {"≥": ">=", "≤": "<="}


def tolerate_encodings() -> None:
    """Spell out what the standard streams cannot encode. Windows redirects them as cp1252, say."""
    codecs.register_error("gluonaug", _spell_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="gluonaug")


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end]
    return "".join(_PLAIN.get(c) or ascii(c)[1:-1] for c in lacking), error.end


def printable(text: str) -> str:
    r"""Spell out control characters, and bytes of a file name that are not text.

    >>> print(printable("a\x1b[31m.png"))
    a\x1b[31m.png
    """
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


@functools.cache
def console(stderr: bool) -> Console:
    from rich.console import Console

    return Console(stderr=stderr, soft_wrap=True, highlight=False)


def say(text: str, *, label: str = "", style: str = "", stderr: bool = True) -> None:
    """Print plain text after a styled label."""
    from rich.text import Text

    lines = "\n".join(map(printable, text.split("\n")))
    console(stderr).print(Text.assemble((label, style), " " if label else "", lines))


def show_summary(summary: Summary, output: str, dry_run: bool) -> None:
    """Print the outcome on standard output."""
    from rich.filesize import decimal

    count = counted(summary.written, "file")
    parts = [
        f"{count} to {printable(output)}" + ("" if dry_run else f" in {_span(summary.seconds)}")
    ]
    if summary.bytes_before and summary.bytes_after:
        parts.append(f"{decimal(summary.bytes_before)} became {decimal(summary.bytes_after)}")
    if summary.passed:
        parts.append(f"{summary.passed:,} of them passed through")
    if summary.objects or summary.lost:
        lost = f" ({summary.lost:,} lost)" * bool(summary.lost)
        parts.append(counted(summary.objects, "object") + lost)
    if summary.up_to_date:
        parts.append(f"{summary.up_to_date:,} up to date")
    if summary.skipped:
        parts.append(f"{summary.skipped.total():,} skipped ({_breakdown(summary.skipped)})")
    if summary.failures:
        parts.append(f"{len(summary.failures):,} failed")
    if summary.seed is not None:
        parts.append(f"seed {summary.seed}")
    label, style = "Would write" if dry_run else "Wrote", "bold green" if summary.ok else "bold red"
    say("; ".join(parts) + ".", label=label, style=style, stderr=False)
    for text, times in summary.notes.items():
        say(f"{printable(text)}: {times:,}", label="Note:", style="yellow", stderr=False)
    if summary.undescribed:
        text = (
            "these images of earlier jobs are not described by this dataset's labels. Delete them:"
        )
        names = "".join(f"\n  {printable(path)}" for path in summary.undescribed)
        say(text + names, label="Note:", style="yellow", stderr=False)


def _breakdown(counts: Counter[str]) -> str:
    common = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    shown = [f"{count:,} {printable(reason)}" for reason, count in common[:4]]
    return ", ".join(shown + ["..."] * (len(common) > 4))


def _span(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s"
    return f"{int(seconds // 3600)}:{time.strftime('%M:%S', time.gmtime(seconds))}"
