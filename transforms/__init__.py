"""Image transforms for arrays: each step draws its parameters and states a plan, which kernels run.

Arrays are (height, width, channels), sizes are (width, height), angles are counter-clockwise
degrees, and pixel i spans [i, i + 1).
"""

# ruff: noqa: F403
# A family's file lists its public steps in `__all__`, so a new step touches only that file.

from . import functional as functional
from .authoring import *
from .compose import Compose as Compose
from .errors import SpecError as SpecError
from .errors import TransformError as TransformError
from .errors import suggest as suggest
from .kernels.compiling import on_compile as on_compile
from .kernels.memory import empty as empty
from .kernels.threads import cpu_count as cpu_count
from .kernels.threads import opencv as opencv
from .labels import Sample as Sample
from .labels import collate as collate
from .record import Record as Record
from .record import Traced as Traced
from .spec import from_spec as from_spec
from .spec import to_spec as to_spec
from .steps.choices import *
from .steps.colour import *
from .steps.crops import *
from .steps.damage import *
from .steps.distortions import *
from .steps.erasing import *
from .steps.filters import *
from .steps.mixing import *
from .steps.objects import *
from .steps.pads import *
from .steps.policies import *
from .steps.resizes import *
from .steps.tone import *
from .steps.turns import *
from .steps.values import *
from .steps.warps import *
