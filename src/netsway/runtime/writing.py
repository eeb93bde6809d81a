"""Write files whole or not at all."""

import os
import secrets
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from netsway.errors import NetswayError

# On Windows a private folder passes its access list on to its files, which keep it when they move.
_FOLDER_MODE = 0o777 if os.name == "nt" else 0o700
_draft_folders: set[Path] = set()


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path of the same name, which replaces `path` if the block succeeds."""
    target = Path(path).expanduser()
    try:
        if target.exists() and not target.is_file():  # Never replace a pipe or a device.
            if target.is_dir():
                message = "{path} is a folder. Give the name of a file."
                raise NetswayError(message, kind="unwritable", path=path)
            yield target
            return
        real = target.resolve()
        with _discarding_on_sigterm(), _draft_folder(real.parent) as folder:
            draft = folder / target.name
            yield draft
            with draft.open("r+b") as file:  # Or a power cut could leave the name, with no data.
                os.fsync(file.fileno())
            if real.exists():
                draft.chmod(real.stat().st_mode)
            draft.replace(real)
    except OSError as error:
        raise NetswayError(
            "Cannot write {path}: {cause}. "
            "Choose a folder that exists, has room, and lets you write.",
            kind="unwritable",
            path=path,
            cause=error.strerror or str(error),
        ) from None


def scratch_folder() -> AbstractContextManager[Path]:
    """Yield a private temporary folder, which `discard_drafts` removes too."""
    return _draft_folder(Path(tempfile.gettempdir()))


def discard_drafts() -> None:
    """Remove drafts and scratch folders, before the process ends without unwinding."""
    for folder in list(_draft_folders):
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _draft_folder(parent: Path) -> Iterator[Path]:
    folder = parent / f".netsway-{secrets.token_hex(8)}"
    _draft_folders.add(folder)  # Before it exists, so that no signal comes between.
    try:
        folder.mkdir(_FOLDER_MODE)
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        _draft_folders.discard(folder)


@contextmanager
def _discarding_on_sigterm() -> Iterator[None]:
    """Where SIGTERM would kill the process outright, have it discard the drafts first.

    A program's own handler stays. Only the main thread can set one, and process 1 is never killed.
    """
    fatal = signal.getsignal(signal.SIGTERM) is signal.SIG_DFL and os.getpid() != 1
    if not (fatal and threading.current_thread() is threading.main_thread()):
        yield
        return

    def discard_and_die(*_: object) -> None:
        discard_drafts()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)

    signal.signal(signal.SIGTERM, discard_and_die)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
