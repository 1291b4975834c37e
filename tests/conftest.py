import importlib
import pkgutil
from contextlib import suppress

from hypothesis import settings

from gluonaug import pipelines, transforms

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

# Hypothesis draws on the constants of whichever modules are loaded. With all of them loaded, its
# examples do not depend on which tests ran before.
for package in (transforms, pipelines):
    for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        with suppress(ImportError):
            importlib.import_module(found.name)
