# torchvision's segmentation training: scale, flip, and crop 480. Padding in masks is 255.
# yaml-language-server: $schema=schema.json
transforms:
  - ToRGB
  - RandomShortSide: {between: [260, 1040]}
  - RandomFlipLeftRight
  - PadToSize: {size: 480, position: top-left}
  - RandomCrop: {size: 480}
  - ToTensor
  - Normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
labels: {mask_fill: 255}
