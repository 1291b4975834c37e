"""World files, which place a picture of any format on a map, and the `.prj` that names the map."""

from collections.abc import Sequence

import numpy as np

from ....transforms import support
from ...errors import DatasetError
from ..labels import Reader, Result, Writer
from ..names import extension
from ..pairing import Companion
from ..splits import Splits
from ..tree import Files, Tree, read

_ENDINGS = (".tfw", ".tifw", ".jgw", ".jpgw", ".pgw", ".pngw", ".gfw", ".bpw", ".wld")
_SYSTEM = ".prj"
_FROM_CENTRE = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])  # where a world file counts from


class WorldFiles(Reader, Writer):
    """Each result gets one for its own place."""

    kind, title = "world files", ""

    def __init__(self, tree: Tree) -> None:
        self._storage, self._series = tree.storage, list(tree.series(*_ENDINGS))
        self._series += tree.series(_SYSTEM) if self._series else ()
        self.files = {file for series in self._series for file in series.files}
        self.revisions = [self.kind]

    def companions(self, image: str) -> Sequence[Companion]:
        return [series.pairs[image] for series in self._series if image in series.pairs]

    def writer(self, splits: Splits) -> Writer:
        return self

    def write(self, result: Result) -> tuple[Files, None]:
        files: Files = {}
        for file in self.companions(result.source) if result.encoding.keep != "none" else ():
            data, ending = read(self._storage, file.path), extension(file.path)
            if ending != _SYSTEM:
                data, own = self._moved(data, file, result), extension(result.output)
                ending = f".{own[1]}{own[-1]}w" if own != extension(result.source) else ending
            files[result.path_for(file, "images", ending)] = data
        return files, None

    def _moved(self, data: bytes, file: Companion, result: Result) -> bytes:
        name, (matrix, obstacle, _) = (
            self._storage.describe(file.path),
            support.placement_of(result.record),
        )
        if obstacle:
            raise DatasetError(
                f"{name}: a world file cannot follow {obstacle}. Take that step out, or drop "
                "the file with --metadata none"
            )
        try:
            world = np.array(data.replace(b",", b".").split()[:6], float).reshape(3, 2).T
        except ValueError:
            raise DatasetError(f"{name}: a world file has six numbers; mend or remove it") from None
        moved = world @ np.linalg.inv(_FROM_CENTRE) @ matrix @ _FROM_CENTRE
        return b"".join(b"%.15g\n" % number for number in moved.T.flat)
