"""What the names of files and folders hint at. A name is evidence, and never proof."""

import posixpath
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import TypeVar

Item = TypeVar("Item")

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_MASK = re.compile(r"masks?$|label|lbl|annot|trimap|semantic|instance|panoptic|matte|^(seg|anns?$)")
_TRUTH = re.compile(r"^(gts?|gtfine|gtcoarse|truths?|groundtruths?|manual|targets?)$")
_DEPTH = re.compile(r"depth|disparit|^(disp|dsm|dem)$")
_PICTURE = re.compile(r"image|^(imgs?|ims?|photos?|frames?|rgbs?|inputs?|leftimg|sat)$")
_LABEL_FILE = re.compile(
    r"annot|^(labels?|instances|keypoints|coco|metadata|captions?|b?box(es)?|bbx|class(es)?|gt|det)$"
)
_SPLIT = re.compile(
    r"(?:(?P<trainval>trainval(?:id)?)|(?P<train>train(?:ing)?|trn|tr)"
    r"|(?P<test>test(?:ing)?|tst|te|holdout)"
    r"|(?P<val>(?:mini)?val(?:id(?:at(?:e|ion))?)?|dev|eval(?:uation)?)"
    r"|(?P<unlabeled>unlabell?ed|pred))"
    r"(?P<rest>|sets?|data|images?|imgs?|annot|labels?|masks?|list|aug)"
)
SPLITS = ("trainval", "train", "test", "val", "unlabeled")


def stem(path: str) -> str:
    """Give a file's name without folder or extension."""
    name = path.rpartition("/")[2]
    return name.rpartition(".")[0] or name


def extension(path: str) -> str:
    """Give a file's extension in lower case."""
    name, dot, ending = path.rpartition("/")[2].rpartition(".")
    return (dot + ending).lower() if name else ""


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def beside(path: str, name: str) -> str:
    """Give the path of the file `name` in the folder of `path`."""
    return posixpath.join(folder_of(path), name)


def fold(name: str) -> str:
    """Let names match whatever their letter case, and however their accents are stored."""
    return unicodedata.normalize("NFC", name).lower()


def spread(items: Sequence[Item], count: int) -> list[Item]:
    """Pick at most `count` items, evenly from first to last."""
    count = min(count, len(items))
    return [items[number * len(items) // count] for number in range(count)]


@lru_cache(4096)
def words(name: str) -> tuple[str, ...]:
    """Cut a name or a path into words.

    >>> words("JPEGImages/gtFine_2")
    ('jpeg', 'images', 'gt', 'fine')
    """
    return tuple(word.lower() for word in _WORD.findall(name))


@lru_cache(2**14)
def mask_words(name: str, *, weak: bool = True) -> int:
    """Count the words that suggest masks. The `weak` ones, such as "gt", suit photos as well."""
    return sum(bool(_MASK.search(word) or (weak and _TRUTH.match(word))) for word in words(name))


def depth_words(name: str) -> int:
    return sum(bool(_DEPTH.search(word)) for word in words(name))


def picture_words(name: str) -> int:
    return sum(bool(_PICTURE.search(word)) for word in words(name))


def suggests_labels(path: str) -> bool:
    """Whether a file that is no image is called as label files and lists of splits are."""
    return any(map(_LABEL_FILE.search, words(path))) or bool(split_of(stem(path))[0])


@lru_cache(4096)
def split_of(name: str) -> tuple[str, str]:
    """Give the split that a name speaks of, if any, and the name's other words.

    >>> split_of("instances_Valid2017"), split_of("train_val"), split_of("trainers")
    (('val', 'instances'), ('trainval', ''), ('', 'trainers'))
    """
    found, others = set(), []
    for word in words(name):
        match = _SPLIT.fullmatch(word)
        found |= {split for split in SPLITS if match and match[split]}
        others.append(match["rest"] if match else word)
    if found == {"train", "val"}:
        found = {"trainval"}
    return next((split for split in SPLITS if split in found), ""), " ".join(filter(None, others))
