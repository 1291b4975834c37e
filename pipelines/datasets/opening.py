"""Finding out what a folder holds: each format has a look, and what none can read stops the job."""

import os
import posixpath
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple, TypedDict, Unpack, cast, get_args

from ...transforms import support
from ..errors import DatasetError
from ..images import EXTENSIONS
from ..messages import some_of
from ..storage import Location, Storage, open_storage, split_location
from .dataset import Dataset
from .formats import READERS
from .formats.captions import Captions
from .formats.class_lists import ClassLists
from .formats.foreign import unread_labels
from .formats.map_files import MapFiles
from .formats.raster_finding import Folders, RasterFinder
from .formats.rasters import Rasters
from .formats.tables import Tables
from .formats.yolo_description import load_description
from .labels import ObjectReader, Reader
from .names import extension, words
from .tree import Tree

Kind = Literal["auto", "yolo", "coco", "voc", "labelme", "cityscapes", "masks", "table", "none"]
Places = Location | Sequence[Location] | None

_DESCRIBED_BY = {".yaml": "yolo", ".yml": "yolo", ".json": "coco"}


class Choices(TypedDict, total=False):
    """The options that settle how a dataset is read."""

    images: Places
    masks: Places
    twins: Places
    depth: Places
    mask_fill: float | None
    min_visibility: float | None
    box_fit: str | None


class Root(NamedTuple):
    """A dataset's folder, and the data.yaml or COCO file that led there, if one did."""

    storage: Storage
    description: tuple[Storage, str] | None = None


def checked_choices(given: Choices) -> Choices:
    """Give the options that are not None, with each place as a list of texts."""
    choices: Any = {name: value for name, value in given.items() if value is not None}
    if unknown := choices.keys() - Choices.__annotations__:
        hint = support.suggest(min(unknown), Choices.__annotations__)
        raise TypeError(f"There is no argument {min(unknown)!r}.{hint}")
    places = {name: choices.pop(name) for name in choices.keys() & Folders.__annotations__}
    try:
        choices = support.checked_options(choices)
    except ValueError as error:
        raise DatasetError(str(error)) from None
    for name, place in places.items():
        choices[name] = list(map(os.fspath, place if isinstance(place, list | tuple) else [place]))
    return cast(Choices, choices)


def find_root(location: Location | Storage) -> Root:
    """Give the folder that a data.yaml or a COCO file describes. Anything else is left as it is."""
    storage = open_storage(location)
    if extension(storage.name) not in _DESCRIBED_BY or not storage.exists(""):
        return Root(storage)
    text = storage.name if isinstance(location, Storage) else os.fspath(location)
    folder, name = split_location(text)
    home = open_storage(folder)
    if extension(name) == ".json":
        # COCO's own files lie in a folder beside those of the images.
        files = () if words(split_location(home.address)[1]) == ("annotations",) else home.walk()
        if any(extension(file.path) in EXTENSIONS for file in files):
            return Root(home, (home, name))
        above, own = split_location(folder if home.is_remote else home.address)
        root = open_storage(above)
        return Root(root, (root, f"{own}/{name}"))
    if (document := load_description(home, name)) is None:
        raise DatasetError(f"{storage.name}: it has no `names`, so it describes no YOLO dataset.")
    stated = str(document.get("path") or "")
    # Ultralytics takes a relative path from a folder called datasets.
    for start in ("", "datasets", "../datasets") if stated else ():
        root = open_storage(posixpath.normpath(posixpath.join(folder, start, stated)))
        if not home.is_remote and root.is_folder():
            return Root(root, (home, name))
    return Root(home, (home, name))


def survey(
    root: Root,
    paths: Iterable[str],
    kind: Kind = "auto",
    pictures: Iterable[str] | None = None,
    tars: Sequence[str] = (),
    **choices: Unpack[Choices],
) -> Dataset:
    """Give the dataset among some files, which may have no labels. `pictures` are its images."""
    given = dict(checked_choices(choices))
    if (word := str(kind).lower()) not in get_args(Kind):
        raise DatasetError(f"Unknown kind of dataset {kind!r}. Use {', '.join(get_args(Kind))}.")
    folders: dict[str, Any] = {n: given[n] for n in given.keys() & Folders.__annotations__}
    options = {name: value for name, value in given.items() if name not in folders}
    tree = Tree(root.storage, paths, pictures, root.description)
    if root.description:
        word = _DESCRIBED_BY[extension(root.description[1])]
    if word == "none":
        if any(folders.values()):
            raise DatasetError(f"--{min(folders)} needs labels, so leave out --dataset none.")
        return Dataset(tree, [], tars, options)
    return Dataset(tree, _readers(tree, word, Folders(**folders)), tars, options)


def _readers(tree: Tree, kind: str, folders: Folders) -> list[Reader]:
    finder = RasterFinder(tree, folders)
    layers = finder.find()
    rasters = Rasters(tree.storage, layers, finder.sizes) if layers else None
    readers: list[Reader] = [rasters] if rasters else []
    if objects := _object_reader(tree, kind):
        readers.insert(0, objects)
        tree.claimed |= objects.files
        tree.keep_images(objects.lists, f"Images that no {objects.title} file lists are left out")
    if not (folders.images or tree.description):
        finder.refuse_strays()
    tables = Tables(tree)
    tables.other_kind = readers[0].kind if readers else "none"
    if kind not in ("auto", "table"):
        tables.leave_out_geometry()
    for reader in (Captions(tree), tables):
        readers += [reader] if reader.files else []
        tree.claimed |= reader.files
    found = {"table" if reader.kind == "captions" else reader.kind for reader in readers}
    if kind != "auto" and kind not in found:
        expected = READERS[kind].expected if kind in READERS else _EXPECTED[kind]
        raise DatasetError(f"{tree.storage.name}: found no {kind} labels. Expected {expected}.")
    if (lists := ClassLists(tree)).files and (readers or lists.splits):
        readers.append(lists)
        tree.claimed |= lists.files
    if (maps := MapFiles(tree, rasters)).files:
        readers.append(maps)
        tree.claimed |= maps.files
    for files, what in unread_labels(tree):
        if kind == "auto":
            raise DatasetError(_unread(tree, files, what, [each for each in readers if each.title]))
        tree.note(files, f"These {what} are left out")
    return readers


_EXPECTED = {
    "masks": "masks/NAME.png for images/NAME.jpg; --masks FOLDER names any other",
    "table": "a CSV or JSON Lines file with a column of file names, or NAME.txt beside NAME.jpg",
}


def _object_reader(tree: Tree, kind: str) -> ObjectReader | None:
    wanted = [reader for name, reader in READERS.items() if kind in ("auto", name)]
    found = [each for reader in wanted if (each := reader.find(tree, required=kind != "auto"))]
    if len(found) > 1:
        raise DatasetError(
            f"{tree.storage.name}: it has both {found[0].title} and {found[1].title} labels. "
            f"Choose with --dataset {found[0].kind} or --dataset {found[1].kind}."
        )
    return next(iter(found), None)


def _unread(tree: Tree, files: list[str], what: str, readers: list[Reader]) -> str:
    kind = readers[0].kind.replace("captions", "table") if readers else ""
    carry = f"--dataset {kind} to carry only the {readers[0].title} labels, or " if kind else ""
    return (
        f"{tree.storage.describe(some_of(files))}: {what} of a kind that gluonaug does not read, "
        f"so they would not follow their images. Export them as YOLO, COCO or VOC. Or add {carry}"
        "--dataset none to take the images alone."
    )


def open_dataset(
    root: Location | Storage,
    kind: Kind = "auto",
    *,
    split: str | None = None,
    **choices: Unpack[Choices],
) -> Dataset | None:
    """Open the labelled dataset in a folder, or give None if it holds only images.

    `root` may also be a data.yaml or a COCO file. `kind` names the format to read, where "auto"
    cannot tell. With `split`, the dataset has only the images of that split. `images`, `masks`,
    `depth` and `twins` say which folders hold what, and `mask_fill`, `min_visibility` and `box_fit`
    are passed on to each `Sample`. Labels that cannot be read raise `DatasetError`.
    """
    found = find_root(root)
    dataset = survey(found, (file.path for file in found.storage.walk()), kind, **choices)
    return None if not dataset.kind else dataset if split is None else dataset.narrowed(split)
