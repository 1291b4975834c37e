"""Copy pixels by index: crops, flips, quarter turns, rolls, pads and nearest resizes."""

from ..arrays import Array
from .indices import FILL, count_from, trace
from .simd import (
    LANES,
    Constant,
    Pointer,
    allocate,
    as_bytes,
    constant,
    copy,
    helper,
    pointer,
    release,
    reverse_pixels,
    transpose_pixels,
)

BAND = 64
"""Rows turned together, so that the source's cache lines are used up before they are dropped."""


@helper
def _find_runs(indices: Pointer, count: int, length: int, runs: Pointer) -> None:
    """For each position, how many indices from there on rise (or, negative, fall) by one."""
    for i in range(count - 1, -1, -1):
        if not 0 <= indices[i] < length:
            indices[i] = FILL
        runs[i] = 1
        if i + 1 < count and indices[i] != FILL and indices[i + 1] != FILL:
            if indices[i + 1] == indices[i] + 1:
                runs[i] = runs[i + 1] + 1 if runs[i + 1] > 0 else 2
            elif indices[i + 1] == indices[i] - 1:
                runs[i] = runs[i + 1] - 1 if runs[i + 1] < 0 else -2


@helper
def _copy_row(
    row: Pointer,
    step: int,
    target: Pointer,
    across: Pointer,
    runs: Pointer,
    width: int,
    fill: Pointer,
    size: int,
    known: Constant,
) -> None:
    """One output row, from source pixels that lie `step` bytes apart."""
    size = constant(known) or size
    x = 0
    while x < width:
        run = runs[x]
        if run >= 8 and step == size:
            copy(row + across[x] * size, target + x * size, run * size)
            x += run
        elif run <= -LANES and step == size and 0 < constant(known) <= 4:
            last = row + (across[x] - LANES + 1) * size
            for i in range(0, -run, LANES):
                i = i if i < -run - LANES else -run - LANES
                reverse_pixels(last + -i * size, target + (x + i) * size, known)
            x -= run
        else:
            end = x + (run if run > 0 else -run)
            while end < width and -8 < runs[end] < 8:
                end += 1
            for i in range(x, end):
                copy(fill if across[i] == FILL else row + across[i] * step, target + i * size, size)
            x = end


def move(images: Array, out: Array, table: Array, fill: Array, top: int, known: Constant) -> None:
    """Write the rows from `top` on. `known` is a pixel's size in bytes, or 0 for any size."""
    count, height, width, channels = out.shape
    size = constant(known) or channels * out.itemsize
    stride, out_stride = images.strides[1], out.strides[1]
    across = allocate(2 * (width + height), 0)
    down = across + width
    runs, row_runs = down + height, down + height + width
    blank = as_bytes(pointer(fill))
    swapped = False
    for n in range(count):
        if n < table.shape[0]:
            count_from(top - top, across, width)
            count_from(top, down, height)
            stages = pointer(table) + n * table.shape[1]
            swapped = trace(stages, table.shape[1], across, width, down, height)
            _find_runs(across, width, images.shape[1 if swapped else 2], runs)
            _find_runs(down, height, images.shape[2 if swapped else 1], row_runs)
        source = as_bytes(pointer(images)) + n * images.strides[0]
        target = as_bytes(pointer(out)) + n * out.strides[0]
        step, row_step = (stride, size) if swapped else (size, stride)
        y = 0
        while y < height:
            rows = row_runs[y] if row_runs[y] > 0 else -row_runs[y]
            if down[y] == FILL:
                for x in range(width):
                    copy(blank, target + y * out_stride + x * size, size)
            elif not swapped or rows < LANES:
                for j in range(y, y + rows):
                    row, line = source + down[j] * row_step, target + j * out_stride
                    _copy_row(row, step, line, across, runs, width, blank, size, known)
            else:
                rows = rows if rows < 2 * BAND else BAND
                _turn_band(
                    source + down[y] * size,
                    stride,
                    size if row_runs[y] > 0 else -size,
                    target + y * out_stride,
                    out_stride,
                    rows,
                    across,
                    runs,
                    width,
                    blank,
                    known,
                )
            y += rows
    release(across)


@helper
def _turn_band(
    source: Pointer,
    stride: int,
    step: int,
    target: Pointer,
    out_stride: int,
    rows: int,
    across: Pointer,
    runs: Pointer,
    width: int,
    fill: Pointer,
    known: Constant,
) -> None:
    """Output rows that come from neighbouring source columns, `step` bytes apart."""
    size = constant(known) or (step if step > 0 else -step)
    x = 0
    while x < width:
        run = runs[x] if runs[x] > 0 else -runs[x]
        along = stride if runs[x] > 0 else -stride
        corner = source + across[x] * stride
        if across[x] == FILL:
            for j in range(rows):
                copy(fill, target + j * out_stride + x * size, size)
        elif run >= LANES and 0 < constant(known) <= 4:
            first, down = (0, out_stride) if step > 0 else (LANES - 1, -out_stride)
            for i in range(0, run, LANES):
                i = i if i < run - LANES else run - LANES
                for j in range(0, rows, LANES):
                    j = (j if j < rows - LANES else rows - LANES) + first
                    tile = target + j * out_stride + (x + i) * size
                    transpose_pixels(corner + i * along + j * step, along, tile, down, known)
        else:
            run = run if run < LANES else LANES
            for j in range(rows):
                column, line = corner + j * step, target + j * out_stride + x * size
                for i in range(run):
                    copy(column + i * along, line + i * size, size)
        x += run
