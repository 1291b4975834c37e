"""Learn features of handwritten digits without labels, from pairs of views, as SimCLR does.

The labels only judge the features: each distorted test digit takes the class of the nearest
training digit. It needs `pip install "gluonaug[torch]" scikit-learn`.
"""

import argparse

import numpy as np
import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import nn

from gluonaug import transforms as T
from gluonaug.pipelines import Loader
from gluonaug.pipelines.torch import to_tensors

ENLARGE = [T.Resize(16), T.Pad(4)]
DISTORT = [T.RandomAffine(rotate=15, translate=0.15, scale=(0.85, 1.15)), T.RandomBrightness(0.3)]
PAIRS = T.Compose([*ENLARGE, T.Views(DISTORT, copies=2), T.ToTensor()], seed=0)
CENTRED = T.Compose([*ENLARGE, T.ToTensor()])
DISTORTED = T.Compose([*ENLARGE, *DISTORT, T.ToTensor()], seed=1)
TEMPERATURE = 0.2


def encoder() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(1, 16, 5, stride=2, padding=2),
        nn.ReLU(),
        nn.Conv2d(16, 32, 3, stride=2, padding=1),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(32 * 6 * 6, 128),
        nn.BatchNorm1d(128),
        nn.ReLU(),
        nn.Linear(128, 32),
    )


def pair_loss(features: torch.Tensor) -> torch.Tensor:
    """Rows 2n and 2n + 1 show one image, and each must pick the other out of the batch."""
    features = nn.functional.normalize(features)
    likeness = (features @ features.T / TEMPERATURE).fill_diagonal_(-torch.inf)
    return nn.functional.cross_entropy(likeness, torch.arange(len(features)) ^ 1)


@torch.no_grad()
def described(model: nn.Module, loader: Loader) -> tuple[torch.Tensor, torch.Tensor]:
    images, labels = map(torch.cat, zip(*map(to_tensors, loader.epoch(0)), strict=True))
    return nn.functional.normalize(model.eval()(images)), labels


def accuracy(model: nn.Module, known: Loader, unknown: Loader) -> float:
    (examples, classes), (features, labels) = described(model, known), described(model, unknown)
    return (classes[(features @ examples.T).argmax(1)] == labels).float().mean().item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=60)
    epochs = parser.parse_args().epochs
    torch.set_num_threads(1)  # More do not help a network this small.
    torch.manual_seed(0)

    digits = load_digits()
    source = (digits.images * 255 / 16).round().astype(np.uint8), digits.target
    train, test = train_test_split(np.arange(len(digits.target)), random_state=0)
    judges = Loader(source, CENTRED, subset=train), Loader(source, DISTORTED, subset=test)
    model = encoder()
    print(f"Nearest neighbour is right before training: {accuracy(model, *judges):.1%}")

    model.train()
    pairs = Loader(source, PAIRS, subset=train, drop_last=True)
    optimiser = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, epochs * len(pairs))
    for epoch in range(epochs):
        for views, _ in map(to_tensors, pairs.epoch(epoch)):  # (N, 2, C, H, W)
            optimiser.zero_grad()
            pair_loss(model(views.flatten(0, 1))).backward()
            optimiser.step()
            schedule.step()
    print(f"Nearest neighbour is right after training: {accuracy(model, *judges):.1%}")


if __name__ == "__main__":
    main()
