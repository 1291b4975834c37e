"""Files that place a picture of any format on a map: world files, `.prj` and GDAL's `.aux.xml`."""

import posixpath

import numpy as np

from ....transforms import support
from ...errors import DatasetError
from ...images import EXTENSIONS
from ..labels import Reader, Result, Writer
from ..names import extension, fold
from ..shapes import Array
from ..splits import Splits
from ..tree import Files, Tree, read
from .rasters import Rasters

_WORLD_FILES = {".wld", *(name for e in EXTENSIONS for name in (e[:2] + e[-1] + "w", e + "w"))}
_SYSTEM, _AUXILIARY = ".prj", ".aux.xml"
_FROM_CENTRE = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])  # where a world file counts from


def map_files_of(picture: str) -> list[str]:
    """List the names under which GDAL looks for a picture's place.

    >>> map_files_of("a.png")
    ['a.pgw', 'a.pngw', 'a.wld', 'a.prj', 'a.png.aux.xml']
    """
    start, own = posixpath.splitext(picture)
    endings = [own[:2] + own[-1:] + "w", own + "w", ".wld", _SYSTEM]
    endings = [ending.upper() for ending in endings] if own.isupper() else endings
    return [*(start + ending for ending in endings), picture + _AUXILIARY]


def is_map_file(path: str) -> bool:
    return extension(path) in _WORLD_FILES or path.lower().endswith((_SYSTEM, _AUXILIARY))


def places_a_picture(name: str, data: bytes) -> bool:
    """Whether a file is a world file, or an `.aux.xml` with a position in it."""
    if name.lower().endswith(_AUXILIARY):
        return any(word in data for word in (b"<GeoTransform", b"GCP", b'"RPC"', b'"GEOLOCATION"'))
    return extension(name) in _WORLD_FILES


class MapFiles(Reader, Writer):
    """Each result gets its own, and so do its masks and twins if theirs had any."""

    kind, title = "world files", ""

    def __init__(self, tree: Tree, rasters: Rasters | None) -> None:
        self._storage, self._rasters = tree.storage, rasters
        self.revisions = [self.kind]
        found = list(filter(is_map_file, tree.ending_in(*_WORLD_FILES, _SYSTEM, ".xml")))
        self._by_name = {fold(path): path for path in found}
        images = tree.images if found else ()
        self.files = {file for image in images for file in self.files_of(image)}

    def _pictures(self, image: str) -> list[str]:
        companions = self._rasters.companions(image) if self._rasters else ()
        return [image, *(each.path for each in companions)]

    def _beside(self, picture: str) -> list[str | None]:
        return [self._by_name.get(fold(name)) for name in map_files_of(picture)]

    def files_of(self, image: str) -> list[str]:
        return [file for each in self._pictures(image) for file in self._beside(each) if file]

    def first_place(self) -> str | None:
        """Name a file that places its picture. Many an `.aux.xml` has only statistics."""
        files = sorted(self.files)
        return next((f for f in files if places_a_picture(f, read(self._storage, f))), None)

    def writer(self, splits: Splits) -> Writer:
        return self

    def write(self, result: Result) -> tuple[Files, None]:
        files: Files = {}
        pictures = self._pictures(result.source) if result.encoding.keep != "none" else []
        for picture, scale in zip(pictures, [1, *(r.scale for r in result.rasters)], strict=False):
            output = result.output if picture == result.source else result.renamed[picture]
            for file, name in zip(self._beside(picture), map_files_of(output), strict=True):
                if file and (data := self._moved(file, result, scale)):
                    files[name] = data
        return files, None

    def _moved(self, file: str, result: Result, scale: int) -> bytes:
        data = read(self._storage, file)
        matrix, obstacle, _ = support.placement_of(result.record, scale)
        try:
            if obstacle and places_a_picture(file, data):
                raise ValueError(
                    f"a georeference cannot follow {obstacle}. Take that step out, or drop the "
                    "file with --metadata none"
                )
            if file.lower().endswith(_AUXILIARY):
                from . import gdal_xml  # XML parsers take a while to import

                return gdal_xml.moved(data, matrix, result.record)
            return data if extension(file) == _SYSTEM else _moved_world(data, matrix)
        except ValueError as error:
            raise DatasetError(f"{self._storage.describe(file)}: {error}") from None


def _moved_world(data: bytes, matrix: Array) -> bytes:
    try:
        world = np.array(data.replace(b",", b".").split()[:6], float).reshape(3, 2).T
    except ValueError:
        raise ValueError("a world file has six numbers; mend or remove it") from None
    moved = world @ np.linalg.inv(_FROM_CENTRE) @ matrix @ _FROM_CENTRE
    return b"".join(b"%.15g\n" % number for number in moved.T.flat)
