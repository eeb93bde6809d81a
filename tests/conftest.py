from pathlib import Path

import pytest

OUTSIDE_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def outside_data():
    """The folder of other people's data sets, which the repository does not hold."""
    if not OUTSIDE_DATA.is_dir():
        pytest.skip("the outside data sets are not beside this checkout")
    return OUTSIDE_DATA
