"""The example trains, and shows what it says."""

import re
import subprocess
import sys
from pathlib import Path

import pytest


def test_augmentation_helps_on_shifted_digits():
    pytest.importorskip("torch")
    pytest.importorskip("sklearn")
    script = Path(__file__).parents[2] / "examples" / "train_digits.py"
    printed = subprocess.check_output([sys.executable, script, "--epochs", "6"], text=True)
    centred, shifted, _, augmented = map(float, re.findall(r"([\d.]+)%", printed))
    assert centred > 90 and augmented > shifted + 15
