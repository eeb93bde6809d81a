import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

from netsway.control.allowance import Allowance


@pytest.mark.parametrize("seed", range(12))
def test_filling_matches_linear_programming(seed):
    rng = np.random.default_rng(seed)
    units = 3000 if seed % 3 == 0 else 12
    price = rng.choice([0.1, 0.5, 2.0], units) * (rng.random(units) < 0.99)
    per_campaign = rng.uniform(0, 3, 3) if seed % 2 else np.full(3, 100.0)
    per_unit = rng.uniform(0, 2, units) if seed % 4 > 1 else np.full(units, 3.0)
    allowance, gains = Allowance(price, 4.0, per_campaign, per_unit), rng.normal(size=(3, units))
    rows = sparse.vstack(
        [
            np.tile(price, (1, 3)),
            sparse.kron(sparse.eye(3), price[None]),
            sparse.kron(np.ones((1, 3)), sparse.eye(units)),
        ]
    )
    limits = np.r_[4, per_campaign, per_unit]
    most = -linprog(-gains.ravel(), rows, limits, bounds=(0, 1)).fun
    shares, ceiling = allowance.best(gains)
    assert np.all(rows @ shares.ravel() <= limits + 1e-9)
    assert ceiling >= most - 1e-7
    assert allowance.crossed or np.vdot(shares, gains) == pytest.approx(most)
