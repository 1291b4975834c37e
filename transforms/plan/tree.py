"""A pipeline's steps in their places, each with the salt that keeps its draws its own."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from ..errors import SpecError
from .columns import agreed
from .draws import Draws, hashed
from .step import (
    AcrossSamples,
    Branching,
    Choice,
    Function,
    LabelAware,
    Series,
    Step,
    nested_steps,
    probability_of,
)


class Role(Enum):
    FIXED, DRAWN, CHOICE, FUNCTION, LABEL_AWARE, MIXER = (auto() for _ in range(6))


_ROLES = {
    Choice: Role.CHOICE,
    Function: Role.FUNCTION,
    LabelAware: Role.LABEL_AWARE,
    AcrossSamples: Role.MIXER,
}


class Node(NamedTuple):
    """A step in its place. Nested Composes leave no nodes of their own."""

    step: Step
    role: Role
    salt: int
    shared: bool
    """Whether the whole batch takes one draw."""
    children: tuple["Nodes", ...] = ()


Nodes = tuple[Node, ...]


class Gate(Choice, register=False):
    """The choice that the shared `p` stands for: its one step runs, or it does not."""

    p: float

    def choose(self, draws: Draws) -> Sequence[int]:
        return (0,) if agreed(draws.chance(self.p)) else ()

    def ways(self) -> Iterable[Sequence[int]]:
        return [()] + [(0,)] * (self.p > 0)


class Branch(NamedTuple):
    """The views that go through the same steps, from the one that makes them to the end."""

    name: str | None
    copies: int | None
    """None if the image's size decides."""
    nodes: Nodes


class Tree:
    """The `head` is run for each sample. Then come `branches` of views, or `mixing` steps."""

    def __init__(self, root: Step) -> None:
        self.steps = list(nested_steps(root))
        self.nodes = nodes = _nodes([root], False, 0, Counter())
        every = list(all_nodes(nodes))
        self.roles = {node.role for node in every}
        self.shares = any(node.shared for node in every)
        self.splitter = next((node.step for node in every if node.step.views != 1), None)
        """The step that makes several views, if there is one."""
        end = next((at for at, node in enumerate(nodes) if mixes(node) or _splits(node)), None)
        self.head, rest = nodes[:end], () if end is None else nodes[end:]
        self.mixing = rest if Role.MIXER in self.roles else ()
        self.branches = self._branches(rest) if self.splitter else [Branch(None, 1, ())]

    def _branches(self, nodes: Nodes) -> list[Branch]:
        (first, *later), splitter = nodes, self.splitter
        assert splitter is not None
        if self.mixing:
            raise SpecError("A pipeline cannot both mix samples and make several views.")
        if splitter is not first.step and splitter.views is None:
            raise SpecError(f"{splitter!r} cannot be left to chance. Take it out of the choice.")
        if not isinstance(splitter, Branching):
            return [Branch(None, splitter.views, nodes)]
        listed = zip(splitter.listed_branches(), first.children, strict=True)
        return [
            Branch(name, copies, (first._replace(children=()), *own, *later))
            for (name, copies, _), own in listed
        ]


def _nodes(steps: Iterable[Step], shared: bool, scope: int, seen: Counter[str]) -> Nodes:
    """A step's salt counts only the steps of its own kind, within the choice that holds it."""
    nodes: list[Node] = []
    for step in steps:
        name = "Compose" if isinstance(step, Series) else type(step).__name__
        p = probability_of(step)
        salt = hashed(scope, name, seen[name])
        seen[name] += p < 1 or not isinstance(step, Series)
        shares = shared or (isinstance(step, Series) and "same_on_batch" in step.arguments())
        if isinstance(step, Series):
            own = _nodes(step.transforms, shares, scope, seen)
        else:
            usual = Role.DRAWN if step.draws_values else Role.FIXED
            role = next((role for cls, role in _ROLES.items() if isinstance(step, cls)), usual)
            own = (Node(step, role, salt, shared, _children(step, shared, salt)),)
        if p < 1:
            own = (Node(Gate(step, p), Role.CHOICE, hashed(salt, "p"), shares, (own,)),)
        nodes += own
    return tuple(nodes)


def _children(step: Step, shared: bool, salt: int) -> tuple[Nodes, ...]:
    if isinstance(step, Branching):
        return tuple(_nodes(steps, shared, salt, Counter()) for *_, steps in step.listed_branches())
    seen = Counter[str]()
    held = step.transforms if isinstance(step, Choice) else ()
    return tuple(_nodes([child], shared, salt, seen) for child in held)


def all_nodes(nodes: Iterable[Node]) -> Iterator[Node]:
    for node in nodes:
        yield node
        for child in node.children:
            yield from all_nodes(child)


def mixes(node: Node) -> bool:
    return any(each.role is Role.MIXER for each in all_nodes([node]))


def _splits(node: Node) -> bool:
    return any(each.step.views != 1 for each in all_nodes([node]))
