"""Splits: as the labels declare them, or else as sibling folders name them."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

from ...transforms import support
from ..errors import DatasetError
from .names import folder_of, split_of, stem, words

_UNSPLIT = "other"


class Splits:
    """`members` has the files of each split. A file may be in several, or in none.

    Tars count as folders, so that `train-000.tar` and `val-000.tar` are splits too.
    """

    def __init__(
        self,
        root: str,
        images: Sequence[str],
        declared: Mapping[str, Iterable[str]],
        *,
        tars: Sequence[str] = (),
        has_labels: Callable[[str], bool] | None,
    ) -> None:
        """With `has_labels`, folders that hold no labelled image are passed over if need be."""
        self._root, self._all = root, [*images, *tars]
        members = {name: set(files) for name, files in declared.items()}
        self._are_declared = any(split_of(name)[0] for name in members)
        by_folder: dict[str, list[str]] = defaultdict(list)
        for image in images:
            by_folder[folder_of(image)].append(image)
        for tar in tars:
            by_folder[posixpath.join(folder_of(tar), stem(tar))].append(tar)
        self.folders = _split_folders(by_folder, is_labelled=has_labels is not None)
        """For each folder inside a split, how many levels down its path names the split."""
        if has_labels and not self.folders and len(by_folder) > 1:
            labelled = [
                folder for folder, files in by_folder.items() if any(map(has_labels, files))
            ]
            self.folders = _split_folders(labelled, is_labelled=True)
        names = {name for folder in by_folder for name in folder.split("/")} - {""}
        self.doubtful = sorted(n for n in names if split_of(n)[0] and not split_of(n)[1])
        """Folders that are named like splits but do not count, because their siblings are not."""
        if self.folders or self._are_declared:
            self.doubtful = []
        listed = set().union(*members.values()) if self._are_declared else set()
        roles = {split_of(name)[0] for name in members if members[name]}
        for folder, depth in self.folders.items():
            if (role := split_of(folder.split("/")[depth])[0]) not in roles:
                members.setdefault(role, set()).update(set(by_folder[folder]) - listed)
        if self.folders and not self._are_declared:  # one file of labels for all the folders
            members = {name: files for name, files in members.items() if name not in declared}
        self.members = {name: sorted(files) for name, files in members.items() if files}

    @cached_property
    def by_role(self) -> dict[str, set[str]]:
        """The files for "train", "val", "test" and so on. Each has one role, training first."""
        found: dict[str, set[str]] = defaultdict(set)
        for name, files in self.members.items():
            found[split_of(name)[0]].update(files)
        if "train" not in found and "trainval" in found:
            found["train"] = found["trainval"] - found.get("val", set())
        roles, taken = {}, set[str]()
        for role in ("train", "val", "test", "unlabeled"):
            if own := found.get(role, set()) - taken:
                roles[role] = own
                taken |= own
        return roles

    @property
    def doubt(self) -> str:
        """Say why some folders are no splits, if a user might take them for such."""
        if len(self.doubtful) < 2:
            return ""
        return (
            f"The folders {' and '.join(self.doubtful[:3])} are not taken for splits, since others "
            "lie beside them. If they are splits, move the others away, or give one as the input."
        )

    @property
    def leaked(self) -> set[str]:
        """The files that count as training, though a split for measuring has them too."""
        held_out = (self.members[n] for n in self.members if split_of(n)[0] in ("val", "test"))
        return self.by_role.get("train", set()) & set().union(*held_out)

    def role_of(self, image: str) -> str:
        """Name an image's split. Without any splits, all is for training."""
        unsplit = _UNSPLIT if self.by_role else "train"
        return next((role for role, files in self.by_role.items() if image in files), unsplit)

    def named(self, choice: str) -> set[str]:
        """Give the files of one split, of several with commas between, or of "all"."""
        if names := self.called(choice):
            return set().union(*(self.members[name] for name in names))
        return set(self._all if choice.strip().lower() == "all" else self.for_training())

    def called(self, choice: str) -> list[str]:
        """List the splits that a choice names. "all" names none, and "train" may not need to."""
        names = [choice] if choice in self.members else [n.strip() for n in choice.split(",")]
        is_all = choice.strip().lower() == "all" and choice not in self.members
        return [] if is_all else [split for name in names for split in self._called(name)]

    def _called(self, name: str) -> list[str]:
        role, rest = split_of(name)
        roles = {split: split_of(split)[0] for split in self.members}
        chosen = (
            [split for split in roles if split.lower() == name.lower()]
            or [
                split
                for split in roles
                if role and name.isalpha() and not rest and roles[split] == role
            ]
            or [split for split in roles if name.lower() in (*words(split), *_parts(split))]
        )
        if chosen or (
            name.lower() == "train"
            and ("train" in self.by_role or not (self.by_role or self.doubtful))
        ):
            return chosen
        raise DatasetError(
            f"{self._root}: no split {name!r}.{support.suggest(name, self.members)} "
            f"It has {', '.join(self.members) or 'no splits'}. {self.doubt}".strip()
        )

    def for_training(self) -> set[str]:
        """Give the files that may be augmented without spoiling a measurement."""
        chosen = self.by_role.get("train", set())
        unsplit = set(self._all).difference(*self.by_role.values())
        if not self.by_role or (not self._are_declared and 2 * len(unsplit) > len(self._all)):
            return chosen | unsplit  # a heap of pictures with a small dataset somewhere in it
        if not chosen:
            raise DatasetError(
                f"{self._root} has the splits {', '.join(self.members)}, and none is for training. "
                "Name those to augment with --split NAME, or add --split all."
            )
        return chosen


def _parts(split: str) -> list[str]:
    return split.lower().replace("/", "_").split("_")


def _split_folders(folders: Iterable[str], is_labelled: bool) -> dict[str, int]:
    children: dict[str, set[str]] = defaultdict(set)
    paths = {folder: folder.split("/") if folder else [] for folder in folders}
    for parts in paths.values():
        for depth, name in enumerate(parts):
            children["/".join(parts[:depth])].add(name)
    parents = {parent for parent, names in children.items() if _are_splits(names)}
    # A lone `test` among plain photos is only a folder. As the root of all, it is a split.
    for parent in [parent for parent in parents if len(children[parent]) == 1]:
        (name,) = children[parent]
        home = posixpath.join(parent, name)
        holds_all = all(f"{folder}/".startswith(f"{home}/") for folder in paths)
        is_dataset = is_labelled or home in children or split_of(name)[0] == "train"
        if not (holds_all and is_dataset):
            parents.remove(parent)
    found = {}
    for folder, parts in paths.items() if parents else ():
        if depths := [depth for depth in range(len(parts)) if "/".join(parts[:depth]) in parents]:
            found[folder] = depths[0]
    return found


def _are_splits(names: set[str]) -> bool:
    """`seg_train` and `seg_test` are, but not the classes `steam_train` and `test_tube`."""
    found = {split_of(name) for name in names}
    if not all(role for role, _ in found):
        return False
    return not all(rest for _, rest in found) or len({rest for _, rest in found}) < len(found)
