import numpy as np

import netsway as ns
from tests.cli.running import netsway


def test_one_speaker_adds_the_crowd_and_is_refused_by_other_methods(tmp_path):
    path = tmp_path / "panel.csv"
    opinions = np.random.default_rng(0).normal(size=(4, 3, 30))
    ns.Observations(opinions).to_frame().to_csv(path, index=False)
    plain, told = netsway("infer", path), netsway("infer", path, "--one-speaker")
    assert "follows one speaker" not in plain.out + plain.err
    assert "follows one speaker" in told.out + told.err
    refused = netsway("infer", path, "--one-speaker", "--method", "glo")
    assert refused.status == 2
    assert "one_speaker" in refused.err
