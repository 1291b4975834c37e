"""A Sample as two tables, of rasters and of object fields, and a batch of Samples as columns."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import repeat
from operator import attrgetter
from typing import Any, NamedTuple

from .sample import RASTERS, Sample

OBJECT_FIELDS = ("boxes", "labels", "keypoints", "instance_masks", "polygons", "columns")
"""The fields with a row for each object."""

_dtype, _shape = attrgetter("dtype"), attrgetter("shape")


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
    """A copy with changes that are known to be in order."""
    table = {key: value for key, value in table_of(sample).items() if key.field not in without}
    return samples_of(
        {key: [value] for key, value in (table | dict(changes)).items()}, type(sample)
    )[0]


def columns_of(samples: Sequence[Sample]) -> dict[Key, Sequence[Any]] | None:
    """Each sample's value under each key. None unless their fields, options and types agree."""
    first = table_of(samples[0])
    if len(samples) == 1:
        return {key: (value,) for key, value in first.items()}
    given = list(map(vars, samples))
    if len(set(map(tuple, given))) > 1 or len(set(map(type, samples))) > 1:
        return None
    fields = dict(zip(given[0], zip(*map(dict.values, given), strict=True), strict=True))
    if any(type(each[0]) is dict and len(set(map(tuple, each))) > 1 for each in fields.values()):
        return None
    columns: dict[Key, Sequence[Any]] = {
        key: fields[key.field] if key.name is None else column_of(samples, key) for key in first
    }
    return (
        columns if all(_agree(*each, samples[0].has_objects) for each in columns.items()) else None
    )


def _agree(key: Key, values: Sequence[Any], has_objects: bool) -> bool:
    if key.field in RASTERS:
        channels = {
            shape if key.field == "twins" else shape[2:] for shape in set(map(_shape, values))
        }
        return len(channels) == len(set(map(_dtype, values))) == 1
    if key.field not in OBJECT_FIELDS:
        return key == IMAGE or len(set(values)) == 1
    if not has_objects or key.field in ("polygons", "instance_masks"):  # These are never joined.
        return True
    rows = {shape[1:] for shape in set(map(_shape, values))} if key.field != "boxes" else [4]
    return len(rows) == len(set(map(_dtype, values))) == 1


def samples_of(columns: Mapping[Key, Iterable[Any]], cls: type[Sample]) -> list[Sample]:
    """The reverse of `columns_of`. Nothing is checked."""
    fields: dict[str, Any] = {}
    for (field, name), values in columns.items():
        if name is not None:
            earlier = fields.get(field, repeat({}))
            values = [{**each, name: value} for each, value in zip(earlier, values, strict=False)]
        fields[field] = values
    samples = []
    for row in zip(*fields.values(), strict=True):
        samples.append(sample := object.__new__(cls))
        sample.__dict__.update(zip(fields, row, strict=False))
    return samples
