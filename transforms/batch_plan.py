"""The plan of a batch, as `plan_batch` gives it."""

from functools import cached_property
from typing import NamedTuple

from .arrays import DType
from .call.outputs import leading_shape
from .errors import TransformError
from .plan.columns import pick
from .plan.folding.moves import leading_crops
from .plan.frame import Frame, common_frame
from .plan.plan import Plan
from .plan.planner import Planner
from .plan.schedule import Schedule, result_frames
from .record import NO_RECORD_OF_MIXING, Record


class _Row(NamedTuple):
    sample: int
    branch: int
    slot: int
    plan: Plan
    member: int


class BatchPlan:
    """What a pipeline will do to a batch. It has a row for each view of each image, in that order.

    Plain functions, steps that look at labels and steps that mix samples need the data. A plan for
    those is not `complete`, and `run_plan` finishes it.
    """

    def __init__(self, planner: Planner, schedule: Schedule) -> None:
        self._planner, self._schedule = planner, schedule
        self.complete = schedule.outputs is not None and not planner.tree.mixing

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def frames(self) -> list[Frame]:
        """The size and type of each row's result."""
        self._require_complete()
        return [row.plan.frame.sized(*pick(row.plan.frame.size, row.member)) for row in self._rows]

    @property
    def samples(self) -> list[int]:
        """The image that each row is made of."""
        return [row.sample for row in self._rows]

    @property
    def stacked(self) -> dict[str | None, tuple[tuple[int, ...], DType]] | None:
        """The shape and dtype for `out`, by branch or under None, if the results fit into one."""
        found = {}
        for output in self._schedule.outputs or () if self.complete else ():
            frame, leading = (
                common_frame(result_frames(output.groups)),
                leading_shape(output, False),
            )
            if frame is None or leading is None:
                return None
            found[output.name] = leading + frame.shape, frame.dtype
        return found or None

    def window(self, row: int) -> tuple[int, ...]:
        """The x, y, width and height of the only source pixels that a row reads."""
        *_, plan, member = self._rows[row]
        window: tuple[int, ...] = pick(self._windows[id(plan)], member)
        return window

    def shrink(self, row: int) -> float:
        """How much a row's first pass shrinks, antialiased, on the axis that it shrinks least."""
        *_, plan, member = self._rows[row]
        return float(pick(plan.shrink, member))

    def record(self, row: int) -> Record:
        self._require_complete()
        *_, plan, member = self._rows[row]
        return Record(plan, member, checks_white=bool(self._planner.white_error(plan.source)))

    def __repr__(self) -> str:
        rows = f"{len(self)} rows" if self.complete else "waiting for the data"
        return f"<BatchPlan of {len(self._schedule.streams)} images, {rows}>"

    def _require_complete(self) -> None:
        if self._planner.tree.mixing:
            raise TransformError(NO_RECORD_OF_MIXING)
        if not self.complete:
            raise TransformError(
                "A step of this pipeline has to see the data, so its results are not known yet. "
                "Use record(images), or run_plan(plan, images, record=True)."
            )

    @cached_property
    def _rows(self) -> list[_Row]:
        (frames, which), _, _, outputs = self._schedule
        if outputs is None:  # Until it is finished, a plan has a row that reads each image whole.
            plans = [Plan(frame) for frame in frames]
            return [_Row(n, 0, n, plans[number], 0) for n, number in enumerate(which.tolist())]
        return sorted(
            _Row(sample, branch, slot, plan, member)
            for branch, output in enumerate(outputs)
            for plan, samples, slots in output.groups
            for member, (sample, slot) in enumerate(
                zip(samples.tolist(), slots.tolist(), strict=True)
            )
        )

    @cached_property
    def _windows(self) -> dict[int, tuple[object, ...]]:
        plans = {id(row.plan): row.plan for row in self._rows}
        return {
            key: tuple(leading_crops(plan.chain, plan.source)[1]) for key, plan in plans.items()
        }
