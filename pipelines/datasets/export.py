"""Writing a dataset's labels for the outputs of a run, in their own format or in another."""

import copy
from collections.abc import Callable, Iterator
from itertools import chain

from ...transforms import support
from ..errors import DatasetError
from ..storage import fingerprint
from . import objects
from .dataset import Dataset, Labels
from .formats import WRITERS
from .formats.class_lists import ClassLists
from .formats.rasters import Rasters
from .formats.tables import Tables
from .labels import Annotation, Result, Writer, Written
from .objects import Catalogue
from .tree import Files, Json


class Export:
    """`to` names another format for the objects. It pickles, and threads may share it."""

    def __init__(self, dataset: Dataset, to: str | None, keep_location: bool) -> None:
        self.dataset = dataset
        to = to if to is None else str(to).lower()
        self.to = None if dataset.objects and to == dataset.objects.kind else to
        self._writers: list[Writer] = [self._converter(self.to)] if self.to else []
        for reader in dataset.readers:
            if not (self.to and reader is dataset.objects):
                self._writers.append(self._adapted(reader.writer(dataset.parts), keep_location))

    def _converter(self, to: str) -> Writer:
        dataset = self.dataset
        if to not in WRITERS:
            hint = support.suggest(to, WRITERS)
            raise DatasetError(f"--to {to}: the formats are {', '.join(WRITERS)}.{hint}")
        if not (dataset.objects or (to == "voc" and dataset.rasters)):
            raise DatasetError(
                f"--to {to} needs boxes, polygons or poses, and {dataset.storage.name} has "
                f"{f'only {dataset.kind}' if dataset.kind else 'no labels'}. Leave --to out."
            )
        if dataset.objects:
            dataset.objects.check_conversion()
        catalogue = dataset.objects.catalogue if dataset.objects else Catalogue()
        return WRITERS[to](catalogue, dataset.parts)

    def _adapted(self, writer: Writer, keep_location: bool) -> Writer:
        writer = copy.copy(writer)
        if isinstance(writer, Rasters) and self.to:
            writer.folder = self._writers[0].mask_folder
        elif isinstance(writer, Tables):
            writer.keep_location = keep_location
            # A new layout has lists of splits of its own.
            writer.tables = [table for table in writer.tables if table.columns or not self.to]
        elif isinstance(writer, ClassLists) and self.to:
            writer.files = writer.files - writer.name_lists
        return writer

    @property
    def settings(self) -> Json:
        """What the outputs depend on, beyond the pipeline and the files."""
        revisions = [each for reader in self.dataset.readers for each in reader.revisions]
        settings = {"labels": self.dataset.kind, "to": self.to, "reading": revisions}
        if self.to and (reader := self.dataset.objects):  # one more class renumbers the others
            names, shapes = reader.catalogue.names, sorted(reader.catalogue.shapes)
            settings["catalogue"] = f"{fingerprint(names, shapes, reader.catalogue.skeletons):x}"
        return settings

    def place(self, image: str) -> tuple[str, str]:
        """Give an output's path before anything is added to its name, and the name's fixed end."""
        rasters = self.dataset.rasters
        path = self._writers[0].place(image) if self._writers else image
        return path, rasters.ending_of(image) if rasters else ""

    def paths(self) -> Iterator[str]:
        """Yield where the pictures and their labels go, before anything is added to their names."""
        if self.to:
            return map(self._writers[0].place, self.dataset.images)
        return chain(self.dataset.images, self.dataset.files)

    def write(self, result: Result, labels: Labels) -> tuple[Files, Json, int]:
        """Give an output's label files, its entry for `finish`, and the count of lost objects."""
        reader, lost, result.rasters = self.dataset.objects, 0, labels.rasters
        if reader and (annotation := labels.annotation):
            found = list(enumerate(annotation.objects))
            if result.sample:
                sizes = labels.size, result.size
                found = list(
                    objects.moved(annotation.objects, reader.catalogue, result.sample, sizes)
                )
            lost = len(annotation.objects) - len({number for number, _ in found})
            result.annotation = Annotation([each for _, each in found], annotation.rest)
            if self.to:
                left_out = reader.unconverted(result.annotation)
                result.remarks.update(
                    f"{each} left out, since {self.to} holds none" for each in left_out
                )
        files: Files = {}
        entry: Json = {}
        for writer in self._writers:
            own_files, own_entry = writer.write(result)
            files |= own_files
            entry |= {writer.kind: own_entry} if own_entry else {}
        return files, entry, lost

    def finish(self, outputs: Callable[[], Iterator[Written]], remarks: list[str]) -> Files:
        """Give the files that describe the whole output. `outputs` lists its pictures each time."""
        files: Files = {}
        for writer in self._writers:
            files |= writer.finish(outputs(), remarks)
        return files
