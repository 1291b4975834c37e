"""Compose: steps in a row, with the settings that hold for all of them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from .arguments import Flag, Integer, Positive
from .base import Choice, Steps, Transform
from .draw.streams import Streams
from .errors import TransformError
from .kernels.arrays import Array, DType
from .record import Record
from .run.engine import Engine, Keys
from .run.planner import Planner
from .run.pulling import Fetch, pull
from .run.walk import FUNCTION, all_nodes, nodes_of
from .steps.values import Normalize


class Compose(Transform):
    """Run steps in order, folded into as few passes over the pixels as keep their meaning.

    `transforms` may hold other Composes and plain functions of one image. `fuse=False` runs the
    steps one by one. `same_on_batch` gives a whole batch one draw, as for video. `max_value` is
    the input's white, `alpha` marks a second or fourth channel as alpha, and `threads` limits the
    cores that a batch takes.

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

    def check(self) -> None:
        steps = list(_within(self))
        if sum(step.views > 1 for step in steps) > 1:
            raise ValueError("only one step may make several views of each image.")
        # Made now, so that forked workers agree on an unseeded pipeline's keyed draws.
        vars(self)["_streams"] = Streams(self._setting("seed"))

    @property
    def is_random(self) -> bool:
        return self._engine.planner.is_random

    @property
    def mixes(self) -> bool:
        """Whether a step works across the samples of a batch."""
        return self._engine.mixes

    def draw_ahead(
        self, shape: Sequence[int], dtype: Any, *, key: Keys = None, epoch: int = 0
    ) -> Record | None:
        """The record of a call on an HWC image, before its pixels are at hand.

        None if a step has to see the data, mixes samples or makes several views.
        """
        return self._engine.draw(_hwc(shape), np.dtype(dtype), key, epoch)

    def pull(
        self,
        fetch: Fetch,
        shapes: Iterable[Sequence[int]],
        dtype: Any,
        *,
        out: Array,
        key: Keys = None,
        epoch: int = 0,
    ) -> None:
        """Transform a batch into `out` without ever holding more than one of its images.

        `fetch(index, window)` gives an HWC image, of which only the (x, y, width, height) `window`
        is read, or None to leave that result out. It takes pipelines that have a `fixed_output`.
        """
        engine, sizes = self._engine, list(map(_hwc, shapes))
        if engine.channels_first or not self.fixed_output(sizes[:1], dtype):
            raise TransformError("Only a pipeline with a fixed_output can pull its images.")
        pull(
            engine, fetch, sizes, np.dtype(dtype), engine.streams.many(key, epoch, len(sizes)), out
        )

    def fixed_output(
        self, shapes: Iterable[Sequence[int]], dtype: Any
    ) -> tuple[tuple[int, ...], DType] | None:
        """One result's shape and dtype, if all these HWC shapes give it whatever is drawn."""
        engine = self._engine
        if engine.planner.sees_data or engine.mixes or engine.views > 1:
            return None
        frame = engine.outcome([engine.planner.frame(_hwc(s), np.dtype(dtype)) for s in shapes])
        return (frame.shape, frame.dtype) if frame else None

    def before_mixing(self) -> "Compose | None":
        """The steps before any that mixes, with the draws that they have here.

        A loader can run them sample by sample, and then call `finish_mixing`. None if there are no
        such steps, or if the pipeline can only run as a whole.
        """
        engine, planner = self._engine, self._engine.planner
        head = engine.mixing.head if engine.mixing else ()
        opaque = any(node.kind == FUNCTION for node in all_nodes(head))
        if not head or opaque or engine.shares or engine.channels_first:
            return None
        return Compose(
            [Compose([node.step for node in head])],
            engine.streams.seed,
            fuse=planner.fuse,
            max_value=planner.max_value,
            alpha=planner.alpha,
            threads=engine.threads,
        )

    def finish_mixing(
        self,
        batch: Any,
        *extras: Any,
        sources: Iterable[tuple[Sequence[int], Any]],
        key: Keys = None,
        epoch: int = 0,
    ) -> Any:
        """Run the rest on what `before_mixing` made of images of these HWC shapes and dtypes."""
        engine, kinds = self._engine, [(_hwc(shape), np.dtype(dtype)) for shape, dtype in sources]
        if engine.mixing is None:
            raise TransformError("This pipeline has no step that mixes samples.")
        streams = engine.streams.many(key, epoch, len(batch))
        result, extras = engine.mixing.resume(batch, kinds, streams, extras)
        return (result, *extras) if extras else result

    def __len__(self) -> int:
        return len(self.transforms)

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: int) -> Transform:
        step: Transform = self.transforms[index]
        return step

    @cached_property
    def _engine(self) -> Engine:
        nodes = nodes_of(self.transforms, self.same_on_batch)
        fuse = all(step.fuse for step in _within(self) if isinstance(step, Compose))
        planner = Planner(nodes, fuse, self._setting("max_value"), bool(self._setting("alpha")))
        channels_first = bool(self.transforms) and isinstance(self.transforms[0], Normalize)
        return Engine(planner, vars(self)["_streams"], self._setting("threads"), channels_first)

    def _setting(self, name: str) -> Any:
        """This pipeline's own setting, or else the first that a nested one makes."""
        stated = (step.arguments() for step in _within(self) if isinstance(step, Compose))
        return next((arguments[name] for arguments in stated if name in arguments), None)


def _within(step: Transform) -> Iterator[Transform]:
    yield step
    if isinstance(step, Compose | Choice):
        for child in step.transforms:
            yield from _within(child)


def _hwc(shape: Sequence[int]) -> tuple[int, ...]:
    if len(shape) != 3 or min(shape) < 1:
        raise TransformError(f"A shape is (height, width, channels), not {tuple(shape)}.")
    return tuple(map(int, shape))
