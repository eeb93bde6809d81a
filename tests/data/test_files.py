import csv
import io

import numpy as np
import pandas as pd
import pytest

from netsway import NetswayError, read
from netsway.data.files import csv_text, read_table, write_table
from netsway.data.names import by_agent, locate
from netsway.data.ties import read_ties
from netsway.runtime.writing import atomic

NAMES = ["=1+1", "+44", "-x", "@ana", "'=quoted", "'plain", "NA", "007", "a,b", "null"]
TIES = pd.DataFrame({"source": NAMES, "target": NAMES[::-1], "weight": np.arange(-4, 6) / 4})


def test_no_name_is_written_as_a_formula():
    rows = list(csv.reader(io.StringIO(csv_text(TIES.rename(columns={"target": "=t"})))))
    assert not [cell for row in rows for cell in row[:2] if cell[0] in "=+-@"]
    assert rows[1][2] == "-1.0"


@pytest.mark.parametrize("suffix", ["csv", "tsv", "csv.gz", "xlsx", "parquet"])
def test_names_survive_a_round_trip(suffix, tmp_path):
    write_table(TIES, path := tmp_path / f"table.{suffix}")
    assert read_table(path).to_dict("list") == TIES.to_dict("list")
    assert read_ties(path).table.to_dict("list") == TIES.to_dict("list")
    write_table(pd.DataFrame(np.eye(10), columns=NAMES).rename_axis("time"), path)
    assert read(path).agents.tolist() == NAMES


def test_an_untidy_list_of_ties(tmp_path):
    (path := tmp_path / "ties.csv").write_text(
        "Advice\n\nwho;whom;Weight\n1;2.0;0,5\n\n2;007;1.200,5\n"
    )
    table = read_ties(path, source="who", target="whom").table
    assert table.to_numpy().tolist() == [["1", "2", 0.5], ["2", "007", 1200.5]]


@pytest.mark.parametrize(
    ("row", "cause"), [("b,c,much", "'much'"), ("Total,,3", "totals"), ("b,,1", "ends")]
)
def test_a_bad_tie_is_placed(row, cause, tmp_path):
    (path := tmp_path / "ties.csv").write_text(f"source,target,weight\na,b,1\n{row}\n")
    with pytest.raises(NetswayError, match=f"line 3.*{cause}"):
        read_ties(path)


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    (path := tmp_path / "out.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_bad_paths_are_explained(tmp_path):
    for path in (tmp_path, tmp_path / "absent" / "a.csv"):
        with pytest.raises(NetswayError, match="folder"):
            write_table(TIES, path)
        with pytest.raises(NetswayError, match="Check the path"):
            read_table(path)


def test_names_match_across_types_but_not_across_spellings():
    assert locate(pd.Index([7, 14226]), ["14226.0", "7", 7.0], "ties").tolist() == [1, 0, 0]
    assert locate(pd.Index(["007", "7"]), [7, "007"], "ties").tolist() == [1, 0]
    with pytest.raises(NetswayError, match="Unknown agent in ties: 007"):
        locate(pd.Index([7]), ["007"], "ties")


def test_values_by_agent():
    agents = pd.Index(["a", "b"])
    for value in ([1, 2], {"b": 2, "a": 1}, pd.Series([2, 1], ["b", "a"])):
        assert by_agent(agents, value, "cap").tolist() == [1, 2]
    assert by_agent(agents, {"b": 2}, "cap", default=0).tolist() == [0, 2]
    for value in ([1, 2, 3], {"a": 1}, "much", pd.Series([1, 2, 3], list("aab"))):
        with pytest.raises(NetswayError, match="cap"):
            by_agent(agents, value, "cap")
