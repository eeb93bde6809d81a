import gc
import shutil
import signal
import sys
from pathlib import Path

import numba
import pytest

import netsway
from tests import instructions

pytest_plugins = ["tests.browsers", "tests.savings"]

OUTSIDE_DATA = Path(__file__).parents[2] / "shared" / "data"


def pytest_collection_modifyitems(items):
    """Start the two workers on different kernels. With no cache, both would compile the same."""
    first = Path(__file__).parent / "analysis" / "test_bootstrap.py"
    items.sort(key=lambda item: item.path != first)


def pytest_collection_finish():
    """Spare the garbage collector the libraries and the tests, which it would scan all the time."""
    gc.freeze()
    gc.set_threshold(20_000, 10, 10)


@pytest.fixture(scope="session")
def outside_data():
    """The folder of other people's data sets, which the repository does not hold."""
    if not OUTSIDE_DATA.is_dir():
        pytest.skip("the outside data sets are not beside this checkout")
    return OUTSIDE_DATA


@pytest.fixture
def package_copy(tmp_path):
    """A copy of the package's source, with no caches, for a test to edit."""
    source, copy = Path(netsway.__file__).parent, tmp_path / "site" / "netsway"
    return shutil.copytree(source, copy, ignore=shutil.ignore_patterns("__pycache__"))


@pytest.fixture(autouse=numba.config.DISABLE_JIT != 0)
def interpreted_instructions(monkeypatch):
    """With the JIT off, stand in for the machine instructions that kernels call."""
    for name, module in list(sys.modules.items()):
        for twin in instructions.TWINS:
            if name.startswith("netsway.") and twin.__name__ in vars(module):
                monkeypatch.setattr(module, twin.__name__, twin)


@pytest.fixture(scope="session", autouse=True)
def _ctrl_c_is_heard():
    """A shell starts a background job with SIGINT ignored, and tests of Ctrl-C would never end."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
