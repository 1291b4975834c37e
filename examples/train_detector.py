"""Train a small torchvision detector on the six pictures in samples/, from random weights.

Six pictures teach it nothing about others. That it finds their objects, after seeing them only
shifted, scaled and mirrored, shows that the boxes followed the pixels.
It needs `pip install "gluonaug[torch]" torchvision`.
"""

import argparse
from pathlib import Path

import torch
from torch import nn
from torchvision.models.detection import FCOS
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.fcos import FCOSHead
from torchvision.ops import Conv2dNormActivation, box_iou

from gluonaug import transforms as T
from gluonaug.pipelines import Loader
from gluonaug.pipelines.torch import to_detection

SAMPLES = Path(__file__).parents[1] / "samples"
SIZE, WIDTH = 96, 32
TRAINING = T.Compose(
    [
        T.Letterbox(SIZE),
        T.RandomAffine(translate=0.08, scale=(0.9, 1.1)),
        T.RandomFlipLeftRight(),
        T.ToTensor(),
    ],
    seed=0,
    labels={"min_visibility": 0.3},
)
PLAIN = T.Compose([T.Letterbox(SIZE), T.ToTensor()])


class Backbone(nn.Sequential):
    out_channels = WIDTH

    def __init__(self) -> None:
        super().__init__(
            Conv2dNormActivation(3, 16, stride=2),
            Conv2dNormActivation(16, WIDTH, stride=2),
            Conv2dNormActivation(WIDTH, WIDTH, dilation=2),
            Conv2dNormActivation(WIDTH, WIDTH, dilation=3),
        )


def detector(classes: int) -> nn.Module:
    head = FCOSHead(WIDTH, num_anchors=1, num_classes=classes + 1, num_convs=1)  # 0 is background.
    anchors = AnchorGenerator(sizes=((8,),), aspect_ratios=((1.0,),))
    return FCOS(Backbone(), classes + 1, SIZE, SIZE, anchor_generator=anchors, head=head)


@torch.no_grad()
def recall(model: nn.Module, loader: Loader) -> float:
    """The share of objects that a detection of the right class overlaps by half."""
    model.eval()
    found = []
    for images, targets in map(to_detection, loader):
        for result, target in zip(model(images), targets, strict=True):
            same_class = target["labels"][:, None] == result["labels"]
            found.append((same_class & (box_iou(target["boxes"], result["boxes"]) > 0.5)).any(1))
    return torch.cat(found).float().mean().item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=400)
    epochs = parser.parse_args().epochs
    torch.set_num_threads(1)  # More do not help a network this small.
    torch.manual_seed(0)

    training, plain = Loader(SAMPLES, TRAINING, cache="memory"), Loader(SAMPLES, PLAIN)
    model = detector(len(training.classes))
    print(f"Objects found before training: {recall(model, plain):.1%}")

    model.train()
    optimiser = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, epochs * len(training))
    for epoch in range(epochs):
        for images, targets in map(to_detection, training.epoch(epoch)):
            optimiser.zero_grad()
            sum(model(images, targets).values()).backward()
            optimiser.step()
            schedule.step()
    print(f"Objects found after training: {recall(model, plain):.1%}")


if __name__ == "__main__":
    main()
