# YOLO-style detection: letterbox to 640, shift, scale, jitter and flip.
# yaml-language-server: $schema=schema.json
transforms:
  - ToRGB
  - Letterbox: {size: 640, fill: 114}
  - RandomAffine: {translate: 0.1, scale: [0.5, 1.5], fill: 114}
  - RandomColorJitter: {brightness: 0.4, saturation: 0.7, hue: 0.015}
  - RandomFlipLeftRight
