"""Renew every page that is made from the code: `python docs/write_reference.py`."""

from collections.abc import Callable
from pathlib import Path

from draw_gallery import gallery
from reference_writers import commands, migration, python, steps

DOCS = Path(__file__).parent
PAGES: dict[str, Callable[[], str]] = {
    "reference/steps.md": steps.page,
    "reference/python.md": python.page,
    "reference/commands.md": commands.page,
    "gallery.md": gallery,
    "migration.md": migration.page,
}

if __name__ == "__main__":
    for name, page in PAGES.items():
        (DOCS / name).write_text(page(), "utf-8")
