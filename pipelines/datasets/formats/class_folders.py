"""Class folders: a picture's class is the first folder of its path that is no split's."""

import posixpath
from collections.abc import Sequence

from ..names import folder_of
from ..splits import Splits


def class_folders(images: Sequence[str], splits: Splits) -> dict[str, str]:
    """Give the class of each folder of pictures. It is "" for one that is in no class folder."""
    folders = set(map(folder_of, images))
    parts = {folder: folder.split("/") for folder in folders}
    # What all have above their splits, such as `data` in `data/train/cat`, is no class.
    shared = len(
        posixpath.commonprefix([parts[f][:d] for f, d in splits.folders.items() if f in parts])
    )
    classes = {}
    for folder in folders:
        depth = splits.folders.get(folder)
        names = (
            parts[folder]
            if depth is None
            else parts[folder][shared:depth] + parts[folder][depth + 1 :]
        )
        classes[folder] = next(iter(names), "")
    named = set(classes.values()) - {""}
    return dict.fromkeys(folders, "") if splits.folders and named <= {"images"} else classes
