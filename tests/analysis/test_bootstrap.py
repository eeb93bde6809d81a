from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.stats import ttest_1samp

import netsway as ns
from benchmarks.trust_data import triads
from netsway.inference import comparison
from netsway.inference.models import Model
from tests.cli.running import netsway


def runs(second_weight, count=20, seed=0):
    """Ana influences Bo by 0.4, and Bo influences Cy by `second_weight`."""
    ties = {"source": ["Ana", "Bo"], "target": ["Bo", "Cy"], "weight": [0.4, second_weight]}
    net = ns.Network.from_edges(pd.DataFrame(ties), dynamics="degroot", noise=0.1)
    return ns.simulate(net, 20, runs=count, seed=seed)


def resampled(data, **options):
    return ns.bootstrap(data, **{"resamples": 20, "dynamics": "degroot"} | options)


def by_tie(table):
    return table.set_index(["source", "target"])


@pytest.fixture(scope="module")
def strong():
    return resampled(runs(0.5), resamples=40)


def test_runs_that_are_alike_agree_with_the_networks_own_intervals(strong):
    ties = by_tie(strong.edges())
    assert ties.found.to_dict() == {("Ana", "Bo"): 1, ("Bo", "Cy"): 1}
    assert ties.weight.between(ties.resampled_low, ties.resampled_high).all()
    widths = (ties.resampled_high - ties.resampled_low) / (ties.high - ties.low)
    assert widths.between(0.5, 2).all()
    assert "40 resamples" in repr(strong)


def test_runs_that_differ_widen_the_interval():
    mixed = np.concatenate([runs(0.02, 10).to_numpy(), runs(0.9, 10, 1).to_numpy()])
    tie = by_tie(resampled(mixed).edges(0)).loc[1, 2]
    assert tie.resampled_high - tie.resampled_low > 1.5 * (tie.high - tie.low)


def test_few_runs_give_students_interval_for_the_mean_of_their_weights():
    weights = [0.3, 0.4, 0.5, 0.6, 0.7]
    table = np.empty((5, 200, 2))
    rng = np.random.default_rng(0)
    for run, weight in zip(table, weights, strict=True):
        run[:, 0] = rng.permutation(np.linspace(-1, 1, 200))
        run[:, 1] = lfilter([0, weight], [1, weight - 1], run[:, 0]) + rng.normal(0, 0.01, 200)
    tie = by_tie(resampled(table, resamples=60, check=False).edges()).loc[0, 1]
    low, high = ttest_1samp(weights, 0).confidence_interval(0.9)
    assert tie.resampled_high - tie.resampled_low == pytest.approx(high - low, rel=0.25)


def test_a_comparison_finds_the_tie_that_differs_whatever_the_column_order(strong):
    weak = ns.Observations(runs(0.2, seed=1).to_numpy()[:, :, ::-1], agents=["Cy", "Bo", "Ana"])
    weak = resampled(weak)
    ties = by_tie(strong.compare(weak))
    assert ties.low["Bo", "Cy"] > 0.1
    assert ties.difference["Bo", "Cy"] == pytest.approx(0.3, abs=0.1)
    assert ties.difference["Ana", "Bo"] == pytest.approx(0, abs=0.1)
    np.testing.assert_allclose(by_tie(weak.compare(strong)).high[ties.index], -ties.low)


def test_the_seed_fixes_the_answer_for_any_number_of_workers():
    one, three, reseeded = (
        resampled(runs(0.5, 6), workers=workers, seed=seed).edges()
        for workers, seed in ((1, 0), (3, 0), (1, 1))
    )
    pd.testing.assert_frame_equal(one, three, check_exact=True)
    assert (one.resampled_low - reseeded.resampled_low).abs().max() > 1e-3


def test_no_ties_give_empty_tables():
    none = resampled(np.random.default_rng(0).random((6, 30, 3)), candidates=[(0, 1)])
    assert none.edges().empty
    assert none.compare(none).empty


def test_bad_input_is_named(strong):
    with pytest.raises(ns.NetswayError, match=r"5 runs or more, and found 4.*run="):
        ns.bootstrap(runs(0.5, 4))
    with pytest.raises(ns.NetswayError, match="of each topic, and found 1"):
        ns.bootstrap(ns.Observations(runs(0.5, 6).to_numpy(), topics=list("aaaaab")))
    with pytest.raises(ns.NetswayError, match="resamples"):
        ns.bootstrap(runs(0.5), resamples=3)
    with pytest.raises(ns.NetswayError, match="these agents"):
        ns.bootstrap(runs(0.5).to_numpy(), network=strong.network)
    with pytest.raises(ns.NetswayError, match="another bootstrap"):
        strong.compare(strong.network)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"dynamics": "consensus"}, "dynamics="),
        ({"period": 7.0}, "different steps"),
        ({"agents": pd.Index(["Ana", "Di", "Ed"])}, "no pair"),
    ],
)
def test_weights_that_mean_different_things_are_not_compared(strong, change, words):
    other = replace(strong, network=strong.network.replace(**change))
    with pytest.raises(ns.NetswayError, match=words):
        strong.compare(other)


def test_the_command_compares_groups_with_the_first(tmp_path):
    arms = {"before": runs(0.2), "then": runs(0.5, seed=1)}
    table = pd.concat(data.to_frame().assign(arm=arm) for arm, data in arms.items())
    table.to_csv(path := tmp_path / "arms.csv", index=False)
    command = "infer", path, "--by", "arm", "--bootstrap", 20, "--dynamics", "degroot", "--no-check"
    result = netsway(*command, "--format", "json").json
    tie = by_tie(pd.DataFrame(result["comparison"])).loc["Bo", "Cy"]
    assert tie.group == "then"
    assert 0 < tie.low < tie.difference < tie.high
    assert "resampled_low" in result["edges"][0]
    assert netsway(*command, "--terms").status == 2


def test_b_sways_c_only_where_c_sees_b(outside_data):
    apart, linked = (
        resampled(triads(outside_data, condition)[0], resamples=40)
        for condition in ("independent", "lr")
    )
    assert by_tie(linked.compare(apart, 0)).low["B", "C"] > 0


def test_resamples_keep_the_chosen_model(monkeypatch):
    net, scored, weighed = ns.infer(data := runs(0.5)), comparison._fitted, set()

    def watched(family, model):
        weighed.add(str(model))
        return scored(family, model)

    monkeypatch.setattr(comparison, "_fitted", watched)
    ns.bootstrap(data, network=net, resamples=20)
    assert len(net.models) > 1
    assert weighed == set(net.models["model"][net.models["chosen"]])


def test_a_models_name_gives_the_model_back():
    plain = Model("degroot")
    flips = {name: not value for name, value in vars(plain).items() if isinstance(value, bool)}
    for parts in (flips, {"news": 1}, {"news": 3}, *({name: flips[name]} for name in flips)):
        assert Model.named(str(model := Model("degroot", **parts))) == model
