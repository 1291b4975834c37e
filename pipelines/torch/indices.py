"""How the epoch gets from a sampler to a dataset, even through torch's Subset and ConcatDataset."""

from typing import Any, NamedTuple, TypeAlias

Index: TypeAlias = int | tuple[int, int] | tuple[int, int, int]


class Request(NamedTuple):
    epoch: int | None
    """None asks for a new draw."""
    number: int
    copy: int = 0


class Dated(int):
    """An index for wrappers that take whole numbers only. The rest of its request rides along."""

    request: Request

    @classmethod
    def of(cls, request: Request) -> "Dated":
        dated = cls(request.number)
        dated.request = request
        return dated

    def moved_to(self, number: int) -> "Dated":
        return self.of(self.request._replace(number=number))

    def __sub__(self, start: int) -> "Dated":
        """This is how ConcatDataset finds the place within one of its parts."""
        return self.moved_to(int(self) - start)


class DatedLookup(list[int]):
    """A Subset's indices. Looking up a `Dated` index gives another."""

    def __getitem__(self, place: Any) -> Any:
        found = super().__getitem__(place)
        return place.moved_to(found) if isinstance(place, Dated) else found


def request_of(index: Index) -> Request:
    if isinstance(index, Dated):
        return index.request
    return Request(*index) if isinstance(index, tuple | list) else Request(None, index)
