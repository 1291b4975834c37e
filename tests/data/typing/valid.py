"""A user's script, in which every call is valid. It is type-checked, and it runs."""

import tempfile
from pathlib import Path
from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from gluonaug import pipelines
from gluonaug import transforms as T
from gluonaug.transforms import Compose, Resize
from gluonaug.transforms import functional as F

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
SIZE = [32, 24]
SAMPLES = Path(__file__).parents[3] / "samples"
image: NDArray[np.uint8] = np.zeros((48, 64, 3), np.uint8)


def darken(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return pixels // 2


class Brighten:
    def __call__(self, pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return pixels.clip(1, None)


class Dim(T.Transform):
    strength: T.Range = (0.2, 0.6)

    def draw(self, frame: T.Frame, draws: T.Draws) -> T.Drawn:
        return {"strength": draws.uniform(*self.strength)}

    def plan(self, frame: T.Frame, drawn: T.Drawn) -> T.Effects:
        return T.Filter(np.multiply, (drawn["strength"],))


steps: list[T.Transform] = [
    T.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    T.Normalize(MEAN, std=STD),
    T.Normalize(np.array(MEAN), (0.5,)),
    T.Normalize(127, 64.0),
    T.Resize([224, 224]),
    T.Resize(SIZE, interpolation="bicubic"),
    T.Resize({"width": 32, "height": 24}, interpolation=1),
    T.Resize(np.int64(32), True, Image.Resampling.BICUBIC),
    Resize(image.shape[:2]),
    T.Crop(0, 0, width=8, height=8),
    T.CenterCrop((8, 8), if_smaller="pad", fill=[1, 2, 3], rounding="round"),
    T.RandomCrop(32, 4),
    T.RandomCrop(32, pad=[1, 2, 3, 4], pad_value=float("nan"), border="reflect"),
    T.RandomCrop(32, pad=((4, 4), (4, 4), (0, 0))),
    T.RandomResizedCrop(224, scale=[0.2, 1], ratio=(3 / 4, 4 / 3)),
    T.Letterbox(640, fill=114),
    T.PadToMultiple(32, position="top-left"),
    T.RandomFlipLeftRight(0.3),
    T.FlipLeftRight(p=0.5),
    T.Roll([8, 8], axis=[0, 1]),
    T.Rot90(k=3, axes=[0, 1]),
    T.Rotate(np.float32(20), interpolation="nearest"),
    T.RandomRotation([-10, 10], expand=True),
    T.RandomAffine(10, translate=0.1, scale=[0.9, 1.1], shear=(-5, 5), p=0.7),
    T.RandomPerspective(0.3, 0.5),
    T.RandomColorJitter(0.4, 0.4, saturation=0.2, hue=0.1, p=0.8),
    T.RandomGamma([0.8, 1.2]),
    T.RandomSolarize(0.5, 0.2),
    T.Gray(channels=1),
    T.GaussianBlur(sigma=1.0, p=0.3),
    T.GaussianBlur(5, [0.1, 2]),
    T.JPEG([50, 95]),
    T.RandomErasing(0.25, scale=[0.02, 0.2], value="random"),
    T.CoarseDropout(holes=[1, 4], fill=(0, 0, 0)),
    T.RandAugment(2, 9, fill=128),
    T.AutoAugment("cifar10"),
    T.MixUp(num_classes=10, alpha=0.2),
    T.RandomCropWithConstraints(constraints=[(0.1, None), [0.3, 0.9]]),
    T.Cast(np.float32),
    T.Cast("float16"),
    T.RandomApply([T.Invert(), darken], 0.3),
    T.RandomApply(T.Invert(), p=0.3),
    T.OneOf((T.Invert(), T.Equalize()), weights=[1, 2]),
    T.SomeOf([T.Invert(), T.Equalize()], n=[1, 2]),
    T.Views([T.RandomCrop(8), T.RandomGray()], copies=2),
    T.Views({"large": [T.RandomCrop(8)], "small": T.RandomCrop(4)}, copies={"small": 6}),
    T.Compose([darken, Brighten(), lambda pixels: pixels, Dim((0.1, 0.2))], p=0.5),
    T.Compose([], 0, fuse=False, max_value=255, threads=1, labels={"min_visibility": 0.25}),
]

aug = T.Compose([T.RandomResizedCrop(16), T.RandomFlipLeftRight()], seed=0)
assert_type(aug.replace(seed=1), Compose)
assert_type(aug[0], T.Transform)
assert_type(T.RandomFlipLeftRight().p, float)
names = [repr(step) for step in T.Compose([*aug, T.ToTensor()])]

result = aug(image)
result = aug(Image.fromarray(image), key="a", epoch=2)
result, label = aug(image, "cat", key=3)
batch = aug([image, image], key=["a", 137])
batch = aug(np.stack([image, image]), key=range(2), out=np.empty((2, 16, 16, 3), np.uint8))
planes = aug(image.transpose(2, 0, 1), layout="CHW", key=np.int64(3))

sample = T.Sample(image, boxes=[[10, 10, 30, 40]], labels=[2])
sample = T.Sample(
    image, image[..., 0], np.array([[0.5, 0.5, 0.2, 0.2]]), ["cat"], box_format="yolo"
)
sample = T.Sample(
    image,
    boxes=[(10, 10.5, 30, 40)],
    keypoints=[[[12, 12, 2], [20, 20, 2]]],
    polygons=[[[[10, 10], [30, 10], [30, 40]]]],
    columns={"score": [0.9]},
    twins={"clean": image},
    flip_pairs=[(0, 1)],
    mask_fill=255,
    min_visibility=0.25,
)
assert sample.boxes is not None
corners = sample.boxes.tolist()
moved: T.Sample = aug(sample.replace(labels=[1]))
collated = T.collate([moved, moved])

result, record = aug.record(image, key=1)
again = T.Record.from_json(record.to_json())
result = again.replay(image)
source = again.invert(result)
gradient = again.backward(np.ones(again.output_shape))
plan = aug.plan_batch([image.shape], np.uint8, key=[0])
batch = aug.run_plan(plan, [image])
tiles, records = T.Tile(32, overlap=0.25).record(image)
whole = T.stitch(records, tiles)
window = F.rot90(F.roll(F.crop(image, x=1, y=2, width=8, height=8), [1, 2], [0, 1]), 3)

folder = Path(tempfile.mkdtemp(dir="."))
ready = pipelines.load("cifar-train")
text: str = pipelines.dump(aug, folder / "aug.yaml")
loaded: T.Compose = pipelines.loads(text)
pretrained = pipelines.from_pretrained({"input_size": [3, 224, 224], "crop_pct": 0.95})
photo = pipelines.read_image(SAMPLES / "images/reef.jpg", mode="rgb")
pipelines.write_image(folder / "in/reef.png", aug(photo))

summary = pipelines.run(aug, folder / "in", folder / "out", copies=2, format="jpeg", quality=90)
summary = pipelines.run("cifar-train", str(folder / "in"), folder / "dry", dry_run=True)
summary = pipelines.convert(folder / "in", folder / "small", max_size=8, background=[0, 0, 0])
summary = pipelines.run(aug, folder / "in", folder / "white", background=(255, 255, 255))
written: int = summary.written

loader = pipelines.Loader(np.stack([image] * 4), aug, batch_size=2, labels=[0, 1, 0, 1], workers=0)
state: dict[str, Any] = loader.state_dict()
loader.load_state_dict(state)
for images, labels in loader:
    assert len(images) == len(labels) == len(loader)
loader = pipelines.Loader([folder / "in/reef.png"], "cifar-train", cache=True, on_error="skip")
