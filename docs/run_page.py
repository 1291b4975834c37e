"""Follow a page from top to bottom in the current folder: `python docs/run_page.py PAGE`.

A block whose first line names a file, as `# train.yaml` does, is saved under that name. The other
`python` blocks run as one script. In a `console` block, each `gluonaug` command runs, and must
print the lines that are shown under it, in which `...` stands for any text. Other configs are
loaded, and the remaining blocks are only for reading.
"""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from gluonaug import pipelines

ROOT = Path(__file__).resolve().parents[1]

_BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_COMMAND = re.compile(r"^\$ (gluonaug .*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
_FILE_NAME = re.compile(r"# ([\w-]+\.(?:yaml|py))\n")


def follow(page: Path, folder: Path) -> subprocess.CompletedProcess[str]:
    """Follow a page in a folder that holds only the samples, and in a process of its own."""
    shutil.copytree(
        ROOT / "samples", folder / "samples", ignore=shutil.ignore_patterns("__pycache__")
    )
    command = [sys.executable, __file__, str(page)]
    settings = {"COLUMNS": "100", "PYTHONUTF8": "1", "NO_ALBUMENTATIONS_UPDATE": "1"}
    settings |= {"ALBUMENTATIONS_NO_TELEMETRY": "1", "ALBUMENTATIONS_OFFLINE": "1"}
    return subprocess.run(
        command, cwd=folder, env=os.environ | settings, capture_output=True, encoding="utf-8"
    )


def _run_command(line: str, shown: str) -> None:
    command, _, redirected = line.partition(" > ")
    words = [sys.executable, "-m", *shlex.split(command, comments=True)]
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8")
    assert done.returncode == (2 if shown.startswith("Error:") else 0), f"{line}\n{done.stdout}"
    wanted = "...".join(["", *map(str.strip, shown.splitlines()), ""])
    loosely = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    matches = doctest.OutputChecker().check_output(wanted, done.stdout, loosely)
    assert matches, f"{line}\nprinted:\n{done.stdout}\nbut the page shows:\n{shown}"
    if redirected:
        Path(redirected).write_text(done.stdout, "utf-8")


def _run_blocks(page: Path) -> None:
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in _BLOCK.finditer(text):
        language, code = block.groups()
        if named := _FILE_NAME.match(code):
            Path(named[1]).write_text(code, "utf-8")
        elif language == "yaml" and "transforms:" in code:
            pipelines.loads(code)
        elif language == "python":
            blank_lines = "\n" * text.count("\n", 0, block.start(2))  # for a traceback's numbers
            exec(compile(blank_lines + code, str(page), "exec"), names)
        elif language == "console":
            for line, shown in _COMMAND.findall(code):
                _run_command(line, shown)


if __name__ == "__main__":
    sys.path[0] = str(Path.cwd())
    _run_blocks(Path(sys.argv[1]))
