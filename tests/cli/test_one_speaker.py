import numpy as np

import netsway as ns
from tests.cli.running import netsway


def panel(path, pull):
    """Write four questions of three rounds, in which thirty people move toward number 7."""
    random = np.random.default_rng(0)
    rounds = [random.normal(size=(4, 30))]
    for _ in range(2):
        now = rounds[-1]
        rounds.append(now + pull * (now[:, [7]] - now) + random.normal(0, 0.5, now.shape))
    ns.Observations(np.stack(rounds, axis=1)).to_frame().to_csv(path, index=False)
    return path


def test_the_speaker_is_named_and_ranks_first(tmp_path):
    path = panel(tmp_path / "panel.csv", 0.4)
    ran = netsway("rank", path, "--one-speaker", "--no-check", "--format", "json")
    assert ran.json["influence"][0]["agent"] == 7
    assert "follows one speaker, most likely 7" in ran.err


def test_without_a_speaker_the_flag_finds_none(tmp_path):
    ran = netsway("rank", panel(tmp_path / "panel.csv", 0), "--one-speaker", "--format", "json")
    assert ran.json["finding"] != "found" and ran.json["influence"] == []


def test_other_methods_refuse_the_flag(tmp_path):
    path = panel(tmp_path / "panel.csv", 0.4)
    refused = netsway("infer", path, "--one-speaker", "--method", "glo")
    assert refused.status == 2
    assert "one-speaker" in refused.err.replace("_", "-")
