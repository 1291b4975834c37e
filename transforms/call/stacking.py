"""Whether results come as arrays or as lists. The steps and sizes decide that, and never a draw."""

from typing import Any

import numpy as np

from ..arrays import is_array
from ..errors import TransformError
from ..plan.frame import common_frame
from ..plan.planner import Planner
from ..plan.schedule import Output, Schedule, Sources
from ..plan.tree import Branch, Role
from .inputs import Inputs
from .outputs import Finished, Stacking, pack


def stacking(
    planner: Planner, schedule: Schedule, inputs: Inputs, branch: Branch, out: Any
) -> Stacking:
    splitter, frames = planner.tree.splitter, schedule.sources.frames
    is_moot = out is not None or inputs.samples or (inputs.single and not splitter)
    if planner.size_is_fixed or is_moot:
        return Stacking(True, None)
    is_batch = is_array(inputs.images)
    if Role.FUNCTION in planner.tree.roles and (is_batch or inputs.single):
        return Stacking(True, True)  # What a function returns shows only when it has run.
    possible = [planner.possible_frames(frame, branch.name) for frame in frames]
    views = not (splitter and splitter.views_draw_apart) or all(map(common_frame, possible))
    counts = {count for frame in frames for count in planner.possible_counts(frame, branch)}
    alike = common_frame(frame for each in possible for frame in each) is not None
    alike = alike and (len(counts) == 1 or schedule.chosen_views is not None)
    if is_batch and not alike:
        shapes = " or ".join(str(frame.shape) for frame in possible[0][:3])
        found = f"in shape or type, as in {shapes}" if len(counts) == 1 else "in number"
        raise TransformError(
            f"The results of this NHWC batch can differ {found}, so they cannot be stacked. "
            "Pass list(batch), or end with a step that fixes the size."
        )
    return Stacking(views, alike)


def empty_result(planner: Planner, sources: Sources, out: Any) -> Any:
    """An empty list for an empty list. An empty NHWC array still says what its images would be."""
    results: dict[str | None, Any] = {branch.name: [] for branch in planner.tree.branches}
    for source in sources.frames:
        for branch in planner.tree.branches:
            frame = planner.possible_frames(source, branch.name)[0]
            views = [min(planner.possible_counts(source, branch))] if planner.tree.splitter else []
            images = np.empty((0, *views, *frame.shape), frame.dtype)
            finished = Finished(Output(branch.name, [], 0), images, None)
            results[branch.name] = pack(finished, Stacking(True, True), False, out)
    return results.get(None, results)
