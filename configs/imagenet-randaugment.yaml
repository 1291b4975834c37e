# ImageNet training with RandAugment and random erasing.
# yaml-language-server: $schema=schema.json
transforms:
  - ToRGB
  - RandomResizedCrop: {size: 224}
  - RandomFlipLeftRight
  - RandAugment: {num_ops: 2, magnitude: 9}
  - ToTensor
  - Normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
  - RandomErasing: {p: 0.25}
