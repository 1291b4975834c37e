"""Renew the guides' pictures, which are the files that their own code writes.

`python docs/draw_guides.py` follows every guide. `NAME.jpg` of `GUIDE.md` is kept as
`images/guides/GUIDE-NAME.jpg`, if the page shows that.
"""

import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from run_page import ROOT, follow

from gluonaug import pipelines

if __name__ == "__main__":
    for page in sorted((ROOT / "docs/guides").glob("*.md")):
        with TemporaryDirectory() as folder:
            done = follow(page, Path(folder))
            if done.returncode:
                sys.exit(done.stderr)
            for name in re.findall(rf"/guides/{page.stem}-(\w+\.jpg)", page.read_text("utf-8")):
                picture = pipelines.read_image(Path(folder, name))
                kept = ROOT / f"docs/images/guides/{page.stem}-{name}"
                pipelines.write_image(kept, picture, quality=80)
