# One SimCLR view of an image. simclr-pair makes two.
# yaml-language-server: $schema=schema.json
transforms:
  - ToRGB
  - RandomResizedCrop: {size: 224, interpolation: bicubic}
  - RandomFlipLeftRight
  - RandomApply:
      p: 0.8
      transforms:
        - RandomColorJitter: {brightness: 0.8, contrast: 0.8, saturation: 0.8, hue: 0.2}
  - RandomGray: {p: 0.2}
  - RandomApply:
      p: 0.5
      transforms:
        - GaussianBlur: {kernel_size: 23, sigma: [0.1, 2.0]}
  - ToTensor
