"""Check that ten times the pixels, or the batch, costs about ten times the time and memory."""

import tracemalloc
from collections.abc import Iterator
from typing import NamedTuple

from harness.pictures import Pictures
from harness.timing import Call, race

from .calls import our_call
from .entries import entries
from .forms import Form, images

_GROWTHS = {
    "pixels": [Form(640, 480), Form(2024, 1518)],
    "batch": [Form(224, 224, 8), Form(224, 224, 80)],
}
_ABOUT_TEN = 14


class Growth(NamedTuple):
    """How many times the time and the peak memory of the small input the large one takes."""

    name: str
    of: str
    time: float
    memory: float
    copying: float
    """How the time of a plain copy grows. It is over ten where the large input leaves the cache."""

    @property
    def ok(self) -> bool:
        return self.time <= max(_ABOUT_TEN, 1.2 * self.copying) and self.memory <= _ABOUT_TEN


def measure(name: str, pictures: Pictures, budget: float) -> Iterator[Growth]:
    for of, forms in _GROWTHS.items():
        if name not in entries(forms[0]):
            forms = [form._replace(labels=True) for form in forms]
        if name not in entries(forms[0]):
            continue
        small, large = (our_call(entries(form)[name], form, pictures) for form in forms)
        memory = _peak(large) / _peak(small)
        few, many = (images(pictures, form).copy for form in forms)
        seconds = budget / 12 * (8 if entries(forms[0])[name].uneven else 1)
        times = race({"small": small, "large": large, "few": few, "many": many}, 3, seconds)
        time, copying = times["large"] / times["small"], times["many"] / times["few"]
        yield Growth(name, of, time, memory, copying)


def _peak(call: Call) -> int:
    """The most that Python, NumPy and Numba hold in a few draws. OpenCV's scratch is not seen."""
    call()
    tracemalloc.start()
    try:
        for _ in range(3):
            call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
