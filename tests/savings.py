"""Fixtures that leave out work which a test does not look at."""

import io
import math
import pickle
from hashlib import sha256

import pytest

from netsway.analysis.changes import detect, new_leaders
from netsway.control.seeding import course, search
from netsway.inference import infer
from netsway.inference.families.choices import sampler
from netsway.inference.pooled.estimates import Estimate, PooledFit
from netsway.inference.pooled.numbers import estimator
from netsway.model.dynamics import adoption
from netsway.views import sections
from netsway.workflow import check, fitting


def _remembering(function):
    results = {}

    def remembered(*arguments):
        pickler = pickle.Pickler(packed := io.BytesIO())
        pickler.fast = True  # Equal parts then give equal bytes, whether or not they are shared.
        pickler.dump(arguments)
        if (key := sha256(packed.getbuffer()).digest()) not in results:
            results[key] = function(*arguments)
        return results[key]

    return remembered


@pytest.fixture(scope="module")
def each_fit_once():
    """Reuse a fit where its data and options are the same, byte for byte.

    This is for files that send one table through several commands. A command that read the table
    or its options in another way would still get a fit of its own.
    """
    with pytest.MonkeyPatch.context() as patch:
        for module, name in (estimator, "dynamic_fit"), (check, "judge"):
            patch.setattr(module, name, _remembering(getattr(module, name)))
        once = _remembering(infer.fit_network)
        for module in infer, fitting, detect, new_leaders:
            patch.setattr(module, "fit_network", once)
        yield


@pytest.fixture
def no_placebo(monkeypatch):
    """The placebo is a second fit, which costs as much as the first and has no bearing on it."""
    unknown = PooledFit((Estimate(*[math.nan] * 4),), "")
    monkeypatch.setattr(estimator.NumberEstimator, "placebo", lambda *_: unknown)


@pytest.fixture
def rough_sampling(monkeypatch):
    """Draw few samples of words and cascades, for claims that hold however few there are."""
    monkeypatch.setattr(course, "_EVENTS", (50_000, 50_000))
    monkeypatch.setattr(search, "_CHEAP", 50_000)
    monkeypatch.setattr(search, "_FEWEST", 1500)
    monkeypatch.setattr(adoption, "_WORK", 1_000_000)
    monkeypatch.setattr(sampler, "_SWEEPS", (48, 48))


@pytest.fixture
def unrendered(monkeypatch):
    """Charts are made, but not turned into SVG, which tests/views does for the same charts."""
    monkeypatch.setattr(sections, "svg", lambda *_: "")
