"""Steps across the samples of a batch.

A sample's key decides how far along the batch its partners lie, so the same batch in the same order
always gives the same result. A partner is never the sample itself, unless it is alone.
"""

import math
from dataclasses import KW_ONLY
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ..arrays import Array
from ..declare.arguments import Fill, Integer, Ordered, Positive, Probability, Size, pair
from ..errors import TransformError
from ..labels import merging
from ..labels.batch import Batch, Mixer
from ..labels.classes import blended, softened
from ..labels.sample import Sample
from ..plan.columns import apply
from ..plan.draws import Draws
from ..plan.effects import Effects, Move
from ..plan.frame import Frame
from ..plan.mixes import Blend, Collage, Mix, Overlay, Patch, Placement
from ..plan.step import Drawn
from ..transform import Transform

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


class _SoftMixer(Mixer, Transform):
    """Mixes class labels too: the first extra argument, or the `labels` of object-less Samples."""

    num_classes: Classes | None = None
    alpha: Positive = 1.0
    p: Probability = 1.0
    _: KW_ONLY
    label_smoothing: Probability = 0.0

    def prepare(self, batch: Batch) -> Batch:
        samples, extras, count = batch.samples, batch.extras, len(batch.images)
        if not extras and not samples:
            raise TransformError("it mixes labels too, so pass them, as in aug(images, labels).")
        if extras:
            extras = (softened(extras[0], count, self.num_classes), *extras[1:])
        if samples and any(map(_has_class, samples)):
            rows = softened([sample.labels for sample in samples], count, self.num_classes)
            samples = [s.replace(labels=row) for s, row in zip(samples, rows, strict=True)]
        return batch._replace(samples=samples, extras=extras)

    def smoothed(self, batch: Batch) -> Batch:
        """A prepared batch, with a share of each row spread over all classes."""

        def spread(rows: Any) -> Any:
            return rows * (1 - self.label_smoothing) + self.label_smoothing / rows.shape[-1]

        samples, extras = batch.samples, batch.extras
        if extras:
            extras = (spread(extras[0]), *extras[1:])
        if samples and _has_class(samples[0]):
            samples = [sample.replace(labels=spread(sample.labels)) for sample in samples]
        return batch._replace(samples=samples, extras=extras)

    def _with_classes(
        self, batch: Batch, samples: list[Sample] | None, partners: Array, shares: Array
    ) -> Batch:
        extras = batch.extras
        if extras:
            extras = (blended(extras[0], partners, shares), *extras[1:])
        if samples and _has_class(samples[0]):
            rows = blended([sample.labels for sample in samples], partners, shares)
            samples = [s.replace(labels=row) for s, row in zip(samples, rows, strict=True)]
        return batch._replace(samples=samples, extras=extras)


class MixUp(_SoftMixer):
    """With probability `p`, blend each image with a partner from its batch, and their labels too.

    The shares follow Beta(`alpha`, `alpha`), and the image keeps the larger. Class numbers become
    rows of `num_classes` shares. A Sample gains its partner's objects, and keeps its own mask.

    `label_smoothing` spreads that share of each label over all classes, mixed or not. A pipeline
    smooths once, by the largest that its steps state.
    """

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        frame.require_numbers()
        return None

    def mix(self, batch: Batch, draws: Draws) -> tuple[Mix, Batch]:
        batch.common_size()
        count, given = len(batch.images), batch.samples
        (partners,), shares = _partners(draws, count), _beta(draws, self.alpha)
        shares = np.minimum(shares, 1 - shares) * draws.chance(self.p) * (count > 1)
        samples = given and [
            merging.joined(sample, [sample, given[partner]]) if share else sample
            for sample, partner, share in zip(given, partners, shares, strict=True)
        ]
        return Blend(partners, shares), self._with_classes(batch, samples, partners, shares)


class CutMix(_SoftMixer):
    """With probability `p`, replace a rectangle of each image by that of a partner from its batch.

    Its area follows Beta(`alpha`, `alpha`) before it is cut at the edges, and class labels are
    mixed by the area that is left. Masks and objects come along with the pixels.
    `label_smoothing` is as in `MixUp`.
    """

    def mix(self, batch: Batch, draws: Draws) -> tuple[Mix, Batch]:
        (width, height), count, given = batch.common_size(), len(batch.images), batch.samples
        (partners,), reach = _partners(draws, count), np.sqrt(_beta(draws, self.alpha)) / 2
        centres = np.stack([draws.unit(), draws.unit()])
        reach *= draws.chance(self.p) * (count > 1)
        corners = np.concatenate([centres - reach, centres + reach]).clip(0, 1)
        corners = (corners.T * (width, height, width, height)).round().astype(int)
        shares = (corners[:, 2:] - corners[:, :2]).prod(axis=1) / (width * height)
        samples = given and [
            self._objects(sample, given[partner], box, batch.frame_of(0)) if share else sample
            for sample, partner, box, share in zip(given, partners, corners, shares, strict=True)
        ]
        return Patch(partners, corners), self._with_classes(batch, samples, partners, shares)

    @staticmethod
    def _objects(sample: Sample, partner: Sample, box: Array, frame: Frame) -> Sample:
        if not (sample.has_objects or partner.has_objects):
            return sample
        (left, top, right, bottom), (width, height) = box.tolist(), frame.size
        region = np.zeros((height, width), bool)
        region[top:bottom, left:right] = True
        cut = Move(right - left, bottom - top, left, top)
        objects = merging.moved(partner, frame, cut, Move(width, height, -left, -top, "constant"))
        return merging.joined(sample, [merging.covered(sample, region), objects])


def _placed(batch: Batch, place: Placement, width: int, height: int) -> Sample:
    """The objects of one sample, on a canvas of this size."""
    assert batch.samples
    onto = Move(width, height, -place.x, -place.y, "constant")
    return merging.moved(batch.samples[place.sample], batch.frame_of(place.sample), onto)


def _refuse_classes(batch: Batch) -> None:
    if (batch.extras and not batch.samples) or any(map(_has_class, batch.samples or ())):
        raise TransformError(
            "it carries the objects and masks of Samples, but no class of a whole image. "
            "Use CutMix for those."
        )


class Mosaic(Mixer, Transform):
    """With probability `p`, lay each image and three partners from its batch around one point.

    The canvas has `size`, and the point lies within the shares `center` of its width and height.
    Images keep their scale, and are cut at the edges. An image that is left alone is centred.
    """

    size: Size
    fill: Fill = 0
    _: KW_ONLY
    center: Annotated[tuple[Probability, Probability], Ordered] = (0.25, 0.75)
    p: Probability = 1.0

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return Move(*pair(self.size), 0, 0, "constant", frame.pixel(self.fill))

    def prepare(self, batch: Batch) -> Batch:
        _refuse_classes(batch)
        return batch

    def mix(self, batch: Batch, draws: Draws) -> tuple[Mix, Batch]:
        (width, height), count, images = pair(self.size), len(batch.images), list(batch.images)
        members = np.vstack([np.arange(count), _partners(draws, count, 3)]).T
        xs, ys = ((side * draws.uniform(*self.center)).round()[:, None] for side in (width, height))
        corners, chosen = draws.integer(0, 3)[:, None] + np.arange(4), draws.chance(self.p)[:, None]
        highs, wides = np.array([image.shape[:2] for image in images]).T[:, members]
        xs = np.where(chosen, xs - wides * (corners % 2), (width - wides) // 2)
        ys = np.where(chosen, ys - highs * (corners // 2 % 2), (height - highs) // 2)
        every = np.dstack([members, xs, ys]).astype(int).tolist()
        layouts = [
            [Placement(*each) for each in four[: 4 if chosen[n, 0] else 1]]
            for n, four in enumerate(every)
        ]
        samples = batch.samples and [
            merging.joined(sample, [_placed(batch, place, width, height) for place in layout])
            for sample, layout in zip(batch.samples, layouts, strict=True)
        ]
        fills = [batch.frame.pixel(self.fill)] * count
        return Collage(width, height, layouts, fills), batch._replace(samples=samples)


class CopyPaste(Mixer, Transform):
    """With probability `p`, paste objects of a partner from the batch onto each Sample.

    Each of the partner's objects comes along with probability `share`, cut out by its polygon, mask
    or else box. They keep their places, with the partner's centre on the image's. Objects beneath
    lose what is hidden.
    """

    p: Probability = 0.5
    share: Probability = 0.5

    def prepare(self, batch: Batch) -> Batch:
        if not batch.samples:
            raise TransformError("it needs objects, so pass a list of Samples.")
        _refuse_classes(batch)
        return batch

    def mix(self, batch: Batch, draws: Draws) -> tuple[Mix, Batch]:
        given = batch.samples or []
        (partners,), chosen = _partners(draws, len(given)), draws.chance(self.p)
        most = max(each.object_count for each in given) if len(given) > 1 else 0
        wanted = np.array([draws.chance(self.share) for _ in range(most)]).reshape(-1, len(given))
        samples, pastes = given.copy(), list[tuple[Placement, Array] | None]([None] * len(given))
        for n, partner in enumerate(partners.tolist()):
            rows = np.flatnonzero(wanted[: given[partner].object_count, n])
            if chosen[n] and len(rows):
                samples[n], pastes[n] = self._paste(batch, n, partner, rows)
        return Overlay(pastes), batch._replace(samples=samples)

    @staticmethod
    def _paste(
        batch: Batch, own: int, partner: int, rows: Array
    ) -> tuple[Sample, tuple[Placement, Array]]:
        assert batch.samples
        (width, height), frame = batch.frame_of(own).size, batch.frame_of(partner)
        x, y = (width - frame.width) // 2, (height - frame.height) // 2
        onto, sample = Move(width, height, -x, -y, "constant"), batch.samples[own]
        objects = merging.moved(merging.picked(batch.samples[partner], rows), frame, onto)
        (region, within), shaped = np.zeros((2, height, width), bool), []
        within[max(y, 0) : y + frame.height, max(x, 0) : x + frame.width] = True
        for row in range(objects.object_count):
            if (shape := merging.silhouette(objects, row, width, height) & within).any():
                region |= shape
                shaped.append(row)
        parts = [merging.covered(sample, region), merging.picked(objects, np.array(shaped, int))]
        return merging.joined(sample, parts), (Placement(partner, x, y), region)
