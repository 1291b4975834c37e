# Example arguments for every step, meant for a 192×144 picture.
#
# The gallery shows each step's first example. The contract test runs all of them, and wants every
# argument to differ from its default in at least one. A step without arguments needs no entry.

# choices
RandomApply: [{transforms: [Gray, FlipTopBottom], p: 0.6}]
OneOf: [{transforms: [Gray, FlipTopBottom, Invert], weights: [2, 1, 1], p: 0.9}]
SomeOf: [{transforms: [Gray, FlipTopBottom, Invert], n: [1, 2]}]
RandomOrder: [{transforms: [{Rotate: 20}, {Roll: [0, 64]}]}]
Compose:
  - {transforms: [{RandomResizedCrop: 128}, RandomFlipLeftRight, {RandomHue: 0.2}]}
  - {transforms: [FlipLeftRight], seed: 3, fuse: false, same_on_batch: true, max_value: 255, alpha: true, threads: 1, labels: {mask_fill: 1}, executor: torch}

# colour
AdjustBrightness: [{factor: 0.6}]
AdjustContrast: [{factor: 1.8}]
AdjustSaturation: [{factor: 2}]
AdjustHue: [{factor: 0.3}]
AdjustLighting: [{alpha: [0.5, 6, 0]}]
RandomBrightness: [{brightness: 0.6}]
RandomContrast: [{contrast: 0.8}]
RandomSaturation: [{saturation: 1}]
RandomHue: [{hue: 0.3}]
RandomColorJitter: [{brightness: 0.4, contrast: 0.4, saturation: 0.4, hue: 0.1}, {brightness: [0.9, 1.2], hue: [0, 0.2]}]
RandomBrightnessContrast: [{brightness: 0.3, contrast: [-0.4, 0.6]}]
HSVShift: [{hue: 0.2, saturation: 0.4, value: [-0.3, 0.2]}, {hue: 0}]
RandomLighting: [{alpha: 1}]
Gray: [{}, {channels: 1}]
RandomGray: [{p: 0.6}]

# crops
Crop: [{x: 24, y: 16, width: 120, height: 96}]
CropResize:
  - {x: 24, y: 16, width: 120, height: 96, size: [192, 96]}
  - {x: 0, y: 0, width: 1, height: 1, size: 3, interpolation: bicubic}
CenterCrop:
  - {size: 112}
  - {size: [201, 75], interpolation: bicubic, if_smaller: pad, fill: 1, rounding: round}
RandomCrop:
  - {size: 128, pad: 16}
  - {size: [200, 64], pad: [1, 2, 3, 4], pad_value: 1, interpolation: box, if_smaller: resize, border: reflect}
RandomResizedCrop:
  - {size: 144}
  - {size: [40, 30], scale: [0.3, 0.9], ratio: [0.5, 2], interpolation: lanczos}
  - {size: 48, scale: [0.95, 1], interpolation: random, fallback: ratio}
RandomSizeCrop: [{between: [64, 140]}, {between: [40, 90], ratio: 1.5}]
FiveCrop: [{size: [112, 84]}]
TenCrop: [{size: [112, 84]}, {size: 1, vertical: true}]

# damage
GaussianNoise: [{sigma: [0.05, 0.2]}]
SaltAndPepper: [{}, {amount: 0.2, salt: 0.9}]
JPEG: [{quality: [3, 15]}]
Downscale: [{scale: [0.15, 0.4]}, {scale: 0.5, interpolation: nearest}]

# distortions
Elastic: [{strength: 1, cells: 5}, {cell_size: 20, fill: 1, border: reflect, interpolation: bicubic}]
GridDistortion: [{strength: 0.6}, {cells: 3, fill: 1, border: edge, interpolation: nearest}]
LensDistortion: [{k: [-0.3, 0.6]}, {k: 0.2, fill: 1, border: wrap, interpolation: bicubic}]

# erasing
RandomErasing: [{p: 1}, {p: 0.8, scale: [0.1, 0.2], ratio: [0.5, 2], value: random}]
CoarseDropout: [{}, {holes: 3, extent: 0.3, fill: 1}, {extent: [4, 30], extent_y: 8, in_pixels: true}]
GridDropout: [{}, {ratio: 0.3, cells: 3, fill: random}]

# filters
GaussianBlur: [{sigma: [1, 4]}, {kernel_size: 5, sigma: 2}]
BoxBlur: [{kernel_size: [3, 11]}]
MedianBlur: [{kernel_size: [3, 7]}]
MotionBlur: [{kernel_size: [9, 21]}, {kernel_size: 5, angle: 30}]
Defocus: [{radius: [2, 6]}]
Erode: [{size: 5}, {size: [4, 7], shape: ellipse}]
Dilate: [{size: 5}, {size: [3, 2], shape: ellipse}]
AdjustSharpness: [{sharpness_factor: 5}]
RandomAdjustSharpness: [{sharpness_factor: 5, p: 0.6}]
Sharpen: [{amount: [2, 8]}]

# mixing
MixUp: [{num_classes: 12, alpha: 4}, {num_classes: 12, p: 0.5, label_smoothing: 0.1}]
CutMix: [{num_classes: 12, alpha: 4}, {num_classes: 12, p: 0.5, label_smoothing: 0.1}]
Mosaic: [{size: [384, 288]}, {size: 64, fill: 1, center: [0.4, 0.6], p: 0.5}]
CopyPaste: [{p: 1, share: 0.7}]

# objects
RandomExpand: [{p: 1, max_ratio: 2}, {fill: 1, keep_ratio: false}]
RandomCropWithConstraints:
  - {p: 1, constraints: [[null, 0.5], [null, 0.9], [null, 1]]}
  - {min_scale: 0.5, max_scale: 0.9, max_aspect_ratio: 1.5, max_trial: 10}
RandomIoUCrop: [{overlaps: [0, 0.1, 0.3]}, {scale: [0.5, 0.9], ratio: [0.8, 1.6], trials: 10}]
RandomCropAroundBoxes: [{margin: 2}]
RandomCropAroundMask: [{size: 80}, {size: [200, 40], p: 0.5, background: [0, 1], if_smaller: pad, fill: 1}]

# pads
Pad: [{pad: 24, border: reflect}, {pad: [1, 2, 3, 4], fill: 1}]
PadToSize: [{size: 192}, {size: [200, 150], fill: 1, border: edge, position: top-left}]
PadToMultiple: [{multiple: 56}, {multiple: [5, 7], fill: 1, border: wrap, position: top-left}]

# policies
RandAugment:
  - {magnitude: 18}
  - {num_ops: 4, magnitude: 5, num_magnitude_bins: 11, interpolation: nearest, fill: 1}
  - {policy: rand-m7-n3-mstd0.5-inc1, interpolation: random}
TrivialAugment: [{}, {num_magnitude_bins: 5, interpolation: bicubic, fill: 1}]
AutoAugment: [{}, {policy: svhn, interpolation: nearest, fill: 1}]
AugMix:
  - {severity: 6}
  - {mixture_width: 2, chain_depth: 2, alpha: 0.3, all_ops: false, interpolation: nearest, fill: 1}

# processors
DetrResize: [{size: 120, max_size: 150}, {size: [90, 300], interpolation: bicubic}]

# resizes
Resize:
  - {size: [192, 96]}
  - {size: 50, keep_ratio: true, interpolation: opencv-area}
  - {size: 50, keep_ratio: true, max_size: 60, rounding: round}
RandomShortSide: [{between: [64, 144]}, {among: [30, 50, 90], max_size: 100, interpolation: [box, bicubic]}]
ResizeToFit: [{size: 128}, {size: [90, 300], interpolation: bicubic, enlarge: false}]
Letterbox: [{size: 176}, {size: [90, 300], fill: 1, interpolation: nearest, enlarge: false}]
ScaleJitter: [{scale: [0.4, 1]}, {size: 64, interpolation: box}]

# tone
AdjustGamma: [{gamma: 2.2}, {gamma: 0.5, gain: 1.2}]
RandomGamma: [{gamma: [0.4, 2.5]}, {log: false}]
Solarize: [{threshold: 0.7}]
RandomSolarize: [{threshold: 0.7, p: 0.6}]
Posterize: [{bits: 2}]
RandomPosterize: [{bits: 2, p: 0.6}]
RandomInvert: [{p: 0.6}]
RandomEqualize: [{p: 0.6}]
RandomAutoContrast: [{p: 0.6}]
CLAHE: [{clip_limit: 4, tiles: 4}, {clip_limit: [1, 4], tiles: [3, 5]}]
RGBShift: [{shift: 0.25}, {shift: [[0, 0.2], [-0.1, 0.1], [-0.2, 0]]}]

# turns
RandomFlipLeftRight: [{p: 0.6}]
RandomFlipTopBottom: [{p: 0.6}]
Rot90: [{}, {k: 3, axes: [1, 0]}]
RandomRot90: [{k: [1, 3]}]
Roll: [{shift: [32, 64]}, {shift: 1, axis: 1}]
RandomRoll: [{}, {max_shift: [4, 9]}]

# values
Cast: [{}, {dtype: float64}]
Normalize: [{mean: 2, std: 3}]

# views
Views:
  - {branches: [{RandomResizedCrop: 128}, {RandomHue: 0.3}], copies: 2}
Tile: [{size: 112, overlap: 0.25}, {size: [200, 80], fill: 1}]

# warps
Rotate:
  - {rotation_degrees: 20}
  - {rotation_degrees: 20, zoom_in: true, interpolation: bicubic}
  - {rotation_degrees: 20, zoom_out: true, border: reflect}
  - {rotation_degrees: 20, expand: true, fill: 1}
RandomRotation:
  - {angle_limits: [-45, 45], zoom_in: true}
  - {angle_limits: 30, zoom_out: true, rotate_with_proba: 0.5, border: wrap, interpolation: nearest}
  - {angle_limits: 30, expand: true, fill: 1}
Affine:
  - {rotate: 10, translate: 0.1, scale: 0.8, shear: 15}
  - {translate: 9, translate_y: -4, in_pixels: true, scale_y: 1.2, shear_y: 8, fill: 1, border: edge, interpolation: bicubic}
RandomAffine:
  - {rotate: 20, translate: 0.1, scale: [0.6, 1.2], shear: 10}
  - {rotate: [0, 90], fill: 1, border: edge, interpolation: bicubic}
  - {translate: 12, translate_y: [0, 5], in_pixels: true, scale_y: [0.8, 1.2], shear_y: 10}
RandomPerspective:
  - {p: 1}
  - {p: 1, zoom_in: true}
  - {distortion_scale: 0.2, fill: 1, border: reflect, interpolation: nearest}
