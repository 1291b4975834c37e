"""Small labelled datasets for the tests, and ways to read outputs without the library."""

import io
import json
import zlib
from xml.etree import ElementTree

import numpy as np
from folders import manifest
from PIL import Image

from gluonaug import transforms as T
from gluonaug.pipelines.runner import Watcher

WIDTH, HEIGHT = 64, 48
BOX = [20, 14, 44, 32]
"""Every crop of `CROP` holds part of it."""
CROP = T.Compose([T.RandomCrop((40, 30)), T.RandomFlipLeftRight()], seed=3)
FLIP = T.FlipLeftRight()


def photo(name="", mode="RGB", size=(WIDTH, HEIGHT)):
    """Smooth colours with grain, which differ with the name."""
    random = np.random.default_rng(zlib.crc32(name.encode()))
    coarse = Image.fromarray(random.integers(30, 226, (4, 5, 3), np.uint8)).resize(size, 3)
    grainy = np.asarray(coarse) + random.normal(0, 6, (*size[::-1], 3))
    return Image.fromarray(grainy.clip(0, 255).astype(np.uint8)).convert(mode)


def regions(name="", values=(0, 10)):
    """Rectangles of these values, which differ with the name."""
    random = np.random.default_rng(zlib.crc32(name.encode()))
    mask = np.full((HEIGHT, WIDTH), values[0], np.uint16 if max(values) > 255 else np.uint8)
    for value in values[1:]:
        x, y = random.integers(0, 40), random.integers(0, 30)
        mask[y : y + 16, x : x + 22] = value
    return mask


def paletted(values):
    picture = Image.fromarray(values)
    picture.putpalette([n * 7 % 256 for n in range(768)])
    return picture


def make(root, files):
    """Write a tree. None stands for a photo."""
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = photo(name) if content is None else content
        content = Image.fromarray(content) if isinstance(content, np.ndarray) else content
        if isinstance(content, Image.Image):
            content.save(path)
        else:
            text = json.dumps(content) if isinstance(content, dict | list) else content
            path.write_bytes(text.encode() if isinstance(text, str) else text)
    return root


def saved(picture, format, **options):
    picture = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
    picture.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def yolo_line(label=0, box=BOX):
    left, top, right, bottom = np.divide(box, [WIDTH, HEIGHT] * 2)
    return f"{label} {(left + right) / 2} {(top + bottom) / 2} {right - left} {bottom - top}\n"


def voc_xml(*objects, name="a.jpg"):
    """Each object is a class, a box and any further XML."""
    text = (
        f"<filename>{name}</filename><size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
    )
    for label, box, *more in objects:
        text += f"<object><name>{label}</name>{voc_box(box)}{''.join(more)}</object>"
    return f"<annotation>\n{text}\n</annotation>\n"


def voc_box(box):
    sides = zip(("xmin", "ymin", "xmax", "ymax"), np.add(box, [1, 1, 0, 0]), strict=True)
    return f"<bndbox>{''.join(f'<{side}>{value}</{side}>' for side, value in sides)}</bndbox>"


def coco_json(names, *annotations, categories=({"id": 1, "name": "cat"},)):
    """Every image has each of the annotations, or else one box."""
    plain = {"category_id": 1, "bbox": [*BOX[:2], BOX[2] - BOX[0], BOX[3] - BOX[1]]}
    images = [
        {"id": 70 + n, "file_name": name, "width": WIDTH, "height": HEIGHT}
        for n, name in enumerate(names)
    ]
    listed = [{"image_id": i["id"]} | plain | each for i in images for each in annotations or [{}]]
    numbered = [{"id": 500 + n} | each for n, each in enumerate(listed)]
    return {"images": images, "annotations": numbered, "categories": list(categories)}


def labelme_json(*shapes, name="a.jpg"):
    """Each shape is a label, a kind, points and any further fields."""
    listed = [
        {"label": label, "shape_type": kind, "points": points, "group_id": None, **dict(*more)}
        for label, kind, points, *more in shapes
    ]
    size = {"imageHeight": HEIGHT, "imageWidth": WIDTH}
    return {"version": "5.4.1", "shapes": listed, "imagePath": name, "imageData": "AAAA", **size}


def yolo_boxes(path, size):
    rows = np.array(path.read_text().split(), float).reshape(-1, 5)[:, 1:] * [*size, *size]
    return np.hstack([rows[:, :2] - rows[:, 2:] / 2, rows[:, :2] + rows[:, 2:] / 2])


def voc_boxes(path, size=None):
    found = ElementTree.parse(path).findall("object/bndbox")
    sides = [[int(box.findtext(s)) for s in ("xmin", "ymin", "xmax", "ymax")] for box in found]
    return np.reshape(sides, (-1, 4)) - [1, 1, 0, 0]


def pictures_in(output):
    """Give the manifest's rows for pictures."""
    return [row for row in manifest(output)[1] if "copy" in row]


def as_drawn(row, array):
    """Do to an array what `CROP` did to this row's picture."""
    drawn = {name: values for step in row["drawn"] for name, values in step.items()}
    if crop := drawn.get("RandomCrop"):
        array = array[crop["y"] : crop["y"] + 30, crop["x"] : crop["x"] + 40]
    return array[:, ::-1] if drawn.get("RandomFlipLeftRight", {}).get("flip") else array


def box_as_drawn(row, box=BOX):
    inside = np.zeros((HEIGHT, WIDTH), bool)
    inside[box[1] : box[3], box[0] : box[2]] = True
    rows, columns = np.nonzero(as_drawn(row, inside))
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


class Listener(Watcher):
    """Keeps what a run says."""

    def __init__(self):
        self.said = ""

    def note(self, text):
        self.said += text + "\n"

    def fail(self, failure):
        self.note(failure.message)
