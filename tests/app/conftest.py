import tempfile

import pytest

from benchmarks.app_client import Client
from netsway.app.server import serving
from netsway.app.session import Session
from netsway.cli.output import as_flag


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The folder for temporary files, which has to be empty again at the end."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert list(folder.iterdir()) == []


@pytest.fixture
def session():
    return Session(as_flag)


@pytest.fixture
def app(session, scratch, monkeypatch):
    # uvicorn sleeps for up to 0.2 s as it ends, which it can do while the next test runs.
    monkeypatch.setattr("netsway.app.server._SECONDS_TO_CLOSE", 0)
    with serving(session) as address:
        yield Client(address)
