"""Pairing files with their pictures by name.

A few files are compared with all pictures to learn rules, such as "masks/NAME_gt belongs to
images/NAME". Only the rules are then applied to every file, so the cost stays near that of sorting.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from heapq import nsmallest
from itertools import count
from posixpath import commonprefix
from typing import NamedTuple

from .names import (
    extension,
    fold,
    folder_of,
    mask_words,
    picture_words,
    split_of,
    spread,
    stem,
)

_SAMPLED_FOLDERS, _SAMPLED_IN_FOLDER, _SAMPLED_FILES = 128, 5, 128
_USUAL_AFFIXES = 12
_MOST_NAMESAKES, _MOST_RANKED = 12, 128
_LONGEST_AFFIX = 3  # in words
_TOKEN = re.compile(r"\d+|\D")
_SUFFIX_START = re.compile(r"(?<=.)[_.\- ]+(?=\d*[a-z])|(?<=\d)(?=[a-z])")
_PREFIX_END = re.compile(r"[_.\- ]+(?=.)|(?<=[a-z])(?=\d)")


class Affix(NamedTuple):
    """What stands around the part of a name that a picture and its companion share."""

    prefix: str = ""
    suffix: str = ""

    def fits(self, name: str) -> bool:
        return name.startswith(self.prefix) and name.endswith(self.suffix, len(self.prefix))

    def core(self, name: str) -> str:
        return name[len(self.prefix) : len(name) - len(self.suffix)]


class Side(NamedTuple):
    """The files with these `folders` in their path, `depth` levels down, and this affix.

    The first folder may start with a star, for the `scene1` in `scene1_gt` and `scene1_rgb`.
    """

    depth: int
    folders: tuple[str, ...]
    affix: Affix
    extension: str = ""  # only where nothing else tells the two sides apart

    @property
    def name(self) -> str:
        """The same for `train_masks` and `val_masks`, and for `scene1_gt` and `scene2_gt`."""
        parts = [split_of(folder)[1] for folder in self.folders]
        return "_".join(re.findall(r"[^\W_]+", " ".join([*parts, *self.affix])))

    def star_in(self, parts: list[str]) -> str | None:
        """Give what the star stands for in a folder's path, or None if that is not on this side."""
        own = parts[self.depth : self.depth + len(self.folders)]
        if (
            own
            and self.folders[0].startswith("*")
            and own[0].endswith(ending := self.folders[0][1:])
        ):
            return own[0].removesuffix(ending) if own[1:] == list(self.folders[1:]) else None
        return "" if own == list(self.folders) else None

    def holds_name(self, file: str) -> bool:
        return self.affix.fits(fold(stem(file))) and self.extension in ("", extension(file))


class Rule(NamedTuple):
    """A companion's picture has the same path, but for one side in place of the other."""

    own: Side
    picture: Side

    @property
    def distance(self) -> int:
        return max(len(self.own.folders), len(self.picture.folders))


class Companion(NamedTuple):
    """A file that belongs to one picture."""

    path: str
    rule: Rule

    def stem_for(self, picture: str) -> str:
        """Give the stem that this file has beside another picture of the same kind."""
        own, (prefix, suffix) = stem(self.path), self.rule.own.affix
        core = self.rule.picture.affix.core(stem(picture))
        return own[: len(prefix)] + core + own[len(own) - len(suffix) :]


@dataclass
class Series:
    """Files that play one role, by their pictures, and those like them that have no picture."""

    name: str
    pairs: dict[str, Companion] = field(default_factory=dict)
    orphans: list[str] = field(default_factory=list)

    @property
    def files(self) -> list[str]:
        return [companion.path for companion in self.pairs.values()]


class Match(NamedTuple):
    file: str
    picture: str
    rule: Rule

    @property
    def kinship(self) -> int:
        """Count the words and numbers that the two folders share, as `a1_gt` and `a1_rgb` do."""
        return len(_tokens(self.file) & _tokens(self.picture))


class Index:
    """Pictures by their stems."""

    def __init__(self, pictures: Sequence[str]) -> None:
        self._pictures = pictures
        self._near: dict[str, list[str]] = {}  # for a folder, those most like it
        # One sorted list of strings takes a third of the memory of a dict of lists.
        self._keys = sorted(f"{fold(stem(path))}/{path}" for path in pictures)

    def count(self, name: str) -> int:
        """Count the pictures with a folded stem."""
        return bisect_left(self._keys, f"{name}0") - bisect_left(self._keys, f"{name}/")

    def called(self, name: str, under: str = "") -> list[str]:
        """List the pictures with a folded stem, in or below a folder."""
        start = f"{name}/{under}" if under else name
        first = bisect_left(self._keys, f"{start}/")
        keys = self._keys[first : bisect_left(self._keys, f"{start}0", first)]  # "0" follows "/"
        return [key[len(name) + 1 :] for key in keys]

    def in_folder(self, name: str, folder: str) -> list[str]:
        return [path for path in self.called(name, folder) if folder_of(path) == folder]

    @cached_property
    def _usual_affixes(self) -> list[Affix]:
        counts = Counter(a for path in sample(self._pictures) for a in _affixes(fold(stem(path))))
        suffixes = [affix for affix, _ in counts.most_common() if affix.suffix]
        prefixes = [affix for affix, _ in counts.most_common() if affix.prefix]
        return [Affix(), *suffixes[:_USUAL_AFFIXES], *prefixes[:_USUAL_AFFIXES]]

    def matches(self, file: str, *, exact: bool = False) -> list[Match]:
        """List the pictures that a file may belong to, the likeliest first."""
        name, found = fold(stem(file)), dict[str, Match]()
        if exact and self.called(name) == [file] and not mask_words(name):
            return []  # as for nearly every photo
        options = [(Affix(), Affix())]
        if not exact:
            options = [(a, b) for a in (Affix(), *_affixes(name)) for b in self._usual_affixes]
            options = [(a, b) for a, b in options if _are_alike(a, b)]
            if numbered := re.search(r"(?<=.)[_-]\d\d?$", name):  # a_1.png and a_2.png for a.jpg
                options.append((Affix("", numbered[0]), Affix()))
        for own, other in sorted(options, key=lambda pair: len("".join(pair[0] + pair[1]))):
            for picture in self._nearest(own.core(name).join(other), file):
                is_copy = own.suffix[1:].isdigit() and extension(picture) == extension(file)
                if is_copy or picture == file:
                    continue
                if not _are_different_splits(rule := _rule(file, picture, own, other)):
                    found.setdefault(picture, Match(file, picture, rule))
        if mask_words(name) and not re.search(r"\d", name):
            found = {match.picture: match for match in self._roles_as_names(file)} or found
        return sorted(found.values(), key=_likelihood)

    def _roles_as_names(self, file: str) -> Iterator[Match]:
        """In a folder for each case, `mask.png` belongs to `image.png`."""
        for name in ("image", "img", "rgb", "photo", "input"):
            for picture in self.in_folder(name, folder_of(file)):
                affixes = Affix(fold(stem(file))), Affix(name)
                yield Match(file, picture, _rule(file, picture, *affixes))

    def _nearest(self, name: str, file: str) -> list[str]:
        """Of many namesakes, as in the frames of videos, keep those in folders most like ours."""
        if self.count(name) <= _MOST_NAMESAKES:
            return self.called(name)
        home, parts, tokens = folder_of(file), folder_of(file).split("/"), _tokens(file)

        def remoteness(path: str) -> tuple[int, ...]:
            theirs = folder_of(path).split("/")
            shared = len(set(parts).intersection(theirs)), len(tokens & _tokens(path))
            is_alike = extension(path) == extension(file)
            return (
                mask_words(folder_of(path)),
                -shared[0],
                theirs[-1] != parts[-1],
                -shared[1],
                is_alike,
            )

        known = [path for each in self._near.get(home, ()) for path in self.in_folder(name, each)]
        if not known:
            known = nsmallest(_MOST_NAMESAKES, _worth_ranking(self.called(name), parts), remoteness)
            self._near[home] = list(dict.fromkeys(map(folder_of, known)))
        return known

    def apply(self, rule: Rule, waiting: "Waiting", series: Series) -> None:
        """Move the files on a rule's own side from `waiting` to `series`."""
        own, other = rule
        for folder, star, files in waiting.on_side(own):
            parts = folder.split("/") if folder else []
            above, below = parts[: own.depth], parts[own.depth + len(own.folders) :]
            home = "/".join([*above, *(each.replace("*", star) for each in other.folders), *below])
            paired, orphans = list[str](), list[str]()
            for file in files:
                name = own.affix.core(fold(stem(file))).join(other.affix)
                pictures = self.in_folder(name, home)
                if not pictures and own.folders and not below and self.count(name) == 1:
                    # One flat folder of labels may serve pictures in many folders.
                    anywhere = self.called(name, "/".join(above))
                    pictures = [p for p in anywhere if not _in_other_splits(folder, folder_of(p))]
                pictures = [p for p in pictures if p != file and not waiting.is_taken(p)]
                pictures = [p for p in pictures if stem(p) == stem(file)] or pictures
                pictures = [p for p in pictures if p not in series.pairs]
                series.pairs |= dict.fromkeys(pictures, Companion(file, rule))
                (paired if pictures else orphans).append(file)
            waiting.take(folder, paired)
            if own.folders or paired:
                series.orphans += orphans

    def series_of(self, files: Sequence[str]) -> list[Series]:
        """Pair files that are known to be no pictures, with whichever pictures fit best."""
        waiting, found, tried = Waiting(files), dict[str, Series](), set[Rule]()
        while True:
            examples: dict[Rule, list[Match]] = defaultdict(list)
            for match in (m for file in sample(waiting.files()) for m in self.matches(file)[:1]):
                examples[match.rule].append(match)
            if not (rules := examples.keys() - tried):
                return [waiting.settled(series) for series in found.values() if series.pairs]
            tried |= rules
            for rule in sorted(rules, key=lambda r: (r.distance, -len(examples[r]), r)):
                for match in [m for m in examples[rule] if not waiting.is_taken(m.file)][:1]:
                    self.apply(rule, waiting, series_for(match, found, rule.own.name))


class Waiting:
    """Files that have no picture yet, by folder."""

    def __init__(self, files: Iterable[str]) -> None:
        self._folders: dict[str, list[str]] = defaultdict(list)
        for file in files:
            self._folders[folder_of(file)].append(file)
        self._taken: set[str] = set()

    def files(self) -> list[str]:
        return [file for files in self._folders.values() for file in files]

    def on_side(self, side: Side) -> Iterator[tuple[str, str, list[str]]]:
        for folder, files in self._folders.items():
            if files and (star := side.star_in(folder.split("/"))) is not None:
                yield folder, star, list(filter(side.holds_name, files))

    def take(self, folder: str, files: Collection[str]) -> None:
        self._taken.update(files)
        self._folders[folder] = [file for file in self._folders[folder] if file not in self._taken]

    def is_taken(self, file: str) -> bool:
        return file in self._taken

    def settled(self, series: Series) -> Series:
        """Strike those from a series' orphans that a later rule has paired."""
        series.orphans = [file for file in dict.fromkeys(series.orphans) if file not in self._taken]
        return series


def sample(files: Sequence[str]) -> list[str]:
    """Pick some files from all over, and the first few of each type in some of the folders."""
    firsts: dict[tuple[str, str], list[str]] = defaultdict(list)
    for file in files:
        if len(group := firsts[folder_of(file), file[-3:]]) < _SAMPLED_IN_FOLDER:
            group.append(file)
    places = list(firsts)
    telling = [place for place in places if mask_words(place[0])]
    places = spread(telling, _SAMPLED_FOLDERS) + spread(places, _SAMPLED_FOLDERS)
    chosen = [file for place in places for file in firsts[place]]
    return list(dict.fromkeys(spread(files, _SAMPLED_FILES) + chosen))


def _worth_ranking(namesakes: list[str], folders: list[str]) -> list[str]:
    """Of thousands, pick some, and the few that have a folder's name or its numbered start."""
    chosen = spread(namesakes, _MOST_RANKED)
    for folder in folders if len(chosen) < len(namesakes) else ():
        for text in {f"{folder}/", re.sub(r"(?<=\d\D)\D*$", "", folder)}:
            hits = [path for path in namesakes if text in path]
            chosen += hits if len(hits) <= _MOST_RANKED else []
    return list(dict.fromkeys(chosen))


def series_for(match: Match, found: dict[str, Series], name: str) -> Series:
    """Give the series of this name, or a further one if that has a file for the picture already."""
    names = (f"{name}_{number}" if number > 1 else name for number in count(1))
    free = next(n for n in names if n not in found or match.picture not in found[n].pairs)
    return found.setdefault(free, Series(free))


def _tokens(path: str) -> frozenset[str]:
    return _folder_tokens(folder_of(path))


@lru_cache(2**14)
def _folder_tokens(folder: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W\d_]+|\d+", folder.lower()))


def _affixes(name: str) -> list[Affix]:
    """List what may have been added to a name. Bare numbers are part of the name itself."""
    starts = [match.start() for match in _SUFFIX_START.finditer(name)][-_LONGEST_AFFIX - 1 :]
    ends = [match.end() for match in _PREFIX_END.finditer(name)][:_LONGEST_AFFIX]
    prefixes = [name[:end] for end in ends if not re.search(r"\d", name[:end])]
    return [*(Affix("", name[start:]) for start in starts), *map(Affix, prefixes)]


def _are_alike(own: Affix, other: Affix) -> bool:
    """Whether one affix can stand for the other. A picture's own implies one on its companion."""
    if not any(other):
        return True
    return own != other and bool((own.prefix and other.prefix) or (other.suffix and not own.prefix))


def _rule(file: str, picture: str, own: Affix = Affix(), other: Affix = Affix()) -> Rule:  # noqa: B008
    ours, theirs, depth = file.split("/")[:-1], picture.split("/")[:-1], 0
    while ours and theirs and ours[0] == theirs[0]:
        ours, theirs, depth = ours[1:], theirs[1:], depth + 1
    while ours and theirs and ours[-1] == theirs[-1]:
        ours, theirs = ours[:-1], theirs[:-1]
    if ours and theirs:
        start = "".join(commonprefix([_TOKEN.findall(names[0]) for names in (ours, theirs)]))
        if re.search(r"\d", start):
            ours[0], theirs[0] = "*" + ours[0][len(start) :], "*" + theirs[0][len(start) :]
    depth = depth if ours or theirs else 0
    ending = "" if ours or any(own) else extension(file)
    return Rule(Side(depth, tuple(ours), own, ending), Side(depth, tuple(theirs), other))


def _are_different_splits(rule: Rule) -> bool:
    ours, theirs = ({split_of(name)[0] for name in (*s.folders, *s.affix)} - {""} for s in rule)
    return bool(ours and theirs and ours.isdisjoint(theirs))


@lru_cache(2**14)
def _in_other_splits(folder: str, other: str) -> bool:
    return _are_different_splits(_rule(f"{folder}/", f"{other}/"))


def _likelihood(match: Match) -> tuple[object, ...]:
    own, other = match.rule
    return (
        mask_words(match.picture),
        match.rule.distance,
        -match.kinship,
        -picture_words(match.picture),
        len("".join(own.affix + other.affix)),
        extension(match.picture) == extension(match.file),
        match.picture,
    )
