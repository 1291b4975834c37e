# The usual ImageNet training crop and flip, to normalised 3x224x224 tensors.
# yaml-language-server: $schema=schema.json
transforms:
  - ToRGB
  - RandomResizedCrop: {size: 224}
  - RandomFlipLeftRight
  - ToTensor
  - Normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
