"""`stack="pad"`: images of different sizes go into the top left corners of one array."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ... import transforms as T
from ...transforms import support
from ..errors import PipelineError
from ..images.pixels import Array
from .gathering import gathered, is_labelled, without_images


class Padding(NamedTuple):
    layouts: Mapping[str | None, str]
    """Of one image or frame, for each branch of views or under None."""
    has_clips: bool

    def stacked(self, images: Any, labels: Any) -> tuple[Any, dict[str, Any]]:
        """Stack lists of a batch's results. The labels become a dict that has the sizes too."""
        named = images if isinstance(images, dict) else {None: images}
        stacks, facts = dict[Any, Any](), dict[Any, Any]()
        for branch, part in named.items():
            stacks[branch], facts[branch] = self._padded(part, self.layouts[branch])
        if is_labelled(labels):
            for branch in named:
                own = [each[branch] for each in labels] if branch else labels
                facts[branch] = _collated(without_images(list(own))) | facts[branch]
            return stacks.get(None, stacks), facts.get(None, facts)
        told = {} if (plain := gathered(labels, stack=True)) is None else {"labels": plain}
        return stacks.get(None, stacks), told | facts.get(None, facts)

    def _padded(self, results: Any, layout: str) -> tuple[Array, dict[str, Array]]:
        places, parts = zip(*_leaves(list(results)), strict=True)
        layout = "HW" if parts[0].ndim == 2 else layout  # A function may drop the channel axis.
        axes = {name: axis - len(layout) for axis, name in enumerate(layout)}
        kinds = {
            (p.dtype, p.ndim, "C" in axes and p.ndim > 2 and p.shape[axes["C"]]) for p in parts
        }
        if len(kinds) > 1:
            found = " and ".join(sorted(f"{n or 1} channel(s) of {dtype}" for dtype, _, n in kinds))
            raise PipelineError(
                f"Images with {found} cannot be padded into one array. End the pipeline with "
                "steps that fix the channels and the type, or pass stack=False."
            )
        leading = (np.max(places, axis=0) + 1).tolist()
        shape = (*leading, *np.max([part.shape for part in parts], axis=0).tolist())
        stack = support.empty_like(parts[0], shape)
        if len(parts) < np.prod(leading):
            stack[...] = 0
        sizes = np.zeros((*shape[: -len(layout)], 2), np.int64)
        for place, part in zip(places, parts, strict=True):
            support.fill_corner(stack[place], part)
            filled = (*place, *map(slice, part.shape[: -len(layout)]))
            sizes[filled] = part.shape[axes["W"]], part.shape[axes["H"]]
        if not self.has_clips:
            return stack, {"sizes": sizes}
        lengths = np.count_nonzero(sizes[..., 0], axis=-1)
        return stack, {"sizes": sizes[..., 0, :].copy(), "lengths": lengths}


def _leaves(results: Any, place: tuple[int, ...] = ()) -> Iterator[tuple[tuple[int, ...], Array]]:
    if not isinstance(results, list):
        yield place, results
    for number, each in enumerate(results if isinstance(results, list) else ()):
        yield from _leaves(each, (*place, number))


def _collated(samples: list[Any]) -> dict[str, Any]:
    """Collate Samples, or lists of them."""
    if not isinstance(samples[0], list):
        return T.collate(support.padded_samples(samples))
    padded = iter(support.padded_samples([view for views in samples for view in views]))
    return T.collate([[next(padded) for _ in views] for views in samples])
