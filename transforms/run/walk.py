"""Go through a pipeline's steps in order, drawing and planning each."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from ..base import Choice, Function, LabelAware, Mixer, Transform
from ..draw.generator import ALONE, Draws, Place, hashed
from ..errors import TransformError
from ..plan.columns import Column, Diverged
from ..plan.plan import Plan, named
from .carrier import Carrier

Result = TypeVar("Result")

FIXED, RANDOM, CHOICE, FUNCTION, LABEL_AWARE, MIXER = range(6)
_KINDS = ((Choice, CHOICE), (Function, FUNCTION), (LabelAware, LABEL_AWARE), (Mixer, MIXER))


class Node(NamedTuple):
    """A step in its place in a pipeline. Nested Composes leave no nodes of their own."""

    step: Transform
    kind: int
    salt: int
    shared: bool
    """Whether the whole batch takes one draw."""
    children: tuple[tuple["Node", ...], ...]


def nodes_of(
    steps: Sequence[Transform], shared: bool, scope: int = 0, seen: Counter[str] | None = None
) -> tuple[Node, ...]:
    """A step's salt counts only the steps of its own kind, within the choice that holds it."""
    from ..compose import Compose

    nodes: list[Node] = []
    seen = Counter() if seen is None else seen
    for step in steps:
        if isinstance(step, Compose):
            nodes += nodes_of(step.transforms, shared or step.same_on_batch, scope, seen)
            continue
        name = type(step).__name__
        salt, inside = hashed(scope, name, seen[name]), Counter[str]()
        seen[name] += 1
        held = step.transforms if isinstance(step, Choice) else ()
        children = tuple(nodes_of([child], shared, salt, inside) for child in held)
        kind = next((kind for cls, kind in _KINDS if isinstance(step, cls)), int(step.is_random))
        nodes.append(Node(step, kind, salt, shared, children))
    return tuple(nodes)


def all_nodes(nodes: Sequence[Node]) -> Iterator[Node]:
    for node in nodes:
        yield node
        for child in node.children:
            yield from all_nodes(child)


def by_name(step: Transform, method: Callable[..., Result], *arguments: object) -> Result:
    """Call a method of `step`, whose errors then name it."""
    try:
        return method(*arguments)
    except TransformError as error:
        raise named(step, error) from None


def walk(
    nodes: Sequence[Node],
    plan: Plan,
    stream: Column,
    first_stream: int,
    place: Place = ALONE,
    carrier: Carrier | None = None,
) -> Plan:
    """Extend `plan` by `nodes`. Steps that must see the data need a `carrier`."""
    for step, kind, salt, shared, children in nodes:
        if plan.count > 1 and not step.vectorised:
            raise Diverged(stream)
        if kind == FIXED:
            plan = plan.then(step, {})
            continue
        draws = Draws(first_stream if shared else stream, salt, place)
        if kind == RANDOM:
            try:  # Spelt out, as `by_name` costs a small image several percent.
                drawn = step.draw(plan.frame, draws)
            except TransformError as error:
                raise named(step, error) from None
            plan = plan.then(step, drawn)
        elif isinstance(step, Choice):
            for index in step.choose(draws):
                plan = walk(children[index], plan, stream, first_stream, place, carrier)
        elif isinstance(step, LabelAware):
            assert carrier is not None
            labels = carrier.labels(plan)
            plan = plan.then(step, by_name(step, step.draw_for, labels, plan.frame, draws))
        else:
            assert carrier is not None and isinstance(step, Function)
            plan = carrier.call(plan, step)
    return plan
