import numpy as np
import pytest

from netsway.information.counts import pack, pair_counts, row_counts, unpack


@pytest.mark.parametrize("m, n, bits", [(1, 1, 1), (3, 5, 64), (8, 7, 1000), (5, 11, 300_000)])
def test_pair_counts_are_the_matrix_product(m, n, bits):
    rng = np.random.default_rng(bits)
    a, b = rng.random((m, bits)) < 0.6, rng.random((n, bits)) < 0.3
    assert np.array_equal(pair_counts(pack(a), pack(b)), a.astype(int) @ b.T)
    assert np.array_equal(row_counts(pack(a)), a.sum(axis=1))
    assert np.array_equal(unpack(pack(a), bits), a)
