"""A labelled dataset: its images, and every kind of labels found for them."""

from collections.abc import Iterable, Sequence
from typing import Literal, get_args

from ... import transforms as T
from ...transforms import support
from ..errors import DatasetError
from ..storage import Location, Storage, open_storage
from .coco import Coco
from .labels import Labels, Size
from .masks import Masks, check_no_stray_masks
from .shapes import Array
from .tree import Files, Json, Tree, splits_called
from .yolo import Yolo

Kind = Literal["auto", "yolo", "coco", "masks", "none"]

_EXPECTED = {
    "yolo": "labels/NAME.txt for images/NAME.jpg, or NAME.txt beside NAME.jpg",
    "coco": "a JSON file whose `images` are in this folder",
    "masks": "masks/NAME.png for images/NAME.jpg",
}


class Dataset:
    """Images with labels. Paths are relative to the root. It pickles, and threads may share it."""

    def __init__(self, tree: Tree, parts: Sequence[Labels], split: str | None) -> None:
        self.storage, self._parts = tree.storage, parts
        self.kind = " and ".join(part.kind for part in parts)
        self.images = tree.images
        self.files = {path for part in parts for path in part.files}  # labels, masks, descriptions
        self.notes = tree.notes  # what the user should be told, such as labels without an image
        self.names = dict(parts[0].names)
        self.splits = parts[0].splits(self.images)
        if split is not None:
            if not (chosen := splits_called(split, self.splits)):
                raise DatasetError(
                    f"{tree.storage.name}: no split {split!r}."
                    f"{support.suggest(split, self.splits)} "
                    f"It has: {', '.join(self.splits) or 'none'}."
                )
            self.images = sorted({image for name in chosen for image in self.splits[name]})

    def check(self, pipe: T.Transform) -> None:
        """Refuse a pipeline that would make the labels wrong."""
        problem = next((part.unknown_twins for part in self._parts if part.unknown_twins), "")
        if problem and support.motion(pipe).mirrors:
            steps = reversed(list(support.nested_steps(pipe)))
            step = next(
                s for s in steps if isinstance(s, T.Transform) and support.motion(s).mirrors
            )
            raise DatasetError(
                f"{self.storage.name}: {type(step).__name__} mirrors poses, but it is not known "
                f"which keypoints are left and right. Take that step out, or {problem}."
            )

    def label_files(self, image: str) -> list[str]:
        """List the files that an image's labels are read from."""
        return [path for part in self._parts for path in part.files_of(image)]

    def sample(self, image: str, pixels: Array, shape: Sequence[int] | None = None) -> T.Sample:
        """Give decoded pixels their labels. If they are reduced, `shape` is their full size."""
        size = Size(*(shape or pixels.shape)[:2])
        labels = {k: v for part in self._parts for k, v in part.read(image, size).items()}
        if any(part.unknown_twins for part in self._parts):
            labels["flip_pairs"] = None  # refuses even a mirror that `check` did not foresee
        return T.Sample(pixels, **labels)

    def encode(
        self, image: str, output: str, sample: T.Sample, shape: Sequence[int] | None = None
    ) -> tuple[Files, Json | None]:
        """Give the label files for a transformed sample of `image`, and its entry for `finish`.

        `output` is where the picture goes: in the folder of `image`, under a stem of its own.
        `shape` is its height and width, if the sample's image is not HWC.
        """
        size = Size(*(shape or sample.image.shape)[:2])
        files: Files = {}
        entry: Json = {}
        for part in self._parts:
            own_files, own_entry = part.encode(image, output, sample, size)
            files |= own_files
            entry |= {part.kind: own_entry} if own_entry else {}
        return files, entry or None

    def finish(self, entries: Iterable[Json | None]) -> Files:
        """Give the files that describe the whole output, from the entries of all its images."""
        given = [entry for entry in entries if entry]
        files: Files = {}
        for part in self._parts:
            files |= part.finish([entry[part.kind] for entry in given if part.kind in entry])
        return files


def open_dataset(
    root: Location | Storage,
    kind: Kind = "auto",
    *,
    paths: Iterable[str] | None = None,
    split: str | None = None,
    mask_fill: int = 0,
) -> Dataset | None:
    """Open the labelled dataset in a folder, or give None if it holds only images.

    Masks are picked up beside YOLO or COCO labels too. `paths` lists the folder's files, if that
    is already known. `mask_fill` is what masks get where a step adds a border.
    """
    if kind not in get_args(Kind):
        raise DatasetError(f"Unknown kind of dataset {kind!r}. Use {', '.join(get_args(Kind))}.")
    if kind == "none":
        return None
    storage = open_storage(root)
    tree = Tree(storage, (file.path for file in storage.walk()) if paths is None else paths)
    masks = Masks.find(tree, mask_fill)
    yolo = Yolo.find(tree, required=kind == "yolo") if kind in ("auto", "yolo") else None
    coco = Coco.find(tree, split) if kind in ("auto", "coco") else None
    if yolo and coco:
        raise DatasetError(
            f"{storage.name}: it has both YOLO and COCO labels; choose the dataset 'yolo' or 'coco'"
        )
    parts = [part for part in (yolo, coco, masks) if part]
    if not parts:
        check_no_stray_masks(tree)
    if kind != "auto" and kind not in (part.kind for part in parts):
        raise DatasetError(f"{storage.name}: found no {kind} labels. Expected {_EXPECTED[kind]}.")
    return Dataset(tree, parts, split) if parts else None
