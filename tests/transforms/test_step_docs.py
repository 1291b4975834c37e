"""The pages about steps keep up with the steps."""

import re

import draw_gallery
import pytest
import write_reference
from step_examples import STEPS

MIGRATION = write_reference.PAGE.with_name("migration.md").read_text("utf-8")


def test_the_reference_is_current():
    written = write_reference.PAGE.read_text("utf-8")
    assert written == write_reference.reference(), "Run python docs/write_reference.py."


def test_the_gallery_is_current():
    written = draw_gallery.PAGE.read_text("utf-8")
    assert written == draw_gallery.gallery(), "Run python docs/draw_gallery.py."


def test_migration_leads_to_steps_that_exist():
    assert set(re.findall(r"`([A-Z]\w+)[`(]", MIGRATION)) - {"Sample"} <= set(STEPS)


def test_migration_names_what_torchvision_has():
    v2 = pytest.importorskip("torchvision.transforms.v2")
    section = MIGRATION.split("\n## ")[2]
    kept = re.search(r"These keep their names: (.*?)\.", section, re.DOTALL)[1]
    rows = re.findall(r"^\| (\w[^|]*)", section, re.MULTILINE)[1:]
    names = set(re.findall(r"\w+", " ".join([kept, *rows]))) - {"and", "or"}
    assert not [
        name for name in names if not hasattr(v2, name) and not hasattr(v2.functional, name)
    ]
