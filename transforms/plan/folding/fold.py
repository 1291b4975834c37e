"""What all folds share."""

from ..effects import Displace, Effect, Filter, Paint, PlacedEffect
from ..frame import Frame
from ..operations import Operation
from ..passes import DisplacePass, OperationPass, Pass


class Fold:
    """Effects that one kernel carries out together. This base class holds a lone one."""

    def __init__(self, *chain: PlacedEffect[Effect]) -> None:
        self.chain = list(chain)

    def join(self, placed: PlacedEffect[Effect]) -> "Fold | None":
        """The fold that also does `placed`, if there is one. This one is then used up."""
        return None

    @property
    def span(self) -> tuple[Frame, Frame, int]:
        """The fields that every pass has."""
        return self.chain[0].before, self.chain[-1].after, self.chain[-1].position

    def passes(self) -> list[Pass]:
        effect = self.chain[0].effect
        if isinstance(effect, Displace):
            return [DisplacePass(*self.span, effect)]
        assert isinstance(effect, (Operation, Filter, Paint))
        return [OperationPass(*self.span, effect)]
