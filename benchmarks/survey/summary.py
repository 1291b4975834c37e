"""The sweep's tables in docs/performance.md, as Markdown."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import geometric_mean

from . import commands
from .cells import Cell
from .entry import ALIASES, NUMPY, SKIPS_LABELS

FLOOR = 0.9
"""Below this ratio a cell counts as lost. Ratios move by about a tenth between runs."""


def show(cells: Sequence[Cell]) -> None:
    raced = [cell for cell in cells if cell.peers]
    if not raced:
        return
    groups = _grouped(raced, lambda cell: cell.group) | {"All": raced}
    _table(
        ("Input", "Cells", "Against the same work", "Against any peer"),
        (
            (
                name,
                f"{len(own):,}",
                *map(_ratio, (mean_against_same_work(own), mean_against_any(own))),
            )
            for name, own in groups.items()
        ),
    )
    lost = sorted((cell for cell in raced if cell.ratio < FLOOR), key=lambda cell: cell.ratio)
    causes = sorted(_grouped(lost, _cause).items(), key=lambda item: -len(item[1]))
    _table(
        ("Cause", f"Cells under {FLOOR}×", "Worst"),
        ((cause, str(len(own)), _described(own[0])) for cause, own in causes),
    )
    _show_convert([cell for cell in raced if cell.name == "gluonaug convert"])


def mean_against_any(cells: Iterable[Cell]) -> float | None:
    return _mean([cell.ratio for cell in cells])


def mean_against_same_work(cells: Iterable[Cell]) -> float | None:
    """Cells in which every peer leaves out some of the work do not count."""
    return _mean([cell.like_for_like for cell in cells if cell.like_for_like])


def _cause(cell: Cell) -> str:
    if cell.group == commands.GROUP:
        return "Start-up"
    if cell.lighter.get(cell.peer) == SKIPS_LABELS:
        return "Labels"
    if cell.lighter.get(cell.peer) == ALIASES:
        return "Antialiasing"
    return "Fixed cost" if cell.peer.startswith(NUMPY) else "The peer's kernel"


def _described(cell: Cell) -> str:
    return f"`{cell.name}`, {cell.form}: {_ratio(cell.ratio)}"


def _show_convert(cells: Sequence[Cell]) -> None:
    """Milliseconds an image."""
    peers = list(cells[0].peers) if cells else []
    times = ([cell.ours, *(cell.peers[peer] for peer in peers)] for cell in cells)
    rows = ([f"{time / 1000:.3g}" for time in row] for row in times)
    _table(
        ("Input", "Ours", *peers),
        ((cell.form, *row) for cell, row in zip(cells, rows, strict=True)),
    )


def _grouped(cells: Iterable[Cell], key: Callable[[Cell], str]) -> dict[str, list[Cell]]:
    groups = defaultdict(list)
    for cell in cells:
        groups[key(cell)].append(cell)
    return dict(groups)


def _mean(ratios: Sequence[float]) -> float | None:
    return geometric_mean(ratios) if ratios else None


def _ratio(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:.2f}×"


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    if body := list(rows):
        print()
        for row in (headings, ["---"] * len(headings), *body):
            print("|", " | ".join(row), "|")
