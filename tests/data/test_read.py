import gzip
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from netsway import NetswayError, read
from netsway.cli.output import as_flag
from netsway.data.read import read_groups
from netsway.errors import worded

nan = np.nan
NAMES = ["007", "José", "NA", "Zoë, Jr", "null"]
OPINIONS = np.random.default_rng(0).uniform(-2, 2, (6, 5)).round(2)
WIDE = pd.DataFrame(OPINIONS, pd.date_range("2024-01-08", periods=6, freq="7D", name="date"), NAMES)
LONG = WIDE.rename_axis(columns="agent").stack().rename("opinion").reset_index()


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "opinions.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def text(table, **options):
    return table.to_csv(index=False, **options)


def assert_clean(data):
    assert data.agents.tolist() == NAMES
    assert_array_equal(data.values, OPINIONS)
    assert (data.period, data.clock.unit, data.clock.label(7)) == (7, "day", WIDE.index[1])


FORMS = {
    "clean": text,
    "tabs": lambda t: text(t, sep="\t"),
    "decimal commas": lambda t: text(t, sep=";", decimal=",", date_format="%d.%m.%Y"),
    "quoted decimal commas": lambda t: text(t, decimal=","),
    "all quoted": lambda t: text(t, quoting=1),
    "old Mac": lambda t: text(t, lineterminator="\r"),
    "byte order mark": lambda t: text(t).encode("utf-8-sig"),
    "UTF-16": lambda t: text(t, sep="\t").encode("utf-16"),
    "Windows": lambda t: text(t, lineterminator="\r\n").encode("cp1252"),
    "gzip": lambda t: gzip.compress(text(t).encode()),
    "shuffled": lambda t: text(t.sample(frac=1, random_state=0)),
    "header case": lambda t: text(t.rename(columns={"date": " DATE ", "agent": "Agent"})),
    "title": lambda t: "Panel, spring\nDate,2024-03-01\n\n" + text(t),
    "padded title": lambda t: "Panel;;\n;;\n" + text(t, sep=";"),
    "empty rows": lambda t: text(t).replace("\n", "\n\n  \n,,\n", 3),
    "trailing separator": lambda t: text(t).replace("\n", ",\n"),
    "saved index": lambda t: t.to_csv(),
    "day numbers": lambda t: text(t.assign(date=(t["date"] - pd.Timestamp("1899-12-30")).dt.days)),
    "packed dates": lambda t: text(t, date_format="%Y%m%d"),
    "true minus": lambda t: text(t).replace(",-", ",−"),
}


@pytest.mark.parametrize("table", [LONG, WIDE.reset_index()], ids=["long", "wide"])
@pytest.mark.parametrize("form", FORMS)
def test_files_as_people_save_them(form, table, saved):
    assert_clean(read(saved(FORMS[form](table))))


def test_workbooks_parquet_and_frames(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"About": ["A panel"]}).to_excel(book, sheet_name="Cover", index=False)
        LONG.to_excel(book, sheet_name="Data", startrow=2, startcol=1, index=False)
    WIDE.to_parquet(tmp_path / "a.parquet")
    by_agent = WIDE.T.rename_axis("agent")
    for source in (
        tmp_path / "a.xlsx",
        tmp_path / "a.parquet",
        LONG,
        WIDE,
        WIDE.rename_axis(None),
        by_agent,
        LONG.set_index(["date", "agent"]),
    ):
        assert_clean(read(source))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_surprises_late_in_a_large_file(encoding, saved):
    rows = "Title\n\ntime,agent,opinion\n" + "".join(f"{t},7,0.5\n" for t in range(30_000))
    late = "Zoë " + "long " * 20 + "name"
    data = read(saved(f"{rows}\n  \n0, 007, 1\n1,{late},n/a\n2,{late},2\n".encode(encoding)))
    assert data.agents.tolist() == ["007", "7", late]
    assert_array_equal(data.values[:3], [[1, 0.5, nan], [nan, 0.5, nan], [nan, 0.5, 2]])
    for row in ("1,8,oops\n", "1,8,0,5\n"):
        with pytest.raises(NetswayError, match="line 30004"):
            read(saved(rows + row))


@pytest.mark.parametrize("seed", range(12))
def test_any_order_and_gaps_match_a_pivot(seed, saved):
    rng = np.random.default_rng(seed)
    keys = pd.MultiIndex.from_product(
        [range(2), range(70), rng.permutation(9) * 40], names=["run", "time", "agent"]
    )
    table = pd.DataFrame({"opinion": rng.integers(0, 99, len(keys))}, keys).reset_index()
    table = table[rng.random(len(table)) < (1, 0.8)[seed % 2]]
    table = (table, table.sort_values("agent"), table.sample(frac=1, random_state=seed))[seed % 3]
    assert_array_equal(
        read(saved(text(table))).values, table.pivot(index=["run", "time"], columns="agent")
    )


def test_valid_utf8_is_never_taken_for_windows_text(saved):
    for names in (["daÅcx", "beé’éx"], ["Åx", "øü’x"], ["ßñ", "Ãx"]):
        for encoding in ("utf-8", "cp1252", "utf-16"):
            content = f"time,{','.join(names)}\n0,1,1\n1,1,1\n".encode(encoding)
            assert read(saved(content)).agents.tolist() == names


def test_ids_written_as_floats_are_the_same_ids(saved):
    data = read(saved("time,agent,opinion\n1,14226.0,yes\n1,9,No\n2,14226,N\n2,9.0,TRUE\n"))
    assert data.agents.tolist() == [9, 14226]
    assert data.values.tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("where", "kept"),
    [({"g": 1}, "ab"), ({"G": "1.0"}, "ab"), ({"g": [2.0, "01"]}, "cd"), ({"g!": 1}, "cd")],
)
def test_where_matches_numbers_however_written(where, kept, saved):
    rows = [
        f"{t},{a},0.5,{g}\n"
        for t in (1, 2)
        for a, g in zip("abcd", ["1", "1.0", "2", "01"], strict=True)
    ]
    data = read(saved("time,agent,opinion,g\n" + "".join(rows)), where=where)
    assert "".join(data.agents) == kept
    assert "4 of 8 rows" in data.notes[0]


def test_values_map_answers_and_codes(saved):
    path = saved("time,a,b\n1,yes,Abstain\n2,no,-99\n")
    assert_array_equal(read(path, values={"abstain": 0.5, -99: nan}).values, [[1, 0.5], [0, nan]])


def test_a_spend_without_an_opinion_falls_between_samples(saved):
    data = read(
        saved(
            "time,agent,opinion,spend\n0,a,0,0\n0,b,1,0.1\n0.5,a,,0.2\n2,a,0,\n2,b,1,0\n2,a,,0.3\n"
        )
    )
    assert data.times.tolist() == [0, 2]
    assert data.spend.to_dict("index") == {
        0: {"a": 0, "b": 0.1},
        0.5: {"a": 0.2, "b": 0},
        2: {"a": 0.3, "b": 0},
    }


def test_a_wide_table_with_runs_and_drivers(saved):
    path = saved("s,t,a,news,b,remark\n2,0,1,7,2,x\n1,1,3,8,4,y\n1,0,5,9,6,z\n")
    data = read(path, run="s", drivers="news", ignore="remark")
    assert data.values.tolist() == [[5, 6], [3, 4], [1, 2]]
    assert (data.starts.tolist(), data.drivers.ravel().tolist()) == ([0, 2, 3], [9, 8, 7])


def test_groups_are_pointed_out_and_read_alone():
    table = pd.concat([LONG.assign(town="x"), LONG.assign(town="y", agent=LONG["agent"] + "2")])
    assert "by='town'" in read(table).notes[-1]
    assert read(LONG.assign(email=LONG["agent"] + "@", luck=range(30))).notes == ()
    groups = read_groups(table, "town")
    assert list(groups) == ["x", "y"]
    assert_clean(groups["x"])


@pytest.mark.parametrize(
    ("cell", "decimal", "number"),
    [
        ("1.234", ".", 1.234),
        ("1.234", ",", 1234),
        ("1,234", None, 1.234),
        ("1.234,5", None, 1234.5),
        ("0.234", None, 0.234),
    ],
)
def test_decimal_marks(cell, decimal, number, saved):
    assert read(saved(f"time;a\n1;{cell}\n2;3\n"), decimal=decimal).values[0, 0] == number


HEAD = "time,agent,opinion\n"


@pytest.mark.parametrize(
    ("content", "keywords", "message"),
    [
        ("", {}, "is empty"),
        (HEAD, {}, "no rows"),
        (HEAD + "1,a,0\n1,b,1\n", {}, "only one time point"),
        (
            HEAD + "1,a,0\n\n2,a,1\n1,a,2\n",
            {},
            "line 5: a has two opinions at time 1.*line 2.*--run",
        ),
        (HEAD + "1,a,0\n2,a,high\n", {}, "line 3.*'high'.*--values"),
        (HEAD + "1,a,yes\n2,a,abstain\n", {}, "line 3.*'abstain'.*--values"),
        (HEAD + "1,a,1\n2,a,6\n3,a,9\n", {"values": {1: 1, 6: 0}}, "line 4.*'9'"),
        (HEAD + "1,a,0\n2,a,-inf\n", {}, "line 3.*infinite"),
        (HEAD + "1,a,0\n2,,1\n", {}, "line 3.*agent is empty"),
        (HEAD + "1,a,0\n2,a,0,5\n", {}, "line 3.*more cells"),
        (HEAD + '1,a,0\n2,"a,1\n', {}, "quotation mark"),
        (HEAD + "1,a,0\n2,a,1\nTotal,,1\n", {}, "line 4.*totals.*--where 'time!=Total'"),
        (HEAD + "1,a,1\n1,b,2\n1,Total,3\n2,a,1\n", {}, "line 4.*--where 'agent!=Total'"),
        (HEAD + "01/02/2024,a,0\n01/03/2024,a,1\n", {}, "line 2.*--date-format day-first"),
        (HEAD + '1,a,"1,234"\n2,a,3\n', {}, "line 2.*--decimal"),
        (HEAD + "1,a,0\n", {"run": "trial"}, "no column is called 'trial'.*--run"),
        (HEAD + "1,a,0\n", {"where": {"agent": "z"}}, "no row has agent = z"),
        ("time;a\n1;1.234\n2;3\n", {}, "--decimal"),
        ("time,a,b,Mean\n1,1,3,2\n2,2,4,3\n", {}, "--ignore Mean"),
        ("time,a,a\n1,0,1\n2,1,1\n", {}, "two columns"),
        ("time,agent,x,y\n1,a,0,1\n", {}, "--opinion: one of x, y"),
        ("time,who,score\n1,1,0\n1,2,1\n", {}, "--agent"),
        ("visit,a,b\n1,0,1\n2,1,1\n3,0,0\n", {}, "--time"),
        ("0.5,0.25\n0.1,0.2\n0.3,0.4\n", {}, "column names"),
        ("time,agent,opinion,spend\n1,a,0,250\n2,a,0,0\n", {}, "line 2.*outside 0 to 1"),
        ("time,agent,opinion,n\n1,a,0,1\n1,b,0,2\n2,a,0,1\n", {"drivers": "n"}, "two values"),
        (gzip.compress(HEAD.encode(), mtime=0)[:-9], {}, "damaged"),
        (b"PK\x03\x04 broken", {}, "damaged"),
    ],
)
def test_an_error_names_the_place_and_the_way_out(content, keywords, message, saved):
    with pytest.raises(NetswayError) as caught:
        read(saved(content), **keywords)
    assert re.search(rf"opinions\.csv.*{message}", worded(caught.value.message, as_flag))
    assert "--" not in str(caught.value)


def test_a_damaged_file_never_crashes(saved):
    rng = np.random.default_rng(0)
    for table in (LONG, WIDE.reset_index()):
        for _ in range(100):
            content = bytearray(text(table).encode()[: rng.integers(5, 500)])
            for place in rng.integers(len(content), size=3):
                content[place] = rng.choice(list(b',;"\n\r\t\0 -.e9\xff'))
            try:
                data = read(saved(bytes(content)))
            except NetswayError as error:
                assert "opinions.csv" in str(error)
            else:
                assert data.values.shape == (len(data.times), len(data.agents))


@pytest.mark.parametrize(
    ("file", "keywords", "shape", "known"),
    [
        (
            "senate/S116_votes.csv",
            {
                "time": "rollnumber",
                "agent": "icpsr",
                "opinion": "cast_code",
                "values": {1: 1, 6: 0, 7: nan, 9: nan},
            },
            (720, 103),
            47_283 + 20_956,
        ),
        (
            "un_votes/un_votes.csv",
            {
                "time": "rcid",
                "agent": "country_code",
                "opinion": "vote",
                "values": {"abstain": 0.5},
            },
            (740, 193),
            131_301,
        ),
        (
            "polls/averages.csv",
            {
                "agent": "state",
                "opinion": "pct_trend_adjusted",
                "where": {"candidate": "Donald Trump"},
            },
            (251, 55),
            10_650,
        ),
        ("fmri/sim2_timeseries.csv", {"run": "subject"}, (10_000, 10), 100_000),
    ],
)
def test_published_files_keep_every_row(file, keywords, shape, known, outside_data):
    values = read(outside_data / file, **keywords).values
    assert (values.shape, np.isfinite(values).sum()) == (shape, known)


def test_published_groups_are_pointed_out(outside_data):
    assert "by='group'" in read(outside_data / "crowds/opinions.csv").notes[-1]
    triads = read(outside_data / "triads/judgments.csv", run="group", opinion="judgment")
    assert "by='condition'" in triads.notes[-1]
