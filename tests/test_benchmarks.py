"""The benchmarks score fairly, admit a loss, and write only their own part of the page."""

import numpy as np
import pytest
from scipy import stats

import netsway as ns
from benchmarks import areas, commands, features, inference, page, scale
from benchmarks.__main__ import main
from benchmarks.measure import Row, Table, across, headline, judged, rarely
from benchmarks.peers import Task, contest, decisions, var
from benchmarks.peers.cases import CASES, FEWER, HALF, one_way_linear
from benchmarks.peers.contest import GRAPH_TOOL, LASSO_GRAM, OURS, PCMCI, VAR, Score
from benchmarks.peers.worker import f1, measure
from benchmarks.trials import dismiss, trials, trials_by_kind
from netsway.runtime.pool import worker_count
from netsway.simulation.cases import linear_case, voter_case


def score(*f1, seconds=1.0):
    return Score(f1, (seconds,), 1, False, "any")


def test_f1_counts_direction_and_ignores_self_ties():
    found = np.eye(3)
    found[0, 1] = found[2, 1] = found[0, 2] = 1
    assert f1(found, np.array([[0, 1], [1, 2]])) == 2 * 1 / (3 + 2)


@pytest.mark.parametrize("case", [voter_case, linear_case])
def test_the_var_gives_the_textbook_t_statistics(case):
    series = ns.simulate(case(8, 0), 300).values
    design = np.column_stack([series[:-1], np.ones(299)])
    weights, squares, *_ = np.linalg.lstsq(design, series[1:].astype(float))
    errors = np.sqrt(np.outer(np.diag(np.linalg.inv(design.T @ design)), squares / (299 - 9)))
    tests = var.fit(series, Task())
    assert tests.freedom == 299 - 9
    np.testing.assert_allclose(tests.t, (weights / errors)[:-1], atol=1e-8)


def test_a_voter_who_never_changes_gets_one_other_vote(tmp_path):
    net = voter_case(30, 0)
    raw, saved = ns.simulate(net, 3, seed=0).values, contest.save(tmp_path, 0, net, 3, 0)
    frozen = (raw == raw[0]).all(axis=0)
    assert 0 < frozen.sum() < 30
    np.testing.assert_array_equal((raw != saved).sum(axis=0), frozen)


@pytest.mark.parametrize("signal", [0, 2, 4])
def test_discoveries_match_scipys_benjamini_hochberg(signal):
    rng = np.random.default_rng(signal)
    t = rng.standard_t(40, (30, 30)) + signal * (rng.random((30, 30)) < 0.1)
    pairs = ~np.eye(30, dtype=bool)
    expected = stats.false_discovery_control(stats.t.sf(t[pairs], 40)) <= 0.05
    assert np.array_equal(decisions.discoveries(decisions.Tests(t, 40), 0.05)[pairs], expected)


@pytest.mark.parametrize("method", [VAR, contest.LASSO, LASSO_GRAM, PCMCI], ids=str)
def test_each_peer_finds_one_way_ties_the_right_way_round(method, tmp_path):
    if not method.python:
        pytest.skip(f"{method.package} is not installed")
    contest.save(tmp_path, 0, one_way_linear(10, np.random.default_rng(0)), 4000, 0)
    settings = measure(method.module, tmp_path, graphs=1, undirected=False)["directed"]
    # No tie is returned, so the reversed graph would score 0.
    assert max(found for ((found, _),) in settings.values()) > 0.6


def test_a_peers_own_process_gives_its_best_setting(tmp_path):
    contest.save(tmp_path, 0, one_way_linear(10, np.random.default_rng(0)), 4000, 0)
    settings = measure(VAR.module, tmp_path, graphs=1, undirected=False)["directed"]
    best = max(found for ((found, _),) in settings.values())
    assert contest.enter(VAR, tmp_path)[0].mean_f1 == best


def test_a_peer_without_an_answer_is_given_its_reason(tmp_path, monkeypatch):
    monkeypatch.delenv(contest.GRAPH_TOOL_PYTHON, raising=False)
    contest.save(tmp_path, 0, linear_case(20), 20, 0)
    assert contest.enter(GRAPH_TOOL, tmp_path)[0] == "skipped"
    assert contest.enter(VAR, tmp_path)[0] == "cannot fit"
    assert contest.enter(VAR, tmp_path, timeout=0.001)[0] == "timed out"


def test_accuracy_is_compared_on_the_graphs_that_both_ran():
    results = {OURS: score(0.8, 1.0), VAR: score(0.7, 0.7), PCMCI: score(0.85)}
    closest = inference.rival(results)
    assert (closest.name, closest.ours, closest.f1) == ("PCMCI", 0.8, 0.85)
    assert not closest.beaten(FEWER)
    assert inference.rival(results | {PCMCI: "skipped"}).beaten(HALF)


def test_one_slow_case_misses_in_its_own_line_and_in_the_headline():
    results = dict.fromkeys(inference.METHODS, score(0.5, seconds=10)) | {OURS: score(0.9)}
    plain = dict.fromkeys(CASES, results)
    assert page.misses(list(inference.report(plain, plain))) == []
    plain[CASES[1]] = results | {LASSO_GRAM: score(0.5, seconds=2.9)}
    lead, line = page.misses(list(inference.report(plain, plain)))
    assert f"2.90 [{CASES[1]}]" in lead
    assert line.startswith(str(CASES[1])) and line.endswith("speed against Gram Lasso")


def test_a_process_is_charged_its_own_memory_and_may_cache_bytecode(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    code = "import sys; held = b'x' * {}; print(sys.dont_write_bytecode, file=sys.stderr)"
    small, large = (commands.process(tmp_path, "-c", code.format(size)) for size in (0, 10**8))
    assert large.megabytes - small.megabytes == pytest.approx(100, abs=10)
    assert small.said.strip() == "False"


def test_candidates_hold_every_true_tie_among_twenty():
    net = voter_case(300)
    listed = scale.candidates(net, np.random.default_rng(0))
    assert set(zip(*net.ties.T.nonzero(), strict=True)) < set(zip(*listed.values(), strict=True))
    assert np.array_equal(np.bincount(listed["target"]), np.maximum(np.diff(net.ties.indptr), 20))


@pytest.fixture
def path(tmp_path):
    parts = (f"<!-- begin {name} -->\nold\n<!-- end {name} -->\n" for name in (page.LEAD, "a"))
    (path := tmp_path / "page.md").write_text("Before\n{}## Yes/no towns\n{}After\n".format(*parts))
    return path


def test_writing_replaces_only_that_areas_tables(path):
    page.write("b", 1, 0, [Row("other", "1 s")], path)
    after = path.read_text().partition("<!-- end a -->")[2]
    page.write("a", 7, 0, [Row("x|y", "3 s", "2 s", np.False_)], path)
    text = path.read_text("utf-8")
    assert text.startswith("Before\n") and text.endswith(after) and "| other |" in after
    assert r"| x\|y | 3 s | 2 s | **missed** |" in text
    assert "\nold\n" not in text and "a --seed 7" in text


def test_a_headline_stands_once_and_misses_below_are_counted_beside_it(path):
    table = Table("", ["Case", "Result"], [["c", judged({"speed": False, "F1": True})]])
    page.write("b", 1, 0, [headline(Row("second", "2 s", "1 s", False))], path)
    for job in ("stale", "first"):
        page.write("a", 1, 0, [headline(Row(job, "1 s")), table], path)
    lead, _, rest = path.read_text("utf-8").partition(f"<!-- end {page.LEAD} -->")
    assert lead.index("| first |") < lead.index("| second | 2 s | 1 s | **missed** | [b](#b) |")
    assert "stale" not in lead and "first" not in rest and "second" not in rest
    assert "target: [a](#yesno-towns) 1." in lead
    assert page.misses([table, Row("fine", "", "", True)]) == ["c | **missed**: speed"]


def test_tables_from_another_machine_keep_its_name(path, monkeypatch):
    for area, machine in (("a", "one."), ("b", "two."), ("c", "two.")):
        monkeypatch.setattr(page, "machine", lambda machine=machine: machine)
        page.write(area, 1, 5, [], path)
    text = path.read_text("utf-8")
    assert "a --seed 1`, 5 s, on one." in text and "b --seed 1`, 5 s." in text
    assert "Measured on two." in text


def test_a_row_for_many_cases_names_each_one_that_falls_short():
    row = across("job", {"a": 2, "b": 1, "c": 9}, "{} times", "3", lambda times: times >= 3)
    assert row.measured == "1 times [b] to 9 times [c]. Short: a; b" and row.met is False
    worlds = {"calm": [False] * 100, "edge": [True] + [False] * 19}
    assert rarely("job", worlds).met
    row = rarely("job", worlds | {"bad": [True] * 2 + [False] * 18})
    assert row.measured == "3 of 140; at worst 2 of 20 [bad]" and row.met is False


def test_trials_keep_their_order_and_have_one_thread_each():
    try:
        assert trials_by_kind(pow, (2, 3), iter(range(3))) == {2: [1, 2, 4], 3: [1, 3, 9]}
        assert trials(worker_count, [None, 8]) == [1, 1]
    finally:
        dismiss()


def test_an_area_that_fails_fails_the_run_and_writes_nothing(monkeypatch, capfd):
    assert "inference" in areas.names() and "measure" not in areas.names()
    monkeypatch.setattr(areas, "names", lambda: ["absent"])
    monkeypatch.setattr(page, "write", lambda *_: pytest.fail("wrote a failed area"))
    assert main(["--write"]) == 1
    assert "absent failed" in capfd.readouterr().out


def test_a_feature_is_judged_by_its_wait_and_its_growth():
    linear, pairs = (features.Job(print, seconds=1, pairs=pairs) for pairs in (False, True))
    assert features.fault(linear, (0.5, 5)) is None and features.fault(linear, (0.001, 0.5)) is None
    assert features.fault(linear, (1.5, 2)) and features.fault(linear, "crashed")
    assert features.fault(linear, (0.1, 5)) and features.fault(pairs, (0.1, 5)) is None


def test_a_silent_feature_is_reported_and_the_next_one_tried():
    names = ["`infer`", "`read`"]
    found = list(features.timings("voter", names, 0, patience=0.001))
    assert found == [(name, "no answer in 0.001 s") for name in names]
