import dataclasses
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import issparse

from netsway import NetswayError, Network, load, reduce
from tests.model.naive import random_network, with_uncertainty

VERSION_1 = Path(__file__).with_name("version-1.netsway")


def everything():
    net = with_uncertainty(random_network(6, 0, "degroot", True, True, leaders=0), count=4)
    net = net.replace(
        agents=pd.Index([7, "7a", "Zoë", ("x", 1), 2.5, "=1+1"], tupleize_cols=False),
        period=7.0,
        unit="day",
        noise=0.1,
        topics=pd.Index(["tax", "rail"]),
        topic_views=np.eye(2, 6),
        notes=("A note.",),
        verdict="A verdict.",
        influence_found=np.True_,
        response=(1.0, 0.5, 1.5),
    )
    return reduce(net, ["north", "north", "south", "south", "east", "east"])


def assert_same(one, other):
    if isinstance(one, Network):
        for name in (
            "agents",
            "ties_by_delay",
            "dynamics",
            "period",
            "unit",
            "parameters",
            "findings",
        ):
            assert_same(getattr(one, name), getattr(other, name))
    elif dataclasses.is_dataclass(one):
        for field in dataclasses.fields(one):
            assert_same(getattr(one, field.name), getattr(other, field.name))
    elif isinstance(one, pd.Index):
        pd.testing.assert_index_equal(one, other, exact=False)
    elif isinstance(one, pd.DataFrame):
        pd.testing.assert_frame_equal(one, other)
    elif issparse(one):
        assert (one != other).nnz == 0
    else:
        np.testing.assert_equal(one, other)


def rewrite(path, **changes):
    with np.load(VERSION_1) as archive, path.open("wb") as file:
        np.savez(file, **dict(archive) | changes)
    return path


@pytest.mark.parametrize("make", [everything, lambda: Network.from_edges([], agents=2)])
def test_a_saved_network_loads_whole(tmp_path, make):
    net = make()
    net.save(tmp_path / "net.netsway")
    assert_same(net, load(tmp_path / "net.netsway"))


def test_a_version_1_file_still_opens():
    net = load(VERSION_1)
    assert (net.dynamics, net.period, net.unit) == ("degroot", 7, "day")
    assert list(net.agents) == ["east", "north", "south"]
    assert list(net.reduction.people) == [7, "7a", "Zoë", ("x", 1), 2.5, "=1+1"]
    assert (net.uncertainty.count, net.response) == (4, (1, 0.5, 1.5))
    np.testing.assert_allclose(
        net.forecast([0, 0.5, 1], 14), everything().forecast([0, 0.5, 1], 14)
    )


def test_damage_is_reported_or_harmless(tmp_path):
    whole, path = VERSION_1.read_bytes(), tmp_path / "net.netsway"
    for length in range(0, len(whole), 499):
        path.write_bytes(whole[:length])
        with pytest.raises(NetswayError, match="damaged"):
            load(path)
    for place in range(0, len(whole), 23):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :])
        try:
            net = load(path)
        except NetswayError:
            continue
        assert_same(net, load(VERSION_1))


@pytest.mark.parametrize(
    "changes",
    [
        {"ties.indices": load(VERSION_1).ties.indices + 3},
        {"anchor": np.full(3, np.nan)},
        {"view": np.array([object()] * 3)},
        {"reduction.group": np.arange(6)},
    ],
)
def test_inconsistent_or_pickled_contents_are_refused(tmp_path, changes):
    with pytest.raises(NetswayError, match="damaged"):
        load(rewrite(tmp_path / "net.netsway", **changes))


def test_newer_and_missing_files_say_what_to_do(tmp_path):
    header = np.frombuffer(json.dumps({"format": "netsway", "version": 3}).encode(), np.uint8)
    with pytest.raises(NetswayError, match="Upgrade netsway"):
        load(rewrite(tmp_path / "net.netsway", header=header))
    with pytest.raises(NetswayError, match="Cannot read"):
        load(tmp_path / "absent.netsway")


def test_a_failed_save_leaves_the_old_file(tmp_path):
    path = tmp_path / "net.netsway"
    path.write_text("old")
    with pytest.raises(NetswayError, match="cannot hold"):
        Network.from_edges([], agents=[object()]).save(path)
    assert path.read_text() == "old"
