"""Finding which of a tree's images are masks, depth maps or twins of the others."""

import fnmatch
import os
import posixpath
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ...errors import DatasetError, ImageError
from ...images import EXTENSIONS, open_image, read_content
from ..evidence import Probe, are_two_valued, judge, probe
from ..names import (
    depth_words,
    extension,
    folder_of,
    mask_words,
    picture_words,
    split_of,
    spread,
    stem,
)
from ..pairing import Index, Match, Rule, Series, Side, Waiting, sample, series_for
from ..tree import Tree

Role = Literal["masks", "depth", "twins"]
Patterns = Sequence[str]

_PROBED_PAIRS, _PROBED_IF_BLANK, _PROBED_MASKS = 3, 16, 16
_MOST_SIBLINGS = 7
_MOST_IDLE_PROBES = 48  # of files that turn out to be plain pictures
_LOSSY = {"jpeg", "avif", "heic"}
_NONE = "or --dataset none to treat every image as a picture"


class Layer(NamedTuple):
    """One series of rasters. If an option `is_named` it, the option's text is its name."""

    role: Role
    series: Series
    is_named: bool
    is_two_valued: bool = False
    is_unusual: bool = False


@dataclass(frozen=True)
class Folders:
    """What the user has said of the images: folders, or patterns for the files' paths."""

    images: Patterns = ()
    masks: Patterns = ()
    depth: Patterns = ()
    twins: Patterns = ()


class RasterFinder:
    """Reads a bounded number of files, however many there are."""

    def __init__(self, tree: Tree, folders: Folders) -> None:
        self._tree, self._folders = tree, folders
        self._probes: dict[str, Probe | None] = {}
        self._found: dict[str, Series] = {}
        self._verdicts: dict[tuple[str, str], bool] = {}  # by the names of a rule's two sides
        self._idle_probes, self._has_noted_twins = 0, False
        self.sizes: set[tuple[int, int]] = set()  # of some pictures that have masks

    def find(self) -> list[Layer]:
        """Give the layers, and take their files out of the tree's images."""
        tree, roles = self._tree, list[Role](["masks", "depth", "twins"])
        named = [(r, p, self._matching(r, p)) for r in roles for p in getattr(self._folders, r)]
        told = {file for _, _, files in named for file in files}
        chosen = {file for each in self._folders.images for file in self._matching("images", each)}
        others = [file for file in tree.images if file not in told and file not in chosen]
        tree.keep_images(lambda file: file not in told and (not chosen or file in chosen))
        layers = [layer for each in named for layer in self._named_layers(*each)]
        waiting = Waiting(others)
        self._search(waiting)
        for series in sorted(self._found.values(), key=lambda series: series.name):
            layers.append(self._layer("masks", waiting.settled(series), is_named=False))
        taken = {file for each in layers for file in (*each.series.files, *each.series.orphans)}
        tree.keep_images(lambda file: file not in taken)
        for layer in layers:
            tree.note(
                layer.series.orphans, f"{layer.role.capitalize()} without an image are left out"
            )
        tree.note(set(others) - taken if chosen else (), "Images outside --images are left out")
        return layers

    def _matching(self, option: str, pattern: str) -> list[str]:
        """A folder may be given from here, from the root, or by the end of its path."""
        root, text = self._tree.storage.address, pattern.replace("\\", "/").rstrip("/")
        if (real := os.path.realpath(text)).startswith(f"{root}{os.sep}") and os.path.isdir(real):  # noqa: PTH112
            text = os.path.relpath(real, root).replace(os.sep, "/")
        text = posixpath.normpath(text).lower()
        found = [file for file in self._tree.images if f"/{text}/" in f"/{file.lower()}"]
        for form in (f"*/{text}/*", f"*/{text}") if set(text) & set("*?[") else ():
            found = found or [
                f for f in self._tree.images if fnmatch.fnmatch(f"/{f.lower()}", form)
            ]
        if not found:
            raise DatasetError(
                f"--{option} {pattern}: {self._tree.storage.name} has no images there. Give a "
                'folder inside the input, or a quoted pattern such as "*_gt.png".'
            )
        return found

    def _named_layers(self, role: Role, pattern: str, files: list[str]) -> list[Layer]:
        found = self._tree.index.series_of(files)
        if not found:
            raise DatasetError(
                f"--{role} {pattern}: no picture is named as {files[0]} is. Give each the name of "
                "its picture, such as masks/a.png or a_mask.png for images/a.jpg."
            )
        paired = {file for series in found for file in series.files}
        found[0].orphans = [file for file in files if file not in paired]
        for series in found[1:]:
            series.orphans = []
        matches = self._tree.index.matches(found[0].files[0])
        if len(matches) > 1 and _are_rivals(*matches[:2]):
            self._refuse_rival(matches[1], matches[0].picture)
        for series in found if role == "twins" else ():
            series.name = pattern if len(found) == 1 else series.name
        return [self._layer(role, series, is_named=True) for series in found]

    def _layer(self, role: Role, series: Series, is_named: bool) -> Layer:
        if role != "masks":
            return Layer(role, series, is_named)
        files = [file for file in series.files if file in self._probes][:_PROBED_MASKS]
        probes = list(filter(None, map(self._probe, files)))
        for file in spread(series.files, _PROBED_MASKS):
            if are_two_valued(probes):  # a third value settles it
                probes += filter(None, [self._probe(file)])
        self.sizes.update(each.size for each in probes)
        is_unusual = any(each.is_unusual for each in probes)
        return Layer(role, series, is_named, are_two_valued(probes), is_unusual)

    def _probe(self, path: str) -> Probe | None:
        if path not in self._probes:
            try:
                self._probes[path] = probe(open_image(read_content(self._tree.storage, path)))
            except (ImageError, OSError):  # it is reported when its turn comes
                self._probes[path] = None
        return self._probes[path]

    def _search(self, waiting: Waiting) -> None:
        """Try the rules that a sample suggests, then sample what they leave unexplained."""
        index, tried = self._tree.index, set[Rule]()
        while True:
            explained = {picture for series in self._found.values() for picture in series.pairs}
            examples: dict[Rule, list[list[Match]]] = defaultdict(list)
            for file in sample([file for file in waiting.files() if file not in explained]):
                is_unlikely = _is_lossy(file) and not mask_words(file)
                matches = index.matches(file, exact=is_unlikely)
                if matches := [match for match in matches if not waiting.is_taken(match.picture)]:
                    examples[matches[0].rule].append(matches)
            rules = sorted(examples.keys() - tried, key=lambda r: (_rank(r), -len(examples[r]), r))
            tried.update(rules)
            if not sum(self._try(rule, examples[rule], index, waiting) for rule in rules):
                return

    def _try(self, rule: Rule, found: list[list[Match]], index: Index, waiting: Waiting) -> bool:
        found = [
            m for m in found if not (waiting.is_taken(m[0].file) or waiting.is_taken(m[0].picture))
        ]
        if not found or self._is_picture(found[0][0].file):
            return False
        found = self._towards_photos(found)
        rule = found[0][0].rule
        names = rule.own.name or rule.own.extension, rule.picture.name
        if not self._verdicts.get(names):
            before = len(self._probes)
            self._verdicts[names] = self._are_masks(rule, found, index)
            self._idle_probes += 0 if self._verdicts[names] else len(self._probes) - before
        if self._verdicts[names]:
            index.apply(rule, waiting, series_for(found[0][0], self._found, names[0]))
        return self._verdicts[names]

    def _towards_photos(self, found: list[list[Match]]) -> list[list[Match]]:
        """Where no name helps, the one folder of photos among a few of masks holds the pictures."""
        first = found[0][0]
        rivals = [match for match in found[0] if _are_rivals(first, match)]
        is_worth_a_look = (
            1 < len(rivals) <= _MOST_SIBLINGS and self._idle_probes <= _MOST_IDLE_PROBES
        )
        if not is_worth_a_look or _is_lossy(first.file) or _is_hinted(first.rule):
            return found
        before, own = len(self._probes), self._probe(first.file)
        seen = (
            {m.rule: self._probe(m.picture) for m in rivals}
            if own and own.content == "labels"
            else {}
        )
        self._idle_probes += len(self._probes) - before
        photos = [rule for rule, each in seen.items() if each and each.content in ("photo", "soft")]
        if len(photos) != 1:
            return found
        return [[match] for matches in found for match in matches if match.rule == photos[0]]

    def _is_picture(self, file: str) -> bool:
        return any(file in series.pairs for series in self._found.values())

    def _are_masks(self, rule: Rule, found: list[list[Match]], index: Index) -> bool:
        first, *others = found[0]
        rivals = [match for match in others if _are_rivals(first, match)]
        rivals = [m for m in rivals if mask_words(m.picture) <= mask_words(first.picture)]
        own, other = _text(rule.own), _text(rule.picture)
        is_called_mask = mask_words(own) > mask_words(other)
        is_hinted = _is_hinted(rule)
        looks_like_classes = len(rivals) > 1 and extension(first.file) == extension(first.picture)
        if not is_called_mask and (
            self._idle_probes > _MOST_IDLE_PROBES or (looks_like_classes and not is_hinted)
        ):
            return False
        if _is_lossy(first.file) and not is_hinted:
            self._note_twins(first, found)
            return False
        if not (pairs := self._probe_pairs(found)):
            return False
        are_siblings = len(rule.own.folders) == len(rule.picture.folders) == 1
        may_be_classes = are_siblings and not (any(rule.own.affix) or split_of(other)[0])
        verdict = judge(pairs, own, other, may_be_classes)
        if verdict == "picture":
            self._note_twins(first, found)
            return False
        # One "girl_mask.png" among many photos does not make a dataset.
        is_weak = len(found) == 1 or {own.content for own, _ in pairs} == {"blank"}
        if is_weak and not (rule.own.folders or self._found) and self._is_outnumbered(found):
            return False
        if verdict != "mask":
            raise self._unclear(verdict, first, pairs[0])
        if len(rivals) > 1 and not is_hinted:
            return False
        for rival in rivals[:3]:
            self._refuse_rival(rival, first.picture)
        return True

    def _is_outnumbered(self, found: list[list[Match]]) -> bool:
        related = {path for matches in found for match in matches for path in match[:2]}
        folder = folder_of(found[0][0].file)
        others = (p for p in self._tree.images if folder_of(p) == folder and p not in related)
        return sum(not mask_words(stem(path)) for path in others) > len(found)

    def _probe_pairs(self, found: list[list[Match]]) -> list[tuple[Probe, Probe]]:
        """Many masks are empty, and show nothing."""
        pairs: list[tuple[Probe, Probe]] = []
        for matches in spread(found, _PROBED_PAIRS) + spread(found, _PROBED_IF_BLANK):
            contents = {own.content for own, _ in pairs}
            if "photo" in contents or (len(pairs) >= _PROBED_PAIRS and contents != {"blank"}):
                break
            if (own := self._probe(matches[0].file)) and (other := self._probe(matches[0].picture)):
                pairs.append((own, other))
        return pairs

    def _refuse_rival(self, rival: Match, picture: str) -> None:
        """A mask that fits two pictures, as in change detection, would follow only one."""
        if not ((ours := self._probe(picture)) and (theirs := self._probe(rival.picture))):
            return
        is_picture = theirs.content in ("photo", ours.content) and theirs.is_deep == ours.is_deep
        if is_picture and theirs.size == ours.size and not mask_words(_text(rival.rule.picture)):
            first = next(m for m in self._tree.index.matches(rival.file) if m.picture == picture)
            raise DatasetError(
                f"{self._tree.storage.describe(rival.file)} fits both {picture} and "
                f"{rival.picture}. Add --images {_option(first.rule.picture, picture)} with "
                f"--twins {_option(rival.rule.picture, rival.picture)} to pair them, {_NONE}."
            )

    def _unclear(self, verdict: str, match: Match, pair: tuple[Probe, Probe]) -> DatasetError:
        name, place = self._tree.storage.describe(match.file), _option(match.rule.own, match.file)
        if verdict == "misfit":
            return DatasetError(
                f"{name}: the mask is {pair[0].size}, but its image, turned upright, is "
                f"{pair[1].size}. Give both one size, {_NONE}."
            )
        seen = (
            "looks like a depth map" if verdict == "depth" else "is not plainly a mask or a photo"
        )
        return DatasetError(
            f"{name} has the name and the size of {match.picture}, and {seen}. Add --depth {place} "
            f"for measurements, --masks {place} for classes, --twins {place} for pictures that "
            f"share the draw, {_NONE}."
        )

    def _note_twins(self, match: Match, found: list[list[Match]]) -> None:
        own, other = match.rule
        is_telling = (own.folders and other.folders) or (
            any(other.affix) and mask_words(_text(own))
        )
        if self._has_noted_twins or not is_telling or len(found[0]) > 3:
            return
        self._has_noted_twins = True  # or has looked
        try:
            headers = (open_image(read_content(self._tree.storage, path)) for path in match[:2])
            small, large = sorted(header.shape()[:2] for header in headers)
        except (ImageError, OSError):
            return
        if large == tuple(side * (large[0] // small[0]) for side in small):
            first, second = sorted([_option(own, match.file), _option(other, match.picture)])
            self._tree.notes.append(
                f"{first} and {second} share names and sizes, but each image gets its own draw. "
                f"If they are pairs, add --images {first} --twins {second}, the smaller first. "
                "If one holds masks, name it with --masks."
            )

    def refuse_strays(self) -> None:
        """Refuse masks whose names match no picture: as pictures, they would be drawn apart."""
        files = sample(self._tree.images)
        pictures = [file for file in files if not mask_words(folder_of(file))]
        is_laid_out = any(picture_words(folder_of(file)) for file in pictures)
        strays = [f for f in files if mask_words(folder_of(f)) and not _is_lossy(f)]
        strays = [file for file in strays if not picture_words(folder_of(file))]
        for file in spread(strays, _PROBED_PAIRS) if pictures else ():
            folder = next(part for part in file.split("/") if mask_words(part))
            if not (is_laid_out or split_of(folder)[0]) or not (own := self._probe(file)):
                continue
            if (other := self._probe(pictures[0])) and (
                own.content,
                own.channels,
                other.content,
            ) == ("labels", other.channels, "labels"):
                continue  # drawings on both sides
            if own.content in ("blank", "labels") or (own.content == "soft" and own.is_grey):
                raise DatasetError(
                    f"{self._tree.storage.describe(file)} looks like a mask, but no image has its "
                    "name. Name masks as their images, such as masks/a.png for images/a.jpg. Or "
                    f"add --images FOLDER to leave them out, {_NONE}."
                )


def _is_hinted(rule: Rule) -> bool:
    """Whether the names alone suggest that one side labels the other."""
    own, other = map(_text, rule)
    is_called_so = mask_words(own) + depth_words(own) > mask_words(other) + depth_words(other)
    return is_called_so or picture_words(other) > picture_words(own)


def _are_rivals(first: Match, other: Match) -> bool:
    """Whether the names fit another picture as well as they fit the first."""
    return other.rule.own == first.rule.own and other.kinship >= first.kinship


def _is_lossy(file: str) -> bool:
    return EXTENSIONS.get(extension(file)) in _LOSSY


def _text(side: Side) -> str:
    return "/".join([*side.folders, *side.affix])


def _rank(rule: Rule) -> tuple[int, int]:
    """Rules that lead from a mask's name to a picture's come first."""
    own, other = map(_text, rule)
    return mask_words(other) - mask_words(own), picture_words(own) - picture_words(other)


def _option(side: Side, file: str) -> str:
    """Spell a side as an option takes it."""
    if side.folders:
        return f'"{text}"' if "*" in (text := "/".join(side.folders)) else text
    name, (prefix, suffix) = stem(file), side.affix
    return f'"{name[: len(prefix)]}*{name[len(name) - len(suffix) :]}{extension(file)}"'
