"""Finding where a JPEG's coded data ends, in a file that does not mark the place."""

import re

_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_SCAN, _BETWEEN_SCANS = b"\xff\xda", (b"\xff\xc4", b"\xff\xdb", b"\xff\xdd")


def end_of_scans(data: bytes, start: int, components: int, is_progressive: bool) -> int | None:
    """Walk from the scan whose header is at `start` to the last. Give None if one is missing."""
    missing = 64 * components  # coefficients that still lack their last bit
    while missing > 0:
        end = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        if end > len(data) or not data.startswith((_SCAN, *_BETWEEN_SCANS), start):
            return None
        if data.startswith(_SCAN, start):
            first, last, bits = data[end - 3 : end] if is_progressive else (0, 63, 0)
            missing -= data[start + 4] * (last - first + 1) * (bits & 15 == 0)
        start = match.start() if (match := _MARKER.search(data, end)) else len(data)
    return start
