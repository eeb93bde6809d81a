"""Naming the column of groups in a panel of adoptions."""

import numpy as np
import pandas as pd
import pytest

import netsway as ns

HAMLETS = ["01", "1", "2"] * 4


def panel(first_yes=(1, 2, 3, 4) * 3):
    rows = [
        (time, f"p{agent:02}", hamlet, int(time >= first_yes[agent]))
        for time in range(6)
        for agent, hamlet in enumerate(HAMLETS)
    ]
    return pd.DataFrame(rows, columns=["time", "agent", "hamlet", "uses"])


def by_wave():
    table = panel().pivot_table("uses", ["agent", "hamlet"], "time")
    return table.add_prefix("uses_w").reset_index()


@pytest.mark.parametrize(
    ("table", "keywords"),
    [
        (panel(), {}),
        (panel().assign(village="all"), {"opinion": "uses"}),
        (panel().sample(frac=1, random_state=0), {"every": 1}),
        (panel((2, 3, *[9] * 10)), {}),
        (by_wave(), {}),
    ],
    ids=["long", "beside a usual name", "with a step", "few adoptions", "by wave"],
)
def test_the_named_column_gives_the_groups(table, keywords, tmp_path):
    table.to_csv(file := tmp_path / "uses.csv", index=False)
    data = ns.read(file, group="hamlet", **keywords)
    hamlet = np.array([HAMLETS[int(agent[1:])] for agent in data.agents])
    assert ((data.groups[:, None] == data.groups) == (hamlet[:, None] == hamlet)).all()


def test_groups_are_refused_where_an_answer_falls():
    with pytest.raises(ns.NetswayError, match=r"never fall.*by='hamlet'"):
        ns.read(panel().assign(uses=lambda table: 1 - table.uses), group="hamlet")
