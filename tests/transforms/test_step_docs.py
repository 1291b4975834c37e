"""The page of other libraries' names keeps up with the steps."""

import re

from reference_writers import migration
from step_examples import STEPS

MIGRATION = migration.PAGE.read_text("utf-8")


def test_migration_leads_to_steps_that_exist():
    named = set(re.findall(r"`([A-Z]\w+)[`(]", MIGRATION))
    assert named - {"Sample", "HabitWarning"} <= set(STEPS)


def test_migration_has_every_step_that_is_translated():
    assert all(name in MIGRATION for table in migration.TABLES.values() for name in table)
