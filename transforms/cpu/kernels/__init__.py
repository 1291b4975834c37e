"""The only code that touches pixels.

A kernel is a function `kernel(images, out, table, *settings)`. `images` and `out` are NHWC views,
and `table` holds one row of numbers for each image, or one row for all. The compiled inner loops
are in `loops/`, which loads Numba and is therefore imported on first use.
"""
