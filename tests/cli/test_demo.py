import shlex

import pytest

from netsway.errors import NetswayError
from netsway.studies.demo import new_folder, run_demo
from netsway.views import report
from tests.cli.running import netsway


def test_the_demo_spares_old_files_and_its_last_command_gives_its_plan(here):
    (here / "netsway-demo").mkdir()
    (here / "netsway-demo/opinions.csv").write_text("mine")
    ran = netsway("demo")
    assert ran.status == 0, ran.err
    assert (here / "netsway-demo/opinions.csv").read_text() == "mine"
    assert "Download the contact list" in (here / "netsway-demo-2/report.html").read_text("utf-8")

    again = netsway(*shlex.split(ran.out.splitlines()[-1])[1:], "--format", "json", "--brief").json
    expected = next(line for line in ran.out.splitlines() if line.startswith("  this plan"))
    assert float(expected.split()[2]) == pytest.approx(again["cost"], abs=1e-3)


def test_a_named_folder_keeps_its_files(here):
    (here / "report.html").write_text("mine")
    with pytest.raises(NetswayError, match="another folder"):
        new_folder(here)


@pytest.mark.parametrize("seed", [1, 2])
def test_the_plan_beats_an_even_spread_on_the_hidden_network(here, seed):
    demo = run_demo(here, seed)
    assert demo.recovered > 0.7 * demo.true_ties and demo.false_ties < 0.15 * demo.true_ties
    real = demo.outcomes["real"]
    assert real["this plan"] < real["even spread"] < real["no campaign"]


def test_programs_get_the_scores_alone(here, monkeypatch):
    monkeypatch.setattr(report, "write_report", lambda *_: None)  # The first test reads that page.
    said = netsway("demo", "--format", "json").json
    assert [row["spend"] for row in said["outcomes"]] == ["this plan", "even spread", "no campaign"]
    truth = (here / "netsway-demo/true-ties.csv").read_text("utf-8").splitlines()
    assert said["true_ties"] == len(truth) - 1
