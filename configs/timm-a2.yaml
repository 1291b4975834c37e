# "ResNet strikes back", A2: timm's RandAugment, then MixUp or CutMix. For batches with classes.
# yaml-language-server: $schema=schema.json
transforms:
  - ToRGB
  - RandomResizedCrop: {size: 224, interpolation: random, fallback: ratio}
  - RandomFlipLeftRight
  - RandAugment: {policy: rand-m7-mstd0.5-inc1, interpolation: random, fill: [124, 116, 104]}
  - OneOf:  # On bytes, as in timm's loader.
      - MixUp: {num_classes: 1000, alpha: 0.1}
      - CutMix: {num_classes: 1000}
  - ToTensor
  - Normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
