# DINO's multi-crop: two global views of 224, one blurred and one at times solarised, and 8 of 96.
# yaml-language-server: $schema=schema.json
transforms:
  - ToRGB
  - Views:
      copies: {local: 8}
      branches:
        global1:
          - &global
            RandomResizedCrop: {size: 224, scale: [0.4, 1], interpolation: bicubic, fallback: ratio}
          - &flip_and_colour
            Compose:
              - RandomFlipLeftRight
              - RandomColorJitter: {brightness: 0.4, contrast: 0.4, saturation: 0.2, hue: 0.1, p: 0.8}
              - RandomGray: {p: 0.2}
          - GaussianBlur
        global2:
          - *global
          - *flip_and_colour
          - GaussianBlur: {p: 0.1}
          - RandomSolarize: {p: 0.2}
        local:
          - RandomResizedCrop: {size: 96, scale: [0.05, 0.4], interpolation: bicubic, fallback: ratio}
          - *flip_and_colour
          - GaussianBlur: {p: 0.5}
  - ToTensor
  - Normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
