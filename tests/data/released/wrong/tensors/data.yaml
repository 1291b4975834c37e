train: images
val: images
nc: 1
