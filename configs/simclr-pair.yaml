# Two SimCLR views of each image, each with its own draw.
# yaml-language-server: $schema=schema.json
transforms:
  - ToRGB
  - Views:
      copies: 2
      branches:
        - RandomResizedCrop: {size: 224, interpolation: bicubic}
        - RandomFlipLeftRight
        - RandomColorJitter: {brightness: 0.8, contrast: 0.8, saturation: 0.8, hue: 0.2, p: 0.8}
        - RandomGray: {p: 0.2}
        - GaussianBlur: {kernel_size: 23, sigma: [0.1, 2.0], p: 0.5}
  - ToTensor
