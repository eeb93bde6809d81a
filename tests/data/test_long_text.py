"""A long table is parsed in pieces, and has to come out as one pass would give it."""

import numpy as np
import pandas as pd
import pytest

from netsway import NetswayError, read
from netsway.data.cells import column, factorizing
from netsway.data.formats import long_text
from netsway.data.formats.load import load_sheet
from netsway.data.options import ReadOptions

ROWS = 270_000  # More than pandas's first piece.
BODY = "time,agent,opinion,note\n" + "".join(f"w{k},{k},1,5\n" for k in range(100)) * (ROWS // 100)


@pytest.fixture
def ending(tmp_path):
    def write(last_line, encoding="utf-8"):
        (path := tmp_path / "long.csv").write_text(BODY + last_line, encoding)
        return path

    return write


@pytest.mark.parametrize(
    "last_line",
    [
        "w7,007,0.5,",
        ",,,",
        "w7,Zoë,1,5",
        "w7,a longer name,1,5",
        "w7,7,yes,5",
        f"w7,7,1,{2**63 + 1}",
    ],
)
def test_a_late_surprise_gives_the_cells_of_one_pass(ending, monkeypatch, last_line):
    path = ending(last_line)
    pieces = load_sheet(path, ReadOptions()).frame
    monkeypatch.setattr(long_text, "SUPPORTED", False)
    whole = load_sheet(path, ReadOptions()).frame
    ends = np.r_[:200, -200:0]
    assert len(pieces) == len(whole)
    pd.testing.assert_frame_equal(pieces.iloc[ends].astype(object), whole.iloc[ends].astype(object))


def test_a_late_byte_settles_the_encoding(ending):
    sheet = load_sheet(ending("w7,Zoë,1,5", "cp1252"), ReadOptions())
    assert sheet.frame[1].iloc[-1] == "Zoë"
    assert [note.kind for note in sheet.notes] == ["encoding"]


def test_a_late_surplus_cell_is_refused_with_its_line(ending):
    with pytest.raises(NetswayError, match=f"line {ROWS + 2}"):
        read(ending("w7,7,0,5,5"))


@pytest.mark.parametrize("kind", ["float", "str", "Float64", "M8[s]"])
@pytest.mark.parametrize(("run", "cycle"), [(1, 0), (30, 0), (1, 5)])
def test_blocks_are_coded_as_the_whole_column_is(monkeypatch, kind, run, cycle):
    monkeypatch.setattr(factorizing, "BLOCK", 64)
    monkeypatch.setattr(factorizing, "_GLANCE", 32)
    numbers = np.random.default_rng(0).integers(0, np.arange(3000) // 12 + 1).astype(float)
    numbers[::17] = np.nan
    numbers = numbers[::run].repeat(run)
    numbers[:1000] = np.resize([3, 0, np.nan, 2, 0][:cycle], 1000) if cycle else numbers[:1000]
    numbers[500] = 77
    cells = pd.Series(numbers).astype(kind)
    codes, found = column.distinct(cells)
    assert codes.tolist() == cells.factorize()[0].tolist()
    assert found.equals(cells.factorize()[1])


def test_opinions_share_no_memory_with_the_callers_table():
    opinions = np.arange(12.0)
    columns = {"time": np.arange(12) // 3, "agent": np.arange(12) % 3, "opinion": opinions}
    data = read(pd.DataFrame(columns, copy=False))
    opinions[:] = 0
    assert data.values.ravel().tolist() == list(range(12))
