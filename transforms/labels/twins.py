"""A twin gets the image's steps with the same draws, except for blur, noise and the like."""

from ..errors import TransformError
from ..plan.effects import Chain, Effect, Geometric, PlacedEffect, Resample, Shade
from ..plan.frame import UNKNOWN, Frame
from ..plan.operations import Operation
from ..plan.plan import Plan
from ..plan.step import Function


def twin_chain(plan: Plan, frame: Frame, scale: int) -> Chain:
    """The effects on a twin that is like `frame`, but `scale` times as large."""
    chain, image = [], plan.source
    for position, (step, drawn, after) in enumerate(plan.steps):
        stated = () if isinstance(step, Function) else Plan.of(frame).stated(step, drawn)
        for effect in (placed.effect for placed in stated if _follows(placed.effect)):
            before, result = enlarged(frame, scale), effect.after(frame)
            if isinstance(effect, Geometric):
                effect = _in_twins_units(scaled(effect, scale, step), image, frame)
                effect.after(before)  # It checks the size.
            chain.append(PlacedEffect(effect, before, enlarged(result, scale), step, position))
            frame = result
        image = after
    return chain


def enlarged(frame: Frame, scale: int) -> Frame:
    return frame.sized(frame.width * scale, frame.height * scale)


def scaled(effect: Geometric, scale: int, step: object) -> Geometric:
    if scale > 1 and effect.border == "reflect":
        raise TransformError(
            "border='reflect' turns about the edge pixel's centre, which lies elsewhere in a "
            "larger twin, so the two would not line up. Use another border."
        ).about(step)
    return effect.scaled(scale)


def _follows(effect: Effect) -> bool:
    """Whether a twin gets this effect. A user's own filter might add noise, so it does not."""
    if isinstance(effect, Operation):
        return not effect.degrades
    return isinstance(effect, Geometric | Shade)


def _in_twins_units(effect: Geometric, image: Frame, twin: Frame) -> Geometric:
    """A fill is given on the scale of the image's white."""
    is_unknown = {image.level, twin.level} & {None, UNKNOWN}
    if isinstance(effect, Resample) or not effect.fill or is_unknown:
        return effect
    fill = [value * twin.white / image.white for value in effect.fill[: twin.colours]]
    fill = fill if twin.dtype.kind == "f" else list(map(round, fill))
    return effect._replace(fill=(*fill, *effect.fill[twin.colours :]))
