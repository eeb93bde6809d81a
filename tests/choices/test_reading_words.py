import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import netsway as ns
from netsway.cli.app import app

PARTIES = ["Labour", "Green", "Tory"]


def long_table(answers, weights=None):
    shares = None if weights is None else np.divide(weights, sum(weights))
    cells = np.random.default_rng(0).choice(np.array(answers, object), 120, p=shares)
    cells[: len(answers)] = answers
    time, agent = np.divmod(np.arange(120), 6)
    return pd.DataFrame({"time": time, "agent": np.array(list("uvwxyz"))[agent], "opinion": cells})


@pytest.mark.parametrize("layout", ["long", "times", "people"])
def test_words_are_choices_in_every_layout(layout, tmp_path):
    table = long_table(PARTIES)
    wide = table.pivot(index="time", columns="agent", values="opinion")
    laid = {
        "long": table,
        "times": wide.reset_index(),
        "people": wide.T.add_prefix("vote_w").reset_index(),
    }
    laid[layout].to_csv(tmp_path / "a.csv", index=False)
    data = ns.read(tmp_path / "a.csv")
    assert data.to_frame()["opinion"].tolist() == table["opinion"].tolist()
    assert data.latest().tolist() == wide.iloc[-1].tolist()
    assert "choices" in [note.kind for note in data.notes] and "3 different words" in data.summary
    assert np.array_equal(ns.Observations(wide).values, data.values)
    assert np.array_equal(ns.Observations(wide.to_numpy().tolist()).values, data.values)


@pytest.mark.parametrize(
    ("answers", "words"),
    [
        (["yes", "no", "abstain"], {"yes", "no", "abstain"}),
        (["Dem", "Rep"], {"Dem", "Rep"}),
        (["Tory", "Tory", "Tory", " tory", "Green", "don't know", "NA", None], {"Tory", "Green"}),
        (["#2020", "happy", "#a", "#b", "#c"], {"#2020", "happy", "#a", "#b", "#c"}),
    ],
)
def test_these_are_choices(answers, words):
    data = ns.read(long_table(answers))
    assert set(data.words) == words and not data.binary


@pytest.mark.parametrize(
    "answers",
    [["yes", "no"], ["agree", "neutral", "disagree"], ["1", "2", "3"]],
)
def test_votes_scales_and_numbers_are_no_choices_even_with_typos(answers):
    assert ns.read(long_table(answers)).words is None
    with pytest.raises(ns.NetswayError, match="no known value"):
        ns.read(long_table([*answers, "agre", "x"], [30] * len(answers) + [1, 1]))


def test_words_with_an_unknown_order_are_asked_about():
    with pytest.raises(ns.NetswayError, match="no known value"):
        ns.read(long_table(["low", "medium", "high"]))


def test_values_go_first():
    assert ns.read(long_table(["yes", "no", "abstain"]), values={"abstain": np.nan}).binary
    assert (
        ns.read(long_table(PARTIES), values=dict(zip(PARTIES, (1, 2, 3), strict=True))).words
        is None
    )
    assert list(ns.read(long_table(PARTIES), values={"Tory": None}).words) == ["Green", "Labour"]


def test_longer_steps_keep_the_last_word():
    table = long_table(PARTIES)
    pooled = ns.read(table, every=4).to_frame()["opinion"]
    assert pooled.tolist() == table["opinion"][table["time"] % 4 == 3].tolist()


def test_two_answers_at_once_are_named_as_words():
    table = long_table(PARTIES)
    with pytest.raises(ns.NetswayError, match="Labour and Tory"):
        ns.read(pd.concat([table, table[:1].assign(opinion="Tory")]))


@pytest.mark.parametrize("option", [{"dynamics": "degroot"}, {"method": "glo"}, {"rate": 0.5}])
def test_no_arithmetic_is_done_on_words(option):
    with pytest.raises(ns.NetswayError, match="words without an order"):
        ns.infer(long_table(PARTIES), **option)


@pytest.mark.parametrize("words", [["Good", "Fair", "Apple"], ["low", "medium", "high"]])
def test_choice_dynamics_take_words_that_look_graded(words, tmp_path):
    wide = pd.DataFrame(np.random.default_rng(0).choice(words, (12, 4)), columns=list("abcd"))
    wide.rename_axis("time").to_csv(file := tmp_path / "wide.csv")
    long = wide.rename_axis("time").reset_index().melt("time", None, "agent", "opinion")
    for table in (file, long):
        with pytest.raises(ns.NetswayError, match="choices=True"):
            ns.read(table)
        assert set(ns.read(table, choices=True).words) == set(words)
    for table in (wide, file, long):
        assert set(ns.infer(table, dynamics="choice").forecast(table).columns) == set(words)
    plan = [
        "plan",
        str(file),
        "--goal",
        words[0],
        "--contacts",
        "1",
        "--cap",
        "1",
        "--horizon",
        "2",
    ]
    assert "--choices" in CliRunner().invoke(app, plan).output
    assert CliRunner().invoke(app, [*plan, "--dynamics", "choice"]).exit_code == 0


def test_a_network_is_not_saved_under_the_suffix_of_another_format(tmp_path):
    net = ns.Network.from_edges([("a", "b")], dynamics="choice")
    with pytest.raises(ns.NetswayError, match="own format"):
        net.save(tmp_path / "n.json")
    assert not list(tmp_path.iterdir())
