"""One long piece of work on a thread of its own, with its progress and a way to stop it."""

import threading
import traceback
from collections.abc import Callable
from concurrent.futures import CancelledError

from netsway.errors import NetswayError
from netsway.runtime.pool import progress, stoppable

OUT_OF_MEMORY = "This computer ran out of memory. Keep only some rows, or add a network."
UNEXPECTED = "Something went wrong inside netsway. The window that started it has the details."


class Background:
    def __init__(self, work: Callable[["Background"], None]) -> None:
        self.stop = threading.Event()
        self.stage, self.share = "", 0.0
        self.error: NetswayError | None = None
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        """Whether a result is still to come. A kernel may take a moment longer to notice a stop."""
        return self._thread.is_alive() and not self.stop.is_set()

    def wait(self, seconds: float | None = None) -> None:
        self._thread.join(seconds)

    def _run(self, work: Callable[["Background"], None]) -> None:
        try:
            with stoppable(self.stop), progress(self._advance):
                work(self)
        except CancelledError:
            pass
        except NetswayError as error:
            self.error = error
        except MemoryError:
            self.error = NetswayError(OUT_OF_MEMORY, "memory")
        except Exception:  # Nobody else would hear of a fault on this thread.
            traceback.print_exc()
            self.error = NetswayError(UNEXPECTED, "fault")

    def _advance(self, stage: str, done: int, total: int) -> None:
        self.stage, self.share = stage, done / max(total, 1)
