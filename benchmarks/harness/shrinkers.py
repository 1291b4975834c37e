"""Shrink a folder of JPEGs, as each peer does it best. Each imports only what it uses.

python shrinkers.py libvips INPUT OUTPUT 256
"""

import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

QUALITY = 85


def with_pillow(source: Path, target: Path, size: int) -> None:
    from PIL import Image

    with Image.open(source) as image:
        # The smallest gap lets the decoder do as much of the shrinking as it can.
        image.thumbnail((size, size), Image.Resampling.BILINEAR, reducing_gap=1.0)
        image.save(target, quality=QUALITY)


def with_libvips(source: Path, target: Path, size: int) -> None:
    vips = import_module("pyvips")
    vips.cache_set_max(0)  # Or a repeat of the same file would be no work.
    vips.Image.thumbnail(str(source), size, size="down").jpegsave(str(target), Q=QUALITY)


def with_opencv(source: Path, target: Path, size: int) -> None:
    from PIL import Image

    cv2 = import_module("cv2")
    with Image.open(source) as header:
        reduction = next((n for n in (8, 4, 2) if max(header.size) >= n * size), 1)
    mode = getattr(cv2, f"IMREAD_REDUCED_COLOR_{reduction}", cv2.IMREAD_ANYCOLOR)
    image = cv2.imread(source, mode)
    if (scale := size / max(image.shape[:2])) < 1:
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    cv2.imwrite(target, image, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])


SHRINKERS: dict[str, Callable[[Path, Path, int], None]] = {
    "Pillow": with_pillow,
    "libvips": with_libvips,
    "OpenCV": with_opencv,
}


def shrink_folder(peer: str, source: Path, target: Path, size: int) -> None:
    for file in sorted(source.rglob("*.jpg")):
        SHRINKERS[peer](file, target / file.name, size)


if __name__ == "__main__":
    shrink_folder(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), int(sys.argv[4]))
