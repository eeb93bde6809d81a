import pandas as pd
import pytest

import netsway as ns


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def chain(here):
    """opinions.csv, in which Ana influences Bo and Bo influences Cy."""
    ties = pd.DataFrame({"source": ["Ana", "Bo"], "target": ["Bo", "Cy"], "weight": 0.5})
    net = ns.Network.from_edges(ties, dynamics="degroot", noise=0.1)
    ns.simulate(net, 400, seed=1).to_frame().to_csv("opinions.csv", index=False)
    ties.to_csv("ties.csv", index=False)
    return here / "opinions.csv"
