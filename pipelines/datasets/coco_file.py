"""One COCO JSON file: finding it, checking its outline, and matching its images to files."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..errors import DatasetError
from .tree import Json, Tree, beside, fold, read, stem

_USUAL_NAME = re.compile(r"annotation|instances|keypoints|coco", re.IGNORECASE)
_MAX_OTHER_FILES = 50  # beyond that, JSON files under other names are taken to be something else


class CocoFile:
    """A split's images and annotations, by the path of each image in the tree."""

    def __init__(
        self, tree: Tree, path: str, document: Json, by_name: dict[str, list[str]]
    ) -> None:
        self.path, self.name = path, tree.storage.describe(path)
        self.rest = {key: None if key in ("images", "annotations") else value
                     for key, value in document.items()}  # fmt: skip
        self.categories = self._records(document, "categories", "id")
        self.images: dict[str, Json] = {}
        self.annotations: dict[str, list[Json]] = defaultdict(list)
        paths: dict[str, str | None] = {}
        absent = []
        records, home = self._records(document, "images", "id"), beside(path, "")
        # A file that lies among its images does not mean another folder's image of the same name.
        namesakes = (by_name.get(fold(str(record.get("file_name"))), ()) for record in records)
        self._home = home if any(p.startswith(home) for found in namesakes for p in found) else ""
        for record in records:
            written = record.get("file_name") or record.get("coco_url")
            if not isinstance(written, str):
                raise DatasetError(f"{self.name}: image {record['id']} has no file_name")
            if number_text(record["id"]) in paths:
                raise DatasetError(f"{self.name}: two images have the id {record['id']}")
            image, known_end = self._locate(written, by_name)
            paths[number_text(record["id"])] = image
            if image is None:
                absent.append(written)
            else:  # a file that is listed twice gets the annotations of both
                self.images[image] = record | {"file_name": known_end}
        for annotation in self._records(document, "annotations", "image_id"):
            if number_text(annotation["image_id"]) not in paths:
                raise DatasetError(
                    f"{self.name}: annotation {annotation.get('id')} is of image "
                    f"{annotation['image_id']}, which is not among its images"
                )
            if image := paths[number_text(annotation["image_id"])]:
                self.annotations[image].append(annotation)
        tree.note(absent, f"Images that {path} lists are not in the folder")

    def _records(self, document: Json, section: str, needed: str) -> list[Json]:
        records = document.get(section) or []
        if not isinstance(records, list):
            raise DatasetError(f"{self.name}: {section} must be a list")
        for index, record in enumerate(records):
            if not isinstance(record, dict) or needed not in record:
                raise DatasetError(f"{self.name}: {section}[{index}] has no {needed}")
        return records

    def _locate(self, written: str, by_name: dict[str, list[str]]) -> tuple[str | None, str]:
        """Find the image that a file_name means, and the end of its path that the name covers."""
        parts = re.split(r"[\\/]", written.strip())
        folder = posixpath.dirname(self.path)
        words = set(re.split(r"[/_.-]", self.path.lower()))

        def fit(path: str) -> tuple[int, bool, int, int, bool]:
            own = fold(path).split("/")
            common = posixpath.commonprefix([own[::-1], [fold(part) for part in parts[::-1]]])
            named = sum(word in words for part in own[:-1] for word in re.split(r"[_.-]", part))
            inside = bool(folder) and path.startswith(f"{folder}/")
            return len(common), inside, named, -len(own), path.endswith(parts[-1])

        ranked = sorted((fit(path), path) for path in by_name.get(fold(parts[-1]), ()))
        if len(parts) == 1:
            ranked = [(score, path) for score, path in ranked if path.startswith(self._home)]
        if not ranked:
            return None, written
        score, path = ranked[-1]
        if len(ranked) > 1 and ranked[-2][0] == score:
            raise DatasetError(
                f"{self.name}: {written!r} could be {ranked[-2][1]} or {path}; "
                "put the folder in its file_name"
            )
        return path, "/".join(path.split("/")[-score[0] :])

    def rewrite(self, outputs: Sequence[Json]) -> bytes:
        """Give the file for these outputs, with images and annotations numbered from 1."""
        images: list[Json] = []
        annotations: list[Json] = []
        for image_id, output in enumerate(outputs, 1):
            images.append({"id": image_id, **output["image"]})
            for annotation in output["annotations"]:
                annotations.append({"id": len(annotations) + 1, "image_id": image_id, **annotation})
        # pycocotools' evaluation looks `info` up.
        document: Json = {"info": {}, **self.rest, "images": images, "annotations": annotations}
        return json.dumps(document, separators=(",", ":")).encode()


def number_text(value: object) -> str:
    """Spell 7, 7.0 and "7" alike."""
    return str(value).strip().removesuffix(".0")


def find_files(tree: Tree) -> Iterator[CocoFile]:
    """Open the tree's COCO files. One whose images are all elsewhere is noted and passed over."""
    paths = tree.ending_in(".json")
    if not paths:
        return
    sidecars = {beside(image, stem(image)) for image in tree.images}.union(tree.images)
    paths = [path for path in paths if beside(path, stem(path)) not in sidecars]
    if len(paths) > _MAX_OTHER_FILES:
        paths = [path for path in paths if _USUAL_NAME.search(stem(path))]
    by_name: dict[str, list[str]] = defaultdict(list)
    for image in tree.images:
        by_name[fold(posixpath.basename(image))].append(image)
    for path in paths:
        if (document := _load(tree, path)) is not None:
            yield CocoFile(tree, path, document, by_name)


def _load(tree: Tree, path: str) -> Json | None:
    data = read(tree.storage, path)
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        if _USUAL_NAME.search(path) or b"file_name" in data:
            problem = "not UTF-8 text" if isinstance(error, UnicodeError) else "not valid JSON"
            raise DatasetError(f"{tree.storage.describe(path)}: {problem}: {error}") from None
        return None
    is_coco = isinstance(document, dict) and "images" in document
    return document if is_coco and ("annotations" in document or "categories" in document) else None
