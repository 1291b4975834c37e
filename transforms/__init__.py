"""Image transforms for arrays: each step draws its parameters and states a plan, which kernels run.

Arrays are (height, width, channels), sizes are (width, height), angles are counter-clockwise
degrees, and pixel i spans [i, i + 1).
"""

# ruff: noqa: F403
# A family's file lists its public steps in `__all__`, so a new step touches only that file.

from . import functional as functional
from .authoring import *
from .batch_plan import BatchPlan as BatchPlan
from .declare.habits import missing_name as _missing_name
from .errors import HabitWarning as HabitWarning
from .errors import SpecError as SpecError
from .errors import TransformError as TransformError
from .labels.collate import collate as collate
from .labels.sample import Sample as Sample
from .record import Record as Record
from .record import Traced as Traced
from .steps.choices import *
from .steps.colour import *
from .steps.compose import *
from .steps.crops import *
from .steps.damage import *
from .steps.distortions import *
from .steps.erasing import *
from .steps.filters import *
from .steps.mixing import *
from .steps.objects import *
from .steps.pads import *
from .steps.policies import *
from .steps.processors import *
from .steps.resizes import *
from .steps.tone import *
from .steps.turns import *
from .steps.values import *
from .steps.views import *
from .steps.warps import *
from .stitching import stitch as stitch

__getattr__ = _missing_name
