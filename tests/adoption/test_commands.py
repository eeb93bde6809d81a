"""Adoption from the command line, and on the page."""

import json

import pytest

from tests.cli.running import netsway


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("launch")
    ran = netsway("demo", "--adoption", "-o", str(folder), "--format", "json")
    assert ran.status == 0, ran.err
    (folder / "demo.json").write_text(ran.out)
    return folder


def facts(*arguments):
    ran = netsway(*map(str, arguments), "--format", "json")
    assert ran.status == 0, ran.err
    return json.loads(ran.out)


def test_the_demo_beats_random_seeds_on_the_hidden_network_and_the_command_repeats_it(folder):
    demo = json.loads((folder / "demo.json").read_text())
    planned, random, _ = demo["outcomes"]
    assert planned["real"] > 1.3 * random["real"]
    assert planned["expected"] == pytest.approx(planned["real"], rel=0.15)
    flags = ["--new-run", "--goal", 1, "--contacts", 3, "--cap", 0.8, "--horizon", 6]
    again = facts("plan", folder / "adoptions.csv", *flags)
    assert again["spend"] == demo["spend"] and again["confidence"] == 0.95
    assert again["adopters"]["added"] > again["adopters"]["random"]
    page = (folder / "report.html").read_text("utf-8")
    assert "than random seeding" in page and "nearer the goal" not in page


def test_a_given_network_is_simulated_read_back_saved_and_ranked(folder, tmp_path):
    model = ["--dynamics", "adoption", "--base", "0.01", "--contagious", "2"]
    table, saved = tmp_path / "runs.csv", tmp_path / "net.netsway"
    sizes = ["--steps", "8", "--runs", "200"]
    netsway("simulate", str(folder / "true-ties.csv"), *model, *sizes, "-o", str(table))
    assert "passes it on for 2 steps" in netsway("infer", str(table), "-o", str(saved)).out
    ours = facts("rank", saved, "--horizon", 4)["influence"]
    real = facts("rank", folder / "true-ties.csv", *model, "--horizon", 4)["influence"]
    assert ours[0]["agent"] in [row["agent"] for row in real[:3]]
