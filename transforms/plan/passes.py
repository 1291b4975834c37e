"""A pass is one trip over the pixels, as folding leaves it. An executor has a kernel for each."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from .columns import AnyColumn, Column, ceil, minimum
from .effects import Displace, Filter, Paint, Pixel, ShadeKind
from .frame import Frame
from .matrices import IDENTITY, Matrix, product
from .operations import Operation

_ANTIALIASED = ("bilinear", "bicubic", "lanczos")


class Stage(NamedTuple):
    """One move of whole pixels, from an input of this width and height.

    `rule` is a border or, for a resize, a kind of nearest. The steps are then its output's sides.
    """

    rule: str | None
    swap: Column
    x: Column
    step_x: Column
    width: Column
    y: Column
    step_y: Column
    height: Column


class Instruction(NamedTuple):
    """One colour operation, whose results are clipped from 0 to `ceiling` if that is finite."""

    kind: ShadeKind
    ceiling: float
    operands: tuple[Column, ...]
    position: int


class Axis(NamedTuple):
    """A span of the source is resized to `length`, from the whole pixels of a window around it."""

    window_start: Column
    window_length: Column
    start: Column
    span: Column
    length: Column

    def reduced(self, factor: int) -> "Axis":
        first = self.window_start // factor
        end = ceil((self.window_start + self.window_length) / factor)
        return Axis(first, end - first, self.start / factor, self.span / factor, self.length)


class Canvas(NamedTuple):
    """An image that folding skipped: the map onto it, its size, and what lies outside it."""

    matrix: Matrix
    width: Column
    height: Column
    fill: Pixel | None
    border: str | None = "constant"


@dataclass(slots=True)
class Pass:
    before: Frame
    after: Frame
    position: int
    """That of the last step with a part in it."""


@dataclass(slots=True)
class MovePass(Pass):
    """Moves, then a colour program. With neither, it is a copy."""

    stages: list[Stage]
    fill: Pixel | None
    program: list[Instruction]


@dataclass(slots=True)
class ResizePass(MovePass):
    """A separable resampling before the moves. The program is at most one scaling."""

    x: Axis
    y: Axis
    interpolation: str

    @property
    def shrink(self) -> AnyColumn:
        """How much it shrinks, antialiased, on the axis that it shrinks least."""
        if self.interpolation not in _ANTIALIASED:
            return 1.0
        return minimum(self.x.span / self.x.length, self.y.span / self.y.length)

    def reduced(self, factor: int) -> "ResizePass":
        """The same from a source that has been shrunk by `factor` already."""
        return replace(self, x=self.x.reduced(factor), y=self.y.reduced(factor))


@dataclass(slots=True)
class WarpPass(Pass):
    matrix: Matrix
    interpolation: str
    border: str
    fill: Pixel | None
    canvases: list[Canvas]

    def extend_by(self, matrix: Matrix) -> None:
        """Give the result as it would be after a further map, which keeps its size."""
        if matrix is not IDENTITY:
            self.matrix = product(self.matrix, matrix)
            self.canvases = [c._replace(matrix=product(c.matrix, matrix)) for c in self.canvases]


@dataclass(slots=True)
class NearestPass(Pass):
    """Nearest sampling through several maps, the last first, so that positions round only once."""

    maps: list[Canvas]


@dataclass(slots=True)
class DisplacePass(Pass):
    effect: Displace


@dataclass(slots=True)
class OperationPass(Pass):
    effect: Operation | Filter | Paint
