import numpy as np
import pytest

import netsway as ns
from tests.cli.running import netsway


def test_everyone_starts_where_asked():
    flags = ["--dynamics", "degroot", "--agents", 8, "--steps", 2, "--format", "csv"]
    table = netsway("simulate", *flags, "--start", 0.25).table
    assert table.loc[table["time"] == 0, "opinion"].tolist() == [0.25] * 8


@pytest.mark.parametrize(
    ("options", "answered"),
    [
        ({"dynamics": "adoption", "base": 0.05, "fading": 0.5, "latency": 2}, 1),
        ({"dynamics": "degroot", "anchor": 0.2, "view": 3}, 0.6),
    ],
)
def test_flags_give_what_the_keywords_of_their_names_give(chain, options, answered):
    flags = [text for name, value in options.items() for text in (f"--{name}", value)]
    ran = netsway(
        "simulate", "ties.csv", *flags, "--answered", answered, "--runs", 9, "--format", "csv"
    )
    net = ns.Network.from_edges("ties.csv", **options)
    expected = ns.simulate(net, 100, runs=9, answered=answered).to_frame()
    np.testing.assert_allclose(ran.table["opinion"], expected["opinion"])
