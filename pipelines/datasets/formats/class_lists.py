"""Small files that name no picture, but that a dataset needs: lists of classes or of sequences."""

import re
from collections import defaultdict
from collections.abc import Iterable

from ..labels import Reader, Result, Writer, Written
from ..names import extension, split_of, stem
from ..splits import Splits
from ..tree import Files, Tree, read, read_text

NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels", "labels.txt")
_CLASS_FILE = re.compile(
    r"class|label_?(map|colou?rs)|id2label|^labels$|categor|palette|objectinfo|^(wnids|synsets?)$"
    r"|^config(_v[\d.]+)?$"
)
_LIMIT = 2**22


def listed_classes(tree: Tree) -> list[str]:
    """Give the classes in the order of a file that has one on each line, if there is one."""
    for path in name_lists(tree)[:1]:
        lines = read_text(tree.storage, path, _LIMIT).strip().splitlines()
        return [line.strip() for line in lines if line.strip() not in ("", "__ignore__")]
    return []


def name_lists(tree: Tree) -> list[str]:
    paths = tree.ending_in(".txt", ".names", ".labels")
    found = [path for path in paths if path.rpartition("/")[2].lower() in NAME_LISTS]
    return sorted(found, key=lambda path: (path.count("/"), path))


class ClassLists(Reader, Writer):
    """These are copied as they are. A list of folders, as of videos, also declares a split."""

    kind, title = "lists", ""

    def __init__(self, tree: Tree) -> None:
        self._storage = tree.storage
        loose = list(tree.loose(".txt", ".csv", ".json", ".pbtxt"))
        self.files = {path for path in loose if _CLASS_FILE.search(stem(path).lower())}
        self.name_lists = set(name_lists(tree))
        self.files |= self.name_lists
        lists = [path for path in loose if extension(path) == ".txt" and split_of(stem(path))[0]]
        by_folder: dict[str, list[str]] = defaultdict(list)
        for image in tree.images if lists else ():
            by_folder[image.rpartition("/")[0].rpartition("/")[2]].append(image)
        splits: dict[str, list[str]] = defaultdict(list)
        for path in lists:
            names = tree.head(path).decode(errors="surrogateescape").split()
            if names and 2 * sum(name in by_folder for name in names) > len(names):
                self.files.add(path)
                splits[stem(path)] += [i for name in names for i in by_folder.get(name, ())]
        self.splits = dict(splits)

    def writer(self, splits: Splits) -> Writer:
        return self

    def write(self, result: Result) -> tuple[Files, None]:
        return {}, None

    def finish(self, outputs: Iterable[Written], remarks: list[str]) -> Files:
        return {path: read(self._storage, path) for path in sorted(self.files)}
