"""The examples train, and show what they say."""

import re
import subprocess
import sys
from pathlib import Path

import pytest


def scores(name, epochs, *needs):
    for module in ("torch", *needs):
        pytest.importorskip(module)
    script = Path(__file__).parents[2] / "examples" / f"train_{name}.py"
    command = [sys.executable, "-X", "utf8", script, "--epochs", str(epochs)]
    printed = subprocess.check_output(command, encoding="utf-8")
    return [float(score) for score in re.findall(r"(\d+\.\d)%", printed)]


def test_augmentation_helps_on_shifted_digits():
    centred, shifted, _, augmented = scores("digits", 6, "sklearn")
    assert centred > 90 and augmented > shifted + 15


def test_the_classifier_learns_under_lightning():
    assert scores("classifier", 8, "lightning", "sklearn")[-1] > 85


def test_the_detector_finds_the_objects():
    before, after = scores("detector", 100, "torchvision")
    assert before < 10 and after > 75


def test_pairs_of_views_teach_features():
    before, after = scores("contrastive", 8, "sklearn")
    assert before < 50 and after > 75
