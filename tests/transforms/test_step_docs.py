"""The pages about steps keep up with the steps."""

import re

import draw_gallery
import write_migration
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


def test_the_migration_tables_are_current():
    assert write_migration.migration() == MIGRATION, "Run python docs/write_migration.py."
    assert all(name in MIGRATION for table in write_migration.TABLES.values() for name in table)
