"""Steps that run several others."""

from collections.abc import Iterator
from typing import Any

from harness.peers import BILINEAR, A, v2

from gluonaug import transforms as T

from ..entry import Entry
from ..forms import Form


def choices(form: Form) -> Iterator[Entry]:
    """Each holds the same three cheap steps, so that the cost of choosing shows."""
    ours = [T.FlipLeftRight(), T.FlipTopBottom(), T.Invert()]
    vision = [v2.RandomHorizontalFlip(1), v2.RandomVerticalFlip(1), v2.RandomInvert(1)]

    def album() -> list[Any]:
        return [A.HorizontalFlip(p=1), A.VerticalFlip(p=1), A.InvertImg(p=1)]

    for step, peer, vision_peer in (
        (T.Compose(ours), album(), v2.Compose(vision)),
        (T.RandomApply(ours, p=1), [A.Sequential(album(), p=1)], v2.RandomApply(vision, p=1)),
        (T.OneOf(ours), [A.OneOf(album(), p=1)], v2.RandomChoice(vision)),
        (T.SomeOf(ours, n=2), [A.SomeOf(album(), n=2)], None),
        (T.RandomOrder(ours), [A.RandomOrder(album(), n=3)], v2.RandomOrder(vision)),
    ):
        uneven = isinstance(step, T.OneOf | T.SomeOf)
        yield Entry(step, peer, vision_peer, geometric=True, uneven=uneven)


def policies(form: Form) -> Iterator[Entry]:
    """torchvision's policies refuse masks and boxes, and so does our `AugMix`."""
    pairs = [
        (T.RandAugment(), v2.RandAugment),
        (T.TrivialAugment(), v2.TrivialAugmentWide),
        (T.AutoAugment(), v2.AutoAugment),
        *[(T.AugMix(), v2.AugMix)] * (not form.labels),
    ]
    for step, peer in pairs:
        # With more channels, some of the operations fail, and so do some of the calls.
        vision = peer(interpolation=BILINEAR) if form.channels <= 3 else None
        yield Entry(step, None, vision, geometric=True, uneven=True)
