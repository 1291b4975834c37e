"""Compose: steps in a row, with the settings that hold for all of them."""

from collections.abc import Iterator
from dataclasses import KW_ONLY
from typing import Annotated, Literal

from pydantic import Field

from ..declare.arguments import AnyCase, Flag, Integer, Positive
from ..labels.options import LabelOptions
from ..plan.step import Series, Steps
from ..transform import Transform

__all__ = ["Compose"]


class Compose(Series, Transform):
    """Run steps in order, fused into as few passes over the pixels as keep their meaning.

    `transforms` may hold other Composes and plain functions of one image. `fuse=False` runs the
    steps one by one. `same_on_batch` gives a whole batch one draw, as for video. `max_value` is
    the input's maximum value, its white, `alpha` marks a second or fourth channel as alpha, and `threads` limits the
    cores that a batch takes. `labels` sets `min_visibility`, `box_fit` and `mask_fill` for each
    `Sample` that does not state its own. A tensor on a GPU is transformed there, and
    `executor="torch"` runs that same code on CPU tensors.

    >>> import numpy as np
    >>> from gluonaug import transforms as T
    >>> aug = T.Compose([T.RandomCrop(4), T.ToTensor()], seed=0)
    >>> aug(np.zeros((16, 6, 8, 3), np.uint8)).shape
    (16, 3, 4, 4)
    """

    transforms: Steps
    seed: Annotated[Integer, Field(ge=0)] | None = None
    _: KW_ONLY
    fuse: Flag = True
    same_on_batch: Flag = False
    max_value: Positive | None = None
    alpha: Flag = False
    threads: Annotated[Integer, Field(ge=1)] | None = None
    labels: LabelOptions = {}  # noqa: RUF012 (a step's arguments are never changed)
    executor: Annotated[Literal["auto", "torch"], AnyCase] = "auto"

    def check(self) -> None:
        # Made now, so that forked workers agree on an unseeded pipeline's keyed draws.
        _ = self._streams

    @property
    def mixes(self) -> bool:
        """Whether a step works across the samples of a batch."""
        return bool(self._pipeline.tree.mixing)

    def __len__(self) -> int:
        return len(self.transforms)

    def __iter__(self) -> Iterator[Transform]:
        yield from self.transforms

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: int) -> Transform:
        step: Transform = self.transforms[index]
        return step
