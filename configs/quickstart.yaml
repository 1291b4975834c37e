# A first look: crop, roll and turn. Takes images of any size, with their labels.
# yaml-language-server: $schema=schema.json
transforms:
  - RandomCrop: {size: 320, if_smaller: resize}
  - Roll: {shift: [24, 24]}
  - Rot90
