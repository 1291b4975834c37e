# Written by docs/write_stub.py from the steps' declarations.
# ruff: noqa: E501, F403, I001
# fmt: off

from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from . import functional as functional
from .authoring import *
from .batch_plan import BatchPlan as BatchPlan
from .errors import HabitWarning as HabitWarning
from .errors import SpecError as SpecError
from .errors import TransformError as TransformError
from .labels.collate import collate as collate
from .labels.sample import Sample as Sample
from .record import Record as Record
from .record import Traced as Traced
from .stitching import stitch as stitch
from .steps import choices as _choices
from .steps import colour as _colour
from .steps import compose as _compose
from .steps import crops as _crops
from .steps import damage as _damage
from .steps import distortions as _distortions
from .steps import erasing as _erasing
from .steps import filters as _filters
from .steps import mixing as _mixing
from .steps import objects as _objects
from .steps import pads as _pads
from .steps import policies as _policies
from .steps import processors as _processors
from .steps import resizes as _resizes
from .steps import tone as _tone
from .steps import turns as _turns
from .steps import values as _values
from .steps import views as _views
from .steps import warps as _warps

class _Array(Protocol):
    def tolist(self) -> Any: ...

_Int: TypeAlias = int | np.integer[Any]
_Float: TypeAlias = float | np.floating[Any] | np.integer[Any]
_Steps: TypeAlias = Iterable[Callable[..., Any]] | Callable[..., Any]

class AdjustBrightness(_colour.AdjustBrightness):
    def __init__(self, factor: _Float, *, p: _Float = 1.0) -> None: ...

class AdjustContrast(_colour.AdjustContrast):
    def __init__(self, factor: _Float, *, p: _Float = 1.0) -> None: ...

class AdjustGamma(_tone.AdjustGamma):
    def __init__(self, gamma: _Float, gain: _Float = 1.0, *, p: _Float = 1.0) -> None: ...

class AdjustHue(_colour.AdjustHue):
    def __init__(self, factor: _Float, *, p: _Float = 1.0) -> None: ...

class AdjustLighting(_colour.AdjustLighting):
    def __init__(self, alpha: Sequence[_Float] | _Array, *, p: _Float = 1.0) -> None: ...

class AdjustSaturation(_colour.AdjustSaturation):
    def __init__(self, factor: _Float, *, p: _Float = 1.0) -> None: ...

class AdjustSharpness(_filters.AdjustSharpness):
    def __init__(self, sharpness_factor: _Float, *, p: _Float = 1.0) -> None: ...

class Affine(_warps.Affine):
    def __init__(self, rotate: _Float = 0.0, translate: _Float = 0.0, scale: _Float = 1.0, shear: _Float = 0.0, *, fill: _Float | Sequence[_Float] | _Array = 0, border: Literal["constant", "edge", "reflect", "wrap"] = "constant", interpolation: Literal["nearest", "bilinear", "bicubic"] | int | Enum = "bilinear", translate_y: _Float | None = None, scale_y: _Float | None = None, shear_y: _Float = 0.0, in_pixels: bool = False, p: _Float = 1.0) -> None: ...

class AugMix(_policies.AugMix):
    def __init__(self, severity: _Int = 3, mixture_width: _Int = 3, chain_depth: _Int | Literal[-1] = -1, alpha: _Float = 1.0, all_ops: bool = True, *, interpolation: Literal["nearest", "bilinear", "bicubic"] | int | Enum | Literal["random"] | Sequence[Literal["nearest", "bilinear", "bicubic"] | int | Enum] | _Array = "bilinear", fill: _Float | Sequence[_Float] | _Array = 0, p: _Float = 1.0) -> None: ...

class AutoAugment(_policies.AutoAugment):
    def __init__(self, policy: Literal["imagenet", "cifar10", "svhn"] = "imagenet", *, interpolation: Literal["nearest", "bilinear", "bicubic"] | int | Enum | Literal["random"] | Sequence[Literal["nearest", "bilinear", "bicubic"] | int | Enum] | _Array = "bilinear", fill: _Float | Sequence[_Float] | _Array = 0, p: _Float = 1.0) -> None: ...

class AutoContrast(_tone.AutoContrast):
    def __init__(self, *, p: _Float = 1.0) -> None: ...

class BoxBlur(_filters.BoxBlur):
    def __init__(self, kernel_size: _Int | Sequence[_Int] | _Array = (3, 7), *, p: _Float = 1.0) -> None: ...

class CLAHE(_tone.CLAHE):
    def __init__(self, clip_limit: _Float | Sequence[_Float] | _Array = 2.0, tiles: _Int | Sequence[_Int] | _Array = 8, *, p: _Float = 1.0) -> None: ...

class Cast(_values.Cast):
    def __init__(self, dtype: DTypeLike = "float32") -> None: ...

class CenterCrop(_crops.CenterCrop):
    def __init__(self, size: _Int | Sequence[_Int] | _Array | Mapping[str, _Int], interpolation: Literal["nearest", "bilinear", "bicubic", "lanczos", "box", "opencv-nearest", "opencv-bilinear", "opencv-bicubic", "opencv-area", "opencv-lanczos"] | int | Enum = "bilinear", *, if_smaller: Literal["error", "pad", "resize"] = "error", fill: _Float | Sequence[_Float] | _Array = 0, rounding: Literal["floor", "round"] = "floor", p: _Float = 1.0) -> None: ...

class ChannelShuffle(_tone.ChannelShuffle):
    def __init__(self, *, p: _Float = 1.0) -> None: ...

class ChannelsFirst(_values.ChannelsFirst):
    def __init__(self) -> None: ...

class CoarseDropout(_erasing.CoarseDropout):
    def __init__(self, holes: _Int | Sequence[_Int] | _Array = (1, 8), extent: _Float | Sequence[_Float] | _Array = (0.05, 0.2), fill: _Float | Sequence[_Float] | _Array | Literal["random"] = 0, *, extent_y: _Float | Sequence[_Float] | _Array | None = None, in_pixels: bool = False, p: _Float = 1.0) -> None: ...

class Compose(_compose.Compose):
    def __init__(self, transforms: _Steps, seed: _Int | None = None, *, fuse: bool = True, same_on_batch: bool = False, max_value: _Float | None = None, alpha: bool = False, threads: _Int | None = None, labels: Mapping[str, Any] = {}, executor: Literal["auto", "torch"] = "auto", p: _Float = 1.0) -> None: ...

class CopyPaste(_mixing.CopyPaste):
    def __init__(self, p: _Float = 0.5, share: _Float = 0.5) -> None: ...

class Crop(_crops.Crop):
    def __init__(self, x: _Int, y: _Int, width: _Int, height: _Int, *, p: _Float = 1.0) -> None: ...

class CropResize(_crops.CropResize):
    def __init__(self, x: _Int, y: _Int, width: _Int, height: _Int, size: _Int | Sequence[_Int] | _Array | Mapping[str, _Int] | None = None, interpolation: Literal["nearest", "bilinear", "bicubic", "lanczos", "box", "opencv-nearest", "opencv-bilinear", "opencv-bicubic", "opencv-area", "opencv-lanczos"] | int | Enum | None = None, *, p: _Float = 1.0) -> None: ...

class CutMix(_mixing.CutMix):
    def __init__(self, num_classes: _Int | None = None, alpha: _Float = 1.0, p: _Float = 1.0, *, label_smoothing: _Float = 0.0) -> None: ...

class Defocus(_filters.Defocus):
    def __init__(self, radius: _Int | Sequence[_Int] | _Array = (1, 5), *, p: _Float = 1.0) -> None: ...

class DetrResize(_processors.DetrResize):
    def __init__(self, size: _Int | Sequence[_Int] | _Array | Mapping[str, _Int] = 800, max_size: _Int = 1333, interpolation: Literal["nearest", "bilinear", "bicubic", "lanczos", "box", "opencv-nearest", "opencv-bilinear", "opencv-bicubic", "opencv-area", "opencv-lanczos"] | int | Enum = "bilinear", *, p: _Float = 1.0) -> None: ...

class Dilate(_filters.Dilate):
    def __init__(self, size: _Int | Sequence[_Int] | _Array = 3, shape: Literal["rectangle", "ellipse"] = "rectangle", *, p: _Float = 1.0) -> None: ...

class Downscale(_damage.Downscale):
    def __init__(self, scale: _Float | Sequence[_Float] | _Array = (0.25, 0.5), interpolation: Literal["nearest", "bilinear", "bicubic", "lanczos", "box", "opencv-nearest", "opencv-bilinear", "opencv-bicubic", "opencv-area", "opencv-lanczos"] | int | Enum = "bilinear", *, p: _Float = 1.0) -> None: ...

class Elastic(_distortions.Elastic):
    def __init__(self, strength: _Float = 0.5, cells: _Int = 8, *, fill: _Float | Sequence[_Float] | _Array = 0, border: Literal["constant", "edge", "reflect", "wrap"] = "constant", interpolation: Literal["nearest", "bilinear", "bicubic"] | int | Enum = "bilinear", cell_size: _Float | None = None, p: _Float = 1.0) -> None: ...

class Equalize(_tone.Equalize):
    def __init__(self, *, p: _Float = 1.0) -> None: ...

class Erode(_filters.Erode):
    def __init__(self, size: _Int | Sequence[_Int] | _Array = 3, shape: Literal["rectangle", "ellipse"] = "rectangle", *, p: _Float = 1.0) -> None: ...

class FiveCrop(_crops.FiveCrop):
    def __init__(self, size: _Int | Sequence[_Int] | _Array | Mapping[str, _Int]) -> None: ...

class FlipLeftRight(_turns.FlipLeftRight):
    def __init__(self, *, p: _Float = 1.0) -> None: ...

class FlipTopBottom(_turns.FlipTopBottom):
    def __init__(self, *, p: _Float = 1.0) -> None: ...

class GaussianBlur(_filters.GaussianBlur):
    def __init__(self, kernel_size: _Int | None = None, sigma: _Float | Sequence[_Float] | _Array = (0.1, 2.0), *, p: _Float = 1.0) -> None: ...

class GaussianNoise(_damage.GaussianNoise):
    def __init__(self, sigma: _Float | Sequence[_Float] | _Array = 0.1, *, p: _Float = 1.0) -> None: ...

class Gray(_colour.Gray):
    def __init__(self, channels: Literal[1, 3] = 3, *, p: _Float = 1.0) -> None: ...

class GridDistortion(_distortions.GridDistortion):
    def __init__(self, strength: _Float = 0.3, cells: _Int = 5, *, fill: _Float | Sequence[_Float] | _Array = 0, border: Literal["constant", "edge", "reflect", "wrap"] = "constant", interpolation: Literal["nearest", "bilinear", "bicubic"] | int | Enum = "bilinear", p: _Float = 1.0) -> None: ...

class GridDropout(_erasing.GridDropout):
    def __init__(self, ratio: _Float = 0.5, cells: _Int | Sequence[_Int] | _Array = (4, 10), fill: _Float | Sequence[_Float] | _Array | Literal["random"] = 0, *, p: _Float = 1.0) -> None: ...

class HSVShift(_colour.HSVShift):
    def __init__(self, hue: _Float | Sequence[_Float] | _Array = 0.05, saturation: _Float | Sequence[_Float] | _Array = 0.1, value: _Float | Sequence[_Float] | _Array = 0.1, *, p: _Float = 1.0) -> None: ...

class Invert(_tone.Invert):
    def __init__(self, *, p: _Float = 1.0) -> None: ...

class JPEG(_damage.JPEG):
    def __init__(self, quality: _Int | Sequence[_Int] | _Array = (50, 95), *, p: _Float = 1.0) -> None: ...

class LensDistortion(_distortions.LensDistortion):
    def __init__(self, k: _Float | Sequence[_Float] | _Array = (-0.15, 0.15), *, fill: _Float | Sequence[_Float] | _Array = 0, border: Literal["constant", "edge", "reflect", "wrap"] = "constant", interpolation: Literal["nearest", "bilinear", "bicubic"] | int | Enum = "bilinear", p: _Float = 1.0) -> None: ...

class Letterbox(_resizes.Letterbox):
    def __init__(self, size: _Int | Sequence[_Int] | _Array | Mapping[str, _Int], fill: _Float | Sequence[_Float] | _Array = 0, *, interpolation: Literal["nearest", "bilinear", "bicubic", "lanczos", "box", "opencv-nearest", "opencv-bilinear", "opencv-bicubic", "opencv-area", "opencv-lanczos"] | int | Enum = "bilinear", enlarge: bool = True, p: _Float = 1.0) -> None: ...

class MedianBlur(_filters.MedianBlur):
    def __init__(self, kernel_size: _Int | Sequence[_Int] | _Array = (3, 5), *, p: _Float = 1.0) -> None: ...

class MixUp(_mixing.MixUp):
    def __init__(self, num_classes: _Int | None = None, alpha: _Float = 1.0, p: _Float = 1.0, *, label_smoothing: _Float = 0.0) -> None: ...

class Mosaic(_mixing.Mosaic):
    def __init__(self, size: _Int | Sequence[_Int] | _Array | Mapping[str, _Int], fill: _Float | Sequence[_Float] | _Array = 0, *, center: Sequence[_Float] | _Array = (0.25, 0.75), p: _Float = 1.0) -> None: ...

class MotionBlur(_filters.MotionBlur):
    def __init__(self, kernel_size: _Int | Sequence[_Int] | _Array = (3, 7), angle: _Float | Sequence[_Float] | _Array = (0.0, 180.0), *, p: _Float = 1.0) -> None: ...

class Normalize(_values.Normalize):
    def __init__(self, mean: _Float | Sequence[_Float] | _Array = 0.0, std: _Float | Sequence[_Float] | _Array = 1.0) -> None: ...

class OneOf(_choices.OneOf):
    def __init__(self, transforms: _Steps, weights: Sequence[_Float] | _Array | None = None, p: _Float = 1.0) -> None: ...

class Pad(_pads.Pad):
    def __init__(self, pad: _Int | Sequence[_Int] | _Array | Sequence[Sequence[_Int]], fill: _Float | Sequence[_Float] | _Array = 0, border: Literal["constant", "edge", "reflect", "wrap"] = "constant", *, p: _Float = 1.0) -> None: ...

class PadToMultiple(_pads.PadToMultiple):
    def __init__(self, multiple: _Int | Sequence[_Int] | _Array | Mapping[str, _Int], *, fill: _Float | Sequence[_Float] | _Array = 0, border: Literal["constant", "edge", "reflect", "wrap"] = "constant", position: Literal["center", "top-left"] = "center", p: _Float = 1.0) -> None: ...

class PadToSize(_pads.PadToSize):
    def __init__(self, size: _Int | Sequence[_Int] | _Array | Mapping[str, _Int], *, fill: _Float | Sequence[_Float] | _Array = 0, border: Literal["constant", "edge", "reflect", "wrap"] = "constant", position: Literal["center", "top-left"] = "center", p: _Float = 1.0) -> None: ...

class Posterize(_tone.Posterize):
    def __init__(self, bits: _Int, *, p: _Float = 1.0) -> None: ...

class RGBShift(_tone.RGBShift):
    def __init__(self, shift: _Float | Sequence[Sequence[_Float] | _Array] | _Array = 0.08, *, p: _Float = 1.0) -> None: ...

class RandAugment(_policies.RandAugment):
    def __init__(self, num_ops: _Int = 2, magnitude: _Int = 9, num_magnitude_bins: _Int = 31, *, interpolation: Literal["nearest", "bilinear", "bicubic"] | int | Enum | Literal["random"] | Sequence[Literal["nearest", "bilinear", "bicubic"] | int | Enum] | _Array = "bilinear", fill: _Float | Sequence[_Float] | _Array = 0, policy: str | None = None, p: _Float = 1.0) -> None: ...

class RandomAdjustSharpness(_filters.RandomAdjustSharpness):
    def __init__(self, sharpness_factor: _Float, p: _Float = 0.5) -> None: ...

class RandomAffine(_warps.RandomAffine):
    def __init__(self, rotate: _Float | Sequence[_Float] | _Array = 0.0, translate: _Float | Sequence[_Float] | _Array = 0.0, scale: _Float | Sequence[_Float] | _Array = 1.0, shear: _Float | Sequence[_Float] | _Array = 0.0, *, fill: _Float | Sequence[_Float] | _Array = 0, border: Literal["constant", "edge", "reflect", "wrap"] = "constant", interpolation: Literal["nearest", "bilinear", "bicubic"] | int | Enum = "bilinear", translate_y: _Float | Sequence[_Float] | _Array | None = None, scale_y: _Float | Sequence[_Float] | _Array | None = None, shear_y: _Float | Sequence[_Float] | _Array = 0.0, in_pixels: bool = False, p: _Float = 1.0) -> None: ...

class RandomApply(_choices.RandomApply):
    def __init__(self, transforms: _Steps, p: _Float = 0.5) -> None: ...

class RandomAutoContrast(_tone.RandomAutoContrast):
    def __init__(self, p: _Float = 0.5) -> None: ...

class RandomBrightness(_colour.RandomBrightness):
    def __init__(self, brightness: _Float | Sequence[_Float] | _Array, *, p: _Float = 1.0) -> None: ...

class RandomBrightnessContrast(_colour.RandomBrightnessContrast):
    def __init__(self, brightness: _Float | Sequence[_Float] | _Array = 0.2, contrast: _Float | Sequence[_Float] | _Array = 0.2, *, p: _Float = 1.0) -> None: ...

class RandomColorJitter(_colour.RandomColorJitter):
    def __init__(self, brightness: _Float | Sequence[_Float] | _Array = 0.0, contrast: _Float | Sequence[_Float] | _Array = 0.0, saturation: _Float | Sequence[_Float] | _Array = 0.0, hue: _Float | Sequence[_Float] | _Array = 0.0, *, p: _Float = 1.0) -> None: ...

class RandomContrast(_colour.RandomContrast):
    def __init__(self, contrast: _Float | Sequence[_Float] | _Array, *, p: _Float = 1.0) -> None: ...

class RandomCrop(_crops.RandomCrop):
    def __init__(self, size: _Int | Sequence[_Int] | _Array | Mapping[str, _Int], pad: _Int | Sequence[_Int] | _Array | Sequence[Sequence[_Int]] | None = None, pad_value: _Float | Sequence[_Float] | _Array = 0, interpolation: Literal["nearest", "bilinear", "bicubic", "lanczos", "box", "opencv-nearest", "opencv-bilinear", "opencv-bicubic", "opencv-area", "opencv-lanczos"] | int | Enum = "bilinear", *, if_smaller: Literal["error", "pad", "resize"] = "error", border: Literal["constant", "edge", "reflect", "wrap"] = "constant", p: _Float = 1.0) -> None: ...

class RandomCropAroundBoxes(_objects.RandomCropAroundBoxes):
    def __init__(self, margin: _Int = 0, *, p: _Float = 1.0) -> None: ...

class RandomCropAroundMask(_objects.RandomCropAroundMask):
    def __init__(self, size: _Int | Sequence[_Int] | _Array | Mapping[str, _Int], p: _Float = 1.0, background: _Int | Sequence[_Int] | _Array = 0, *, if_smaller: Literal["error", "pad"] = "error", fill: _Float | Sequence[_Float] | _Array = 0) -> None: ...

class RandomCropWithConstraints(_objects.RandomCropWithConstraints):
    def __init__(self, p: _Float = 0.5, min_scale: _Float = 0.3, max_scale: _Float = 1.0, max_aspect_ratio: _Float = 2.0, constraints: Sequence[Sequence[_Float | None] | _Array] | _Array | None = None, max_trial: _Int = 50) -> None: ...

class RandomEqualize(_tone.RandomEqualize):
    def __init__(self, p: _Float = 0.5) -> None: ...

class RandomErasing(_erasing.RandomErasing):
    def __init__(self, p: _Float = 0.5, scale: Sequence[_Float] | _Array = (0.02, 0.33), ratio: Sequence[_Float] | _Array = (0.3, 3.3), value: _Float | Sequence[_Float] | _Array | Literal["random"] = 0) -> None: ...

class RandomExpand(_objects.RandomExpand):
    def __init__(self, p: _Float = 0.5, max_ratio: _Float = 4.0, fill: _Float | Sequence[_Float] | _Array = 0, keep_ratio: bool = True) -> None: ...

class RandomFlipLeftRight(_turns.RandomFlipLeftRight):
    def __init__(self, p: _Float = 0.5) -> None: ...

class RandomFlipTopBottom(_turns.RandomFlipTopBottom):
    def __init__(self, p: _Float = 0.5) -> None: ...

class RandomGamma(_tone.RandomGamma):
    def __init__(self, gamma: Sequence[_Float] | _Array = (0.8, 1.25), *, log: bool = True, p: _Float = 1.0) -> None: ...

class RandomGray(_colour.RandomGray):
    def __init__(self, p: _Float = 0.5) -> None: ...

class RandomHue(_colour.RandomHue):
    def __init__(self, hue: _Float | Sequence[_Float] | _Array, *, p: _Float = 1.0) -> None: ...

class RandomInvert(_tone.RandomInvert):
    def __init__(self, p: _Float = 0.5) -> None: ...

class RandomIoUCrop(_objects.RandomIoUCrop):
    def __init__(self, scale: Sequence[_Float] | _Array = (0.3, 1.0), ratio: Sequence[_Float] | _Array = (0.5, 2.0), overlaps: Sequence[_Float] | _Array = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0), trials: _Int = 40, *, p: _Float = 1.0) -> None: ...

class RandomLighting(_colour.RandomLighting):
    def __init__(self, alpha: _Float, *, p: _Float = 1.0) -> None: ...

class RandomOrder(_choices.RandomOrder):
    def __init__(self, transforms: _Steps, *, p: _Float = 1.0) -> None: ...

class RandomPerspective(_warps.RandomPerspective):
    def __init__(self, distortion_scale: _Float = 0.5, p: _Float = 0.5, *, fill: _Float | Sequence[_Float] | _Array = 0, border: Literal["constant", "edge", "reflect", "wrap"] = "constant", interpolation: Literal["nearest", "bilinear", "bicubic"] | int | Enum = "bilinear", zoom_in: bool = False) -> None: ...

class RandomPosterize(_tone.RandomPosterize):
    def __init__(self, bits: _Int, p: _Float = 0.5) -> None: ...

class RandomResizedCrop(_crops.RandomResizedCrop):
    def __init__(self, size: _Int | Sequence[_Int] | _Array | Mapping[str, _Int], scale: _Float | Sequence[_Float] | _Array = (0.08, 1.0), ratio: _Float | Sequence[_Float] | _Array = (0.75, 1.3333333333333333), interpolation: Literal["nearest", "bilinear", "bicubic", "lanczos", "box", "opencv-nearest", "opencv-bilinear", "opencv-bicubic", "opencv-area", "opencv-lanczos"] | int | Enum | Literal["random"] | Sequence[Literal["nearest", "bilinear", "bicubic", "lanczos", "box", "opencv-nearest", "opencv-bilinear", "opencv-bicubic", "opencv-area", "opencv-lanczos"] | int | Enum] | _Array = "bilinear", *, fallback: Literal["size", "ratio"] = "size", p: _Float = 1.0) -> None: ...

class RandomRoll(_turns.RandomRoll):
    def __init__(self, max_shift: _Int | Sequence[_Int] | _Array | None = None, *, p: _Float = 1.0) -> None: ...

class RandomRot90(_turns.RandomRot90):
    def __init__(self, k: _Int | Sequence[_Int] | _Array = (0, 3), *, p: _Float = 1.0) -> None: ...

class RandomRotation(_warps.RandomRotation):
    def __init__(self, angle_limits: _Float | Sequence[_Float] | _Array, zoom_in: bool = False, zoom_out: bool = False, rotate_with_proba: _Float = 1.0, *, fill: _Float | Sequence[_Float] | _Array = 0, border: Literal["constant", "edge", "reflect", "wrap"] = "constant", interpolation: Literal["nearest", "bilinear", "bicubic"] | int | Enum = "bilinear", expand: bool = False, p: _Float = 1.0) -> None: ...

class RandomSaturation(_colour.RandomSaturation):
    def __init__(self, saturation: _Float | Sequence[_Float] | _Array, *, p: _Float = 1.0) -> None: ...

class RandomShortSide(_resizes.RandomShortSide):
    def __init__(self, between: Sequence[_Int] | _Array | None = None, *, among: Sequence[_Int] | _Array | None = None, max_size: _Int | None = None, interpolation: Literal["nearest", "bilinear", "bicubic", "lanczos", "box", "opencv-nearest", "opencv-bilinear", "opencv-bicubic", "opencv-area", "opencv-lanczos"] | int | Enum | Literal["random"] | Sequence[Literal["nearest", "bilinear", "bicubic", "lanczos", "box", "opencv-nearest", "opencv-bilinear", "opencv-bicubic", "opencv-area", "opencv-lanczos"] | int | Enum] | _Array = "bilinear", p: _Float = 1.0) -> None: ...

class RandomSizeCrop(_crops.RandomSizeCrop):
    def __init__(self, between: Sequence[_Int] | _Array, ratio: _Float | None = None, *, p: _Float = 1.0) -> None: ...

class RandomSolarize(_tone.RandomSolarize):
    def __init__(self, threshold: _Float = 0.5, p: _Float = 0.5) -> None: ...

class RandomSymmetry(_turns.RandomSymmetry):
    def __init__(self, *, p: _Float = 1.0) -> None: ...

class Resize(_resizes.Resize):
    def __init__(self, size: _Int | Sequence[_Int] | _Array | Mapping[str, _Int], keep_ratio: bool = False, interpolation: Literal["nearest", "bilinear", "bicubic", "lanczos", "box", "opencv-nearest", "opencv-bilinear", "opencv-bicubic", "opencv-area", "opencv-lanczos"] | int | Enum = "bilinear", *, max_size: _Int | None = None, rounding: Literal["floor", "round"] = "floor", p: _Float = 1.0) -> None: ...

class ResizeToFit(_resizes.ResizeToFit):
    def __init__(self, size: _Int | Sequence[_Int] | _Array | Mapping[str, _Int], interpolation: Literal["nearest", "bilinear", "bicubic", "lanczos", "box", "opencv-nearest", "opencv-bilinear", "opencv-bicubic", "opencv-area", "opencv-lanczos"] | int | Enum = "bilinear", enlarge: bool = True, *, p: _Float = 1.0) -> None: ...

class Roll(_turns.Roll):
    def __init__(self, shift: _Int | Sequence[_Int] | _Array, axis: _Int | Sequence[_Int] | _Array | None = (0, 1), *, p: _Float = 1.0) -> None: ...

class Rot90(_turns.Rot90):
    def __init__(self, k: _Int = 1, axes: Sequence[_Int] | _Array = (0, 1), *, p: _Float = 1.0) -> None: ...

class Rotate(_warps.Rotate):
    def __init__(self, rotation_degrees: _Float | Sequence[_Float] | _Array, zoom_in: bool = False, zoom_out: bool = False, *, fill: _Float | Sequence[_Float] | _Array = 0, border: Literal["constant", "edge", "reflect", "wrap"] = "constant", interpolation: Literal["nearest", "bilinear", "bicubic"] | int | Enum = "bilinear", expand: bool = False, p: _Float = 1.0) -> None: ...

class SaltAndPepper(_damage.SaltAndPepper):
    def __init__(self, amount: _Float | Sequence[_Float] | _Array = (0.01, 0.06), salt: _Float = 0.5, *, p: _Float = 1.0) -> None: ...

class ScaleJitter(_resizes.ScaleJitter):
    def __init__(self, size: _Int | Sequence[_Int] | _Array | Mapping[str, _Int] | None = None, scale: _Float | Sequence[_Float] | _Array = (0.1, 2.0), interpolation: Literal["nearest", "bilinear", "bicubic", "lanczos", "box", "opencv-nearest", "opencv-bilinear", "opencv-bicubic", "opencv-area", "opencv-lanczos"] | int | Enum = "bilinear", *, p: _Float = 1.0) -> None: ...

class Sharpen(_filters.Sharpen):
    def __init__(self, amount: _Float | Sequence[_Float] | _Array = (0.5, 2.0), *, p: _Float = 1.0) -> None: ...

class Solarize(_tone.Solarize):
    def __init__(self, threshold: _Float = 0.5, *, p: _Float = 1.0) -> None: ...

class SomeOf(_choices.SomeOf):
    def __init__(self, transforms: _Steps, n: _Int | Sequence[_Int] | _Array = 1, *, p: _Float = 1.0) -> None: ...

class TenCrop(_crops.TenCrop):
    def __init__(self, size: _Int | Sequence[_Int] | _Array | Mapping[str, _Int], vertical: bool = False) -> None: ...

class Tile(_views.Tile):
    def __init__(self, size: _Int | Sequence[_Int] | _Array | Mapping[str, _Int], overlap: _Float = 0.0, *, fill: _Float | Sequence[_Float] | _Array = 0) -> None: ...

class ToFloat(_values.ToFloat):
    def __init__(self) -> None: ...

class ToRGB(_colour.ToRGB):
    def __init__(self, *, p: _Float = 1.0) -> None: ...

class ToRGBOnWhite(_processors.ToRGBOnWhite):
    def __init__(self, *, p: _Float = 1.0) -> None: ...

class ToTensor(_values.ToTensor):
    def __init__(self) -> None: ...

class Transpose(_turns.Transpose):
    def __init__(self, *, p: _Float = 1.0) -> None: ...

class TrivialAugment(_policies.TrivialAugment):
    def __init__(self, num_magnitude_bins: _Int = 31, *, interpolation: Literal["nearest", "bilinear", "bicubic"] | int | Enum | Literal["random"] | Sequence[Literal["nearest", "bilinear", "bicubic"] | int | Enum] | _Array = "bilinear", fill: _Float | Sequence[_Float] | _Array = 0, p: _Float = 1.0) -> None: ...

class Views(_views.Views):
    def __init__(self, branches: _Steps | Mapping[str, Any], copies: _Int | Mapping[str, _Int] = 1) -> None: ...
