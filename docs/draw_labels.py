"""Draw the pictures of labels.md and records.md: `python docs/draw_labels.py`."""

from pathlib import Path

import numpy as np

from gluonaug import pipelines
from gluonaug import transforms as T
from gluonaug.pipelines import datasets
from gluonaug.pipelines.preview import Tile, contact_sheet

DOCS = Path(__file__).parent
SAMPLES = DOCS.parent / "samples"


def load(name: str) -> T.Sample:
    dataset = datasets.open_dataset(SAMPLES)
    assert dataset is not None
    path = f"images/{name}.jpg"
    return dataset.sample(path, pipelines.read_image(SAMPLES / path))


def tile(step: T.Transform, sample: T.Sample, key: int = 0) -> Tile:
    return Tile(T.Compose([step], seed=0)(sample, key=key), type(step).__name__)


def save(name: str, *rows: list[Tile]) -> None:
    pipelines.write_image(DOCS / "images" / name, contact_sheet(rows, size=280), quality=88)


def main() -> None:
    reef = load("reef").replace(labels=None)
    assert reef.boxes is not None and reef.mask is not None
    centres = (reef.boxes[:, :2] + reef.boxes[:, 2:]) / 2
    reef = reef.replace(keypoints=np.insert(centres, 2, 2, axis=1))
    steps = [T.RandomAffine(25, 0.2, 1.2), T.RandomPerspective(p=1), T.Elastic(1, 4)]
    steps += [T.Roll((60, 290)), T.Pad((70, 70, 95, 95), border="reflect")]
    tiles = [Tile(reef, "source"), *(tile(step, reef) for step in steps)]
    save("labels-follow.jpg", tiles[:3], tiles[3:])

    masks = np.zeros((len(reef.boxes), *reef.mask.shape), bool)
    for mask, (left, top, right, bottom) in zip(masks, reef.boxes.astype(int), strict=True):
        mask[top:bottom, left:right] = reef.mask[top:bottom, left:right] > 0
    boxes, turn = reef.replace(mask=None, keypoints=None), T.Rotate(-35)
    ellipse = Tile(turn(boxes.replace(box_fit="ellipse")), 'box_fit="ellipse"')
    fitted = Tile(turn(boxes.replace(instance_masks=masks)), "with instance_masks")
    save("labels-fit.jpg", [Tile(turn(boxes), 'box_fit="corners"'), ellipse, fitted])

    pipe = T.Compose([T.CenterCrop((400, 280)), T.FlipLeftRight(), T.Rotate(15), T.Letterbox(400)])
    out, record = pipe.record(reef.replace(mask=None, box_fit="ellipse"))
    tiles = [Tile(reef.replace(mask=None), "source"), Tile(out, "result")]
    save("records-invert.jpg", [*tiles, Tile(record.invert(out), "record.invert(result)")])


if __name__ == "__main__":
    main()
