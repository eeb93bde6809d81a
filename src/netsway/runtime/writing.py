"""Write files whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from netsway.errors import NetswayError

_draft_folders: set[str] = set()


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path of the same name, which replaces `path` if the block succeeds."""
    target = Path(path).expanduser()
    try:
        if target.exists() and not target.is_file():  # Never replace a pipe or a device.
            if target.is_dir():
                raise NetswayError(f"{path} is a folder. Give the name of a file.")
            yield target
            return
        real = target.resolve()
        with TemporaryDirectory(prefix=".netsway-", dir=real.parent) as folder:
            draft = Path(folder, target.name)
            _draft_folders.add(folder)
            try:
                yield draft
            finally:
                _draft_folders.discard(folder)
            if real.exists():
                draft.chmod(real.stat().st_mode)
            draft.replace(real)
    except OSError as error:
        raise NetswayError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Choose a folder that exists, has room, and lets you write."
        ) from None


def discard_drafts() -> None:
    """Remove what `atomic` has half written, before the process ends without unwinding."""
    for folder in list(_draft_folders):
        shutil.rmtree(folder, ignore_errors=True)
