"""Compile a part of a kernel no further than to LLVM's own code, which its caller then links.

numba optimises each function, and emits machine code for it, and does both again in every caller.
For functions that only kernels call, that is half of the time to compile.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary

from netsway.runtime.direct import DirectCalls


class _Unoptimised(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        self._linkable = self._final_module.clone()
        for module, linkage in (
            (self._linkable, "linkonce_odr"),  # The caller drops what it has inlined.
            (self._final_module, "available_externally"),  # No machine code is emitted.
        ):
            for function in module.functions:
                if not function.is_declaration:
                    function.linkage = linkage

    def _get_module_for_linking(self) -> Any:
        self._ensure_finalized()
        return self._linkable


class LinkOnly(DirectCalls):
    def compile_extra(self, func: Any) -> Any:
        self.state.library = _Unoptimised(self.state.targetctx.codegen(), func.__qualname__)
        return super().compile_extra(func)
