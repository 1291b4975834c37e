"""Steps across the samples of a batch.

A sample's key decides how far along the batch its partners lie, so the same batch in the same order
always gives the same result. A partner is never the sample itself, unless it is alone.
"""

import math
from dataclasses import KW_ONLY
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ..arguments import Fill, Integer, Ordered, Positive, Probability, Size, pair
from ..base import Mixer
from ..draw.generator import Draws
from ..errors import TransformError
from ..kernels import mixing
from ..kernels.arrays import Array
from ..labels import Sample, merging
from ..labels.classes import blended, softened
from ..labels.stack import Stack, as_stored
from ..plan.columns import apply
from ..plan.effects import Move
from ..plan.frame import Frame

__all__ = ["CopyPaste", "CutMix", "MixUp", "Mosaic"]

Classes = Annotated[Integer, Field(ge=1, le=1 << 24)]


def _partners(draws: Draws, count: int, wanted: int = 1) -> Array:
    """For each of `count` samples, others of the batch: all different, if there are enough."""
    others = max(count - 1, 1)
    steps: list[Array] = []
    for taken in range(min(wanted, others)):
        step = draws.integer(1, others - taken).astype(np.int64)
        for earlier in np.sort(steps, axis=0) if steps else ():
            step += step >= earlier
        steps.append(step)
    partners: Array = (np.arange(count) + np.array((steps * wanted)[:wanted])) % count
    return partners


def _beta(draws: Draws, alpha: float) -> Array:
    """Beta(alpha, alpha) without rejection, by way of Student's t in its polar form."""
    u = apply(lambda unit: unit ** (1 / alpha), draws.unit())
    cosine = apply(math.cos, math.tau * draws.unit())
    share: Array = (1 + cosine * np.sqrt((1 - u) / (u + (1 - u) * cosine**2))) / 2
    return share.clip(0, 1)


def _has_class(sample: Sample) -> bool:
    return sample.labels is not None and not sample.has_objects


class _SoftMixer(Mixer):
    """Mixes class labels too: the first extra argument, or the `labels` of object-less Samples."""

    num_classes: Classes | None = None
    alpha: Positive = 1.0
    p: Probability = 1.0

    def prepare(self, stack: Stack) -> Stack:
        samples, extras, count = stack.samples, stack.extras, len(stack.images)
        if not extras and not samples:
            raise TransformError("it mixes labels too, so pass them, as in aug(images, labels).")
        if extras:
            extras = (softened(extras[0], count, self.num_classes), *extras[1:])
        if samples and any(map(_has_class, samples)):
            rows = softened([sample.labels for sample in samples], count, self.num_classes)
            samples = [s.replace(labels=row) for s, row in zip(samples, rows, strict=True)]
        return stack._replace(samples=samples, extras=extras)

    def _with_classes(self, stack: Stack, partners: Array, shares: Array) -> Stack:
        samples, extras = stack.samples, stack.extras
        if extras:
            extras = (blended(extras[0], partners, shares), *extras[1:])
        if samples and _has_class(samples[0]):
            rows = blended([sample.labels for sample in samples], partners, shares)
            samples = [s.replace(labels=row) for s, row in zip(samples, rows, strict=True)]
        return stack._replace(samples=samples, extras=extras)


class MixUp(_SoftMixer):
    """With probability `p`, blend each image with a partner from its batch, and their labels too.

    The shares follow Beta(`alpha`, `alpha`), and the image keeps the larger. Class numbers become
    rows of `num_classes` shares. A Sample gains its partner's objects, and keeps its own mask.
    """

    def after(self, frame: Frame) -> Frame:
        frame.require_numbers()
        return frame

    def mix(self, stack: Stack, draws: Draws) -> Stack:
        frame, images = stack.frame, stack.stacked()
        (partners,), shares = _partners(draws, len(images)), _beta(draws, self.alpha)
        shares = np.minimum(shares, 1 - shares) * draws.chance(self.p) * (len(images) > 1)
        out = stack.blank(*images.shape[2:0:-1])
        mixing.blend(as_stored(images, frame), as_stored(out, frame), partners, shares)
        samples = stack.samples and [
            merging.joined([sample, stack.samples[partner]]) if share else sample
            for sample, partner, share in zip(stack.samples, partners, shares, strict=True)
        ]
        return self._with_classes(stack._replace(images=out, samples=samples), partners, shares)


class CutMix(_SoftMixer):
    """With probability `p`, replace a rectangle of each image by that of a partner from its batch.

    Its area follows Beta(`alpha`, `alpha`) before it is cut at the edges, and class labels are
    mixed by the area that is left. Masks and objects come along with the pixels.
    """

    def mix(self, stack: Stack, draws: Draws) -> Stack:
        images = stack.stacked()
        count, height, width, _ = images.shape
        (partners,), reach = _partners(draws, count), np.sqrt(_beta(draws, self.alpha)) / 2
        centres = np.stack([draws.unit(), draws.unit()])
        reach *= draws.chance(self.p) * (count > 1)
        corners = np.concatenate([centres - reach, centres + reach]).clip(0, 1)
        corners = (corners.T * (width, height, width, height)).round().astype(int)
        shares = (corners[:, 2:] - corners[:, :2]).prod(axis=1) / (width * height)
        out = stack.blank(width, height)
        mixing.patch(images, out, partners, corners, stack.frame.channels_first)
        given = stack.samples and stack.labelled()
        samples = given and [
            self._labels(sample, given[partner], box, stack.frame) if share else sample
            for sample, partner, box, share in zip(given, partners, corners, shares, strict=True)
        ]
        return self._with_classes(stack._replace(images=out, samples=samples), partners, shares)

    @staticmethod
    def _labels(sample: Sample, partner: Sample, box: Array, frame: Frame) -> Sample:
        if not (sample.has_geometry or partner.has_geometry):
            return sample
        (left, top, right, bottom), (height, width) = box.tolist(), sample.image.shape[:2]
        region = np.zeros((height, width), bool)
        region[top:bottom, left:right] = True
        cut = Move(right - left, bottom - top, left, top)
        objects = merging.moved(partner, frame, cut, Move(width, height, -left, -top, "constant"))
        return _pasted(sample, objects, merging.rasters_of(partner), region)


def _pasted(sample: Sample, objects: Sample, rasters: dict[Any, Array], region: Array) -> Sample:
    """The labels of `sample` once `region` shows these objects, masks and further images."""
    own = {name: raster.copy() for name, raster in merging.rasters_of(sample).items()}
    for name, raster in own.items():
        mixing.overlay(rasters[name], raster, region)
    return merging.with_rasters(merging.joined([merging.covered(sample, region), objects]), own)


def _refuse_classes(stack: Stack) -> None:
    if (stack.extras and not stack.samples) or any(map(_has_class, stack.samples or ())):
        raise TransformError(
            "it carries the objects and masks of Samples, but no class of a whole image. "
            "Use CutMix for those."
        )


class Mosaic(Mixer):
    """With probability `p`, lay each image and three partners from its batch around one point.

    The canvas has `size`, and the point lies within the shares `center` of its width and height.
    Images keep their scale, and are cut at the edges. An image that is left alone is centred.
    """

    size: Size
    fill: Fill = 0
    _: KW_ONLY
    center: Annotated[tuple[Probability, Probability], Ordered] = (0.25, 0.75)
    p: Probability = 1.0

    def after(self, frame: Frame) -> Frame:
        frame.pixel(self.fill)
        return frame.sized(*pair(self.size))

    def prepare(self, stack: Stack) -> Stack:
        _refuse_classes(stack)
        return stack

    def mix(self, stack: Stack, draws: Draws) -> Stack:
        (width, height), count, images = pair(self.size), len(stack.images), list(stack.images)
        members = np.vstack([np.arange(count), _partners(draws, count, 3)]).T
        xs, ys = ((side * draws.uniform(*self.center)).round()[:, None] for side in (width, height))
        corners, chosen = draws.integer(0, 3)[:, None] + np.arange(4), draws.chance(self.p)[:, None]
        highs, wides = np.array([image.shape[:2] for image in images]).T[:, members]
        xs = np.where(chosen, xs - wides * (corners % 2), (width - wides) // 2)
        ys = np.where(chosen, ys - highs * (corners // 2 % 2), (height - highs) // 2)
        every = np.dstack([members, xs, ys]).astype(int).tolist()
        layouts = [tiles if chosen[n, 0] else tiles[:1] for n, tiles in enumerate(every)]
        out = stack.blank(width, height)
        mixing.fill(out[0], stack.frame.pixel(self.fill))
        out[1:] = out[0]
        for canvas, tiles in zip(out, layouts, strict=True):
            for member, x, y in tiles:
                mixing.place(images[member], canvas, x, y)
        given = stack.samples and stack.labelled()
        samples = given and [
            self._labels([(given[member], x, y) for member, x, y in tiles], stack.frame)
            for tiles in layouts
        ]
        return Stack(out, samples, stack.extras, self.after(stack.frame))

    def _labels(self, tiles: list[tuple[Sample, int, int]], frame: Frame) -> Sample:
        (width, height), own, rasters = pair(self.size), tiles[0][0], {}
        for name, raster in merging.rasters_of(own).items():
            canvas = rasters[name] = np.empty((height, width, *raster.shape[2:]), raster.dtype)
            mixing.fill(canvas, own.mask_fill if name is None else 0)
            for tile, x, y in tiles:
                mixing.place(merging.rasters_of(tile)[name], canvas, x, y)
        parts = [
            merging.moved(tile, frame, Move(width, height, -x, -y, "constant"))
            for tile, x, y in tiles
        ]
        return merging.with_rasters(merging.joined(parts), rasters)


class CopyPaste(Mixer):
    """With probability `p`, paste objects of a partner from the batch onto each Sample.

    Each of the partner's objects comes along with probability `share`, cut out by its polygon, mask
    or else box. They keep their places, with the partner's centre on the image's. Objects beneath
    lose what is hidden.
    """

    p: Probability = 0.5
    share: Probability = 0.5

    def prepare(self, stack: Stack) -> Stack:
        if not stack.samples:
            raise TransformError("it needs objects, so pass a list of Samples.")
        _refuse_classes(stack)
        return stack

    def mix(self, stack: Stack, draws: Draws) -> Stack:
        given = stack.labelled()
        (partners,), chosen = _partners(draws, len(given)), draws.chance(self.p)
        most = max(map(merging.count_of, given)) if len(given) > 1 else 0
        wanted = np.array([draws.chance(self.share) for _ in range(most)]).reshape(-1, len(given))
        images, samples = [], []
        for n, sample in enumerate(given):
            partner, image = given[partners[n]], sample.image.copy(order="K")
            rows = np.flatnonzero(wanted[: merging.count_of(partner), n])
            if chosen[n] and len(rows):
                sample = self._paste(merging.picked(partner, rows), sample, image, stack.frame)
            images.append(image)
            samples.append(sample)
        return stack._replace(images=images, samples=samples)

    @staticmethod
    def _paste(partner: Sample, sample: Sample, image: Array, frame: Frame) -> Sample:
        (height, width), (high, wide) = image.shape[:2], partner.image.shape[:2]
        x, y = (width - wide) // 2, (height - high) // 2

        def centred(raster: Array) -> Array:
            if (high, wide) == (height, width):
                return raster
            canvas = np.zeros((height, width, *raster.shape[2:]), raster.dtype)
            mixing.place(raster, canvas, x, y)
            return canvas

        objects = merging.moved(partner, frame, Move(width, height, -x, -y, "constant"))
        region, shaped = np.zeros((height, width), bool), []
        within = centred(np.ones((high, wide), bool))
        for row in range(merging.count_of(objects)):
            if (shape := merging.silhouette(objects, row, width, height) & within).any():
                region |= shape
                shaped.append(row)
        mixing.overlay(centred(partner.image), image, region)
        rasters = {name: centred(raster) for name, raster in merging.rasters_of(partner).items()}
        return _pasted(sample, merging.picked(objects, np.array(shaped, int)), rasters, region)
