import json
from functools import partial

import numpy as np

from netsway.studies import control
from netsway.views import control_figures
from tests.cli.running import netsway


def test_the_control_paper_is_printed_drawn_and_resumed(tmp_path, monkeypatch):
    monkeypatch.setattr(control, "study_control", partial(control.study_control, sizes=(15,)))
    command = "reproduce", "control", "--full", "--graphs", 3, "--runs", 1, "-o", tmp_path
    ran = netsway(*command)
    assert ran.status == 0, ran.err
    assert all(part in ran.out for part in ("Table I", "Seconds", "Theorem 1", "0.089", "13.1"))
    assert all(part in ran.out for part in ("Noisy observations", "uniform graph"))
    figures = sorted(tmp_path.glob("*.png"))
    assert [path.stem for path in figures] == [f"control-figure-{n}" for n in (1, 2, 3, 4)]
    assert all(path.read_bytes().startswith(b"\x89PNG") for path in figures)

    kept = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.json")}
    monkeypatch.setattr(control, "learning_seconds", lambda *_: [1.0, 1.0])
    monkeypatch.setattr(control_figures, "control_figures", lambda _: {})  # They are drawn above.
    table = netsway(*command, "--format", "csv").table.set_index(["λ", "statistic"])
    assert len(kept) == 12
    errors = {
        part: np.mean(
            [json.loads(path.read_bytes())["error"][-1] for path in kept if part in path.parts]
        )
        for part in ("loop", "noise0.05")
    }
    assert errors["loop"] < errors["noise0.05"]  # The noise reaches the learner.
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    assert table.loc[(0.5, "mean"), "default"] < table.loc[(0.5, "mean"), "paper's method"]


def test_a_file_in_the_way_of_the_figures_is_refused(tmp_path):
    (tmp_path / "taken").touch()
    ran = netsway("reproduce", "control", "-o", tmp_path / "taken")
    assert ran.status == 2
    assert "taken" in ran.err
