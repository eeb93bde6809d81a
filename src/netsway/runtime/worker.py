"""What runs on a Dask worker. Importing this module needs the `cluster` extra."""

import pickle
import threading
from typing import Any

from distributed import Worker, WorkerPlugin, get_worker

from netsway.errors import NetswayError
from netsway.runtime.source import FINGERPRINT


class Holder(WorkerPlugin):
    """Holds a piece of the packed `shared` on a worker. The first piece's holder gets the whole."""

    def __init__(self, piece: bytes) -> None:
        self.piece = piece
        self.shared: Any = None

    def setup(self, worker: Worker) -> None:
        self.lock = threading.Lock()


def other_version(address: str) -> NetswayError:
    return NetswayError(
        "The worker at {worker} does not run this version of netsway, so its numbers could differ. "
        "Install this version on every worker, and restart them.",
        kind="worker-version",
        worker=address,
    )


def run_job(job: bytes, holders: list[str], fingerprint: str) -> Any:
    """Run a block. The first one unpacks `shared`, away from the worker's event loop."""
    if fingerprint != FINGERPRINT:  # Every block checks, since workers may join at any time.
        raise other_version(get_worker().address)
    pieces = [get_worker().plugins[name] for name in holders]
    first = pieces[0]
    with first.lock:
        if first.piece:
            first.shared = pickle.loads(b"".join(holder.piece for holder in pieces))
            for holder in pieces:
                holder.piece = b""
    function, block = pickle.loads(job)
    return function(first.shared, block)
