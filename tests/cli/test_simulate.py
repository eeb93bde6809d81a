from tests.cli.running import netsway


def test_everyone_starts_where_asked():
    flags = ["--dynamics", "degroot", "--agents", 8, "--steps", 2, "--format", "csv"]
    table = netsway("simulate", *flags, "--start", 0.25).table
    assert table.loc[table["time"] == 0, "opinion"].tolist() == [0.25] * 8
