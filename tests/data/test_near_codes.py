import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from netsway import NetswayError, read
from netsway.data.screening.near_codes import near_code_notes
from tests.data.test_screening import drifting


def survey(seed, low, high, memory=0.8, shape=(60, 10)):
    hidden = drifting(np.random.default_rng(seed).normal(size=shape), memory)
    return ((low + high) / 2 + hidden / hidden.std() * (high - low) / 4).round().clip(low, high)


def table(values):
    return pd.DataFrame(values).add_prefix("P").rename_axis("time").reset_index()


@pytest.mark.parametrize(
    ("low", "high", "codes"),
    [(0, 10, [-1]), (0, 100, [-1]), (1, 7, [8]), (1, 7, [8, 9]), (1, 5, [6]), (0, 10, [-2, -1])],
)
def test_a_code_that_touches_the_scale_stops_reading_until_it_is_settled(low, high, codes):
    rng, clean = np.random.default_rng(1), survey(0, low, high)
    gaps = rng.random(clean.shape) < 0.05
    coded = np.where(gaps, rng.choice(codes, clean.shape), clean)
    with pytest.raises(NetswayError) as stop:
        read(table(coded))
    assert (stop.value.kind, stop.value.facts["values"]) == ("unclear-code", tuple(codes))
    blanked = read(table(coded), values=dict.fromkeys(codes, np.nan))
    assert_array_equal(blanked.values, np.where(gaps, np.nan, clean))
    assert_array_equal(read(table(coded), values={codes[0]: codes[0]}).values, coded)


def test_honest_scales_are_seldom_stopped():
    stops = 0
    for seed in range(600):
        low, high = [(1, 9), (1, 7), (-2, 5), (0, 8), (1, 6)][seed % 5]
        values = survey(seed, low, high, [0, 0.5, 0.9][seed % 3], [(40, 8), (3, 100)][seed % 2])
        try:
            near_code_notes(values, np.array([0, len(values)]), [])
        except NetswayError:
            stops += 1
    assert stops <= 3


def test_a_few_answers_beyond_a_gap_are_named():
    values = survey(0, 1, 7)
    values[[5, 30], [1, 2]] = 9
    (note,) = read(table(values)).notes
    assert (note.kind, note.facts["values"]) == ("possible-code", (9,))


@pytest.mark.parametrize("keep", [0.3, 0.9])
def test_answers_that_stick_and_then_jump_are_no_codes(keep):
    rng = np.random.default_rng(0)
    values = rng.integers(1, 10, (100, 50)).astype(float)
    for t in range(1, len(values)):
        values[t] = np.where(rng.random(50) < keep, values[t - 1], values[t])
    assert_array_equal(read(table(values)).values, values)
