from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import expm
from scipy.sparse import diags_array

import netsway as ns
from netsway.control.simulated import SimulatedSystem
from netsway.control.steer import learn
from netsway.control.water_filling import water_fill
from netsway.simulation.cases import control_case, voter_case
from netsway.studies.control_trials import PAPER, Setting, Trial, default_method

NET = control_case(8, seed=3, equal=False).replace(period=0.5)
TIES = NET.ties.toarray()
GENERATOR = TIES - np.diag(TIES.sum(axis=1))
START = np.random.default_rng(0).permutation(np.linspace(0, 1, 8))
TASK = {"goal": 1, "budget": 1.6, "cap": 0.2, "campaigns": 4, "gap": 2}
ORIGIN = pd.Timestamp("2024-03-04")


class World:
    """A user's own system. `report(times, samples, start)` shapes what `observe` returns."""

    def __init__(self, report=lambda t, x, s: x, starts="never", offsets=(0.5, 1, 1.5, 2)):
        self.report, self.starts, self.offsets = report, starts, offsets
        self.x, self.now, self.spends, self.seen = START, 0.0, [], {}

    def observe(self, duration):
        with_start = self.starts == "always" or (self.starts == "first" and not self.now)
        offsets = np.array([0.0] * with_start + list(self.offsets))
        samples = np.array([expm(GENERATOR * offset) @ self.x for offset in offsets])
        kept = (offsets > 0) | (self.now == 0)
        self.seen |= dict(zip(self.now + offsets[kept], samples[kept], strict=True))
        self.x, self.now = expm(GENERATOR * 2) @ self.x, self.now + 2
        return self.report(offsets, samples, self.now - 2)

    def act(self, spend):
        self.spends.append(np.asarray(spend))
        self.x = self.x + self.spends[-1] * (1 - self.x)

    @property
    def cost(self):
        return 1 - expm(GENERATOR * 1e4)[0] @ self.x


def oracle(data):
    return NET


def optimum():
    return ns.plan(NET, expm(GENERATOR * 2) @ START, **TASK).cost


TIMED = {
    "frame on a running clock": lambda t, x, s: pd.DataFrame(x, s + t),
    "frame on a restarting clock": lambda t, x, s: pd.DataFrame(x, t),
    "pair": lambda t, x, s: (s + t, x),
    "Observations": lambda t, x, s: ns.Observations(x, times=s + t),
    "time column": lambda t, x, s: pd.DataFrame(x).assign(time=s + t),
}
REPORTS = TIMED | {
    "array": lambda t, x, s: x,
    "lists": lambda t, x, s: x.tolist(),
    "bare frame": lambda t, x, s: pd.DataFrame(x),
    "bare Observations": lambda t, x, s: ns.Observations(x),
    "Observations with a period": lambda t, x, s: ns.Observations(x, period=0.5),
    "frame on a late clock": lambda t, x, s: pd.DataFrame(x, 100 + s + t),
    "dates": lambda t, x, s: pd.DataFrame(x, ORIGIN + pd.to_timedelta(s + t, "D")),
    "shuffled columns": lambda t, x, s: pd.DataFrame(x, s + t).iloc[:, :: -1 if s else 1],
}


def assert_faithful(result, world):
    data, times = result.observations, sorted(world.seen)
    assert data.times == pytest.approx(times)
    assert data.values == pytest.approx(np.array([world.seen[time] for time in times]))
    made = np.array(world.spends)
    assert result.spend.to_numpy() == pytest.approx(made.T)
    recorded = data.spend.set_axis(np.round(data.spend.index, 9)).reindex(
        [2, 4, 6, 8], fill_value=0
    )
    assert recorded.to_numpy() == pytest.approx(made)


@pytest.mark.parametrize("starts", ["never", "first", "always"])
@pytest.mark.parametrize("form", REPORTS)
def test_every_form_of_observation_gives_the_true_series(form, starts):
    world = World(REPORTS[form], starts)
    assert_faithful(ns.steer(world, **TASK, learner=oracle, planner=water_fill), world)


@pytest.mark.parametrize("starts", ["never", "first", "always"])
@pytest.mark.parametrize("form", TIMED)
def test_samples_may_be_uneven_and_end_before_the_campaign(form, starts):
    world = World(TIMED[form], starts, offsets=(0.2, 0.9, 1.3))
    result = ns.steer(world, **TASK, learner=oracle)
    assert_faithful(result, world)
    assert world.cost == pytest.approx(optimum(), abs=1e-3)
    assert result.cost == pytest.approx(world.cost)


@pytest.mark.parametrize("timed", [True, False])
def test_a_system_may_return_its_whole_history(timed):
    def history(*_):
        frame = pd.DataFrame(world.seen).T.sort_index()
        return frame if timed else frame.to_numpy()

    world = World(history, "first")
    assert_faithful(ns.steer(world, **TASK, learner=oracle, planner=water_fill), world)


@pytest.mark.parametrize("report", [lambda t, x, s: x[0], lambda t, x, s: pd.Series(x[0])])
def test_a_single_sample_is_the_end_of_the_gap(report):
    world = World(report, offsets=(2,))
    assert_faithful(ns.steer(world, **TASK, learner=oracle), world)


def test_the_planner_gets_what_is_left_and_a_price_counts():
    asked = []

    def planner(net, opinions, **task):
        asked.append((task["budget"], task["campaigns"]))
        return ns.plan(net, opinions, price=2, per_campaign=0.4, **task)

    result = ns.steer(NET, start=START, **TASK, learner=oracle, planner=planner)
    assert np.array(asked) == pytest.approx(np.array([(1.6, 4), (1.2, 3), (0.8, 2), (0.4, 1)]))
    assert result.spend.sum().tolist() == pytest.approx([0.2] * 4)


def test_the_default_loop_nearly_matches_the_known_graph_and_says_how_sure_it_is():
    world = World(starts="first")
    result = ns.steer(world, **TASK, dynamics="consensus", rate=1)
    assert world.cost < optimum() + 0.02
    costs = result.costs
    assert (costs["low"] <= costs["cost"]).all() and (costs["cost"] <= costs["high"]).all()
    assert costs["low"].iloc[0] < costs["high"].iloc[0]
    assert result.cost == pytest.approx(world.cost, abs=0.03)
    assert f"{len(result.unresolved)} of 8 agents unresolved" in repr(result)


@pytest.mark.parametrize("graph", [29, 101])
def test_a_leader_whose_one_listener_is_unresolved_is_not_passed_over(graph):
    trial = Trial(PAPER, 5, graph)
    leader = trial.influence.argmax()
    assert trial.net.attention[leader] == 0 and trial.net.ties[:, [leader]].nnz == 1
    data = ns.Observations(SimulatedSystem(trial.net, trial.start, goal=1).observe(2))
    net = learn(data, dynamics="consensus", rate=1)
    assert len(net.unresolved)
    assert ns.plan(net, data, goal=1, budget=3, cap=0.2, campaigns=5, gap=2).spend[0][leader] > 0


def test_noisy_answers_teach_a_shared_rate_and_the_budget_waits_for_it():
    trial = Trial(Setting(noise=0.05, clock=4), 0, 0)
    rounds, _ = trial.steer(default_method(trial.setting, told=False))
    first, last = rounds[0], rounds[-1].network
    assert first.network.anchor.any() and first.spent <= 3 / 5 + 1e-9
    assert "one_rate" in [note.kind for note in last.notes]
    assert np.median(last.attention) == pytest.approx(1 / 4, rel=0.35)


def test_listeners_whose_rates_differ_widely_share_none():
    net = control_case(15, 0)
    net = net.replace(ties=diags_array(np.geomspace(0.2, 3, 15)) @ net.ties)
    system = SimulatedSystem(net, goal=1, period=0.5, noise=0.002)
    models = ns.steer(system, goal=1, budget=2, cap=0.2, campaigns=3, gap=2).network.models
    shared = models[models["model"].str.contains("one rate")]
    assert len(shared) == 1 and not shared["chosen"].any()


def test_algorithm_2_runs_on_the_public_functions():
    world = World(starts="first")
    learner = partial(ns.infer, method="glo", rate=1)
    ns.steer(world, **TASK, learner=learner, planner=partial(ns.plan, method="water-filling"))
    idle = 1 - expm(GENERATOR * 1e4)[0] @ START
    assert optimum() - 1e-3 < world.cost < idle - 0.05


def test_the_simulator_is_exact_at_uneven_times_and_its_noise_is_only_in_the_record():
    exact, noisy = (SimulatedSystem(NET, START, goal=1, jitter=1, noise=sd) for sd in (0, 0.1))
    seen = exact.observe(50)
    assert np.ptp(np.diff(seen.index)) > 0.3
    assert seen.to_numpy() == pytest.approx(
        np.array([expm(GENERATOR * t) @ START for t in seen.index])
    )
    assert np.std((noisy.observe(50) - seen).to_numpy()) == pytest.approx(0.1, rel=0.15)
    assert noisy.opinions.tolist() == pytest.approx(exact.opinions.tolist())


def test_a_yes_or_no_system_is_converted_by_chance():
    net = voter_case(2000)
    system = SimulatedSystem(net, np.zeros(2000), goal=1)
    system.act(0.3)
    assert system.opinions.mean() == pytest.approx(0.3, abs=0.04)
    small = voter_case(10)
    assert ns.steer(small, **TASK, learner=lambda _: small).observations.binary


@pytest.mark.parametrize(
    "wrong",
    [
        {"gap": np.inf},
        {"gap": 0},
        {"cap": 2},
        {"budget": -1},
        {"goal": "up"},
        {"campaigns": 0},
        {"rate": 1},
        {"start": START},
        {"planner": "search"},
    ],
)
def test_a_bad_task_is_refused_before_any_time_passes(wrong):
    world = World()
    with pytest.raises(ns.NetswayError, match=next(iter(wrong))):
        ns.steer(world, **TASK | wrong, learner=oracle)
    assert world.now == 0


@pytest.mark.parametrize(
    ("report", "parts", "message"),
    [
        (lambda t, x, s: None, {}, "returned None"),
        (lambda t, x, s: [["a", "b"]], {}, "other than numbers"),
        (lambda t, x, s: x, {"learner": lambda data: TIES}, "must return a Network"),
        (lambda t, x, s: x, {"planner": lambda *_, **__: np.full(8, 0.3)}, "from 0 to cap"),
        (lambda t, x, s: x, {"planner": lambda *_, **__: np.zeros((4, 8))}, "row for each agent"),
    ],
)
def test_a_faulty_part_is_named_and_nothing_is_spent(report, parts, message):
    world = World(report)
    with pytest.raises(ns.NetswayError, match=message):
        ns.steer(world, **TASK, **{"learner": oracle} | parts)
    assert not world.spends


@pytest.mark.parametrize("report", [lambda t, x, s: x[0], lambda t, x, s: dict(enumerate(x[0]))])
def test_the_default_learner_copes_with_one_sample_a_gap(report):
    world = World(report, offsets=(2,))
    result = ns.steer(world, **TASK)
    assert len(result.observations.times) == 4
    assert np.sum(world.spends) == pytest.approx(TASK["budget"])


def test_prices_and_a_horizon_reach_the_default_planner():
    world = World()
    result = ns.steer(world, **TASK, learner=lambda data: NET, price=2, horizon=0)
    assert 2 * np.sum(world.spends) == pytest.approx(TASK["budget"])
    assert result.cost == pytest.approx(1 - world.x.mean())
    with pytest.raises(ns.NetswayError, match="default planner"):
        ns.steer(World(), **TASK, planner=ns.plan, price=2)


def test_caps_may_be_given_by_group():
    task = TASK | {"campaigns": 1, "cap": {"north": 0.2, "south": 0.0}}
    spend = ns.steer(NET, **task, groups=["north"] * 4 + ["south"] * 4).spend[0]
    assert spend.tolist() == pytest.approx([0.2] * 4 + [0] * 4)
