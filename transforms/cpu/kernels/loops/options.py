"""How Numba compiles the loops."""

from typing import Any

from numba.core.compiler import CompilerBase, DefaultPassBuilder

_UNUSED = {"InlineClosureLikes", "InlineOverloads", "NopythonRewrites"}
"""These passes serve closures and whole-array expressions, which the loops do not have."""


class _Compiler(CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        manager = DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.passes = [each for each in manager.passes if each[0].__name__ not in _UNUSED]
        manager.finalize()
        return [manager]


OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "pipeline_class": _Compiler}
