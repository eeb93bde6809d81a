"""Who gets an answer, what is read, and what is left on disk."""

import gzip
import os
import signal
import subprocess
import sys
import threading
import time
import webbrowser
from contextlib import contextmanager
from urllib.parse import urlsplit

import psutil
import pytest

from benchmarks.app_client import Client
from netsway.app import guards
from netsway.app.routes import ROUTES
from netsway.app.server import serving
from netsway.errors import NetswayError
from netsway.runtime.pool import Pool, announce
from netsway.workflow.effect.fitting import peer_effect
from netsway.workflow.project import pooling
from tests.app import tables
from tests.cli.running import netsway


def test_it_listens_on_loopback_alone_under_a_new_key(app, session):
    port = urlsplit(app.address).port
    listening = [c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"]
    assert [address.ip for address in listening if address.port == port] == ["127.0.0.1"]
    with serving(session) as other:
        keys = {urlsplit(address).path.strip("/") for address in (app.address, other)}
    assert len(keys) == 2 and min(map(len, keys)) >= 32
    with pytest.raises(NetswayError) as refusal, serving(session, port):
        pass
    assert refusal.value.kind == "port-taken"


def test_every_route_refuses_a_wrong_key_host_or_origin(app, session):
    parts = urlsplit(app.address)
    key, own = parts.path.strip("/"), f"http://{parts.netloc}"
    strangers = [
        {"Host": f"other.invalid:{parts.port}"},
        {"Host": "127.0.0.1"},
        {"Origin": "http://other.invalid"},
        {"Origin": own + "0"},
        {"Origin": "null"},
    ]
    for method, path, _ in ROUTES:
        path = path.format(name="table")
        tries = [(f"{wrong}{path}", {}) for wrong in ("", f"/{key[:-1]}", f"/{key}x", "/%C3%A9")]
        tries += [(f"/{key}{path}", headers) for headers in strangers]
        for whole, headers in tries:
            response = app.send(f"{method} {whole}", None, headers)
            assert (response.status, key.encode() in response.body) == (403, False)
    assert not session.project.entries and not session.closed.is_set()
    response = app.send("GET screens/start", None, {"Origin": own})
    assert (response.status, response.headers["Cache-Control"]) == (200, "no-store")


def test_the_browser_is_opened_at_an_address_that_leads_to_the_key_once(monkeypatch):
    seen = []

    def browse(address):
        path, browser = urlsplit(address).path, Client(address)
        first, second = (browser.send(f"GET {path}") for _ in range(2))
        seen.extend([address, first.headers["Location"], second.status])
        browser.send(f"POST {first.headers['Location']}close")

    monkeypatch.setattr(webbrowser, "open", browse)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    ran = netsway("app")
    opened, keyed, again = seen
    assert keyed in ran.out and keyed.strip("/") not in opened and again == 403


def test_no_request_can_name_a_file_to_read_or_write(app, session, tmp_path):
    (private := tmp_path / "private.csv").write_text("id,cap\nhidden-name,1\n")
    app.upload("table", str(private), tables.edges())
    assert session.project.entries["table"].file.name == "private.csv"
    assert private.read_text().startswith("id,cap")
    for name in ("candidates", "nodes", "ties", "forbidden"):
        assert app.send("PATCH files/table", {"name": name, "value": str(private)}).status == 422
    app.fit()
    fields = app.form() | {"limit": "budget"}
    for name in ("goal", "strength", "fee"):
        plans = app.ask("POST plan", {"fields": fields | {name: str(private)}})
        assert plans["error"]["field"] == name and "hidden-name" not in str(plans)
    for folder in ("assets", "downloads", "screens"):
        for name in (str(private), str(private).replace("/", "%2F"), "..%2Fguards.py", "plan.js"):
            assert app.send(f"GET {folder}/{name}").status == 404


def test_an_upload_past_the_limit_is_refused_with_or_without_its_length(app, session, monkeypatch):
    monkeypatch.setattr(guards, "MOST_UPLOAD", 1000)
    for body in (b"x" * 1001, iter([b"x" * 1001])):
        assert app.send("PUT files/table?name=a.csv", body).status == 413
    assert not session.project.entries
    assert app.send("PUT files/table?name=a.csv", b"x" * 1000).status == 200


@pytest.mark.parametrize("body", [b"", b"[1]", b"\xff", b'{"name": "values", "value": {"a": "b"}}'])
def test_a_broken_form_is_refused(app, body):
    app.upload("table", "ties.csv", tables.edges())
    assert app.send("PATCH files/table", body).status in (400, 422)
    assert app.send("POST plan", body).status == 409


def test_a_cancelled_fit_stops_and_has_no_copy_on_disk(app, session, scratch, monkeypatch):
    started = threading.Event()

    def block(*_):
        started.set()
        while True:
            announce("", 0, 1)
            time.sleep(0.005)

    monkeypatch.setattr(pooling, "peer_effect", lambda *_, **__: Pool(None, 2).map(block, [0, 1]))
    app.upload("table", "export.csv", tables.survey())
    app.ask("POST fit")
    assert started.wait(30) and list(scratch.iterdir()) == []
    app.ask("DELETE fit")
    assert "Cancelled" in app.ask("GET screens/fit")["html"]
    session.fitting.wait(30)
    assert not session.fitting._thread.is_alive() and session.findings is None
    monkeypatch.setattr(pooling, "peer_effect", peer_effect)
    assert "plan" in app.fit()["reached"]


@contextmanager
def started(scratch, *arguments):
    # Reading never ends here, so that the signal finds the copies on disk.
    program = (
        "import sys, time; from netsway.cli.app import main; from netsway.data.formats import load;"
        "real = load._load;"
        "load._load = lambda file: time.sleep(99) if '.gz' in file.origin else real(file);"
        "sys.exit(main())"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program, "app", "--no-browser", *arguments],
        env=os.environ | {"TMPDIR": str(scratch)},
        cwd=scratch,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            process.stdout.readline()
            yield process, Client(process.stdout.readline().strip())
        finally:
            process.kill()


@pytest.mark.skipif(os.name == "nt", reason="signals are sent the POSIX way")
@pytest.mark.parametrize("name", ["SIGINT", "SIGHUP"])
def test_a_signal_while_a_file_is_read_leaves_no_copy(name, scratch):
    with started(scratch) as (process, app):

        def upload():
            with pytest.raises(OSError):
                app.upload("table", "a.csv.gz", gzip.compress(b"a,b\n1,2\n"))

        (sending := threading.Thread(target=upload)).start()
        while len(list(scratch.glob("*/table*"))) < 2:  # The upload, and what it unpacks to.
            assert sending.is_alive()
            time.sleep(0.01)
        process.send_signal(getattr(signal, name))
        assert process.wait(30) > 128 and "Traceback" not in process.stderr.read()
        sending.join()


def test_the_command_opens_its_file_and_ends_when_the_app_is_closed(scratch, tmp_path):
    tables.edges().to_csv(tmp_path / "ties.csv", index=False)
    with started(scratch, str(tmp_path / "ties.csv")) as (process, app):
        html = app.ask("GET screens/start")["html"]
        assert "8 people and 8 ties" in html and str(tmp_path) not in html
        app.ask("POST close")
        assert process.wait(30) == 0
