"""Hold every side to AVX2 on a processor that has more, to see what most laptops would show."""

import os
import sys
from importlib import import_module

_AFTER_AVX2 = ("avx512", "avx10", "avxvnni", "avxifma", "avxneconvert", "amx", "evex", "gfni")
_LIMITS = {
    "NUMBA_CPU_NAME": "znver3",
    "ATEN_CPU_CAPABILITY": "avx2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENCV_CPU_DISABLE": "AVX512-SKX,AVX512-ICL",
    "OPENCV_IPP": "avx2",
}


def is_held_to_avx2() -> bool:
    return _LIMITS.items() <= os.environ.items()


def hold_to_avx2() -> None:
    """Start this program again under the limits, since each library reads them on import."""
    if is_held_to_avx2():
        return
    features = import_module("llvmlite.binding").get_host_cpu_features()
    if not features.get("avx2"):
        raise SystemExit("This processor has no AVX2, so leave out --avx2.")
    features.update({name: False for name in features if name.startswith(_AFTER_AVX2)})
    limits = _LIMITS | {"NUMBA_CPU_FEATURES": features.flatten()}
    os.execve(sys.executable, sys.orig_argv, os.environ | limits)
