"""Draw the headline ratios as a bar chart that reads on a light page and on a dark one."""

import argparse
import math
from html import escape
from pathlib import Path
from typing import Any

from harness.results import load

# A page's theme need not be the system's, so there is one set of colours that suits both.
_TEXT, _BAR, _SLOWER = "#768390", "#2f81f7", "#d1732a"
_WIDTH, _LEFT, _RIGHT, _TOP, _ROW = 720, 110, 200, 36, 24
_OUR_OWN = ("loose files", "full size")
"""These stand where a peer does, but are no other library."""


def chart(rows: list[dict[str, Any]]) -> str:
    """The axis is logarithmic and bars start at 1×, so that twice as fast is always as long."""
    rows = sorted(rows, key=lambda row: -row["ratio"])
    low, high = min(1, rows[-1]["ratio"]), max(2, rows[0]["ratio"])
    bottom = _TOP + _ROW * len(rows)

    def x(ratio: float) -> float:
        return _LEFT + (_WIDTH - _LEFT - _RIGHT) * math.log(ratio / low, high / low)

    title = "Times as fast as the fastest other library, one thread each (log scale)"
    parts = [f"<title>{title}</title>", _text(_LEFT, 18, title, 'font-weight="600"')]
    for tick in (tick for tick in (1, 2, 5, 10, 20, 50, 100) if tick <= high):
        parts.append(
            f'<path d="M{x(tick):.1f} {_TOP - 4}V{bottom}" stroke="{_TEXT}" opacity=".3"/>'
        )
        parts.append(_text(x(tick), bottom + 16, f"{tick}×", 'text-anchor="middle"'))
    for index, row in enumerate(rows):
        ratio, top = row["ratio"], _TOP + _ROW * index
        start, end = sorted((x(1), x(ratio)))
        box = f'x="{start:.1f}" y="{top}" width="{end - start:.1f}" height="16" rx="2"'
        label = f'<tspan font-weight="700">{ratio:.1f}×</tspan> {escape(row["peer"])}'
        parts += [
            _text(_LEFT - 10, top + 13, escape(row["name"]), 'text-anchor="end"'),
            f'<rect {box} fill="{_BAR if ratio >= 1 else _SLOWER}"/>',
            _text(end + 8, top + 13, label),
        ]
    size = f'width="{_WIDTH}" height="{bottom + 24}" viewBox="0 0 {_WIDTH} {bottom + 24}"'
    font = f'font-family="system-ui, sans-serif" font-size="13" fill="{_TEXT}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" role="img" {size} {font}>'
    return "\n".join([head, *parts, "</svg>\n"])


def _text(x: float, y: float, markup: str, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y}" {attributes}>{markup}</text>'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the file that workloads.py --json wrote")
    parser.add_argument("svg", type=Path, help="where the chart goes")
    arguments = parser.parse_args()
    rows = [row for row in load(arguments.results).get("workloads", ()) if row["cores"] == 1]
    rows = [row for row in rows if row["peer"] not in _OUR_OWN]
    rows = [row for row in rows if row["name"] != "tiny-samples"]  # It has no peer but itself.
    if not rows:
        parser.error(f"{arguments.results} holds no one-thread workload.")
    arguments.svg.write_text(chart(rows), encoding="utf-8")


if __name__ == "__main__":
    main()
