# CIFAR-10 training: pad by 4, crop 32 and flip. For 32x32 images.
# yaml-language-server: $schema=schema.json
transforms:
  - RandomCrop: {size: 32, pad: 4}
  - RandomFlipLeftRight
  - ToTensor
  - Normalize: {mean: [0.4914, 0.4822, 0.4465], std: [0.247, 0.2435, 0.2616]}
