"""What `gluonaug.pipelines` needs of this package and users do not. It may change at any time."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .arrays import DType, as_stored
from .arrays import is_array as is_array
from .call.extras import PLAIN_LABELS as PLAIN_LABELS
from .call.extras import holds_positions as holds_positions
from .call.inputs import CLIP_LAYOUTS as CLIP_LAYOUTS
from .call.inputs import is_channels_first, unpack
from .call.tv_tensors import has_tv_tensors as has_tv_tensors
from .cpu.executor import run_one
from .cpu.kernels.channels import pick_channels as pick_channels
from .cpu.kernels.compiling import on_compile as on_compile
from .cpu.kernels.huffman import Scan as Scan
from .cpu.kernels.huffman import repack as repack
from .cpu.kernels.huffman import splice as splice
from .cpu.kernels.limits import memory_limits as memory_limits
from .cpu.kernels.memory import empty as empty
from .cpu.kernels.profiles import light_shares as light_shares
from .cpu.kernels.profiles import recolour as recolour
from .cpu.kernels.threads import cpu_count as cpu_count
from .cpu.kernels.threads import opencv as opencv
from .declare.spec import Doubts as Doubts
from .declare.spec import read_spec as read_spec
from .errors import suggest as suggest
from .errors import warn_at as warn_at
from .executors import empty_like as empty_like
from .executors import to_device as to_device
from .labels.boxes import to_corners as to_corners
from .labels.follow import follow_one
from .labels.options import checked_options as checked_options
from .labels.padding import fill_corner as fill_corner
from .labels.padding import padded_samples as padded_samples
from .labels.sample import Sample
from .no_data import replay_around as replay_around
from .placement import displaces as displaces
from .placement import from_window as from_window
from .placement import is_geometry_alone as is_geometry_alone
from .placement import moved_objects as moved_objects
from .placement import only_moves as only_moves
from .placement import placement_of as placement_of
from .plan.effects import Displace
from .plan.inference import mirrors
from .plan.launch import Launch as Launch
from .plan.launch import doubt_about_ranks as doubt_about_ranks
from .plan.launch import has_own_cores as has_own_cores
from .plan.launch import launched as launched
from .plan.launch import process_group as process_group
from .plan.launch import ranks_here as ranks_here
from .plan.planner import Motion as Motion
from .plan.step import nested_steps as nested_steps
from .plan.step import setting_of as setting_of
from .plan.walk import walk
from .record import Record
from .transform import Transform


class Unwrapped(NamedTuple):
    data: Any
    """An array, or a Sample of one."""
    shape: tuple[int, ...]
    dtype: DType


def unwrapped(data: Any, layout: str | None) -> Unwrapped:
    """One image in any form that a call takes, with the shape and dtype to plan it by."""
    if type(data) is np.ndarray and layout is None and data.dtype.isnative:
        return Unwrapped(data, data.shape, data.dtype)
    (image,), _, [(shape, dtype)], _, _, channels_first, *_ = unpack([data], layout)
    image = as_stored(image, channels_first, len(shape) == 2)
    return Unwrapped(data.with_image(image) if isinstance(data, Sample) else image, shape, dtype)


def motion(
    pipe: Transform, channels: int = 3, dtype: Any = np.uint8, size: tuple[int, int] | None = None
) -> Motion:
    """What some draw can do to the positions in images of this kind, by default large ones."""
    return pipe._pipeline.planner.motion(channels, np.dtype(dtype), size)


class Turn(NamedTuple):
    """What one draw has done to left and right."""

    mirrored: bool = False
    rightward: float = 1.0
    """The cosine between the source's direction to the right and the result's."""


def moves(record: Record) -> bool:
    """Whether a step of this draw has said where pixels go."""
    return bool(record._plan.geometry)


def turn_of(record: Record) -> Turn:
    chain, direction = record._plan.geometry, np.array([1.0, 0.0])
    for placed in chain:
        if not isinstance(placed.effect, Displace):
            back = np.array(placed.effect.matrix_from(placed.before), float).reshape(3, 3)
            direction = np.linalg.pinv(back[:2, :2] / (back[2, 2] or 1)) @ direction
    return Turn(mirrors(chain), float(direction[0] / (np.hypot(*direction) or 1)))


def followed(record: Record, sample: Sample, image: Any) -> Sample:
    """Move a Sample's labels as the record says, to go with an image that is finished already."""
    return follow_one(sample, record._plan, image)


def result_layouts(
    pipe: Transform, shape: tuple[int, ...], dtype: DType, layout: str
) -> dict[str | None, str]:
    """For each branch, whether such an image comes out as HW, HWC or CHW."""
    planner = pipe._pipeline.planner
    source = planner.source(shape, dtype, is_channels_first(layout))
    frames = {b.name: planner.possible_frames(source, b.name)[0] for b in planner.tree.branches}
    return {
        name: "CHW" if frame.channels_first else "HWC"[: len(frame.shape)]
        for name, frame in frames.items()
    }


def splitter(pipe: Transform) -> Any:
    """The step that makes several views, or None."""
    return pipe._pipeline.tree.splitter


def count_views(pipe: Transform, shape: tuple[int, ...], dtype: DType) -> set[int]:
    """How many views an image can have, in the first branch."""
    planner = pipe._pipeline.planner
    return planner.possible_counts(planner.source(shape, dtype), planner.tree.branches[0])


def takes_whole_batches(pipe: Transform) -> bool:
    """Whether a result depends on the other samples of its batch."""
    tree = pipe._pipeline.tree
    return bool(tree.mixing) or tree.shares


def views_of(results: Any, records: Any, sample: int) -> list[tuple[Any, Record]]:
    """Each result that a batch has for one sample, with its record."""
    if isinstance(records, dict):
        return [each for name in records for each in views_of(results[name], records[name], sample)]
    result, record = results[sample], records[sample]
    if isinstance(record, list):
        return list(zip(result, record, strict=True))
    return [(result, record)]


def on_device(pipe: Transform, device: Any, wait: Callable[[], object]) -> Transform:
    """The same pipeline, begun on the host and finished on a torch device after `wait()`."""
    from .torch.split import run_split

    twin, pipeline = copy(pipe), copy(pipe._pipeline)
    pipeline.split = partial(run_split, device, wait)
    vars(twin)["_pipeline"] = pipeline
    return twin


def draw_one(pipe: Transform, shape: tuple[int, ...], dtype: DType, key: str) -> Record | None:
    """`draw_ahead` without a batch's fixed cost. None for floats, whose white has to be checked."""
    pipeline = pipe._pipeline
    planner, tree = pipeline.planner, pipeline.tree
    if planner.needs_data or tree.mixing or tree.splitter or dtype.kind == "f":
        return None
    stream = pipe._streams.one(key, 0) if planner.draws else 0
    start = planner.cache.root(planner.source(shape, dtype, False))
    plan = walk(tree.nodes, start, planner.cache, stream, stream)
    return Record(plan, label_options=pipeline.label_options)


def run_record(record: Record, image: np.ndarray, reduction: int) -> np.ndarray:
    """`replay`, for the very HWC array that `draw_one` was told of."""
    return run_one(record._plan.reduced(reduction) if reduction > 1 else record._plan, image)
