# The usual ImageNet evaluation: short side to 256, then the middle 224.
# yaml-language-server: $schema=schema.json
transforms:
  - ToRGB
  - Resize: {size: 256, keep_ratio: true}
  - CenterCrop: {size: 224, rounding: round}  # as torchvision places it
  - ToTensor
  - Normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
