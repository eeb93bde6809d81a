"""A long run that is asked for again and again is answered from its closed groups."""

import numpy as np
import pandas as pd
import pytest

import netsway as ns
from netsway.model.linalg.longrun import LongRun
from netsway.model.linalg.solve import SMALL, Solver
from netsway.model.linalg.stack import Stack


@pytest.mark.parametrize(("anchor", "sign"), [(0, 1), (0.05, 1), (0, -1)])
def test_repeated_passes_agree_with_the_first_and_solve_no_more(anchor, sign, monkeypatch):
    size, random = SMALL + 100, np.random.default_rng(0)
    listeners = np.repeat(np.arange(4, size), 3)
    sources = (listeners + random.integers(1, size, len(listeners))) % size
    ties = pd.DataFrame({"source": [*sources, 2, 3], "target": [*listeners, 3, 2], "weight": 0.25})
    ties.loc[:50, "weight"] *= sign
    net = ns.Network.from_edges(
        ties.drop_duplicates(["source", "target"]),
        agents=range(size),
        dynamics="degroot",
        anchor=anchor * (np.arange(size) > 3),
    )
    run, (x, y) = LongRun(Stack.of([net])), random.normal(size=(2, 1, size))

    def passes():
        return np.vstack([run.forward(x, pulled=False), run.backward(y)])

    first, *_ = (passes() for _ in range(5))
    monkeypatch.delattr(Solver, "solve")
    assert passes() == pytest.approx(first, abs=1e-6)
