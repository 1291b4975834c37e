"""Time public pipelines beside their translations: `python benchmarks/translated.py`.

Each side takes one image a call, on one core, with the labels that its project has. The original
gets them in its own types, converted before the clock starts.
"""

import argparse
import sys
import warnings
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from harness import results
from harness.pictures import Pictures, labelled, open_pictures
from harness.processor import hold_to_avx2
from harness.timing import OURS, Call, cores, race, settle

from gluonaug import pipelines
from gluonaug import transforms as T

ORIGINAL = "original"
IMAGES, WARMING_ROUNDS = 16, 20

sys.path.append(str(Path(__file__).parents[1] / "tests"))  # The tests restate the pipelines.


def calls(recipe: Any, pipe: T.Compose, pictures: Pictures) -> dict[str, Call]:
    call_of = import_module("other_libraries").call_of
    theirs, inputs = [], list[Any]()
    for seed, image in enumerate(pictures.stack(IMAGES, *recipe.size)):
        item = labelled(image, seed)
        labels: dict[str, Any] = {"mask": item.mask} if recipe.mask else {}
        labels |= {"boxes": item.boxes} if recipe.boxes else {}
        theirs.append(call_of(recipe.transform, image, **labels))
        labels |= {"labels": item.labels} if recipe.boxes else {}
        inputs.append(T.Sample(image, **labels) if labels else image)
    return {OURS: _each(pipe, inputs), ORIGINAL: _each(lambda call: call(), theirs)}


def _each(function: Callable[[Any], object], items: Sequence[Any]) -> Call:
    def call() -> None:
        for item in items:
            function(item)

    return call


def measure(pictures: Pictures, words: list[str], seconds: float) -> dict[str, dict[str, float]]:
    found = {}
    print(f"{'':40}{'original, µs':>14}{'ours, µs':>10}{'ratio':>8}")
    for name, recipe in import_module("real_pipelines").recipes().items():
        if words and not any(word.lower() in name.lower() for word in words):
            continue
        try:
            pipe = pipelines.translate(recipe.transform).replace(seed=0, threads=1)
        except pipelines.ConfigError:
            print(f"{name:40}{'does not translate':>32}")
            continue
        both = calls(recipe, pipe, pictures)
        for _ in range(WARMING_ROUNDS):  # Rare steps must have their kernels.
            both[OURS]()
        both[ORIGINAL]()
        settle()
        times = found[name] = {side: t / IMAGES for side, t in race(both, 5, seconds).items()}
        theirs, ours = times[ORIGINAL], times[OURS]
        print(f"{name:40}{theirs * 1e6:14.0f}{ours * 1e6:10.0f}{theirs / ours:8.2f}", flush=True)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="words in the names of the pipelines to time")
    parser.add_argument("--photos", type=Path, help="a folder of JPEGs")
    parser.add_argument("--seconds", type=float, default=0.3, help="the length of a turn")
    parser.add_argument("--json", type=Path, help="where to save the results")
    parser.add_argument("--avx2", action="store_true", help="hold every library to AVX2")
    options = parser.parse_args()
    if options.avx2:
        hold_to_avx2()
    import_module("harness.peers")  # It holds the other libraries to one thread.
    warnings.simplefilter("ignore")
    with open_pictures(options.photos) as pictures, cores(1):
        found = measure(pictures, options.names, options.seconds)
    mean = geometric_mean(times[ORIGINAL] / times[OURS] for times in found.values())
    print(f"Geometric mean of {len(found)}: {mean:.2f}")
    if options.json:
        results.save(options.json, {"translated": found, "geometric_mean": mean})


if __name__ == "__main__":
    main()
