"""What surrounds a running command: progress bars, a word on compiling, and signals to stop."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from netsway.cli.output import printable, warn

INTERRUPTED, TERMINATED = 128 + signal.SIGINT, 128 + signal.SIGTERM  # As shells report them.
SECONDS_BEFORE_BAR = 1.0  # A quicker command shows none, which would only flicker.
SECONDS_TO_UNWIND = 1.0  # What an interrupt gets, before the process is ended outright.
ONCE = "Compiling for this machine. This is done once, so later runs are quicker."
EACH_TIME = (
    "Compiling for this machine. To keep the result, set NUMBA_CACHE_DIR to a writable folder."
)


@contextmanager
def progress_bars() -> Iterator[None]:
    """Draw a bar on stderr, if it is a terminal, once a command has run for a second."""
    from netsway.runtime.pool import progress

    if not sys.stderr.isatty():
        yield
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    label = TextColumn("{task.description}", markup=False)
    columns = label, BarColumn(), TaskProgressColumn()
    bars = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bars.add_task("")
    started = time.monotonic()

    def advance(job: str, done: int, total: int) -> None:
        bars.update(task, description=printable(job), completed=done, total=total)
        if done >= total:
            stop()
        elif time.monotonic() - started > SECONDS_BEFORE_BAR:
            bars.start()

    def stop() -> None:
        if bars.live.is_started:
            bars.stop()

    with ExitStack() as stack:
        stack.callback(stop)
        stack.enter_context(progress(advance))
        yield


@contextmanager
def compile_notice() -> Iterator[None]:
    """Say once why the run is slow, if numba finds a kernel missing from its cache."""
    from numba.core import event

    from netsway.runtime.ahead import second_process

    unsaid = threading.Lock()

    class Notice(event.Listener):
        def on_start(self, compiling: event.Event) -> None:
            kernel = compiling.data["dispatcher"]
            if kernel.py_func.__module__.startswith("netsway") and unsaid.acquire(blocking=False):
                warn(ONCE if kernel.stats.cache_path else EACH_TIME)

        def on_end(self, compiling: event.Event) -> None:
            """Nothing to add."""

    with event.install_listener("numba:compile", Notice()), second_process():
        yield


def prompt_interrupt() -> None:
    """Make Ctrl-C and SIGTERM end the process cleanly, even while a kernel holds the main thread.

    Python handles a signal only between its own instructions, but it writes to the wake-up socket
    at once. The pause lets an ordinary interrupt unwind first.
    """
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))
    listening, waking = socket.socketpair()
    waking.setblocking(False)
    signal.set_wakeup_fd(waking.fileno())

    def watch() -> None:
        with listening, waking:
            while (number := listening.recv(1)[0]) not in (signal.SIGINT, signal.SIGTERM):
                pass
            time.sleep(SECONDS_TO_UNWIND)
            # Nothing was written unless this is loaded, and loading it now could take seconds.
            if discard := getattr(
                sys.modules.get("netsway.runtime.writing"), "discard_drafts", None
            ):
                discard()
            os._exit(128 + number)

    threading.Thread(target=watch, daemon=True).start()
