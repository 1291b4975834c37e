"""An output's XMP packet, made of the properties of a source's XMP and IPTC that are named here.

Others can give a place away, as a drone's do, or hold positions in the picture, as faces' do.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError
from xml.sax.saxutils import escape, quoteattr

from defusedxml.ElementTree import fromstring

from .tags import decoded

_NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "xml": "http://www.w3.org/XML/1998/namespace",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "xmpRights": "http://ns.adobe.com/xap/1.0/rights/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "MicrosoftPhoto": "http://ns.microsoft.com/photo/1.0/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "drone-dji": "http://www.dji.com/drone-dji/1.0/",
}
_PREFIXES = {f"{{{address}": prefix for prefix, address in _NAMESPACES.items()}
_DESCRIPTIVE = re.compile(
    r"dc:(?!coverage|format)\w+|xmp:(Rating|Label|CreateDate|CreatorTool)|xmpRights:\w+"
    r"|photoshop:(Headline|Credit|Source|Instructions|CaptionWriter|AuthorsPosition|DateCreated)"
    r"|photoshop:(Category|SupplementalCategories)|lr:hierarchicalSubject|exif:UserComment"
    r"|digiKam:(TagsList|\w+Label)|MicrosoftPhoto:(Rating|LastKeywordXMP)"
    r"|Iptc4xmpCore:\w+Accessibility|Iptc4xmpExt:(PersonInImage|Event|DigitalSourceType)"
)
_LOCATION = re.compile(
    r"exif:GPS\w+|photoshop:(City|State|Country)|Iptc4xmpCore:(Location|CountryCode)|dc:coverage"
    r"|Iptc4xmpExt:Location\w+|drone-dji:(Gps\w+|\w*(Latitude|Longitude|Altitude))"
)
# For each number of IPTC's second record: its property, and the kind of list that holds the values.
_IPTC = {
    5: ("dc:title", "Alt"), 25: ("dc:subject", "Bag"), 120: ("dc:description", "Alt"),
    40: ("photoshop:Instructions", ""), 105: ("photoshop:Headline", ""),
    110: ("photoshop:Credit", ""), 115: ("photoshop:Source", ""), 90: ("photoshop:City", ""),
    92: ("Iptc4xmpCore:Location", ""), 95: ("photoshop:State", ""),
    100: ("Iptc4xmpCore:CountryCode", ""), 101: ("photoshop:Country", ""),
}  # fmt: skip
_TEXT = {"Title": 5, "Description": 120, "Comment": 120}  # as IPTC numbers a PNG's keywords
_CONTROLS = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f]")


def packet(
    xmp: bytes, iptc: bytes, text: dict[str, bytes], descriptive: bool, location: bool
) -> bytes:
    """Give a packet with the chosen kinds of properties, which is empty if there are none."""
    records = defaultdict(list)
    for number, value in _records(iptc):
        records[number].append(value)
    for keyword in _TEXT.keys() & text.keys():
        records[_TEXT[keyword]].append(text[keyword])
    found = {name: _property(name, kind, records[n]) for n, (name, kind) in _IPTC.items()}
    found |= _properties(xmp)
    body = "".join(
        xml
        for name, xml in found.items()
        if (descriptive and _DESCRIPTIVE.fullmatch(name))
        or (location and _LOCATION.fullmatch(name))
    )
    if not body:
        return b""
    used = (name for name in _NAMESPACES if f"{name}:" in body and name not in ("rdf", "xml"))
    declared = "".join(f' xmlns:{name}="{_NAMESPACES[name]}"' for name in used)
    return (
        '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>'
        f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{_NAMESPACES["rdf"]}">'
        f'<rdf:Description rdf:about=""{declared}>{body}</rdf:Description>'
        '</rdf:RDF></x:xmpmeta><?xpacket end="w"?>'
    ).encode()


def _records(iptc: bytes) -> Iterator[tuple[int, bytes]]:
    resource = iptc.find(b"8BIM\x04\x04")  # a JPEG has the records among Photoshop's resources
    position = iptc.find(b"\x1c", resource + 12 if resource >= 0 else 0)
    while position >= 0 and len(head := iptc[position : position + 5]) == 5 and head[0] == 0x1C:
        start, position = position + 5, position + 5 + int.from_bytes(head[3:])
        if head[1] == 2:
            yield head[2], iptc[start:position]


def _property(name: str, kind: str, values: list[bytes]) -> str:
    texts = [escape(_CONTROLS.sub("", decoded(value))) for value in values]
    if not texts:
        return ""
    if kind == "Bag":
        items = "".join(f"<rdf:li>{text}</rdf:li>" for text in texts)
    else:
        items = f'<rdf:li xml:lang="x-default">{texts[0]}</rdf:li>'
    return f"<{name}>{f'<rdf:{kind}>{items}</rdf:{kind}>' if kind else texts[0]}</{name}>"


def _properties(xmp: bytes) -> dict[str, str]:
    """Give each property as XML. A damaged packet is no reason to refuse a sound picture."""
    found = {}
    try:
        root = fromstring(xmp[xmp.find(b"<") : xmp.rfind(b">") + 1])
        for rdf in root.iter(f"{{{_NAMESPACES['rdf']}}}RDF"):
            for description in rdf:
                for key, value in description.items():
                    found[_name(key)] = f"<{_name(key)}>{escape(value)}</{_name(key)}>"
                found |= {_name(element.tag): _xml(element) for element in description}
    except (ParseError, ValueError, LookupError, RecursionError):
        return {}
    return found


def _name(tag: str) -> str:
    """Give a name with its usual prefix, or "" if its namespace is not known."""
    address, _, name = tag.rpartition("}")
    return f"{_PREFIXES[address]}:{name}" if address in _PREFIXES else ""


def _xml(element: Element) -> str:
    name = _name(element.tag)
    attributes = "".join(f" {_name(k)}={quoteattr(v)}" for k, v in element.items() if _name(k))
    inside = "".join(map(_xml, element)) if len(element) else escape(element.text or "")
    return f"<{name}{attributes}>{inside}</{name}>" if name else ""
