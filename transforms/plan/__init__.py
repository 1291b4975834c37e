"""Drawing and planning: what will be done to each image, as values. Nothing here sees a pixel."""
