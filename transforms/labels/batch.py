"""A batch with its labels, as the steps across samples see it."""

from typing import Any, NamedTuple

from .. import executors
from ..arrays import Array, as_stored, channels_last, dtype_of
from ..errors import TransformError
from ..plan.draws import Draws
from ..plan.frame import Frame
from ..plan.mixes import Blend, Collage, Mix
from ..plan.step import AcrossSamples
from .rasters import known_fill, scale_of
from .sample import RASTERS, Sample
from .tables import Key, column_of, table_of, updated


class Batch(NamedTuple):
    images: Array | list[Array]
    """An NHWC array or a list of HWC arrays, with any strides."""
    samples: list[Sample] | None
    """The labels of each image. A sample's own `image` is out of date."""
    extras: tuple[Any, ...]
    frame: Frame
    """What holds for every image, apart from its size."""

    def frame_of(self, index: int) -> Frame:
        height, width, _ = self.images[index].shape
        return self.frame.sized(width, height)

    def common_size(self) -> tuple[int, int]:
        shapes = {(*image.shape,) for image in self.images} if isinstance(self.images, list) else ()
        if len(shapes) > 1:
            first, second, *_ = sorted(shapes)
            raise TransformError(
                f"it needs images of one size, not {first} and {second}. "
                "Put a step that fixes the size before it."
            )
        return self.frame_of(0).size


class Mixer(AcrossSamples, register=False):
    """A step across the samples of a batch."""

    def prepare(self, batch: Batch) -> Batch:
        """Check the labels and put them into their final form, whether or not the step runs."""
        return batch

    def mix(self, batch: Batch, draws: Draws) -> tuple[Mix, Batch]:
        """What happens to pixels, and the batch with its new objects and classes."""
        raise NotImplementedError


def require_alike(batch: Batch) -> None:
    """Refuse samples whose labels could not stand side by side."""

    def require(name: str, values: list[Any]) -> None:
        if index := next((n for n, each in enumerate(values) if each != values[0]), 0):
            raise TransformError(f"Samples 0 and {index} differ in their {name}. Match them.")

    if (samples := batch.samples) and any(sample.has_geometry for sample in samples):
        require("box_format", [sample.box_format for sample in samples])
        require("masks and images", [table_of(sample, RASTERS).keys() for sample in samples])
        for key in table_of(samples[0], RASTERS):
            kinds = [
                (each.dtype, each.shape[2], scale_of(key, each.shape, *batch.frame_of(n).size))
                for n, each in enumerate(_rasters(batch, key)[0])
            ]
            require("masks and images", kinds)


def mixed(mix: Mix, batch: Batch) -> Batch:
    """The batch with new pixels. Other rasters take the partners' too, but only twins blend."""
    samples, first, changes = batch.samples or [], batch.images[0], {}
    for key, like in table_of(samples[0], RASTERS).items() if samples else ():
        (rasters, planar), own, is_twin = _rasters(batch, key), mix, key.field == "twins"
        if isinstance(mix, Blend) and not is_twin:
            continue
        is_alike = (dtype_of(like), rasters[0].shape[2]) == (dtype_of(first), first.shape[2])
        if isinstance(mix, Collage) and not (is_twin and is_alike):
            fills = [known_fill(s.mask_fill) if key.field == "mask" else 0 for s in samples]
            own = mix._replace(fills=fills)
        results = executors.mixed(own, rasters, planar, len(rasters[0]) // len(first))
        changes[key] = [as_stored(each, planar, like.ndim == 2) for each in results]
    images = executors.mixed(mix, batch.images, batch.frame.channels_first)
    samples = [
        updated(each, {key: changes[key][n] for key in changes}) for n, each in enumerate(samples)
    ]
    return batch._replace(images=images, samples=samples or None)


def _rasters(batch: Batch, key: Key) -> tuple[list[Array], bool]:
    """HWC views of each sample's raster, and whether they are stored as CHW."""
    given = column_of(batch.samples or (), key)
    planar = key.field == "twins" and batch.frame.channels_first and given[0].ndim == 3
    hwc = [each[..., None] if each.ndim == 2 else channels_last(each, planar) for each in given]
    return hwc, planar
