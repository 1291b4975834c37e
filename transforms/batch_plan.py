"""The plan of a batch, as `plan_batch` gives it."""

from collections.abc import Mapping
from typing import Any

from .arrays import DType
from .call.outputs import leading_shape
from .errors import TransformError
from .plan.columns import pick
from .plan.frame import Frame
from .plan.plan import Plan
from .plan.planner import Planner
from .plan.schedule import Schedule
from .record import NO_RECORD_OF_MIXING, Record

_Row = tuple[int, Plan, int]
"""A row's sample, its group's plan, and its number among the members."""


class BatchPlan:
    """What a pipeline will do to a batch. It has a row for each view of each image, in that order.

    Plain functions, steps that look at labels and steps that mix samples need the data. A plan for
    those is not `complete`, and `run_plan` finishes it.
    """

    def __init__(self, planner: Planner, schedule: Schedule, labels: Mapping[str, Any]) -> None:
        self._planner, self._schedule, self._label_options = planner, schedule, labels
        self.complete = schedule.outputs is not None and not planner.tree.mixing
        self._listed: list[_Row] = []

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def frames(self) -> list[Frame]:
        """The size and type of each row's result."""
        self._require_complete()
        return [plan.frame.sized(*pick(plan.frame.size, member)) for _, plan, member in self._rows]

    @property
    def samples(self) -> list[int]:
        """The image that each row is made of."""
        return [sample for sample, _, _ in self._rows]

    @property
    def stacked(self) -> dict[str | None, tuple[tuple[int, ...], DType]] | None:
        """The shape and dtype for `out`, by branch or under None, if the results fit into one."""
        found = {}
        for output in self._schedule.outputs or () if self.complete else ():
            frame, leading = output.common_frame(), leading_shape(output, False)
            if frame is None or leading is None:
                return None
            found[output.name] = leading + frame.shape, frame.dtype
        return found or None

    def window(self, row: int) -> tuple[int, ...]:
        """The x, y, width and height of the only source pixels that a row reads."""
        _, plan, member = self._rows[row]
        window: tuple[int, ...] = pick(plan.window, member)
        return window

    def shrink(self, row: int) -> float:
        """How much a row's first pass shrinks, antialiased, on the axis that it shrinks least."""
        _, plan, member = self._rows[row]
        return float(pick(plan.shrink, member))

    def record(self, row: int) -> Record:
        """The record of one row, before any pixel is at hand."""
        self._require_complete()
        _, plan, member = self._rows[row]
        return Record(
            plan, member, bool(self._planner.white_error(plan.source)), self._label_options
        )

    def __repr__(self) -> str:
        rows = f"{len(self)} rows" if self.complete else "waiting for the data"
        return f"<BatchPlan of {len(self._schedule.streams)} images, {rows}>"

    @property
    def _rows(self) -> list[_Row]:
        # A cached_property would make a runner's threads wait for each other on Python 3.11.
        self._listed = self._listed or _rows_of(self._schedule)
        return self._listed

    def _require_complete(self) -> None:
        if self._planner.tree.mixing:
            raise TransformError(NO_RECORD_OF_MIXING)
        if not self.complete:
            raise TransformError(
                "A step of this pipeline has to see the data, so its results are not known yet. "
                "Use record(images), or run_plan(plan, images, record=True)."
            )


def _rows_of(schedule: Schedule) -> list[_Row]:
    (frames, which), _, _, outputs = schedule
    if outputs is None:  # Until it is finished, a plan has a row that reads each image whole.
        return [(sample, Plan.of(frames[number]), 0) for sample, number in enumerate(which)]
    rows = [
        (sample, plan, member)
        for output in outputs
        for sample, (plan, member) in zip(output.owners(), output.rows(), strict=True)
    ]
    return sorted(rows, key=lambda row: row[0]) if len(outputs) > 1 else rows
