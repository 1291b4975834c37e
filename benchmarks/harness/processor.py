"""Hold every side to AVX2 on a processor that has more, to see what most laptops would show."""

import os
import sys
from importlib import import_module

_AFTER_AVX2 = ("avx512", "avx10", "avxvnni", "avxifma", "avxneconvert", "amx", "evex", "gfni")
_UP_TO_AVX2 = ("serial", "westmere", "goldmont", "haswell")
_LIMITS = {
    "NUMBA_CPU_NAME": "znver3",
    "ATEN_CPU_CAPABILITY": "avx2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENCV_CPU_DISABLE": "AVX512-SKX,AVX512-ICL",
    "OPENCV_IPP": "avx2",
}


def is_held_to_avx2() -> bool:
    return _LIMITS.items() <= os.environ.items()


def hold_peer_kernels() -> None:
    """Albumentations' tables and sums come from libraries that read no limit from outside."""
    if not is_held_to_avx2():
        return
    if tables := sys.modules.get("stringzilla"):
        tables.reset_capabilities([name for name in tables.__capabilities__ if name in _UP_TO_AVX2])
    for sums in filter(None, map(sys.modules.get, ("numkong", "simsimd"))):
        for name, is_used in sums.get_capabilities().items():
            if is_used and name not in _UP_TO_AVX2:
                sums.disable_capability(name)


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
