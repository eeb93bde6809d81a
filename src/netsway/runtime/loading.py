"""Load a cached kernel with LLVM's linker alone.

numba would also compile its reference counting, parse the kernel's bitcode, and import the modules
that implement NumPy's functions. Only compiling needs those, and together they take 35 MB.
"""

from functools import cache, partial
from typing import Any

from llvmlite.binding import add_symbol, parse_assembly, parse_bitcode
from numba.core.caching import CompileResultCacheImpl
from numba.core.runtime import _nrt_python


class MachineCode(CompileResultCacheImpl):
    def reduce(self, cres: Any) -> Any:
        """Leave out the environments of numba's own functions, unless they hold a constant."""
        *parts, environments = super().reduce(cres)
        needed = [
            environment
            for environment in environments
            if environment.consts or not environment.globals["__name__"].startswith("numba.")
        ]
        return *parts, needed

    def rebuild(self, target_context: Any, payload: Any) -> Any:
        """Keep the bitcode unparsed until a caller is compiled, which links it."""
        (name, kind, (code, bitcode)), function, *rest = payload
        _link_runtime()
        target_context.codegen()._engine._defined_symbols.add(function.llvm_cpython_wrapper_name)
        bare = name, kind, (code, _no_bitcode())
        result = super().rebuild(target_context, (bare, function, *rest))
        result.library._get_module_for_linking = cache(partial(parse_bitcode, bitcode))
        return result


@cache
def _link_runtime() -> None:
    """Tell the linker where numba's C runtime is. Each kernel holds its own copy of the rest."""
    for name, address in _nrt_python.c_helpers.items():
        add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


@cache
def _no_bitcode() -> bytes:
    return parse_assembly("").as_bitcode()
