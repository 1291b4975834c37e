"""Clips of video. Each has one key, and each of its frames is transformed with that key."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ..arrays import Array, contiguous, is_array, stacked
from ..errors import TransformError
from ..plan.planner import Planner
from ..plan.schedule import Sources
from ..plan.tree import Role
from .extras import Extras, check_extras
from .inputs import Inputs, unpack
from .outputs import as_tensors, checked_out
from .tv_tensors import has_tv_tensors

Run = Callable[[Inputs, Array, Extras], tuple[Any, Extras]]
"""Transforms images, with a stream for each."""


class Clips:
    """A call's clips, as one list of all their frames."""

    def __init__(self, data: Any, layout: str, executor: str) -> None:
        rank = _rank(data)
        self.single = rank == 4 and len(layout) == 4
        if rank != 5 and not self.single and not (isinstance(data, list) and not data):
            raise TransformError(f"layout={layout!r} does not fit data with {rank} axes.")
        clips = [data] if self.single else list(data)
        self.lengths = list(map(len, clips))
        self._spans = list(pairwise([0, *accumulate(self.lengths)]))
        if getattr(data, "ndim", 0) == 5:  # An array gives an array, as an NHWC batch does.
            frames = data.reshape(sum(self.lengths), *data.shape[2:])
        else:
            frames = [frame for clip in clips for frame in clip]
        self._frames = unpack(frames, layout[-3:], False, executor)
        for number, (first, end) in enumerate(self._spans):
            if len(set(self._frames.which[first:end])) != 1:
                raise TransformError(
                    "A clip has one or more frames, all of one size and type."
                ).in_sample(number)

    def transformed(
        self, planner: Planner, run: Run, streams: Array, extras: Extras, out: Any
    ) -> tuple[Any, Extras]:
        """Give the result and the extras. There is a stream for each clip."""
        self._check(planner, extras)
        frames = self._frames._replace(tensor=False)
        if planner.tree.mixing and self.lengths:
            results, extras = self._mixed(run, frames, streams, extras)
        else:
            try:
                results, _ = run(frames, streams.repeat(self.lengths), ())
            except TransformError as error:
                if error.sample is not None:
                    error.sample = sum(end <= error.sample for _, end in self._spans)
                raise
        has_views = bool(planner.tree.splitter)
        named = results if isinstance(results, dict) else {None: results}
        clips = {name: self._as_clips(each, has_views) for name, each in named.items()}
        if out is not None:
            clips = {name: _written(each, out, name) for name, each in clips.items()}
        result = clips.get(None, clips)
        return as_tensors(result) if self._frames.tensor else result, extras

    def _check(self, planner: Planner, extras: Extras) -> None:
        frames = self._frames
        if has_tv_tensors(extras):
            raise TransformError("tv_tensors cannot follow a clip. Pass each frame as a T.Sample.")
        if frames.samples and Role.LABEL_AWARE in planner.tree.roles:
            raise TransformError(
                "A step that looks at the labels would choose anew for each frame of a clip. "
                "Use one that does not, such as RandomResizedCrop."
            )
        if self.lengths:
            kinds = [planner.source(*each, frames.channels_first) for each in frames.types]
            firsts = [frames.which[first] for first, _ in self._spans]
            check_extras(planner, extras, Sources(kinds, firsts), self.single)

    def _mixed(
        self, run: Run, frames: Inputs, streams: Array, extras: Extras
    ) -> tuple[Any, Extras]:
        """The clips' frames at one time make a batch, so that partners are other clips."""
        if len(set(self.lengths)) > 1:
            raise TransformError("Clips that are mixed must have equally many frames.")
        if self.single and extras:
            raise TransformError("Labels can be mixed only within a batch of clips.")
        length = self.lengths[0]
        outcomes = [
            run(_taken(frames, slice(time, None, length)), streams, extras)
            for time in range(length)
        ]
        by_time = [result for result, _ in outcomes]
        if is_array(by_time[0]):
            return stacked(by_time, 1).reshape(-1, *by_time[0].shape[1:]), outcomes[0][1]
        return [frame for clip in zip(*by_time, strict=True) for frame in clip], outcomes[0][1]

    def _as_clips(self, results: Any, has_views: bool) -> Any:
        """A view of a clip is a clip, so the axis for views comes before that for time."""
        if is_array(results) and len(set(self.lengths)) == 1:
            clips: Any = results.reshape(len(self.lengths), -1, *results.shape[1:])
            clips = contiguous(clips.swapaxes(1, 2)) if has_views else clips
        else:
            clips = [_clip(results[first:end], has_views) for first, end in self._spans]
        return clips[0] if self.single else clips


def _rank(data: Any) -> int:
    """Count the axes, as if lists were arrays. A frame in a list may also be HW."""
    if not isinstance(data, list | tuple):
        return int(getattr(data, "ndim", 0))
    return 1 + max(_rank(data[0]), 3) if data else 0


def _taken(frames: Inputs, part: slice) -> Inputs:
    samples = frames.samples and frames.samples[part]
    return frames._replace(images=frames.images[part], samples=samples, which=frames.which[part])


def _clip(frames: Sequence[Any], has_views: bool) -> Any:
    if isinstance(frames[0], list):
        return [_clip(view, False) for view in zip(*frames, strict=True)]
    if not is_array(frames[0]):
        return list(frames)
    if len({frame.shape for frame in frames}) > 1:
        raise TransformError("A function has made the frames of one clip differ in size.")
    return stacked(frames, int(has_views))


def _written(clips: Any, out: Any, name: str | None) -> Array:
    if not isinstance(clips, np.ndarray):
        raise TransformError("These clips do not come as one array, so leave `out` out.")
    target = checked_out(out, name, clips.shape, clips.dtype)
    target[...] = clips
    return target
