"""Phrases that messages share."""

from collections.abc import Collection


def counted(number: int, noun: str) -> str:
    """Give a number with its noun.

    >>> counted(1, "file"), counted(1200, "file")
    ('1 file', '1,200 files')
    """
    return f"{number:,} {noun}{'s' * (number != 1)}"


def some_of(paths: Collection[str]) -> str:
    """Name the first of some files, and count the others."""
    return min(paths) + (f" and {len(paths) - 1:,} more" if len(paths) > 1 else "")
