# masks/ holds each class's number plus one; 0 is the background.
train: images
val: images
names:
  0: balloon
  1: boat
  2: fish
  3: fruit
  4: house
  5: lighthouse
