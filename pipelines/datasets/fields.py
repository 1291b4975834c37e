"""Fields of JSON, tables and text that no reader interprets: do they say where things are?"""

import ast
import contextlib
import json
import re
from collections.abc import Mapping
from typing import Any

from .names import words
from .objects import Size

MAX_NESTING = 64

_NUMBER = r"[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?"
_NUMBERS = re.compile(rf"[\s\[(]*{_NUMBER}(?:[\s,;\[\]()]+{_NUMBER})*[\s,;\])]*")
_ROW = re.compile(rf"(?:\S+[ \t,;]+)??(?:[\w-]+[ \t])??(?:{_NUMBER}[ \t,;]+){{3}}{_NUMBER}\b.*")
_SHAPE = re.compile(
    r"(?:[rb]?b?box(?:es)?|bndbox|obb|rects?|roi|poly(?:gons?|line)?|points?|pts|keypoints?|kpts?"
    r"|joints|landmarks?|segm(?:entations?)?|contours?|vertices|corners|quad|rle|encodedpixels"
    r"|coords?|coordinates|cent(?:er|re|roid)|homography|intrinsics|[xy](?:min|max|tl|br)|c[xy]"
    r"|(?:min|max)[xy]|left|top|predictionstring)"
)
_ANGLE = {"rotation", "angle", "theta"}
_NO_PLACE = re.compile(
    r"ids?$|categor|label|class|token|score|prob|conf|colou?r|rgb|embed|feat|tag|text|^rec$"
    r"|size|shape|dim|date|time|version|hist|mean|std|count$|num|resolution|density|dpi|flag"
)
_PLACE = re.compile(r"pos(ition)?|loc(ation)?|offset|origin|xy")
_SHAPE_AS_TEXT = re.compile(  # WKT, or names that each have four numbers after them
    rf"(MULTI)?(POLYGON|LINESTRING|POINT)[ Z]*\(+ *{_NUMBER}.*|([^\d\s]\S*( {_NUMBER}){{4}} ?)+"
)
_PHOTO_DATA = {"SourceFile", "ExifToolVersion", "photoTakenTime"}  # by exiftool or a photo service
_LOCATION = re.compile(
    r"gps|^geo(data|location|tag|code|hash)?$|latitude|longitude|altitude|^(lat|lon|lng|latlng|latlon)$"
)
_ON_EARTH = re.compile(r"[^\d-]*-?1?\d?\d\.\d{2,}[ ,;]+-?1?\d?\d\.\d{2,}\D*")
_LONGEST_LITERAL = 2**16


def geometry_in(fields: Any, *, by_name_only: bool = False) -> str:
    """Name a field that holds positions or directions in the picture, or give "" if none does.

    A list of four or more numbers counts whatever it is called, unless `by_name_only`.

    >>> geometry_in({"id": 3, "face": {"box": [1, 2, 3, 4]}}), geometry_in({"class_ids": [1, 2]})
    ('box', '')
    """
    level = [("", fields)]
    for _ in range(3 * MAX_NESTING):  # a level of XML may become a list and a dict
        below: list[tuple[str, Any]] = []
        for name, value in level:
            value = unquoted(value)
            if isinstance(value, Mapping):
                if _PHOTO_DATA.isdisjoint(value) and value.get("type") != "Point":
                    if pair := _coordinate_pair(value):
                        return pair
                    below += [(str(key), item) for key, item in value.items()]
            elif numbers := _numbers_in(value):
                if _is_geometry(name, numbers, by_name_only):
                    return name or "a list of numbers"
            elif isinstance(value, list | tuple):
                below += [(name, item) for item in value]
            elif isinstance(value, str) and _SHAPE_AS_TEXT.fullmatch(value.strip()[:2000]):
                return name or value[:40]
        if not (level := below):
            return ""
    raise ValueError(f"it nests more than {MAX_NESTING} deep")


def unquoted(value: Any) -> Any:
    """A table's cell may hold JSON, or a list or a dict as Python prints it."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        for parse in (json.loads, ast.literal_eval)[: 1 + (len(value) < _LONGEST_LITERAL)]:
            with contextlib.suppress(
                ValueError, TypeError, SyntaxError, RecursionError, MemoryError
            ):
                return parse(value.strip())
    return value


def _numbers_in(value: Any) -> list[float]:
    if isinstance(value, str) and _NUMBERS.fullmatch(start := value[:200].rstrip("-+.eE")):
        return list(map(float, re.findall(_NUMBER, start)))
    values = list(value) if isinstance(value, list | tuple) else [value]
    return values if all(type(each) in (int, float) for each in values) else []


def _is_geometry(name: str, numbers: list[float], by_name_only: bool) -> bool:
    parts = words(name)
    if (
        _is_location(name)
        or _is_on_earth(name, numbers)
        or (parts and _NO_PLACE.search(parts[-1]))
        or "num" in parts
    ):
        return False
    if _ANGLE.intersection(parts) or parts in (("yaw",), ("roll",)):
        return any(numbers) and not by_name_only
    if _SHAPE.fullmatch("".join(parts)):
        is_count = re.match("point|pts|keypoint|segm|rle|cent|box", "".join(parts))
        return len(numbers) > 1 or not (is_count or numbers[0] in (0, 1))
    if any(map(_SHAPE.fullmatch, parts)):
        return len(numbers) > 1
    fewest = 2 if any(map(_PLACE.fullmatch, parts)) else 4
    is_whole = len(numbers) >= fewest and (len(numbers) % 2 == 0 or len(numbers) % 3 == 0)
    is_told = by_name_only or "attr" in name.lower()
    return is_whole and not (is_told or set(numbers) <= {-1, 0, 1})


def _coordinate_pair(fields: Mapping[Any, Any]) -> str:
    """Find two numbers whose names differ only in x and y, such as `nose_x` and `nosey`."""
    named = {words(str(key)): key for key, value in fields.items() if _numbers_in(value)}
    for parts, key in named.items():
        twin = tuple(re.sub("x$", "y", part) for part in parts)
        if twin != parts and twin in named and not any(map(_NO_PLACE.search, parts)):
            return str(key)
    return ""


def text_holds_geometry(text: str) -> bool:
    """Whether most lines are rows of coordinates, with at most a name or two before them.

    >>> text_holds_geometry("Car 0.0 0 1.5 614 181"), text_holds_geometry("Seed: 1, Size: 512x512")
    (True, False)
    """
    lines = [line.strip()[:400] for line in text.splitlines()[:200] if line.strip()]
    rows = sum(bool(_ROW.fullmatch(line)) or len(_numbers_in(line)) > 1 for line in lines)
    return (rows > 0 and 2 * rows >= len(lines) - 2) or "bounding box for" in text.lower()


def _is_location(name: str) -> bool:
    return any(map(_LOCATION.search, words(name)))


def _is_on_earth(name: str, value: object) -> bool:
    is_called_so = not {"location", "coordinates", "coords"}.isdisjoint(words(name))
    return is_called_so and bool(_ON_EARTH.fullmatch(str(value)[:100]))


def locations_in(fields: Mapping[Any, Any]) -> set[Any]:
    """Name the fields that say where on Earth a photo was taken."""
    found = {
        k for k, value in fields.items() if _is_location(str(k)) or _is_on_earth(str(k), value)
    }
    return found | {key for key in fields if found and words(str(key)) == ("long",)}


def without_location(value: Any, depth: int = 0) -> Any:
    """Give JSON without GPS fields, even those inside a string of JSON, as EXIF often is."""
    if depth > MAX_NESTING:
        raise ValueError(f"it nests more than {MAX_NESTING} deep")
    if isinstance(value, dict):
        hidden = locations_in(value)
        return {k: without_location(v, depth + 1) for k, v in value.items() if k not in hidden}
    if isinstance(value, list):
        return [without_location(item, depth + 1) for item in value]
    if isinstance(value, str) and (inner := unquoted(value)) is not value:
        kept = without_location(inner, depth + 1)
        return value if kept == inner else json.dumps(kept, default=str)
    return value


def side_named(name: object) -> str:
    """Tell whether a field states the picture's "width" or "height"."""
    match = re.fullmatch(r"(?:image|img)?(width|height)", "".join(words(str(name))))
    return match[1] if match else ""


def with_size(fields: Any, old: Size, new: Size) -> Any:
    """Bring those fields up to date that are called width or height, and state the picture's."""
    if not isinstance(fields, dict):
        return fields
    stated = {k: side for k in fields if (side := side_named(k))}
    changes = {k: getattr(new, s) for k, s in stated.items() if fields[k] == getattr(old, s)}
    return fields | changes


def checked_json(data: bytes | str) -> Any:
    """Parse JSON that is to be written again, which too deep a nesting would prevent."""
    level: list[Any] = [[document := load_json(data)]]
    for _ in range(MAX_NESTING):
        parts = (each.values() if isinstance(each, dict) else each for each in level)
        if not (level := [v for part in parts for v in part if isinstance(v, dict | list)]):
            return document
    raise ValueError(f"its JSON nests more than {MAX_NESTING} deep")


def load_json(data: bytes | str) -> Any:
    """Parse JSON. Whatever is wrong with it is a `ValueError` that names the cause."""
    try:
        return json.loads(data)
    except UnicodeError:
        raise ValueError("not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise ValueError("its JSON nests too deeply") from None
    except ValueError as error:
        raise ValueError(f"not valid JSON: {error}") from None
