"""The numbers and column layouts that tables use."""

from ...plan.effects import IS_SKIPPED as IS_SKIPPED
from ...plan.effects import MIXES as MIXES

# How a move treats positions outside its input, or which pixel a nearest resize takes.
CONSTANT, EDGE, REFLECT, WRAP, NEAREST_CENTRE, NEAREST_CORNER = range(6)
RULES = {
    None: CONSTANT,
    "constant": CONSTANT,
    "edge": EDGE,
    "reflect": REFLECT,
    "wrap": WRAP,
    "nearest": NEAREST_CENTRE,
    "opencv-nearest": NEAREST_CORNER,
}

STAGE = 8
"""Columns for each move: those of a `Stage`."""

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

MOST_FIXED_TAPS = 48
"""In fixed point, each costs up to 1/256 of a level. With so many, flat areas still stay exact."""

EQUALIZING_BINS = 255 * 16
"""For deep images. Each 8-bit level starts one."""

AXIS = 5
"""Columns for each axis of a resize: those of an `Axis`."""

# A colour program is a row of instructions: code, ceiling (infinite for no clipping), operands.
SCALE, MATRIX, HUE, CONTRAST, PREMULTIPLY, STRAIGHTEN, HUE_OR_MATRIX = range(7)
INSTRUCTIONS = {
    "scale": SCALE,
    "matrix": MATRIX,
    "hue": HUE,
    "contrast": CONTRAST,
    "premultiply": PREMULTIPLY,
    "straighten": STRAIGHTEN,
    "hue or matrix": HUE_OR_MATRIX,
}
