import numpy as np
import pytest

import netsway as ns
from netsway.simulation.cases import adoption_case


def test_seedings_that_share_out_their_runs_keep_their_mean_gain():
    plan = ns.plan(adoption_case(30), np.arange(30) == 0, goal=1, budget=1, cap=0.5, horizon=4)
    course = plan.problem.course
    spends = [0.5 * (np.arange(30) % 6 == k)[None] for k in range(6)]
    shared, apart = course.outcomes(spends), [course.outcome(spend) for spend in spends]
    assert (course.without - shared).mean() == pytest.approx((course.without - apart).mean(), 0.02)
    assert np.allclose(course.outcomes(spends[:1]), apart[:1], rtol=0, atol=1e-12)
    assert ns.usual_rules(plan).loc["this plan", "cost"] == plan.cost
