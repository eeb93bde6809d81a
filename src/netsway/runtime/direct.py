"""Write a kernel's calls of np.zeros, np.empty, min and max straight into its code.

numba implements each in Python, and compiles that anew for every type of argument. For a first fit
that makes 70 functions. The kernels keep the usual names, and the code of others is not touched.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils, ir
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions, get_definition, guard
from numba.core.typed_passes import NopythonRewrites
from numba.core.typing.npydecl import parse_dtype, parse_shape
from numba.core.untyped_passes import InlineClosureLikes, IRProcessing
from numba.cpython.builtins import do_minmax
from numba.extending import lower_builtin, type_callable


def _allocator(zeroed: bool) -> Callable[..., None]:
    def allocate() -> None:
        """Only a name, for which numba is given a type and code."""

    @type_callable(allocate)
    def typed(context: Any) -> Any:
        def result(shape: Any, dtype: Any = None) -> Any:
            usual = dtype is None or getattr(dtype, "typing_key", None) is float
            kind, axes = types.float64 if usual else parse_dtype(dtype), parse_shape(shape)
            return None if kind is None or axes is None else types.Array(kind, axes, "C")

        return result

    @lower_builtin(allocate, types.VarArg(types.Any))
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        from numba.np.arrayobj import _empty_nd_impl, _parse_empty_args

        kind, shape = _parse_empty_args(context, builder, signature, arguments)
        array = _empty_nd_impl(context, builder, kind, shape)
        if zeroed:
            cgutils.memset(builder, array.data, builder.mul(array.itemsize, array.nitems), 0)
        return array._getvalue()

    return allocate


def _extreme(beats: Callable[[Any, Any], bool]) -> Callable[..., None]:
    def choose() -> None:
        """Only a name, for which numba is given a type and code."""

    @type_callable(choose)
    def typed(context: Any) -> Any:
        return lambda one, other: context.unify_types(one, other)

    @lower_builtin(choose, types.Any, types.Any)
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return do_minmax(context, builder, signature.args, arguments, beats)

    return choose


# Each function's stand-in, and the numbers of arguments that it takes.
_STAND_INS = (
    (np.zeros, _allocator(zeroed=True), (1, 2)),
    (np.empty, _allocator(zeroed=False), (1, 2)),
    (min, _extreme(operator.lt), (2,)),
    (max, _extreme(operator.gt), (2,)),
)


@register_pass(mutates_CFG=False, analysis_only=False)
class _CallStandIns(FunctionPass):
    _name = "netsway_stand_ins"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for call in list(block.find_exprs("call")):
                if found := _stand_in(state.func_ir, call):
                    call.func = block.scope.redefine("$stand_in", call.loc)
                    name = ir.Global(found.__name__, found, call.loc)
                    block.prepend(ir.Assign(name, call.func, call.loc))
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        return True


def _stand_in(function: Any, call: Any) -> Callable[..., None] | None:
    callee = guard(get_definition, function, call.func)
    if isinstance(callee, ir.Expr) and callee.op == "getattr":
        owner = guard(get_definition, function, callee.value)
        of_numpy = isinstance(owner, ir.Global) and owner.value is np
        called = getattr(np, callee.attr, None) if of_numpy else None
    else:
        called = callee.value if isinstance(callee, ir.Global) else None
    for original, stand_in, counts in _STAND_INS:
        if called is original and len(call.args) in counts and not (call.kws or call.vararg):
            return stand_in
    return None


# They serve closures, comprehensions and array expressions, for which kernels have loops.
_UNUSED = InlineClosureLikes, NopythonRewrites


class DirectCalls(Compiler):
    def define_pipelines(self) -> Any:
        (passes,) = super().define_pipelines()
        passes.add_pass_after(_CallStandIns, IRProcessing)
        passes.passes[:] = [step for step in passes.passes if step[0] not in _UNUSED]
        passes.finalize()
        return [passes]
