"""Labels of kinds that are not read. They are recognised, so that no job leaves them behind."""

import contextlib
import re
from collections.abc import Iterator

from ..fields import checked_json, geometry_in, text_holds_geometry
from ..names import extension, folder_of, spread, stem, suggests_labels, words
from ..pairing import Series
from ..tree import Tree

_TEXTS = (".txt", ".pts", ".csv", ".tsv", ".gt", ".cat", ".rects")
_DOCUMENTS = (".json", ".jsonl", ".geojson", ".xml", ".odgt")
_ARRAYS = (".mat", ".npz", ".h5", ".hdf5", ".flo", ".pfm", ".nii", ".nrrd", ".mha", ".roi", ".shp")
_TABLES = (".parquet", ".xlsx", ".xls", ".mat", ".pkl", ".tfrecord")
_SHAPES = re.compile(
    rb'"(b?box(es|2d)?|bndbox|poly(gons?|2d)?|(key)?points|landmarks|segmentation|coordinates|[hvf]box'
    rb'|all_points_x|shape_attributes|rectanglelabels|x_?min|transform_matrix|bitmap)"+\s*:'
    rb"|<(box|polygon|polyline|points|bndbox|coords|hrsc_object|vertex|part)\b",
    re.IGNORECASE,
)
_NUMBER = rb"-?[\d.]+"
_KINDS = {
    "CVAT": rb"<annotations>.*<(meta|image )",
    "DOTA": rb"^imagesource:|^(%s +){8}[A-Za-z]" % _NUMBER,
    "KITTI": rb"^\w+( +%s){14,15}\s*$" % _NUMBER,
    "VisDrone or MOT": rb"^(%s,){7,9}%s,?\s*$" % (_NUMBER, _NUMBER),
    "VIA": rb"shape_attributes",
    "Label Studio": rb'"(rectangle|polygon|keypoint)labels"',
    "CreateML": rb'"annotations".*"coordinates"',
    "COCO": rb'"(categories|file_name)".*"image_id"|"image_id".*"file_name"',
    "Pascal VOC": rb"<bndbox>",
    "LabelMe": rb'"shapes"',
    "YOLO": rb"^\d+( +[01]?\.\d+){4}",
}


def unread_labels(tree: Tree) -> Iterator[tuple[list[str], str]]:
    """Yield the unclaimed files that hold labels, each lot with what it seems to be."""
    # In a folder called `labels`, a file that is named after a picture is one, whatever it holds.
    others = [
        e for e in tree.extensions if any(map(_is_among_labels, spread(tree.ending_in(e), 64)))
    ]
    for series in tree.series(*dict.fromkeys([*_TEXTS, *_DOCUMENTS, *_ARRAYS, *others])):
        if _is_among_labels(series.files[0]) or _holds_positions(tree, series):
            yield series.files, _kind(tree.head(series.files[0]))
    for path in tree.loose(*dict.fromkeys(_TEXTS + _DOCUMENTS + _TABLES)):
        if extension(path) in (*_TABLES, ".geojson"):
            yield from [([path], _kind(b""))] if suggests_labels(stem(path)) else ()
            continue
        head = tree.head(path)
        is_text = extension(path) in _TEXTS
        has_shapes = _SHAPES.search(head) or (is_text and _has_rows(head))
        names_pictures = tree.names_pictures(path, surely=True)
        # A photo service's list of an album is called so too.
        is_called_so = suggests_labels(path if has_shapes else path.lower().replace("metadata", ""))
        if bool(has_shapes) + names_pictures + is_called_so >= 2:
            yield [path], _kind(head)


def _is_among_labels(path: str) -> bool:
    return any(word.startswith(("label", "annot")) for word in words(folder_of(path)))


def _holds_positions(tree: Tree, series: Series) -> bool:
    ending = extension(series.files[0])
    if ending in _ARRAYS:  # a few strays among many photos are no labels
        return 10 * len(series.pairs) >= len(tree.images) or suggests_labels(series.files[0])
    heads = tree.heads(series) if ending in _TEXTS + _DOCUMENTS else []
    return bool(heads) and 2 * sum(file_holds_positions(ending, h) for h in heads) >= len(heads)


def file_holds_positions(ending: str, data: bytes, by_name_only: bool = True) -> bool:
    """Whether the start of one picture's own file, with this extension, says where things are."""
    if ending in _TEXTS:
        return text_holds_geometry(data.decode(errors="replace"))
    with contextlib.suppress(ValueError):
        fields = checked_json(data)
        is_label = isinstance(fields, dict) and not {"label", "class", "caption"}.isdisjoint(fields)
        return bool(geometry_in(fields, by_name_only=by_name_only and not is_label))
    return bool(_SHAPES.search(data))


def _has_rows(head: bytes) -> bool:
    """WIDER FACE has two other lines before each picture's rows, of which there may be one."""
    lines = head.decode(errors="replace").splitlines()[:300]
    rows = sum(
        len(re.findall(r"(?<![\w.])-?\d+\.?\d*(?![\w.])", line[:400])) >= 4 for line in lines
    )
    return rows > 0 and 4 * rows >= len(lines)


def _kind(head: bytes) -> str:
    flags = re.MULTILINE | re.DOTALL
    names = (name for name, pattern in _KINDS.items() if re.search(pattern, head[:8192], flags))
    return next((f"{name} labels" for name in names), "labels")
