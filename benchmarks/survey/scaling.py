"""Check that ten times the pixels, or the batch, costs about ten times the time and memory."""

import tracemalloc
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from harness.pictures import Pictures
from harness.timing import Call, race

from gluonaug.transforms.cpu.kernels import memory

from .calls import our_call
from .entries import entries
from .forms import Form, images

_KEYS = list(range(8))
_GROWTHS = {
    "pixels": [Form(640, 480), Form(2024, 1518)],
    "batch": [Form(224, 224, len(_KEYS)), Form(224, 224, 10 * len(_KEYS))],
}
_ABOUT_TEN = 14
_MEMORY_BOUND = 3


class Growth(NamedTuple):
    """How many times the time and the peak memory of the small input the large one takes."""

    name: str
    of: str
    time: float
    memory: float
    copies: float
    """The large input's time in plain copies. A step of few slows down as it leaves the cache."""

    @property
    def ok(self) -> bool:
        in_time = self.time <= _ABOUT_TEN or self.copies <= _MEMORY_BOUND
        return in_time and self.memory <= _ABOUT_TEN


def measure(name: str, pictures: Pictures, budget: float) -> Iterator[Growth]:
    for of, forms in _GROWTHS.items():
        if name not in entries(forms[0]):
            forms = [form._replace(labels=True) for form in forms]
        if name not in entries(forms[0]):
            continue
        small, large = (_with_same_draws(name, form, pictures) for form in forms)
        growth, source = _peak(large) / _peak(small), images(pictures, forms[1])
        copy = partial(np.copyto, source.copy(), source)
        times = race({"small": small, "large": large, "copy": copy}, 5, budget / 15)
        time = times["large"]
        yield Growth(name, of, time / times["small"], growth, time / times["copy"])


def _with_same_draws(name: str, form: Form, pictures: Pictures) -> Call:
    key = _KEYS * (form.batch // len(_KEYS)) if form.batch > 1 else 0
    return our_call(entries(form)[name], form, pictures, key=key)


def _peak(call: Call) -> int:
    """The most that Python and NumPy hold during a call. OpenCV's own scratch is not seen."""
    call()
    # Blocks kept from earlier calls would be used without being counted.
    memory._Idle.shelves.clear()
    memory._Idle.size = 0
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
