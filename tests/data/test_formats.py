import datetime as dt
import os
import threading
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from numpy.testing import assert_array_equal
from openpyxl import Workbook

from netsway import NetswayError, Observations, read
from netsway.data.read import read_any
from tests.data.panels import WRITERS, panel
from tests.data.test_ties import WEIGHTED, network

DAYS = [dt.datetime(2024, 1, day) for day in (1, 2, 3)]


def book(rows):
    workbook = Workbook()
    for row in rows:
        workbook.active.append(row)
    return workbook


def test_a_workbooks_numbers_and_dates_never_pass_through_text(tmp_path):
    rows = [["date", "a", "b"], [DAYS[0], 3.125, "2,5"], ["02.01.2024", 1.161, 1], [DAYS[2], 1, 2]]
    book(rows).save(path := tmp_path / "a.xlsx")
    data = read(path)
    assert data.values.tolist() == [[3.125, 2.5], [1.161, 1], [1, 2]] and data.period == 1


def test_a_workbook_may_split_the_time_or_have_dates_for_columns(tmp_path):
    rows = [[day, dt.time(hour), "a", hour] for day in DAYS for hour in (8, 20)]
    book([["date", "time", "agent", "opinion"], *rows]).save(path := tmp_path / "a.xlsx")
    assert read(path).period == 0.5
    book([["name", *DAYS], ["a", 1, 2, 3], ["b", 4, 5, 6]]).save(path)
    assert read(path).values.T.tolist() == [[1, 2, 3], [4, 5, 6]] and read(path).clock.unit == "day"


def test_a_hidden_sheet_is_read_only_when_asked_for(tmp_path):
    workbook = book([["time", "old"], [1, 0], [2, 1]])
    shown = workbook.create_sheet("Now")
    for row in (["time", "new"], [1, 0], [2, 1]):
        shown.append(row)
    workbook.active, workbook["Sheet"].sheet_state = 1, "hidden"
    workbook.save(path := tmp_path / "a.xlsx")
    assert read(path).agents.tolist() == ["new"]
    assert read(path, sheet="sheet").agents.tolist() == ["old"]


@pytest.mark.parametrize("stray", [" ", "x"])
def test_stray_cells_are_left_out_and_error_cells_are_named(stray, tmp_path):
    workbook = book([["time", "a", "b"], [1, "#DIV/0!", 2], [2, 1, "#REF!"], [3, 2, 3]])
    workbook.active["XFD1048576"] = workbook.active["H3"] = stray
    workbook.save(path := tmp_path / "a.xlsx")
    data = read(path)
    assert_array_equal(data.values, [[np.nan, 2], [1, np.nan], [2, 3]])
    notes = " ".join(data.notes)
    assert "#DIV/0! (1), #REF! (1)" in notes and ("rows 3, 1048576" in notes) == (stray == "x")


@pytest.mark.parametrize("kind", [pa.date32(), pa.timestamp("ns"), pa.timestamp("s", "Asia/Tokyo")])
def test_arrow_dates_are_dates_through_every_door(kind):
    days = pd.Index(pd.arrays.ArrowExtensionArray(pa.array(DAYS).cast(kind)), name="date")
    table = pd.DataFrame({"a": [Decimal("1.125"), Decimal("2.250"), None], "b": [1, 2, 3]}, days)
    exact = table.astype({"a": pd.ArrowDtype(pa.decimal128(5, 3)), "b": "Int64"})
    for data in (
        read(table),
        read(exact),
        Observations(exact),
        Observations(exact.values, times=days),
    ):
        assert (data.period, data.clock.unit) == (1, "day")
        assert_array_equal(data.values[:, 0], [1.125, 2.25, np.nan])


def test_value_labels_serve_where_and_yes_or_no(tmp_path):
    rows = pd.DataFrame(
        {"time": [1, 2, 1, 2], "id": [7, 7, 8, 8], "vote": [1, 2, 2, 2], "arm": [1, 1, 2, 2]}
    )
    labels = {"vote": {1: "Yes", 2: "No"}, "arm": {1: "Treated", 2: "Control"}}
    pyreadstat.write_sav(rows, str(path := tmp_path / "a.sav"), variable_value_labels=labels)
    for arm in ("Treated", 1):
        assert read(path, where={"arm": arm}).values.tolist() == [[1], [0]]


def test_an_encoding_that_is_not_unicode_is_named(tmp_path):
    (path := tmp_path / "a.csv").write_bytes("time,Łucja\n1,0\n2,1\n".encode("cp1250"))
    assert "Windows-1252" in read(path).notes[0]
    assert read(path, encoding="cp1250").agents.tolist() == ["Łucja"]
    with pytest.raises(NetswayError, match="encoding="):
        read(path, encoding="utf-8")


def test_an_archive_of_several_tables_asks_for_one(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        for name in "xy":
            archive.writestr(f"data/{name}.csv", f"time,{name}\n1,0\n2,1\n")
    with pytest.raises(NetswayError, match=r"data/x\.csv, data/y\.csv.*sheet="):
        read(path)
    assert read(path, sheet="y.csv").agents.tolist() == ["y"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
def test_a_pipe_is_read(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    threading.Thread(target=path.write_text, args=["time,a\n1,0\n2,1\n"], daemon=True).start()
    assert read(path).values.tolist() == [[0], [1]]


def test_a_format_that_is_not_read_is_named(tmp_path):
    (path := tmp_path / "a.xls").write_bytes(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500))
    with pytest.raises(NetswayError, match="old Excel workbook"):
        read(path)


SOUND = ["spss", "stata", "json", "json lines", "zip", "workbook", "arrow dates", "otree", "redcap"]


@pytest.mark.parametrize("writer", [*SOUND, *WEIGHTED])
def test_a_damaged_file_of_any_format_never_crashes(writer, tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "sound"
    WRITERS[writer](panel(1), path) if writer in SOUND else WEIGHTED[writer](network(1), path)
    sound = path.read_bytes()
    for trial in range(12):
        content = bytearray(sound[: None if trial % 2 else rng.integers(9, len(sound))])
        content[rng.integers(8, len(content))] = rng.choice(list(b',"\n <]7x'))
        path.write_bytes(content)
        try:
            assert read_any(path).agents.is_unique
        except NetswayError as error:
            assert "sound" in str(error)
