"""A Sample as a flat dict, its *table*, and a batch of Samples as a column for each key."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from .sample import RASTERS, Sample

OBJECT_FIELDS = ("boxes", "labels", "keypoints", "instance_masks", "polygons", "columns")
"""The fields with a row for each object."""


class Key(NamedTuple):
    """A field, and for one that is a dict, the name of an entry."""

    field: str
    name: str | None = None

    def __str__(self) -> str:
        return self.field if self.name is None else f"{self.field}[{self.name!r}]"


IMAGE = Key("image")
_key = cache(Key)


def table_of(sample: Sample, fields: Iterable[str] | None = None) -> dict[Key, Any]:
    """What the sample has of these fields, with each entry of a dict under a key of its own."""
    given, table = sample.__dict__, {}
    for name in given if fields is None else filter(given.__contains__, fields):
        if type(value := given[name]) is dict:
            table.update({Key(name, entry): value[entry] for entry in value})
        else:
            table[_key(name)] = value
    return table


def column_of(samples: Iterable[Sample], key: Key) -> list[Any]:
    """What each sample has under `key`, or None."""
    values = [getattr(sample, key.field) for sample in samples]
    return values if key.name is None else [value.get(key.name) for value in values]


def updated(sample: Sample, changes: Mapping[Key, Any], without: Sequence[str] = ()) -> Sample:
    """A copy with these changes, and `without` some fields. Nothing is checked."""
    table = {key: value for key, value in table_of(sample).items() if key.field not in without}
    return sample_of({**table, **changes}, type(sample))


def sample_of(table: Mapping[Key, Any], cls: type[Sample]) -> Sample:
    """The reverse of `table_of`. Nothing is checked."""
    sample = object.__new__(cls)
    fields = sample.__dict__
    for (field, name), value in table.items():
        if name is None:
            fields[field] = value
        else:
            fields.setdefault(field, {})[name] = value
    return sample


def columns_of(samples: Sequence[Sample]) -> dict[Key, Sequence[Any]] | None:
    """Each sample's value under each key. None unless their fields, options and types agree."""
    first = table_of(samples[0])
    if len(samples) == 1:
        return {key: (value,) for key, value in first.items()}
    given, has_objects = [sample.__dict__ for sample in samples], samples[0].has_objects
    if len(set(map(len, given))) > 1 or len(set(map(type, samples))) > 1:
        return None
    columns: dict[Key, Sequence[Any]] = {}
    for key in first:
        try:
            values = list(map(itemgetter(key.field), given))
            columns[key] = values if key.name is None else [each[key.name] for each in values]
        except KeyError:
            return None
        is_ragged = key.name is not None and len(set(map(len, values))) > 1
        if is_ragged or not _agree(key, columns[key], has_objects):
            return None
    return columns


def _agree(key: Key, values: Sequence[Any], has_objects: bool) -> bool:
    """Whether the samples' values can go together: arrays may differ only before `first_axis`."""
    if key.field in RASTERS:  # A twin's size says what its scale is.
        first_axis = 0 if key.field == "twins" else 2
    elif key.field not in OBJECT_FIELDS:
        return key == IMAGE or len(set(values)) == 1
    elif has_objects and key.field not in ("polygons", "instance_masks"):
        first_axis = 1
    else:
        return True  # These are never joined into one array.
    shapes = () if key.field == "boxes" else set(map(attrgetter("shape"), values))
    dtypes = list(map(attrgetter("dtype"), values))  # Counting them is quicker than hashing.
    return len({s[first_axis:] for s in shapes}) <= 1 and dtypes.count(dtypes[0]) == len(dtypes)


def samples_of(columns: Mapping[Key, Iterable[Any]], cls: type[Sample], count: int) -> list[Sample]:
    """The reverse of `columns_of`. Nothing is checked."""
    samples = list(map(object.__new__, [cls] * count))
    given = [sample.__dict__ for sample in samples]
    for (field, name), values in columns.items():
        owners = given if name is None else [fields.setdefault(field, {}) for fields in given]
        entry = field if name is None else name
        for owner, value in zip(owners, values, strict=True):
            owner[entry] = value
    return samples
