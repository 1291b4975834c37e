"""Time the headline workloads beside their peers.

A ratio is the fastest peer's time over ours: one thread each, in turns, by the median. The rows
named -threads set two of our threads against one; loader has two workers on each side.
tiny-samples sets a list of Samples with two boxes each against the same list without them.
tars and parquet are set against our loader on loose files, and max-side against it at full size.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from harness.pictures import Pictures, open_pictures
from harness.processor import hold_to_avx2
from harness.results import save
from harness.timing import OURS
from headline import arrays, files, recipes
from headline.contest import Contest


class Workload(NamedTuple):
    must: float | None
    aim: float | None
    prepare: Callable[[Pictures], Contest]


WORKLOADS = {
    "moves": Workload(7, 10, arrays.moves),
    "train": Workload(4.5, 6, partial(arrays.on_photos, recipes.train)),
    "eval": Workload(4.5, 6, partial(arrays.on_photos, recipes.evaluate)),
    "tiny": Workload(35, 60, arrays.tiny),
    "jitter": Workload(4.5, 6, partial(arrays.on_photos, recipes.jitter)),
    "policy": Workload(5, 7, partial(arrays.on_photos, recipes.policy)),
    "detect": Workload(4, 6, arrays.detect),
    "views": Workload(4, 6, arrays.views),
    "jpeg": Workload(1.3, 1.5, files.jpeg),
    "jpeg-cached": Workload(12, 20, partial(files.jpeg, cache=True, cache_as="pixels")),
    "jpeg-tiles": Workload(2.2, 3, partial(files.jpeg, cache=True, cache_as="jpeg")),
    "tars": Workload(1, None, files.tars),
    "parquet": Workload(1, None, files.parquet),
    "max-side": Workload(None, 1.5, partial(files.large_photos, cached=False)),
    "max-side-cached": Workload(None, 30, partial(files.large_photos, cached=True)),
    "thumbnails": Workload(1.25, 1.5, files.thumbnails),
    "camera": Workload(1.3, 1.5, files.camera),
    "train-single": Workload(2.5, 4, partial(arrays.on_photos, recipes.train, single=True)),
    "tiny-single": Workload(4.5, 8, partial(arrays.tiny, single=True)),
    "tiny-samples": Workload(0.5, None, arrays.tiny_samples),
    "train-threads": Workload(1.7, None, arrays.train_threads),
    "jpeg-threads": Workload(1.7, None, files.jpeg_threads),
    "thumbnails-threads": Workload(1.7, None, files.thumbnails_threads),
    "loader": Workload(None, None, files.loader),
}

_HEADINGS = ("workload", "ours µs", "fastest peer", "µs", "ratio", "must", "aim", "meets", "others")
_ROW = "{:<19}{:>9}  {:<22}{:>9}{:>8}{:>6}{:>5}  {:<7}{}"


def measure(name: str, pictures: Pictures, rounds: int) -> dict[str, Any]:
    """One row of the report. Times are microseconds an image."""
    must, aim, prepare = WORKLOADS[name]
    contest = prepare(pictures)
    times = contest.run(rounds)
    peers = dict(sorted(((peer, times[peer]) for peer in contest.peers), key=lambda item: item[1]))
    fastest = next(iter(peers))
    return {
        "name": name,
        "cores": contest.cores,
        "ours": times[OURS],
        "peer": fastest,
        "ratio": peers[fastest] / times[OURS],
        "must": must,
        "aim": aim,
        "peers": peers,
        "by_hand": {way: times[way] for way in contest.by_hand},
    }


def formatted(row: dict[str, Any]) -> str:
    peer, ratio, must, aim = row["peer"], row["ratio"], row["must"], row["aim"]
    others = [f"{name} {time:,.0f}" for name, time in row["peers"].items() if name != peer]
    others += [f"{name} by hand {time:,.0f}" for name, time in row["by_hand"].items()]
    return _ROW.format(
        row["name"],
        f"{row['ours']:,.1f}",
        peer,
        f"{row['peers'][peer]:,.1f}",
        f"{ratio:.2f}×",
        must or "",
        aim or "",
        "aim"
        if aim and ratio >= aim
        else ""
        if not must
        else "must"
        if ratio >= must
        else "MISSED",
        ", ".join(others),
    ).rstrip()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Names: {', '.join(WORKLOADS)}.")
    parser.add_argument("photos", nargs="?", help="a folder of JPEGs; default: made from samples/")
    parser.add_argument("names", nargs="*", help="the workloads to run; default: all")
    parser.add_argument("--rounds", type=int, default=7, help="turns for each side; default: 7")
    parser.add_argument("--json", type=Path, help="also write the results to this file")
    parser.add_argument("--avx2", action="store_true", help="hold every side to AVX2")
    arguments = parser.parse_args()
    if arguments.avx2:
        hold_to_avx2()
    if arguments.photos in WORKLOADS:
        arguments.photos, arguments.names = None, [arguments.photos, *arguments.names]
    if unknown := [name for name in arguments.names if name not in WORKLOADS]:
        parser.error(f"no workload is named {unknown[0]!r}. Choose from {', '.join(WORKLOADS)}.")
    if arguments.rounds < 5:
        parser.error("a median needs --rounds of 5 or more.")
    return arguments


def main() -> None:
    arguments, rows = parse_arguments(), []
    print(_ROW.format(*_HEADINGS))
    with open_pictures(arguments.photos and Path(arguments.photos)) as pictures:
        for name in arguments.names or WORKLOADS:
            rows.append(measure(name, pictures, arguments.rounds))
            print(formatted(rows[-1]), flush=True)
    if arguments.json:
        save(arguments.json, {"workloads": rows})


if __name__ == "__main__":
    main()
