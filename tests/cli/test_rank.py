import pandas as pd
import pytest

from netsway.data.files import read_table, write_table
from tests.cli.running import netsway


def test_an_edge_list_echoes_a_tie_and_can_be_reversed(chain):
    forward, backward = (
        netsway("rank", "ties.csv", "--format", "csv", *f) for f in ([], ["--reverse"])
    )
    assert "Ana influences Bo" in forward.err and "Bo influences Ana" in backward.err
    assert forward.table.iloc[0, :2].tolist() == ["Ana", pytest.approx(1)]
    assert backward.table.iloc[0, :2].tolist() == ["Cy", pytest.approx(1)]


def test_flags_name_the_columns_and_scale_the_weights(here):
    (here / "e.csv").write_text("seeker,adviser,calls\na,b,3\nb,a,1\n")
    flags = ["--source", "adviser", "--target", "seeker", "--weight", "calls", "--format", "csv"]
    shares = netsway("rank", "e.csv", *flags).table.set_index("agent")["influence"]
    assert shares.to_dict() == pytest.approx({"b": 0.75, "a": 0.25})
    assert netsway("rank", "e.csv", *flags, "--normalize").table["influence"][0] == pytest.approx(
        0.5
    )


def test_nodes_give_names_and_keep_agents_without_ties(here):
    (here / "e.csv").write_text("source,target\n1,2\n")
    (here / "n.csv").write_text("id,name\n2,Kim\n1,Kim\n3,\n4,Lone\n")
    table = netsway(
        "rank", "e.csv", "--nodes", "n.csv", "--horizon", "inf", "--format", "csv"
    ).table
    expected = {"Kim (1)": 0.5, "3": 0.25, "Lone": 0.25, "Kim (2)": 0}
    assert table.set_index("agent")["influence"].to_dict() == pytest.approx(expected)


def test_words_in_the_nodes_become_opinions_with_values(chain, here):
    (here / "n.csv").write_text("id,side\nAna,red\nBo,blue\nCy,blue\n")
    plan = (
        "plan ties.csv --nodes n.csv --opinion side --goal 1 --budget 0.2 --cap 0.2 --format json"
    )
    assert "--values" in netsway(*plan.split()).err
    answer = netsway(*plan.split(), "--values", "blue=1,red=0").json
    assert (answer["cost_without"], answer["cost"]) == pytest.approx((1, 0.8))


def test_names_stay_text_in_the_terminal_and_in_files(here):
    names = ["[bold]x[/bold]", "=1+1", "NA", "007", "\x1b[31mred", "李明"]
    write_table(pd.DataFrame({"source": names, "target": names[1:] + names[:1]}), "e.csv")
    shown = netsway("rank", "e.csv", "-o", "out.csv").out
    assert "\x1b" not in shown
    assert all(name.replace("\x1b", r"\x1b") in shown for name in names)
    assert "\n=" not in (here / "out.csv").read_text("utf-8")
    assert set(read_table("out.csv")["agent"]) == set(names)
    rows = netsway("rank", "e.csv", "--format", "json").json["influence"]
    assert {row["agent"] for row in rows} == set(names)


def test_compare_gives_three_measures_and_their_agreement(chain):
    answer = netsway("rank", chain, "--compare", "--format", "json").json
    assert answer["influence"][0]["agent"] == "Ana"
    assert {"influence", "forcing", "information"} <= answer["influence"][0].keys()
    assert len(answer["agreement"]) == 3


def test_congress_is_told_why_six_dominate_and_what_to_try(outside_data):
    folder = outside_data / "congress"
    command = ["rank", folder / "edges.csv", "--nodes", folder / "nodes.csv", "--format", "csv"]
    lasting = netsway(*command)
    assert "Six agents listen to nobody" in lasting.err
    assert lasting.table["influence"].head(6).sum() == pytest.approx(1)
    horizon = lasting.err.rpartition("--horizon ")[2].strip().rstrip(".")
    assert netsway(*command, "--horizon", horizon).table["influence"].head(6).sum() < 0.1


def test_scale_multiplies_the_weights(here):
    (here / "e.csv").write_text("source,target,weight\na,b,4\n")
    flags = ["--dynamics", "degroot", "--scale", "0.1", "--horizon", "1", "--format", "csv"]
    # After one step b has taken over 0.4 of a nudge to a, and kept 0.6 of its own.
    assert netsway("rank", "e.csv", *flags).table["influence"].tolist() == pytest.approx([0.7, 0.3])
