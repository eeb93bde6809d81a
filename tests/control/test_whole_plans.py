import numpy as np
import pytest

import netsway as ns
from benchmarks.planning_reference import budget_kinds, every_plan, small_network
from netsway.control.allowance import Allowance
from netsway.control.whole_plans import whole_plans


@pytest.mark.parametrize("seed", range(30))
def test_the_list_holds_each_allowed_plan_once(seed):
    rng = np.random.default_rng(seed)
    price, total = rng.choice([0, 0.1, 0.2, 0.7], 4), rng.choice([0, 0.3, 1, 9])
    per_campaign, per_unit = rng.choice([0, 0.3, 0.8, np.inf], 3), rng.choice([0, 1, 1.5, 3], 4)
    plans = every_plan(3, 4)
    outlay = plans @ price
    allowed = plans[
        (outlay.sum(axis=1) <= total + 1e-12)
        & (outlay <= per_campaign + 1e-12).all(axis=1)
        & (plans.sum(axis=1) <= per_unit).all(axis=1)
    ]
    allowance = Allowance(price, total, per_campaign, per_unit)
    assert sorted(whole_plans(allowance, len(plans)).tolist()) == allowed.tolist()
    assert whole_plans(allowance, len(allowed) - 1) is None


def test_contacts_that_pay_off_only_together_are_found():
    net = small_network(4, 366767, anchored=True)
    opinions = np.random.default_rng([366767, 1]).random(4)
    best = ns.plan(net, opinions, goal=1, budget=4, cap=1, campaigns=3, gap=1, horizon=2)
    assert best.cost == pytest.approx(0.05704155, abs=1e-8)
    assert best.shares.tolist() == [[0] * 4, [0] * 4, [1] * 4]


@pytest.mark.parametrize(
    ("seed", "dynamics"),
    [
        (41, "consensus"),  # A cap of 1.
        (22, "consensus"),  # A limit per person.
        (38, "consensus"),  # A limit per campaign.
        (36, "degroot"),  # A plain budget, and uneven dates.
        (11, "logistic"),  # A goal between the opinions.
        (41, "logistic"),
    ],
)
def test_problems_with_local_optima_match_exhaustive_search(seed, dynamics):
    for name, _, achieved, least in budget_kinds(seed, dynamics):
        assert achieved <= least + 1e-4, name
