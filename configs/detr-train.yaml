# DETR's detection training: flip, at times a crop, and a short side of 480 to 800. Sizes vary.
# yaml-language-server: $schema=schema.json
transforms:
  - ToRGB
  - RandomFlipLeftRight
  - RandomApply:
      - RandomShortSide: {among: [400, 500, 600]}
      - RandomSizeCrop: {between: [384, 600]}
  - RandomShortSide: {among: [480, 512, 544, 576, 608, 640, 672, 704, 736, 768, 800], max_size: 1333}
  - ToTensor
  - Normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
