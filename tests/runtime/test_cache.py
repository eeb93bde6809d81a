import os

import pytest

import netsway as ns
from netsway.analysis.changes import vote_slopes
from netsway.analysis.verdict import surprises
from netsway.inference.search import sets, term_priors
from netsway.simulation.cases import voter_case

CALLEE = """
from netsway.runtime.jit import kernel
@kernel
def inner():
    return {}
"""
CALLER = """
from netsway.callee import inner
from netsway.runtime.jit import kernel
@kernel
def outer():
    return inner()
"""
CALL = "from netsway.caller import outer; print(outer(), len(outer.stats.cache_hits))"


def test_the_cache_serves_until_a_callee_in_another_file_is_edited(package_copy, run_on_copy):
    (package_copy / "caller.py").write_text(CALLER)
    for value in (1, 20):
        (package_copy / "callee.py").write_text(CALLEE.format(value))
        assert [run_on_copy(CALL), run_on_copy(CALL)] == [f"{value} 0", f"{value} 1"]


LONE = "from netsway.lone import inner; print(inner(), len(inner.stats.cache_hits))"


def test_files_that_a_power_cut_left_short_are_made_anew(package_copy, run_on_copy):
    (package_copy / "lone.py").write_text(CALLEE.format(1))
    run_on_copy(LONE)
    for pattern, size in (("*.nbc", 500), ("*.nbi", 0)):
        os.truncate(next(package_copy.rglob(pattern)), size)
        assert run_on_copy(LONE) == "1 0"
    assert run_on_copy(LONE) == "1 1"


def test_a_run_that_is_stopped_while_saving_leaves_no_old_code_in_use(package_copy, run_on_copy):
    (package_copy / "lone.py").write_text(CALLEE.format(1))
    run_on_copy(LONE)
    (package_copy / "lone.py").write_text(CALLEE.format(20))  # Bytecode goes by time and size.
    stop = "import os, numba.core.caching as numba; "
    stop += "numba.IndexDataCacheFile._save_data = lambda *_: os._exit(0); "
    assert run_on_copy(stop + LONE) == ""
    assert run_on_copy(LONE) == "20 0"


BUNDLED = """
from typing import NamedTuple
from netsway.runtime.jit import kernel
class {0}(NamedTuple):
    value: int
@kernel
def unpack(bundle):
    return bundle.value
print(unpack({0}(7)))
"""


def test_a_cache_that_names_a_class_which_is_gone_is_passed_over(package_copy, run_on_copy):
    for name in ("Old", "New"):
        (package_copy / "bundled.py").write_text(BUNDLED.format(name))
        assert run_on_copy("import netsway.bundled") == "7"


AHEAD = """
from netsway.runtime.ahead import compile_ahead, compile_later, second_process, until_waiting
from netsway.runtime.jit import kernel
@kernel
def double(x):
    return 2 * x
@kernel
def triple(x):
    return 3 * x
def rehearse():
    double(1)
def rehearse_triple():
    triple(1)
def fail():
    raise SystemExit(1)
def main(rehearsal):
    with second_process():
        compile_later(triple, rehearse_triple)
        compile_ahead(double, rehearsal, 2)
        with until_waiting():
            print("waited", double(4))
        print(double(4), len(double.stats.cache_hits), len(triple.stats.cache_misses), triple(4))
"""


@pytest.mark.parametrize(("rehearsal", "loaded"), [("rehearse", 1), ("fail", 0)])
def test_a_second_process_compiles_ahead_and_may_fail(package_copy, run_on_copy, rehearsal, loaded):
    """While it waits for `double`, the first process compiles `triple`."""
    (package_copy / "early.py").write_text(AHEAD)
    assert run_on_copy(f"from netsway.early import *; main({rehearsal})") == f"8 {loaded} 1 12"


@pytest.mark.parametrize(
    ("kernel", "rehearse"),
    [
        (sets._search_block, sets.rehearse),
        *(module.REHEARSAL for module in (term_priors, vote_slopes, surprises)),
    ],
)
def test_a_rehearsal_compiles_what_a_fit_calls(kernel, rehearse):
    assert ns.infer(ns.simulate(voter_case(8, 0), 300, seed=0).to_frame()).verdict
    compiled = list(kernel.signatures)
    rehearse()
    assert kernel.signatures == compiled


ALLOCATING = """
import sys
import numpy as np
from numba.core.runtime import rtsys
from netsway.runtime.jit import kernel
@kernel
def ones(count):
    return np.ones(count)
@kernel
def total(count):
    return ones(count)[1:].sum()
def compiler_loaded():
    return rtsys._init or "numba.np.arrayobj" in sys.modules
"""


def test_a_cached_kernel_runs_without_the_compiler_and_can_still_be_linked(
    package_copy, run_on_copy
):
    (package_copy / "allocating.py").write_text(ALLOCATING)
    first = "from netsway.allocating import *; print(ones(3).sum(), compiler_loaded())"
    assert run_on_copy(first) == "3.0 True"
    assert run_on_copy(first + "; print(total(5))").split() == ["3.0", "False", "4.0"]
