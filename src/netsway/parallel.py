"""Reach a Dask cluster by its address."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from netsway.runtime.pool import cluster_module


@contextmanager
def connect(address: str | None, timeout: float = 3.0) -> Iterator[Any]:
    """Yield a client of the Dask scheduler at `address`, or None if there is no address."""
    if address is None:
        yield None
        return
    with cluster_module().reach(address, timeout) as client:
        yield client
