"""Labels, and how they follow the pixels. `sample.py` declares them, and `follow.py` moves them.

- A *raster* has a value for each pixel, as a mask, depth or flow does. It goes through the same
  kernels as the image (`rasters.py`).
- An *object* has a row in each of boxes, keypoints, polygons and so on. Its points are mapped and
  clipped by arithmetic (`moving.py`).
- A *border copy* is one appearance of the picture, of which a border that wraps or reflects makes
  several (`border_copies.py`).
- A *piece* is what one border copy, or one tile, shows of one object.
"""
