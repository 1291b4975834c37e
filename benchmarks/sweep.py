"""Time every transform and command beside the fastest peer that does the same work.

A ratio is that peer's time over ours, on one core. `sweep.py scaling` checks instead that ten times
the pixels, or the batch, costs about ten times the time and memory.
"""

import argparse
import math
import sys
import warnings
from collections.abc import Iterable
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from harness.pictures import Pictures, open_pictures
from harness.processor import hold_to_avx2
from harness.results import save
from harness.timing import cores, settle
from survey import cells, commands, forms, report, scaling, summary
from survey.entries import entries

from gluonaug import transforms as T
from gluonaug.transforms import support


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "names",
        nargs="*",
        help="steps, commands or patterns, `commands`, or a family such as crops",
    )
    add("--photos", type=Path, help="a folder of JPEGs; default: pictures made from samples/")
    add("--size", nargs="+", choices=forms.SIZES, default=forms.SIZES)
    add("--dtype", nargs="+", choices=forms.DTYPES, default=forms.DTYPES)
    add("--channels", nargs="+", type=int, choices=forms.CHANNELS, default=forms.CHANNELS)
    add("--batch", action=argparse.BooleanOptionalAction, help="only batches, or none")
    add("--labels", action=argparse.BooleanOptionalAction, help="only with labels, or without")
    add("--every-form", action="store_true", help="all combinations, not one change at a time")
    add("--budget", type=float, default=0.05, help="seconds for each cell; default: 0.05")
    add("--under", type=float, default=math.inf, help="print only the cells up to this ratio")
    add("--json", type=Path, help="also write the results to this file")
    add("--avx2", action="store_true", help="hold every side to AVX2")
    arguments = parser.parse_args()
    if arguments.avx2:
        hold_to_avx2()
    arguments.scaling = "scaling" in arguments.names
    patterns = [name for name in arguments.names if name != "scaling"]
    known = {name: (name, step.__module__.rpartition(".")[2]) for name, step in T.registry.items()}
    known |= {name: (name, "commands") for name in commands.NAMES}
    for pattern in patterns:
        if not any(_matches(pattern, words) for words in known.values()):
            parser.error(f"nothing is named {pattern!r}.{support.suggest(pattern, known)}")
    arguments.names = [
        name for name, words in known.items() if any(_matches(p, words) for p in patterns or "*")
    ]
    return arguments


def _matches(pattern: str, words: Iterable[str]) -> bool:
    return any(fnmatch(word.lower(), pattern.lower()) for word in words)


def chosen_forms(arguments: argparse.Namespace) -> list[forms.Form]:
    return [
        form
        for form in (forms.EVERY_FORM if arguments.every_form else forms.USUAL_FORMS)
        if form[:2] in [forms.SIZES[size] for size in arguments.size]
        and form.dtype in arguments.dtype
        and form.channels in arguments.channels
        and arguments.batch in (None, form.batch > 1)
        and arguments.labels in (None, form.labels)
    ]


def sweep(arguments: argparse.Namespace, pictures: Pictures) -> dict[str, Any]:
    found, failed, chosen = [], {}, chosen_forms(arguments)
    if not chosen:
        raise SystemExit("None of the usual forms fits these filters; add --every-form.")
    for form in chosen:
        for name in arguments.names:
            if name in entries(form):
                _progress(f"{form} {name}")
                try:
                    found.append(cells.measure(name, form, pictures, arguments.budget))
                except T.TransformError as error:
                    failed[f"{name}, {form}"] = str(error)
        forms.forget()
    for name in arguments.names:
        if name in commands.NAMES:
            _progress(f"gluonaug {name}")
            found += commands.measure(name, pictures)
    _progress("")
    report.show_cells(found, arguments.under)
    report.show_list("Refused by gluonaug", failed)
    summary.show(found)
    return report.stored_cells(found) | {"refused": failed}


def check_scaling(arguments: argparse.Namespace, pictures: Pictures) -> dict[str, Any]:
    found: list[scaling.Growth] = []
    for name in arguments.names:
        if name in T.registry:
            _progress(name)
            found += scaling.measure(name, pictures, arguments.budget)
    _progress("")
    report.show_growths(found)
    return {"scaling": [growth._asdict() | {"ok": growth.ok} for growth in found]}


def _progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r{text:<60}\r", end="", file=sys.stderr)


def main() -> None:
    arguments = parse_arguments()
    warnings.filterwarnings("ignore", module="albumentations|torch")
    settle()
    with open_pictures(arguments.photos) as pictures, cores(1):
        results = (check_scaling if arguments.scaling else sweep)(arguments, pictures)
    covered = {name for form in forms.USUAL_FORMS for name in entries(form)}
    missing = [name for name in arguments.names if name in T.registry and name not in covered]
    report.show_list("Not timed", dict.fromkeys(missing, "no entry in survey/entries/"))
    if arguments.json:
        save(arguments.json, results | {"no_entry": missing})


if __name__ == "__main__":
    main()
