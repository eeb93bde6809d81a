import numpy as np
import pytest

from netsway import NetswayError, Observations


def cells_of(words):
    """Read every bit on its own, as (positions, agents)."""
    return np.array(
        [[int(row[p // 64]) >> p % 64 & 1 for row in words] for p in range(64 * words.shape[1])]
    ).reshape(-1, len(words))


def check_pairs(data, values, delay):
    pairs = data.bit_pairs(delay)
    rows = pairs.rows()
    spans = zip(data.starts[:-1], data.starts[1:], strict=True)
    assert sorted(rows) == [r for start, end in spans for r in range(start, end - delay)]
    assert pairs.count == len(rows)
    sides = [(pairs.before, values[rows] == 1), (pairs.after, values[rows + delay] == 1)]
    if np.isnan(values).any():
        sides += [
            (pairs.before_known, ~np.isnan(values[rows])),
            (pairs.after_known, ~np.isnan(values[rows + delay])),
        ]
    else:
        assert pairs.before_known is None and pairs.after_known is None
    for words, expected in sides:
        assert words.flags.c_contiguous and words.dtype == np.uint64
        assert np.array_equal(cells_of(words)[: pairs.count], expected)
        assert not cells_of(words)[pairs.count :].any()


@pytest.mark.parametrize("lengths", [[2], [65], [128], [200], [3, 70, 1, 64]])
@pytest.mark.parametrize("kind", [bool, np.int8, np.float32, "gaps"])
def test_packed_pairs_match_the_samples(lengths, kind, monkeypatch):
    monkeypatch.setattr("netsway.data.bits._BLOCK_CELLS", 100)
    rng = np.random.default_rng(0)
    states = [0, 1, np.nan] if kind == "gaps" else np.array([0, 1], kind)
    runs = [np.asfortranarray(rng.choice(states, (length, 5))) for length in lengths]
    for delay in (0, 1, 3, 64, 70):
        check_pairs(Observations(runs), np.concatenate(runs), delay)


@pytest.mark.parametrize("runs", [1, 9, 64, 150])
def test_an_ensemble_is_paired_without_unpacking(runs):
    bits = np.random.default_rng(1).integers(0, 2**64, (4, 3, -(-runs // 64)), dtype=np.uint64)
    values = np.stack([cells_of(step)[:runs] for step in bits], axis=1)
    data = Observations.from_bits(bits, steps=4, runs=runs, agents=list("abc"), period=2)
    for delay in (1, 2, 5):
        check_pairs(data, values.reshape(-1, 3), delay)
    assert data.latest().tolist() == values[-1, -1].tolist()
    assert "values" not in vars(data)
    assert np.array_equal(data.to_numpy(), values)
    assert data.times[:4].tolist() == [0, 2, 4, 6]


@pytest.mark.parametrize("values", [np.int8([[0, -1]]), np.int8([[2, 1]]), [[0.5, np.nan]]])
def test_other_opinions_are_not_packed(values):
    with pytest.raises(NetswayError, match="0 or 1"):
        Observations(values).bit_pairs()
