"""Times of adoption, as rows and as panels."""

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from benchmarks.adoption_cases import cascades, hidden_ties
from netsway.data.adoptions import as_adoptions, never_falls, window

PEOPLE = pd.DataFrame({"agent": list("abcd"), "adopted": [1991, None, 1994, 1992], "age": range(4)})
PANEL = cascades(hidden_ties(12, np.random.default_rng(0)), 9, 6, np.random.default_rng(1), 0.05)


def test_a_row_a_person_needs_no_keyword_in_a_file_or_a_frame(tmp_path):
    PEOPLE.to_csv(path := tmp_path / "people.csv", index=False)
    for data in (ns.read(path), ns.read(path, adopted="Adopted"), ns.Observations(PEOPLE)):
        assert data.agents.tolist() == list("abcd") and data.times.tolist() == [*range(1991, 1995)]
        assert data.values.T.tolist() == [[1, 1, 1, 1], [0, 0, 0, 0], [0, 0, 0, 1], [0, 1, 1, 1]]
        assert data.summary == "Read 3 adoptions among 4 agents, 1991 to 1994."


def test_dates_are_pooled_into_calendar_months_when_asked():
    dates = ["2024-01-15", "never", "2024-04-30", "2024-02-01"]
    data = ns.read(PEOPLE.assign(adopted=dates), every="1 month")
    assert (data.clock.unit, data.period) == ("month", 1)
    assert np.array_equal(data.values, ns.read(PEOPLE).values)


def test_fine_times_get_a_step_and_a_note():
    times = np.random.default_rng(0).uniform(0, 20, 200)
    data = ns.read(pd.DataFrame({"agent": range(200), "adopted": times}))
    assert data.period == 0.5 and data.notes[-1].kind == "pooled" and data.values[-1].all()


def test_runs_that_begin_apart_have_their_own_windows():
    rows = {"law": list("xxyyzz"), "state": list("abbcca"), "year": [1, 3, 10, 11, 5, 9]}
    data = ns.read(pd.DataFrame(rows), adopted="year", agent="state", run="law")
    assert np.diff(data.starts).tolist() == [5, 2, 5] and data.latest().tolist() == [1, 0, 1]


@pytest.mark.parametrize(("counts", "after"), [([1, 3, 2, 1], 1), ([1, 1, 2, 3], 0)])
def test_runs_that_die_out_were_watched_for_longer_and_those_cut_off_were_not(counts, after):
    steps = [np.arange(4).repeat(counts), np.arange(7) + 20]
    rows = {"run": np.repeat([0, 1], 7), "agent": np.tile(range(7), 2), "adopted": np.hstack(steps)}
    table = pd.DataFrame(rows)
    table = pd.concat([table, table[:7].assign(run=2, adopted=steps[0] + 10)])
    assert np.diff(ns.read(table).starts).tolist() == [4 + after, 7, 4 + after]


def test_a_pooled_step_divides_round_horizons():
    times = np.random.default_rng(0).uniform(0, 3.3, 200)
    assert ns.read(pd.DataFrame({"agent": range(200), "adopted": times})).period == 0.1


def test_many_people_and_runs_are_never_laid_out_as_a_grid():
    rng, runs = np.random.default_rng(0), 400
    rows = {"run": np.arange(runs).repeat(10), "agent": np.arange(10 * runs)}
    data = ns.read(pd.DataFrame(rows).assign(adopted=rng.integers(0, 30, 10 * runs)))
    net = ns.infer(data)
    assert ns.plan(net, data, goal=1, cap=1, contacts=1, draws=2).contacts == 1
    assert len(net.agents) == 4000 and not len(net.edges()) and "values" not in vars(data)


@pytest.mark.parametrize(
    ("table", "options", "kind"),
    [
        (pd.concat([PEOPLE, PEOPLE]), {}, "repeated-agent"),
        (PEOPLE.assign(adopted=[1, None, "soon", 3]), {}, "not-a-time"),
        (PEOPLE.assign(adopted=np.nan), {}, "no-opinions"),
        (PEOPLE.assign(adopted=[1, None, 1, 1]), {}, "one-time"),
        (PEOPLE.rename(columns={"agent": "farmer"}), {}, "unclear-column"),
        (PEOPLE, {"adopted": "when"}, "unknown-column"),
        (PEOPLE, {"adopted": "adopted", "opinion": "age"}, "idle-option"),
    ],
)
def test_a_bad_table_is_refused(table, options, kind):
    with pytest.raises(ns.NetswayError) as error:
        ns.read(table, **options)
    assert error.value.kind == kind
    assert kind != "not-a-time" or "'soon'" in str(error.value)


@pytest.mark.parametrize(
    "rows", [slice(None), slice(2, 5), slice(1, None, 2), slice(None, None, 3)]
)
def test_events_are_selected_as_the_panel_is(rows):
    panel = PANEL.astype(float)
    panel[:, 4:, 0][panel[:, 3, 0] == 0] = np.nan  # One person is lost from sight.
    dense = ns.Observations(panel)
    events, expected = (data.select([5, 2, 2], rows) for data in (as_adoptions(dense), dense))
    np.testing.assert_array_equal(events.values, expected.values)
    assert events.events.counted.sum() == (np.diff(expected.to_numpy(), axis=1) == 1).sum()


def test_a_window_keeps_the_ages_of_earlier_adopters():
    data, net = as_adoptions(ns.Observations(PANEL)), ns.infer(PANEL, check=False)
    assert np.array_equal(window(data, 2, np.inf).to_numpy(), PANEL[:, 2:])
    assert np.array_equal(net.state(window(data, 2, np.inf))[:-2], net.state(data)[:-2])


def test_only_a_panel_that_never_falls_is_taken_for_adoption():
    assert never_falls(ns.Observations(PANEL))
    assert not never_falls(ns.Observations(np.array([[0, 0, 1], [1, 0, 1]])))  # It could be chance.
    fallen = PANEL.copy()
    fallen[-1, -1, PANEL[-1, -2].argmax()] = 0
    assert ns.infer(fallen, check=False).dynamics != "adoption"
    with pytest.raises(ns.NetswayError, match="from 1 back to 0 at 6"):
        ns.infer(fallen, dynamics="adoption")


def test_an_adoption_just_after_a_contact_is_not_left_to_the_ties_to_explain():
    spend = np.zeros((3, 3))
    spend[0, 1] = 1
    data = as_adoptions(ns.Observations([[1, 0, 0], [1, 1, 0], [1, 1, 1]], spend=spend))
    assert data.events.agent[data.events.counted].tolist() == [2] and len(data.campaigns) == 1


@pytest.mark.parametrize("answers", [[1, 0, 1, 0], [1, 2, 2, 1]])
def test_a_column_of_yes_or_no_is_not_taken_for_times(answers):
    with pytest.raises(ns.NetswayError, match="who adopted, and not when"):
        ns.read(PEOPLE.assign(adopted=answers))


@pytest.mark.parametrize("code", [9999, 0, -99])
def test_a_code_among_years_means_not_yet(code):
    data = ns.read(pd.DataFrame({"agent": list("abcd"), "adopted": [1990, 1992, code, 1993]}))
    assert data.latest().tolist() == [1, 1, 0, 1] and len(data.times) == 4
    assert [note.kind for note in data.notes] == ["not-yet"]
    assert ns.read(pd.DataFrame({"agent": list("abcd"), "adopted": [0, 2, 9, 3]})).latest().all()


def test_a_first_person_who_has_not_adopted_is_no_row_of_labels(tmp_path):
    (file := tmp_path / "a.csv").write_text("adopted,person\n,a\n1,b\n2,c\n,d\n4,e\n")
    assert list(ns.read(file).agents) == list("abcde")


def test_column_names_alone_are_refused_with_the_cause(tmp_path):
    (file := tmp_path / "a.csv").write_text("person,village,adopted\n")
    with pytest.raises(ns.NetswayError, match="nobody has a time"):
        ns.read(file)


VILLAGERS = "agent,village,adopted\n1,north,2003\n2,north,2001\n3,south,2004\n4,south,\n"


def from_text(folder, text, **keywords):
    (folder / "table.csv").write_text(text, "utf-8")
    return ns.read(folder / "table.csv", **keywords)


@pytest.mark.parametrize(
    ("text", "noted"),
    [
        (f"```csv\n{VILLAGERS}```", None),
        (f"Here it is:\n\n~~~\n{VILLAGERS}~~~\n\nThat is all, so far.\n", "code-block"),
        (VILLAGERS.replace("1,north", "1, north "), None),
    ],
)
def test_fences_and_stray_spaces_add_no_agent_or_group(tmp_path, text, noted):
    data = from_text(tmp_path, text)
    assert data.agents.tolist() == [1, 2, 3, 4]
    assert list(data.groups) == [0, 0, 1, 1]
    assert {note.kind for note in data.notes} - {"title", "groups"} == {noted} - {None}


def test_groups_that_differ_only_in_case_are_pointed_out(tmp_path):
    data = from_text(tmp_path, VILLAGERS.replace("1,north", "1,NORTH"))
    assert any("different groups: NORTH, north" in note for note in data.notes)


def test_a_row_of_totals_is_no_adopter(tmp_path):
    with pytest.raises(ns.NetswayError, match="line 6: 'Total' seems to mark a row of totals"):
        from_text(tmp_path, VILLAGERS + "Total,,6008\n")
    data = from_text(tmp_path, VILLAGERS + "Total,,6008\n", where={"agent!": "Total"})
    assert len(data.agents) == 4
