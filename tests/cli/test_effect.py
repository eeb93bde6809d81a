import pytest

import netsway as ns
from benchmarks.effect_cases import School
from tests.cli.running import netsway

pytestmark = pytest.mark.usefixtures("each_fit_once")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    data, ties, classes = School(pull=0.3).survey(0)
    data.to_frame().to_csv(folder / "answers.csv", index=False)
    ties.to_csv(folder / "ties.csv", index=False)
    people = classes.to_frame("form").assign(sex=["boy", "girl"] * 500)
    people.rename_axis("id").to_csv(folder / "people.csv")
    return folder, ns.peer_effect(data, ties, groups=classes, covariates=people[["sex"]])


def effect(folder, *flags):
    return netsway("effect", folder / "answers.csv", "--ties", folder / "ties.csv", *flags)


def test_the_command_gives_the_librarys_effect(study):
    folder, expected = study
    flags = ("--nodes", folder / "people.csv", "--groups", "form", "--covariates", "sex")
    result = effect(folder, *flags, "--split", "sex", "--format", "json").json
    assert result["estimate"] == pytest.approx(expected.estimate)
    assert result["finding"] == "found"
    assert "difference: sex=girl - sex=boy" in [row["term"] for row in result["table"]]


def test_a_plan_for_another_place_carries_the_effects_uncertainty(study, tmp_path):
    (tmp_path / "next.csv").write_text("source,target\nhub,a\nhub,b\nhub,c\na,b\n")
    saved = tmp_path / "next.netsway"
    assert effect(study[0], "--onto", tmp_path / "next.csv", "--save", saved).status == 0
    plan = netsway("plan", saved, "--goal", 1, "--cap", 0.3, "--contacts", 1, "--format", "json")
    assert [row["agent"] for row in plan.json["spend"]] == ["hub"]
    assert plan.json["gain_low"] < plan.json["gain"] < plan.json["gain_high"]


def test_an_unknown_column_is_named_with_its_flag(study):
    ran = effect(study[0], "--groups", "village")
    assert ran.status == 2
    assert "'village'" in ran.err
    assert "--groups" in ran.err
