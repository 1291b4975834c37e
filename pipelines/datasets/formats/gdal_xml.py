"""GDAL's `.aux.xml`, which holds what a picture's own format has no place for."""

from xml.etree.ElementTree import Element, ParseError, indent, tostring

import numpy as np
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from .... import transforms as T
from ....transforms import support
from ..shapes import Array

_REMEDY = "Make a GeoTIFF of the picture with gdal_translate, or add --metadata none"


def moved(data: bytes, matrix: Array, record: T.Record) -> bytes:
    """Give the file for a result, or nothing if it has only statistics, which go stale.

    `matrix` leads from the result to the source. Free text is left out, as it may hold GPS tags.
    """
    try:
        root = fromstring(data)
        kept = [each for element in root for each in _moved(element, matrix, record)]
    except (ParseError, DefusedXmlException, LookupError) as error:
        raise ValueError(f"it is not GDAL's XML ({error}); mend or remove it") from None
    root[:] = kept
    indent(root)
    return tostring(root) + b"\n" if kept else b""


def _moved(element: Element, matrix: Array, record: T.Record) -> list[Element]:
    """Give what becomes of one element: itself, changed in place, or nothing."""
    match element.tag, element.get("domain"):
        case "SRS", _:
            pass
        case "GeoTransform", _:
            # Each row is stored as its offset, then its factors for the column and the row.
            world = np.array((element.text or "").split(","), float).take([[1, 2, 0], [4, 5, 3]])
            element.text = ", ".join(map(repr, (world @ matrix)[:, [2, 0, 1]].ravel().tolist()))
        case "GCPList", _:
            for point in element.iter("GCP"):
                place = float(point.attrib["Pixel"]), float(point.attrib["Line"]), 1
                x, y, _ = np.linalg.solve(matrix, place).tolist()
                point.attrib.update(Pixel=repr(x), Line=repr(y))
        case "Metadata", "RPC" | "GEOLOCATION" | "xml:ESRI" as domain:
            has_points = domain != "xml:ESRI" or element.find(".//SourceGCPs") is not None
            if has_points and support.displaces(record):
                raise ValueError(f"its {domain} georeference cannot follow the pixels. {_REMEDY}")
            return [element] if has_points or element.find(".//WKT") is not None else []
        case "PAMRasterBand", _:
            if element.find("NoDataValue") is not None and not support.only_moves(record):
                raise ValueError(f"its no-data value would be blended with the data. {_REMEDY}")
            element[:] = [each for each in element if each.tag not in ("Histograms", "Metadata")]
            # Scales, units and the names of classes hold only while values mean what they did.
            return [element] if len(element) and support.is_geometry_alone(record) else []
        case _:
            return []
    return [element]
