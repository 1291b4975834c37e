"""How Numba compiles the loops. All of this only shortens the first use."""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder

_UNUSED = {"InlineClosureLikes", "InlineOverloads", "NopythonRewrites"}
"""These passes serve closures and whole-array expressions, which the loops do not have."""


class _Helper(JITCodeLibrary):  # type: ignore[misc]
    """Only loops call it, and each links in its own copy. So it needs no machine code itself."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        """Numba would store the Python environment in that machine code. No helper reads it."""
        return SimpleNamespace(create_library=self._codegen.create_library, set_env=lambda *_: None)


class _Compiler(CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        state = self.state
        if state.flags.no_cpython_wrapper:
            state.library = _Helper(state.targetctx.codegen(), state.func_id.func_qualname)
        manager = DefaultPassBuilder.define_nopython_pipeline(state)
        manager.passes = [each for each in manager.passes if each[0].__name__ not in _UNUSED]
        manager.finalize()
        return [manager]


OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "pipeline_class": _Compiler}
