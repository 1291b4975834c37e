"""Write gallery.md and its pictures: `python docs/draw_gallery.py`."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from reference_writers.steps import links
from step_examples import HEIGHT, WIDTH, examples, families, title

from gluonaug import pipelines
from gluonaug import transforms as T
from gluonaug.pipelines import preview
from gluonaug.pipelines.datasets import open_dataset

DOCS = Path(__file__).parent
PAGE, SAMPLES = DOCS / "gallery.md", DOCS.parent / "samples"

_INTRODUCTION = """\
# Gallery

<!-- Written by docs/draw_gallery.py. -->

Every step on an image from `samples/`, with its first arguments in [examples.yaml](examples.yaml),
which are often stronger than training wants. A random step is shown with up to two draws, and
labels are drawn where pixels move. `gluonaug preview CONFIG INPUT` shows your own pipeline.
"""
_COLUMNS = 5
_SCENES = ("village", "regatta", "balloons", "reef", "fruit")
_LABELLED = {
    "crops",
    "resizes",
    "pads",
    "turns",
    "warps",
    "distortions",
    "objects",
    "mixing",
    "views",
    "processors",
}
_SCENE_OF = {"colour": 4, "tone": 1, "damage": 2, "erasing": 3, "policies": 1, "objects": 2}


def _scenes(labelled: bool) -> list[T.Sample]:
    dataset, shrink = open_dataset(SAMPLES), T.Resize((WIDTH, HEIGHT))
    paths = [f"images/{name}.jpg" for name in _SCENES]
    samples = [shrink(dataset.sample(path, pipelines.read_image(SAMPLES / path))) for path in paths]
    return [s.replace(labels=None) if labelled else T.Sample(s.image) for s in samples]


def _results(step: T.Transform, scenes: list[T.Sample]) -> Iterator[T.Sample]:
    """What the step makes of the first scene: one result, or the first two that differ."""
    pipe, seen = T.Compose([T.Compose([]), step], seed=1), [scenes[0].image]
    if not step.is_random and step.views == 1:
        result = pipe(scenes[0])
        yield (
            result.replace(image=result.image.transpose(1, 2, 0))
            if isinstance(step, T.ChannelsFirst | T.ToTensor)
            else result
        )
        return
    for key in range(20):
        results = pipe(scenes, key=range(key, key + len(scenes)))[0]
        for result in [results[0], results[-1]] if step.views != 1 else [results]:
            if not any(np.array_equal(result.image, image) for image in seen):
                seen.append(result.image)
                yield result
            if len(seen) > 2:
                return


def _sheet(family: str, names: list[str]) -> np.ndarray:
    scenes = _scenes(family in _LABELLED)
    scenes.insert(0, scenes.pop(_SCENE_OF.get(family, 0)))
    shown = [("original", scenes[0])]
    shown += [(name, result) for name in names for result in _results(examples(name)[0], scenes)]
    tiles = [
        preview.Tile(sample, name, "{1}×{0}".format(*sample.image.shape) * (family in _LABELLED))
        for name, sample in shown
    ]
    rows = [tiles[first : first + _COLUMNS] for first in range(0, len(tiles), _COLUMNS)]
    return preview.contact_sheet(rows, size=WIDTH)


def gallery() -> str:
    parts = [_INTRODUCTION.strip()]
    for family, names in families().items():
        picture = f"![{title(family)}](images/gallery/{family}.jpg)"
        parts += [f"## {title(family)}", picture, links(names, "reference/steps.md")]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    (DOCS / "images/gallery").mkdir(parents=True, exist_ok=True)
    for family, names in families().items():
        path = DOCS / f"images/gallery/{family}.jpg"
        pipelines.write_image(path, _sheet(family, names), quality=75)
    PAGE.write_text(gallery(), "utf-8")
