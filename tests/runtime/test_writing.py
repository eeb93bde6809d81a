import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from netsway import NetswayError
from netsway.runtime.writing import atomic

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and modes")
WRITER = """
import signal, sys, time
from netsway.runtime.writing import atomic
if sys.argv[2] == "own":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))
with atomic(sys.argv[1]) as draft:
    draft.write_text("half")
    print("ready", flush=True)
    time.sleep(60)
"""


def write(path, text="new"):
    with atomic(path) as draft:
        draft.write_text(text)


def test_the_old_file_stays_unless_the_new_one_reaches_the_disk(tmp_path, monkeypatch):
    def full(descriptor):
        assert os.fstat(descriptor).st_size == len("newer")
        raise OSError(28, "No space left on device")

    write(tmp_path / "a", "old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(NetswayError, match="No space left"):
        write(tmp_path / "a", "newer")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@posix
def test_a_new_file_gets_ordinary_permissions_and_an_old_one_keeps_its_own(tmp_path):
    (tmp_path / "plain").touch()
    (tmp_path / "private").touch(0o600)
    for name in ("new", "private"):
        write(tmp_path / name)
    modes = {file.name: file.stat().st_mode & 0o777 for file in tmp_path.iterdir()}
    assert modes["new"] == modes["plain"] and modes["private"] == 0o600


@posix
@pytest.mark.parametrize(("handler", "status"), [("none", -signal.SIGTERM), ("own", 7)])
def test_sigterm_leaves_no_draft_and_ends_the_program_as_it_would_have(tmp_path, handler, status):
    write(tmp_path / "a", "old")
    command = [sys.executable, "-c", WRITER, tmp_path / "a", handler]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "ready\n"
        process.terminate()
    assert process.returncode == status
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_any_thread_may_write_and_no_handler_is_left_behind(tmp_path):
    before = signal.getsignal(signal.SIGTERM)
    write(tmp_path / "a")
    with ThreadPoolExecutor() as threads:
        threads.submit(write, tmp_path / "b").result()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["new", "new"]
    assert signal.getsignal(signal.SIGTERM) is before
