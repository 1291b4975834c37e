"""Augmentation policies, with torchvision's operations and magnitudes, or with timm's."""

from dataclasses import KW_ONLY
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from ..declare.arguments import AnyCase, Fill, Flag, Integer, Positive, WarpInterpolations
from ..plan import operations as ops
from ..plan.draws import Draws
from ..plan.effects import Effects
from ..plan.frame import Frame
from ..plan.step import Drawn
from ..transform import Transform
from .common import drawn_interpolation, interpolation_of
from .learned_policies import POLICIES
from .policy_operations import ENHANCING, GEOMETRIC, TONAL, Limits, Operation, effects_of
from .timm_policy import parsed_policy

__all__ = ["AugMix", "AutoAugment", "RandAugment", "TrivialAugment"]

_Bins = Annotated[Integer, Field(ge=2)]

_ALL = ("Identity", *GEOMETRIC, *ENHANCING, *TONAL)
_USUAL = Limits()
_WIDE = Limits(shear=0.99, degrees=135, enhancement=0.99, shift=32, bits=(8, 2))
_MIXED = Limits(shift=1 / 3, bits=(4, 0))


def _any_of(
    names: tuple[str, ...], limits: Limits, frame: Frame, level: float, draws: Draws
) -> Operation:
    name, negative = divmod(draws.integer(0, 2 * len(names) - 1), 2)
    return limits.operation(names[name], frame, level, negative)


class _Policy(Transform):
    """A step that draws `operations`."""

    _: KW_ONLY
    interpolation: WarpInterpolations = "bilinear"
    fill: Fill = 0

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        return self._operations(frame, draws) | drawn_interpolation(self.interpolation, draws)

    def _operations(self, frame: Frame, draws: Draws) -> Drawn:
        raise NotImplementedError

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        # Asked whatever is drawn, so that bad input fails on the first call.
        frame.require_numbers()
        _ = frame.white
        method = interpolation_of(self.interpolation, drawn)
        return effects_of(drawn["operations"], frame, method, frame.pixel(self.fill))


class RandAugment(_Policy):
    """Run `num_ops` of 14 operations, each at `magnitude` on a scale of `num_magnitude_bins`.

    The operations are identity, shear and translation along each axis, rotation, brightness,
    colour, contrast, sharpness, posterize, solarize, auto contrast and equalize. Labels follow.

    `policy` takes a string of timm's instead, such as "rand-m9-mstd0.5-inc1", and then draws from
    timm's 15 operations at timm's magnitudes. timm fills with the data's mean, so give `fill`.
    """

    vectorised: ClassVar[bool] = False
    num_ops: Annotated[Integer, Field(ge=0, le=100)] = 2
    magnitude: Annotated[Integer, Field(ge=0)] = 9
    num_magnitude_bins: _Bins = 31
    _: KW_ONLY
    policy: Annotated[str, Field(strict=True)] | None = None

    def check(self) -> None:
        if self.policy is not None:
            parsed_policy(self.policy)
            if given := {"num_ops", "magnitude", "num_magnitude_bins"} & set(self.arguments()):
                raise ValueError(f"the policy states what {min(given)} would, so leave that out.")
        if self.magnitude >= self.num_magnitude_bins:
            raise ValueError(
                f"magnitude={self.magnitude} should be below "
                f"num_magnitude_bins={self.num_magnitude_bins}."
            )

    def _operations(self, frame: Frame, draws: Draws) -> Drawn:
        if self.policy:
            return {"operations": parsed_policy(self.policy).operations(frame, draws)}
        level = self.magnitude / (self.num_magnitude_bins - 1)
        operations = [_any_of(_ALL, _USUAL, frame, level, draws) for _ in range(self.num_ops)]
        return {"operations": tuple(operations)}


class TrivialAugment(_Policy):
    """Run one of `RandAugment`'s operations, at a random magnitude from a wider range."""

    vectorised: ClassVar[bool] = False
    num_magnitude_bins: _Bins = 31

    def _operations(self, frame: Frame, draws: Draws) -> Drawn:
        level = draws.integer(0, self.num_magnitude_bins - 1) / (self.num_magnitude_bins - 1)
        return {"operations": (_any_of(_ALL, _WIDE, frame, level, draws),)}


class AutoAugment(_Policy):
    """Run one of the 25 pairs of operations that were learned on the data set `policy`."""

    vectorised: ClassVar[bool] = False
    policy: Annotated[Literal["imagenet", "cifar10", "svhn"], AnyCase] = "imagenet"

    def _operations(self, frame: Frame, draws: Draws) -> Drawn:
        pairs = POLICIES[self.policy]
        operations = [
            _USUAL.operation(name, frame, magnitude / 9, draws.chance(0.5))
            for name, p, magnitude in pairs[draws.integer(0, len(pairs) - 1)]
            if draws.chance(p)
        ]
        return {"operations": tuple(operations)}


class AugMix(_Policy):
    """Blend the image with `mixture_width` copies, each put through a chain of operations.

    A chain is `chain_depth` long, or 1 to 3 for -1, and `severity` bounds the magnitudes. The
    weights are Dirichlet draws with parameter `alpha`. `all_ops` adds brightness, colour, contrast
    and sharpness. The copies move in different ways, so masks, boxes and points are refused.
    """

    vectorised: ClassVar[bool] = False
    severity: Annotated[Integer, Field(ge=1, le=10)] = 3
    mixture_width: Annotated[Integer, Field(ge=1, le=100)] = 3
    chain_depth: Annotated[Integer, Field(ge=1, le=100)] | Literal[-1] = -1
    alpha: Positive = 1.0
    all_ops: Flag = True

    def _operations(self, frame: Frame, draws: Draws) -> Drawn:
        own, others = draws.shares(self.alpha, 2)
        weights = (others * share for share in draws.shares(self.alpha, self.mixture_width))
        chains = tuple(self._chain(frame, draws) for _ in range(self.mixture_width))
        return {"weights": (own, *weights), "chains": chains}

    def _chain(self, frame: Frame, draws: Draws) -> tuple[Operation, ...]:
        names = (*GEOMETRIC, *TONAL, *ENHANCING * self.all_ops)
        depth = self.chain_depth if self.chain_depth > 0 else draws.integer(1, 3)
        levels = [draws.integer(0, self.severity - 1) / 9 for _ in range(depth)]
        return tuple(_any_of(names, _MIXED, frame, level, draws) for level in levels)

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        colours = Frame(*frame.size, frame.colours, frame.dtype, frame.white)
        fill = frame.pixel(self.fill)[: frame.colours]
        method = interpolation_of(self.interpolation, drawn)
        chains = [effects_of(each, colours, method, fill) for each in drawn["chains"]]
        return ops.BlendChains([[], *chains], drawn["weights"], frame.white)
