"""Time one transform in one form."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from harness.pictures import Array, Pictures
from harness.timing import OURS, Call, contenders, race, turn

from gluonaug import transforms as T

from .calls import first_image, our_call, peer_call
from .entries import entries
from .forms import SIZES, Form, images

_PLAINLY_SLOWER = 1.6
_UNEVEN_BUDGETS = 4
_ENOUGH_DRAWS = 20
_ALIKE = 0.03
"""The mean difference, as a share of the brightest value, up to which two results are one."""


@dataclass
class Cell:
    """Times are microseconds an image."""

    name: str
    form: str
    group: str
    ours: float = 0.0
    peers: dict[str, float] = field(default_factory=dict)
    lighter: dict[str, str] = field(default_factory=dict)
    """The peers that leave out some of the work, and which."""
    refused: dict[str, str] = field(default_factory=dict)
    """The peers that cannot do this form, and why."""
    unlike: dict[str, float] = field(default_factory=dict)
    """The peers whose pixels are not ours, and how far off they are. They still count."""
    rough: bool = False
    """Whether the cost depends on the draw, and the budget held too few draws."""

    @property
    def peer(self) -> str:
        return min(self.peers, key=self.peers.__getitem__)

    @property
    def ratio(self) -> float:
        return self.peers[self.peer] / self.ours

    @property
    def like_for_like(self) -> float | None:
        """The ratio to the fastest peer that does all of the work."""
        times = [time for peer, time in self.peers.items() if peer not in self.lighter]
        return min(times) / self.ours if times else None


def measure(name: str, form: Form, pictures: Pictures, budget: float) -> Cell:
    """Race our step against the peers that a probe leaves in doubt, for about `budget` seconds."""
    cell, uneven = Cell(name, str(form), form.group), entries(form)[name].uneven
    budget *= _UNEVEN_BUDGETS if uneven else 1
    # One call of a slow peer on the largest images would take the budget many times over.
    probed = form.sized(*SIZES["photo"]) if form[:2] == SIZES["12mp"] else form
    calls, stacked = _tried(cell, probed, pictures)
    probes = {peer: turn(call, budget / 40) for peer, call in calls.items() if peer != OURS}
    close = _close(probes, cell.lighter, _PLAINLY_SLOWER * (1.5 if uneven else 1))
    if probed != form:
        entry, probes = entries(form)[name], {}
        calls = {peer.name: peer_call(peer, form, pictures, stacked) for peer in entry.peers(form)}
        calls[OURS] = our_call(entry, form, pictures)
    calls = {who: calls[who] for who in (OURS, *close)}
    rounds = 5 if probed == form else 3
    seconds = budget / rounds / len(calls)
    times = race(calls, rounds, seconds)
    draws = rounds * max(1, seconds / max(times.values())) * form.batch
    cell.rough = uneven and draws < _ENOUGH_DRAWS
    cell.peers = {who: time / form.batch * 1e6 for who, time in (probes | times).items()}
    cell.ours = cell.peers.pop(OURS)
    return cell


def _close(probes: Mapping[str, float], lighter: Mapping[str, str], within: float) -> list[str]:
    """The fastest of all, and the fastest of those that do all of the work."""
    thorough = {name: time for name, time in probes.items() if name not in lighter}
    return contenders(probes, within) + contenders(thorough, 1)


def _tried(cell: Cell, form: Form, pictures: Pictures) -> tuple[dict[str, Call], bool]:
    """The warm calls that give what our step gives, and whether a batch comes back stacked."""
    entry = entries(form)[cell.name]
    calls = {OURS: our_call(entry, form, pictures)}
    result = calls[OURS]()
    expected, stacked = first_image(result, form), not isinstance(result, list)
    draws_size = type(entry.step).possible_sizes is not T.Transform.possible_sizes
    for peer in entry.peers(form):
        call = peer_call(peer, form, pictures, stacked)
        try:
            image = first_image(call(), form)
        except Exception as error:  # Each library has errors of its own for what it cannot take.
            cell.refused[peer.name] = f"{type(error).__name__}: {error}".splitlines()[0]
            continue
        fits = image.shape == expected.shape or (draws_size and image.ndim == expected.ndim)
        if image.dtype != expected.dtype or not fits:
            cell.refused[peer.name] = f"gives {image.dtype}{list(image.shape)}"
            continue
        calls[peer.name] = call
        if peer.lighter:
            cell.lighter[peer.name] = peer.lighter
        elif np.may_share_memory(image, images(pictures, form)) and not entry.uneven:
            cell.lighter[peer.name] = "only a view"
        elif not entry.step.is_random and (distance := _distance(image, expected)) > _ALIKE:
            cell.unlike[peer.name] = distance
    return calls, stacked


def _distance(image: Array, expected: Array) -> float:
    difference = np.abs(image.astype(np.float32) - expected).mean()
    return float(difference / np.abs(expected).max())
