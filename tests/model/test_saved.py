import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from netsway import NetswayError, Network, load, reduce
from netsway.errors import Message, Option, worded
from netsway.model.findings import COEFFICIENT_COLUMNS, Verdict
from netsway.model.parameters import Answers, Drivers
from tests.model.naive import assert_same, random_network, with_parts, with_uncertainty

VERSION_1 = Path(__file__).with_name("version-1.netsway")
VERSION_2 = Path(__file__).with_name("version-2.netsway")
VERSION_3 = Path(__file__).with_name("version-3.netsway")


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
        verdict=Verdict("found", "A verdict."),
        response=(1.0, 0.5, 1.5),
    )
    return reduce(net, ["north", "north", "south", "south", "east", "east"])


def every_new_part():
    net = random_network(6, 0, "degroot", True, True, leaders=0)
    net = with_uncertainty(with_parts(net, signs=True, delays=True, news=True), count=4)
    effects = np.linspace(-1, 1, 12).reshape(2, 6)
    note = Message("{who} waits: give {option}.", "wait", who="{x}", option=Option("horizon", 2))
    return net.replace(
        agents=list("abcdef"),
        answers=Answers(np.linspace(0, 0.5, 6), [1, 2, 3]),
        drivers=Drivers(("price", "rain"), effects, [2.0, 0.0], effects - 1, effects + 1),
        notes=(note, "Plain."),
        verdict=Verdict("absent", "No pull.", 0.05),
        models=pd.DataFrame({"model": ["a", "b"], "score": [0, np.nan], "chosen": [True, False]}),
        coefficients=pd.DataFrame(
            [(None, "share of delays", 0.2, 0.1, 0.3)], columns=COEFFICIENT_COLUMNS
        ),
        left_out={"f": Message("f left.", "left")},
        set_aside=(99.0,),
        response=(1.0, 0.5, 1.5),
        contact_size=0.2,
        scale=(1.0, 3.0),
    )


def lasting_and_careless():
    answers = Answers(np.linspace(0, 0.5, 6), [1, 2, 3], careless=0.05)
    return every_new_part().replace(answers=answers, shock_persistence=np.linspace(0, 0.5, 6))


def rewrite(path, **changes):
    with np.load(VERSION_1) as archive, path.open("wb") as file:
        np.savez(file, **dict(archive) | changes)
    return path


@pytest.mark.parametrize(
    "make", [everything, every_new_part, lambda: Network.from_edges([], agents=2)]
)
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
    assert (net.finding, net.verdict, net.influence_found) == ("found", "A verdict.", True)
    np.testing.assert_allclose(
        net.forecast([0, 0.5, 1], 14), everything().forecast([0, 0.5, 1], 14)
    )


def test_a_version_2_file_still_opens():
    net, x = load(VERSION_2), np.linspace(0, 1, 6)
    assert (net.lags, net.signed, net.width, net.middle) == (2, True, 20, 0.4)
    assert (net.finding, net.ruled_out, net.set_aside) == ("absent", 0.05, (99,))
    assert (net.left_out["f"].kind, net.models["chosen"].tolist()) == ("left", [True, False])
    assert worded(net.notes[0], lambda option: f"--{option.name}") == "{x} waits: give --horizon."
    assert (net.notes[0].kind, net.notes[0].facts["who"]) == ("wait", "{x}")
    for read in (Network.edges, Network.terms, lambda one: one.forecast(x, 5).to_frame()):
        pd.testing.assert_frame_equal(read(net), read(every_new_part()))


def test_a_version_3_file_still_opens():
    net = load(VERSION_3)
    assert (net.answers.careless, net.shock_persistence[-1], net.width) == (0.05, 0.5, 26)
    assert_same(net, lasting_and_careless())


def test_earlier_versions_have_neither_lasting_shocks_nor_careless_answers():
    net = load(VERSION_2)
    assert not (net.shock_persistence.any() or net.answers.careless or net.rise)


def test_a_loaded_network_can_be_saved_again(tmp_path):
    for old in (VERSION_1, VERSION_2, VERSION_3):
        load(old).save(tmp_path / "net.netsway")
        assert_same(load(old), load(tmp_path / "net.netsway"))


@pytest.mark.parametrize("file", [VERSION_1, VERSION_2])
def test_damage_is_reported_or_harmless(tmp_path, file):
    whole, path = file.read_bytes(), tmp_path / "net.netsway"
    for length in range(0, len(whole), 499):
        path.write_bytes(whole[:length])
        with pytest.raises(NetswayError, match="damaged"):
            load(path)
    for place in range(0, len(whole), 61):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :])
        try:
            net = load(path)
        except NetswayError:
            continue
        assert_same(net, load(file))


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
    header = np.frombuffer(json.dumps({"format": "netsway", "version": 4}).encode(), np.uint8)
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


def test_saving_replaces_an_earlier_network_but_no_table(tmp_path):
    table, other = tmp_path / "opinions.csv", tmp_path / "model.bin"
    table.write_text("date,agent,opinion")
    with pytest.raises(NetswayError, match="no saved network"):
        random_network(4, 0, "degroot").save(table)
    assert table.read_text() == "date,agent,opinion"
    for size in (4, 5):
        random_network(size, 0, "degroot").save(other)
    assert len(load(other).agents) == 5
