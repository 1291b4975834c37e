train: images
val: images
nc: 3
