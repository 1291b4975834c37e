"""Print and store what the sweep found."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from .cells import Cell
from .scaling import Growth
from .summary import FLOOR, mean_against_any, mean_against_same_work

_ROW = "{:>8}  {:<24}{:<30}{:>11}{:>11}  {:<29}{}"


def show_cells(cells: Sequence[Cell], best_shown: float) -> None:
    """The worst come last, where the eye lands."""
    raced = sorted((cell for cell in cells if cell.peers), key=lambda cell: -cell.ratio)
    if fine := [cell for cell in raced if FLOOR <= cell.ratio <= best_shown]:
        _table(fine)
    alone: dict[str, list[str]] = defaultdict(list)
    for cell in cells:
        if not cell.peers:
            alone[cell.name].append(f"{cell.form} ({cell.ours:,.0f} µs)")
    show_list("No peer", {name: "; ".join(forms) for name, forms in alone.items()})
    unlike = {cell.name: ", ".join(cell.unlike) for cell in cells if cell.unlike}
    show_list("Peers that count, but give other pixels", unlike)
    slow = [cell for cell in raced if cell.ratio < FLOOR]
    excused = [cell for cell in slow if (cell.like_for_like or FLOOR) >= FLOOR]
    if excused:
        print(f"\nUnder {FLOOR}×, but only beside a peer that does less work:")
        _table(excused)
    if unexcused := [cell for cell in slow if cell not in excused]:
        print(f"\nUnder {FLOOR}×:")
        _table(unexcused)


def show_growths(growths: Sequence[Growth]) -> None:
    row = "{:<27}{:<8}{:>7}{:>8}{:>12}  {}"
    print(row.format("step", "10×", "time", "memory", "in copies", "").rstrip())
    for growth in sorted(growths, key=lambda growth: (not growth.ok, growth.time)):
        figures = (f"{figure:.1f}×" for figure in (growth.time, growth.memory, growth.copies))
        print(row.format(growth.name, growth.of, *figures, "" if growth.ok else "OVER").rstrip())
    print("\nin copies: the large input's time over that of a plain copy of it.")
    over = [growth for growth in growths if not growth.ok]
    print(f"{len(over)} of {len(growths)} grow by more than about ten times.")
    if growths:
        print(f"Memory grows by at most {max(growth.memory for growth in growths):.1f}×.")
    if over:
        print(f"Their time grows by at most {max(growth.time for growth in over):.0f}×.")


def show_list(title: str, lines: Mapping[str, str]) -> None:
    if lines:
        print(f"\n{title}:", *(f"  {name}: {text}" for name, text in lines.items()), sep="\n")


def stored_cells(cells: Sequence[Cell]) -> dict[str, Any]:
    raced = sorted((cell for cell in cells if cell.peers), key=lambda cell: cell.ratio)
    return {
        "geometric_mean": mean_against_any(raced),
        "like_for_like": mean_against_same_work(raced),
        "cells": [
            asdict(cell)
            | {"peer": cell.peer, "ratio": cell.ratio, "like_for_like": cell.like_for_like}
            for cell in raced
        ],
        "no_peer": [asdict(cell) for cell in cells if not cell.peers],
    }


def _table(cells: Iterable[Cell]) -> None:
    print(_ROW.format("ratio", "step", "form", "ours µs", "peer µs", "peer", "note"))
    for cell in cells:
        notes = [cell.lighter[cell.peer]] if cell.peer in cell.lighter else []
        if notes and cell.like_for_like:
            notes.append(f"{cell.like_for_like:.2f}× like for like")
        if cell.rough:
            notes.append("few draws")
        times = f"{cell.ours:,.1f}", f"{cell.peers[cell.peer]:,.1f}"
        parts = f"{cell.ratio:.2f}×", cell.name, cell.form, *times, cell.peer, "; ".join(notes)
        print(_ROW.format(*parts).rstrip())
