version: 1
seed: 7
fuse: false
transforms:
  - RandomApply: {transforms: [RandomRoll], p: 0.8}
  - RandomCrop: {size: [20, 16], pad: 2, border: reflect}
  - OneOf:
      transforms:
        - Rot90: {k: 2}
        - RandomFlipLeftRight: {p: 0.9}
      weights: [1.0, 2.0]
output: {format: png, copies: 2}
