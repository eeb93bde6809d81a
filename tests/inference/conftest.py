import pytest


@pytest.fixture(scope="module", autouse=True)
def _one_thread_by_default():
    """The other core runs another file. The tests of threads give `workers` themselves."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("netsway.runtime.pool._quota", lambda: 1)
        yield
