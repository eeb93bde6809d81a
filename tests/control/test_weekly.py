import numpy as np
import pandas as pd
import pytest

import netsway as ns
from netsway.simulation.cases import control_case

NET, START = control_case(8, 3), np.random.default_rng(3).random(8)
TOTALS = {"goal": 1, "budget": 1.2, "cap": 0.2, "campaigns": 3, "gap": 2}


def record(spends, samples, times=None):
    """Return a sample each unit of time, with the spends {time: u} applied."""
    spend, rows = np.zeros((samples, 8)), [START]
    for time, u in spends.items():
        spend[time] = u
    for u in spend[:-1]:
        rows.append(NET.forecast(rows[-1] + u * (1 - rows[-1]), 1).to_numpy())
    return ns.Observations(np.array(rows), spend=spend, times=times)


@pytest.mark.parametrize("lag", [1, 2, 3])
def test_repeating_one_call_carries_out_the_whole_plan(lag):
    """A lag of 1 asks with the spend at the latest time, 2 between campaigns, 3 on the day."""
    first = ns.next_campaign(record({}, 2), NET, **TOTALS)
    spends = {1: first.spend.to_numpy()}
    for done in (1, 2):
        now = ns.next_campaign(record(spends, max(spends) + lag), NET, **TOTALS)
        assert (now.done, now.when, now.campaigns_left) == (done, 1 + 2 * done, 3 - done)
        assert now.left == pytest.approx(1.2 - np.sum(list(spends.values())))
        assert now.plan.cost == pytest.approx(first.plan.cost)
        spends[now.when] = now.spend.to_numpy()
    over = ns.next_campaign(record(spends, 7), NET, **TOTALS)
    assert over.plan is None
    assert "All the campaigns are done" in repr(over)


@pytest.mark.parametrize(("u", "message"), [(0.2, "overspent by 0.4"), (0.15, "used up")])
def test_no_plan_without_money(u, message):
    now = ns.next_campaign(record({0: u}, 3), NET, **TOTALS)
    assert now.plan is None
    assert message in now.summary()


def test_past_contacts_count_against_the_limits_of_people_and_groups():
    data = record({0: 0.2 * (np.arange(8) < 4)}, 3)
    now = ns.next_campaign(data, NET, per_person=1, **TOTALS)
    assert not now.plan.spend[:4].to_numpy().any()
    now = ns.next_campaign(data, NET, groups=np.arange(8) // 4, group_budgets={0: 0.8}, **TOTALS)
    assert not now.plan.spend[:4].to_numpy().any()


def test_a_calendar_skips_the_dates_that_have_passed():
    data = record({}, 4, pd.date_range("2030-01-01", periods=4))
    dates = ["2030-01-02", "2030-01-06", "2030-01-09"]
    now = ns.next_campaign(data, NET.replace(unit="day"), goal=1, budget=1, cap=0.2, dates=dates)
    assert now.dates == tuple(pd.to_datetime(dates[1:]))
    later = NET.forecast(data.latest(), 2)
    assert now.plan.cost == pytest.approx(
        ns.plan(NET, later, goal=1, budget=1, cap=0.2, gap=[3]).cost
    )


@pytest.mark.parametrize(
    "limits",
    [
        {"budget": 0.8},
        {"budget": 0.8, "per_campaign": [1, 0.1, 1]},
        {"budget": 1.6, "groups": np.arange(8) // 2},
        {"contacts": 2, "per_person": (np.arange(8) < 2) * 1},
    ],
)
def test_campaigns_that_are_best_left_empty_do_not_put_off_the_end(limits):
    """Nudges fade, so the last moment is always the best."""
    net = NET.replace(ties=NET.ties * 0, anchor=0.5, view=START)
    task = {"goal": 1, "cap": 0.2, "campaigns": 3, "gap": 1, "horizon": 0, **limits}
    task["objective"] = "final"
    first = ns.next_campaign(record({}, 2), net, **task)
    assert not first.spend.any() and [note.kind for note in first.notes] == ["empty-campaign"]
    now = ns.next_campaign(record({1: 0.2 * np.eye(8)[0]}, 3), net, **task)
    assert (now.done, now.when) == (1, 2)
    assert 0 < now.spend.max() <= 0.2 and now.plan.shares[0].astype(bool).sum() == 1
    assert [note.kind for note in now.notes] == ["brought-forward"]
    assert now.spend.sum() <= limits.get("per_campaign", [1, 1])[1] + 1e-9


def test_the_objective_stays_that_of_all_the_campaigns():
    net = NET.replace(anchor=0.15)
    now = ns.next_campaign(record({0: 0.01, 2: 0.01}, 5), net, **TOTALS)
    assert now.plan.objective == "average"


def test_the_real_effect_of_contacts_stands_beside_the_cap():
    now = ns.next_campaign(record({0: 0.1}, 3), NET.replace(response=(0.5, 0.4, 0.6)), **TOTALS)
    assert now.moved == pytest.approx((0.1, 0.08, 0.12))
    assert "0.1 of the way" in now.summary()
    assert "cap of 0.2" in now.summary()


def test_a_response_that_could_be_anything_is_not_quoted():
    unsure = NET.replace(response=(0.0, -1e6, 1e6))
    said = ns.next_campaign(ns.simulate(NET, 3), unsure, **TOTALS).summary()
    assert "cannot yet tell how far" in said and "really moved" not in said
