"""What a plan promises: its gain, and what changes that."""

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from benchmarks.planning_reference import costs, small_network
from netsway.errors import Message
from netsway.model.findings import Verdict
from netsway.model.parameters import Answers

NET, OPINIONS = small_network(8, 5, "degroot", anchored=True), np.linspace(0, 0.9, 8)
AIM = {"goal": 1, "horizon": 2}
TASK = AIM | {"cap": 0.2, "contacts": 2}


@pytest.fixture(scope="module")
def inferred():
    data = ns.simulate(NET.replace(noise=0.1), 40, seed=0)
    return ns.infer(data, dynamics="degroot", check=False)


def kinds(plan):
    return [note.kind for note in plan.notes]


def drawn_gains(net, plan):
    spends = np.array([0 * plan.spend, plan.spend]).transpose(0, 2, 1)
    draws = net.draws(max(net.uncertainty.count, 32))
    return [-np.diff(costs(draw, OPINIONS, spends, 1, [2], "final", 2))[0] for draw in draws]


def test_a_given_network_has_a_gain_without_a_spread():
    best = ns.plan(NET, OPINIONS, **TASK)
    assert best.gain_low == best.gain == best.gain_high == best.cost_without - best.cost > 0
    assert f"The gain is {best.gain:.4g}." in best.summary()


def test_the_interval_of_the_gain_holds_nine_in_ten_paired_draws(inferred):
    best = ns.plan(inferred, OPINIONS, **TASK)
    gains = np.array(drawn_gains(inferred, best))
    assert 0.89 <= np.mean((best.gain_low <= gains) & (gains <= best.gain_high)) <= 0.95
    assert f"{best.gain_low:.4g} to {best.gain_high:.4g}" in best.summary()


def test_noisy_answers_widen_the_interval_by_what_is_unknown_of_the_present(inferred):
    net = inferred.replace(answers=Answers(np.full(8, 1.0)), noise=0.6)
    data = ns.simulate(net.draws(1)[0], 20)
    filtered, exact = (ns.plan(net, x, **TASK) for x in (data, net.forecast(data, 0)))
    assert filtered.gain == pytest.approx(exact.gain)
    assert filtered.gain_high - filtered.gain_low > 1.1 * (exact.gain_high - exact.gain_low)


@pytest.mark.parametrize("finding", ["absent", "unclear"])
def test_without_a_finding_only_those_contacted_count(finding):
    ties = pd.DataFrame({"source": 0, "target": range(1, 8), "weight": 0.3})
    anchor = np.r_[0.4, np.full(7, 0.1)]  # So everyone keeps 0.6 of a nudge.
    net = ns.Network.from_edges(ties, dynamics="degroot", anchor=anchor, view=0.5)
    opinions = OPINIONS[::-1] / 2
    found = ns.plan(net, opinions, **TASK)
    best = ns.plan(unsure := net.replace(verdict=Verdict(finding, "")), opinions, **TASK)
    assert found.spillover and 0 in found.table()["agent"].tolist()
    assert not best.spillover and best.table()["agent"].tolist() == [6, 7]
    assert best.gain == pytest.approx(0.2 * 0.6**2 * (2 - opinions[6:].sum()) / 8)
    assert ns.evaluate(unsure, opinions, best.spend, **AIM) == pytest.approx(best.cost)
    assert "farthest from the goal" in repr(best) and "no spill-over counted" in best.summary()


def test_the_interval_still_spans_the_spill_over_that_there_may_be(inferred):
    best = ns.plan(inferred.replace(verdict=Verdict("unclear", "")), OPINIONS, **TASK)
    assert (
        best.gain_low <= best.gain < np.quantile(drawn_gains(inferred, best), 0.9) <= best.gain_high
    )


@pytest.mark.parametrize(
    ("response", "cap", "moved"),
    [
        ((0.25, 0.2, 0.3), 0.2, 0.05),  # As recorded, and far weaker.
        ((0.25, 0.2, 0.3), 0.05, None),  # The cap was set to the measured move.
        ((0.25, 0.2, 0.3), 0.1, 0.05),  # It was lowered, but not enough.
        ((0.25, 0.2, 0.3), 0.4, 0.1),  # A contact twice as strong.
        ((1.0, 0.9, 1.1), 0.1, None),  # One half as strong, where contacts work as recorded.
        ((2.0, 1.8, 2.2), 0.2, 0.4),
        ((0.6, 0.1, 1.1), 0.2, None),
    ],
)
def test_the_promise_rests_on_what_contacts_were_seen_to_do(response, cap, moved):
    net = NET.replace(response=response, contact_size=0.2)
    best = ns.plan(net, OPINIONS, **TASK | {"cap": cap})
    assert best.gain == pytest.approx(ns.plan(NET, OPINIONS, **TASK | {"cap": moved or cap}).gain)
    assert best.spent == pytest.approx(2 * cap) and best.spend.max().item() == cap
    assert ns.evaluate(net, OPINIONS, best.spend, **AIM) == pytest.approx(best.cost)
    assert ns.trajectory(best)["distance"].iloc[-1] == pytest.approx(best.cost)
    assert ("measured-response" in kinds(best)) == (moved is not None)
    if moved is not None:
        ends = np.array([best.gain_low, best.gain_high]) / best.gain
        assert ends == pytest.approx(np.array(response[1:]) / response[0], abs=0.015)
        assert best.low < best.cost < best.high


def test_contacts_that_backfire_promise_nothing():
    best = ns.plan(NET.replace(response=(-1, -1.2, -0.8), contact_size=0.2), OPINIONS, **TASK)
    assert (best.gain, best.gain_high, best.spent) == (0, 0, 0)


@pytest.mark.parametrize("groups", [None, np.arange(8) // 2])
def test_those_who_left_are_not_contacted_and_are_named(groups):
    first = ns.plan(NET, OPINIONS, groups=groups, **TASK).spend[0].idxmax()
    net = NET.replace(left_out={first: Message("No longer answering.", "left")})
    best = ns.plan(net, OPINIONS, groups=groups, **TASK)
    assert best.spend.loc[first].sum() == 0 < best.gain
    assert best.notes[kinds(best).index("left-out")].facts["agents"] == [first]


def test_a_value_that_was_set_aside_reaches_no_plan():
    net, coded = NET.replace(set_aside=(99.0,)), np.where(np.arange(8) == 3, 99, OPINIONS)
    missing = np.where(coded == 99, np.nan, coded)
    assert ns.plan(net, coded, **TASK).cost == ns.plan(NET, missing, **TASK).cost
    with_code, without = (ns.Observations([OPINIONS, last]) for last in (coded, missing))
    assert ns.plan(net, with_code, **TASK).cost == ns.plan(NET, without, **TASK).cost


@pytest.mark.parametrize(
    ("scale", "goal", "remarked"),
    [
        (1, 1, False),
        (0.1, 1, False),
        (7, 10, False),
        (10, 100, True),
        (1, 10, True),
        (7, -50, True),
    ],
)
def test_a_goal_on_another_scale_is_remarked(scale, goal, remarked):
    for opinions in (scale * OPINIONS, ns.Observations([scale * OPINIONS] * 2)):
        best = ns.plan(NET, opinions, **TASK | {"goal": goal})
        assert ("goal-off-scale" in kinds(best)) == remarked


@pytest.mark.parametrize(
    ("tie", "inertia", "field"), [(0.02, 3, 1), (0.6, 0.5, 0), (0.3, 1.5, -0.2)]
)
@pytest.mark.parametrize("aim", [{"horizon": 30}, {"objective": "average"}])
def test_logistic_costs_match_simulated_people(tie, inertia, field, aim):
    rng, ring = np.random.default_rng(0), np.roll(np.eye(10), 1, axis=1)
    ties = tie * (ring + ring.T)
    net = ns.Network(agents=range(10), ties=ties, dynamics="logistic", field=field, inertia=inertia)
    best = ns.plan(net, np.zeros(10), goal=1, cap=0.8, contacts=3, campaigns=2, gap=30, **aim)
    for spends, cost in ((best.spend, best.cost), (0 * best.spend, best.cost_without)):
        spins, distances = -np.ones((4000, 10)), []
        for spend in spends.to_numpy().T:
            spins[rng.random(spins.shape) < spend] = 1
            for _ in range(30):
                pressure = np.tanh(field + inertia * spins + spins @ ties.T)
                spins = np.where(rng.uniform(-1, 1, spins.shape) < pressure, 1.0, -1.0)
                distances.append(np.mean(spins < 0))
        assert cost == pytest.approx(
            distances[-1] if "horizon" in aim else np.mean(distances), abs=0.02
        )
