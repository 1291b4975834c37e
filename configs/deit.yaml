# DeiT: timm's RandAugment, erasing, then MixUp or CutMix with smoothing. For batches with classes.
# yaml-language-server: $schema=schema.json
transforms:
  - ToRGB
  - RandomResizedCrop: {size: 224, interpolation: bicubic, fallback: ratio}
  - RandomFlipLeftRight
  - RandAugment: {policy: rand-m9-mstd0.5-inc1, interpolation: bicubic, fill: [124, 116, 104]}
  - ToTensor
  - Normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
  - RandomErasing: {p: 0.25, value: random}
  - OneOf:
      - MixUp: {num_classes: 1000, alpha: 0.8, label_smoothing: 0.1}
      - CutMix: {num_classes: 1000, label_smoothing: 0.1}
