"""Kernels get stand-ins for a few functions, which must act as Python's and NumPy's do."""

import numpy as np
import pytest

from netsway.runtime.jit import exact_kernel


def mixture(count, level):
    larger = max
    grid = np.zeros((count, 3 if count else 1), np.int32)
    line, named = np.empty(count, float), np.zeros(count, dtype=np.uint8)
    line[:] = larger(count, level)
    return grid, line, named, np.zeros(2), min(level, 1), min(1, level), larger(1, count, 3)


compiled = exact_kernel(mixture)


@pytest.mark.parametrize(("count", "level"), [(2, 2.5), (4, np.nan), (0, -1.0)])
def test_stand_ins_give_what_python_gives(count, level):
    ours, plain = compiled(count, level), mixture(count, level)
    np.testing.assert_equal(ours, plain)
    assert [array.dtype for array in ours[:4]] == [array.dtype for array in plain[:4]]


def test_a_negative_size_is_still_refused():
    with pytest.raises(ValueError, match="negative dimensions"):
        compiled(-1, 0.0)
