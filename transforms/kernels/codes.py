"""The numbers and column layouts that tables use."""

# How a move treats positions outside its input, or which pixel a nearest resize takes.
CONSTANT, EDGE, REFLECT, WRAP, NEAREST_CENTRE, NEAREST_CORNER = range(6)
BORDERS = {None: CONSTANT, "constant": CONSTANT, "edge": EDGE, "reflect": REFLECT, "wrap": WRAP}
NEAREST = {"nearest": NEAREST_CENTRE, "opencv-nearest": NEAREST_CORNER}

STAGE = 8
"""Columns for each move: rule, swap, then start, step and input length for x and for y.

A nearest resize has its output length in place of the step.
"""

BILINEAR, BICUBIC, LANCZOS, BOX, CV_BILINEAR, CV_BICUBIC, CV_AREA, CV_LANCZOS = range(8)
FILTERS = {
    "bilinear": BILINEAR,
    "bicubic": BICUBIC,
    "lanczos": LANCZOS,
    "box": BOX,
    "opencv-bilinear": CV_BILINEAR,
    "opencv-bicubic": CV_BICUBIC,
    "opencv-area": CV_AREA,
    "opencv-lanczos": CV_LANCZOS,
}

AXIS = 5
"""Columns for each axis of a resize: window start and length, box start and length, new length.

The box is what gets scaled. The window is the whole pixels around it that may be read.
"""

# A colour program is a row of instructions: code, ceiling (infinite for no clipping), operands.
SCALE, MATRIX, HUE, CONTRAST, PREMULTIPLY, STRAIGHTEN, HUE_OR_MATRIX = range(7)
