"""Compiling a function that another calls, once. Importing this imports numba.

numba optimises each callee and makes machine code of it, and then does both again inside each
caller, at every level of the calls. Here a callee stops at LLVM's intermediate code, and only the
function that Python calls goes on from there. That halves the time of compiling.
"""

from __future__ import annotations

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _CalleeLibrary(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self.codegen._data_layout

    def _optimize_final_module(self) -> None:
        self._for_callers = self._final_module.clone()
        for function in self._for_callers.functions:
            if not function.is_declaration and function.linkage.name == "external":
                function.linkage = "linkonce_odr"
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"  # LLVM makes no machine code of these.

    def _get_module_for_linking(self) -> Any:
        self._ensure_finalized()
        return self._for_callers


class _CalleeCompiler(Compiler):
    def compile_extra(self, func: Any) -> Any:
        self.state.library = _CalleeLibrary(self.state.targetctx.codegen(), func.__qualname__)
        return super().compile_extra(func)


# These steps are private to numba. A release that lacks them compiles callees in its own way.
_STEPS = ("_optimize_final_module", "_get_module_for_linking", "_ensure_finalized")
CALLEE_OPTIONS = {
    "no_cpython_wrapper": True,
    "pipeline_class": _CalleeCompiler if all(hasattr(JITCodeLibrary, s) for s in _STEPS) else None,
}
