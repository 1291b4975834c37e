"""Finding what `multiprocessing` hands to a worker that it is about to fork.

A spawned worker gets its arguments pickled, which tells each of them that it is being sent. A
forked worker inherits everything, so its arguments have to be searched.
"""

import gc
import inspect
from collections import deque
from collections.abc import Iterable
from itertools import islice
from multiprocessing.process import BaseProcess
from types import FunctionType, ModuleType
from typing import Any, TypeVar

Found = TypeVar("Found")

# A dataset may list millions of files, and its pipelines lie near the top.
_MOST_OBJECTS, _MOST_ITEMS = 4096, 64
_LEAVES = (str, bytes, int, float, type(None), set, frozenset, type, ModuleType)


def handed_over(kind: type[Found]) -> list[Found]:
    """List the objects of a kind in the arguments of the process that this thread is starting."""
    frame = inspect.currentframe()
    while frame and frame.f_code is not BaseProcess.start.__code__:
        frame = frame.f_back
    waiting = deque([frame.f_locals["self"]] if frame else [])
    seen, found = set[int](), []
    while waiting and len(seen) < _MOST_OBJECTS:
        each = waiting.popleft()
        if type(each) is kind:
            found.append(each)
        elif id(each) not in seen:
            seen.add(id(each))
            waiting.extend(part for part in _parts(each) if not issubclass(type(part), _LEAVES))
    return found


def _parts(whole: Any) -> Iterable[Any]:
    """Give what an object refers to, without running any code of its own."""
    kind = type(whole)
    if kind is FunctionType:
        return whole.__closure__ or ()  # Its globals would lead to the whole program.
    if issubclass(kind, dict):
        return list(islice(dict.values(whole), _MOST_ITEMS))
    for sequence in (list, tuple):
        if issubclass(kind, sequence):
            return list(islice(sequence.__iter__(whole), _MOST_ITEMS))
    return gc.get_referents(whole)
