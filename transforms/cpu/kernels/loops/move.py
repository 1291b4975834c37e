"""Copy pixels by index: crops, flips, quarter turns, rolls, pads and nearest resizes."""

from ....arrays import Array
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
    prefetch,
    release,
    reverse_pixels,
    transpose_pixels,
)

AHEAD = 8
"""How many rows ahead the images of a batch are fetched."""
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
def _find_stretches(indices: Pointer, runs: Pointer, count: int, ends: Pointer) -> None:
    """For each position, where its stretch of fill, or of runs too short to copy whole, ends."""
    end = count
    for i in range(count - 1, -1, -1):
        ends[i] = end
        if not -LANES < runs[i] < LANES or (i and (indices[i] == FILL) != (indices[i - 1] == FILL)):
            end = i


@helper
def _fetch(source: Pointer, target: Pointer, length: int) -> None:
    for at in range(0, length, 64):
        prefetch(source + at)
        prefetch(target + at)


@helper
def _copy_row(
    row: Pointer,
    step: int,
    target: Pointer,
    across: Pointer,
    width: int,
    fill: Pointer,
    size: int,
    known: Constant,
) -> None:
    """One output row, from source pixels that lie `step` bytes apart."""
    size, runs, ends = constant(known) or size, across + width, across + 2 * width
    x = 0
    while x < width:
        run, end = runs[x], ends[x]
        if across[x] == FILL:
            copy(fill, target + x * size, (end - x) * size)
        elif run >= LANES and step == size:
            end = x + run
            copy(row + across[x] * size, target + x * size, run * size)
        elif run <= -LANES and step == size and constant(known):
            end, last = x - run, row + (across[x] - LANES + 1) * size
            for i in range(0, -run, LANES):
                i = i if i < -run - LANES else -run - LANES
                reverse_pixels(last + -i * size, target + (x + i) * size, known)
        elif -LANES < run < LANES and step == size:
            for i in range(x, end):
                copy(row + across[i] * size, target + i * size, size)
        else:
            end = x + (run if run > 0 else -run)
            first, along = row + across[x] * step, step if run > 0 else -step
            for i in range(end - x):
                copy(first + i * along, target + (x + i) * size, size)
        x = end


def move(images: Array, out: Array, table: Array, fill: Array, top: int, known: Constant) -> None:
    """Write the rows from `top` on. `known` is a pixel's size in bytes, or 0 for any size."""
    count, height, width, channels = out.shape
    size = constant(known) or channels * out.itemsize
    stride, out_stride = images.strides[1], out.strides[1]
    across = allocate(3 * width + 2 * height, 0)
    runs, ends, down = across + width, across + 2 * width, across + 3 * width
    row_runs = down + height
    blank = allocate(width * size, pointer(fill)[0])
    for x in range(width):
        copy(pointer(fill), blank + x * size, size)
    # Fetching ahead helps only a large batch with short rows. The processor prefetches long ones.
    uncached = count > 1 and count * height * width * size > 1 << 18 and width * size < 4096
    swapped = False
    for n in range(count):
        if n < table.shape[0]:
            # Numba would compile the helper a second time for a literal 0.
            count_from(top - top, across, width)
            count_from(top, down, height)
            stages = pointer(table) + n * table.shape[1]
            swapped = trace(stages, table.shape[1], across, width, down, height)
            _find_runs(across, width, images.shape[1 if swapped else 2], runs)
            _find_stretches(across, runs, width, ends)
            _find_runs(down, height, images.shape[2 if swapped else 1], row_runs)
        source = as_bytes(pointer(images)) + n * images.strides[0]
        target = as_bytes(pointer(out)) + n * out.strides[0]
        step, row_step = (stride, size) if swapped else (size, stride)
        y = 0
        while y < height:
            rows = row_runs[y] if row_runs[y] > 0 else -row_runs[y]
            if down[y] == FILL:
                copy(blank, target + y * out_stride, width * size)
            elif y and down[y] == down[y - 1]:
                rows = 1
                copy(target + (y - 1) * out_stride, target + y * out_stride, width * size)
            elif not swapped or rows < LANES:
                for j in range(y, y + rows):
                    row, line = source + down[j] * row_step, target + j * out_stride
                    if uncached and not swapped:
                        ahead = AHEAD if row_runs[y] > 0 else -AHEAD
                        _fetch(row + ahead * stride, line + AHEAD * out_stride, width * size)
                    _copy_row(row, step, line, across, width, blank, size, known)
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
    release(blank)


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
                    pixels = corner + i * along + j * step
                    for k in range(LANES):  # Processors do not prefetch down columns.
                        prefetch(pixels + (2 * LANES + k) * along)
                        prefetch(tile + (k * down + 2 * LANES * size))
                    transpose_pixels(pixels, along, tile, down, known)
        else:
            run = run if run < LANES else LANES
            for j in range(rows):
                column, line = corner + j * step, target + j * out_stride + x * size
                for i in range(run):
                    copy(column + i * along, line + i * size, size)
        x += run
