"""Find the areas, and run each in a process of its own."""

import re
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path

from benchmarks.measure import Row, Table
from benchmarks.trials import dismiss


def names() -> list[str]:
    """Return the modules that define `run(seed)`, without importing them."""
    files = sorted(Path(__file__).parent.glob("*.py"))
    return [file.stem for file in files if re.search(rb"^def run\(seed\b", file.read_bytes(), re.M)]


def results(area: str, seed: int) -> Iterator[Row | Table]:
    """Yield an area's results as they come. Raise ChildProcessError if it does not finish."""
    context = get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_send, args=(area, seed, sender))
    process.start()
    sender.close()
    with receiver, suppress(EOFError):
        while True:
            yield receiver.recv()
    process.join()
    if process.exitcode:
        raise ChildProcessError(
            f"The area {area} failed with status {process.exitcode}. Its tables are unchanged."
        )


def _send(area: str, seed: int, sender: Connection) -> None:
    try:
        for result in import_module(f"benchmarks.{area}").run(seed):
            sender.send(result)
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    finally:
        dismiss()
