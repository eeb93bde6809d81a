"""The Dask side of `Pool`. Importing this module needs the `cluster` extra."""

import io
import mmap
import pickle
import uuid
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

import cloudpickle
import numpy as np
from distributed import Client, KilledWorker, as_completed

from netsway.arrays import Array
from netsway.errors import NetswayError
from netsway.runtime.source import FINGERPRINT
from netsway.runtime.worker import Holder, other_version, run_job

PIECE = 2**28  # Bytes sent at a time. A Dask message holds no string of 2**31.
PATIENCE = 30  # Seconds to wait for a cluster's first worker.


def reach(address: str, timeout: float) -> Client:
    """Return a client of the scheduler at `address`."""
    try:
        return Client(address, timeout=timeout, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise NetswayError(
            f"No Dask scheduler answers at {address!r}. Check that `dask scheduler` is running, "
            "and give the address that it prints, like tcp://HOST:8786."
        ) from error


class Remote:
    """A cluster's workers, each holding one copy of `shared`.

    Worker plugins hold it, where scattered data would die with their holder: the scheduler keeps
    a plugin, hands it to workers that join or restart, and never thins out its copies.
    """

    def __init__(self, client: object, shared: Any) -> None:
        if not isinstance(client, Client):
            raise NetswayError(
                f"client is a {type(client).__name__}, not a Dask client. "
                "Pass distributed.Client(address), or leave it out to use this machine.",
                "cluster",
            )
        self.client: Client = client
        self.shared = shared
        self.names: list[str] = []

    def run(
        self, function: Callable[[Any, Any], Any], blocks: Sequence[Any]
    ) -> Generator[tuple[int, Any], None, None]:
        """Yield (index, result) as blocks end, and withdraw the rest if the caller stops."""
        if self.client.status != "running":
            raise NetswayError(
                "The Dask client is not connected. Connect again, then repeat.", "cluster"
            )
        if not self.names:
            self._send()
        # As bytes, a block is safe from Dask, which reads tuples and strings as tasks and keys.
        jobs = [pack((function, block)) for block in blocks]
        futures = self.client.map(
            run_job, jobs, holders=self.names, fingerprint=FINGERPRINT, pure=False
        )
        places = {future.key: index for index, future in enumerate(futures)}
        try:
            for future in as_completed(futures, loop=self.client.loop):
                yield places[future.key], future.result()
        except KilledWorker as error:
            raise NetswayError(
                "Several workers died on the same block, most likely for lack of memory. "
                "Give them more, or fewer threads each.",
                "cluster",
            ) from error
        except CancelledError as error:
            raise NetswayError(
                "The Dask scheduler went away in mid-run. Start it again, then repeat.", "cluster"
            ) from error
        finally:
            for future in futures:
                future.release()

    def close(self) -> None:
        """Free the workers' copies."""
        while self.names and self.client.status == "running":
            # A worker that has just died, or never got its copy, has nothing to free.
            with suppress(OSError, KeyError, ValueError):
                self.client.unregister_worker_plugin(self.names.pop())

    def _send(self) -> None:
        try:
            self.client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError as error:
            raise NetswayError(
                "The Dask scheduler has no workers. Start some with `dask worker ADDRESS`.",
                "cluster",
            ) from error
        self._check_workers()
        payload = pack(self.shared)
        for start in range(0, len(payload), PIECE):
            self.names.append(name := f"netsway-{uuid.uuid4().hex}")
            # The living workers still get their copies when one dies during the broadcast.
            with suppress(OSError):
                self.client.register_plugin(Holder(payload[start : start + PIECE]), name=name)

    def _check_workers(self) -> None:
        def installed() -> str | None:  # Nested, it travels by value, and needs no netsway there.
            try:
                from netsway.runtime import source
            except ImportError:
                return None
            return source.FINGERPRINT

        for address, fingerprint in self.client.run(installed, on_error="ignore").items():
            if fingerprint != FINGERPRINT:
                raise other_version(address)


def pack(value: Any) -> bytes:
    """Pickle `value`, with each memory-mapped array in it as a reference to its file."""
    stream = io.BytesIO()
    _Packer(stream, protocol=pickle.HIGHEST_PROTOCOL).dump(value)
    return stream.getvalue()


class _Packer(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        root = value
        while isinstance(root, np.ndarray) and isinstance(root.base, np.ndarray):
            root = root.base
        mapped = isinstance(root, np.memmap) and isinstance(root.base, mmap.mmap)
        # A copy-on-write map may differ from its file.
        if not mapped or root.filename is None or root.mode == "c" or value.size == 0:
            return super().reducer_override(value)
        root.flush()
        offset = root.offset + value.ctypes.data - root.ctypes.data
        return _reopen, (str(root.filename), offset, value.shape, value.dtype, value.strides)


def _reopen(
    path: str, offset: int, shape: tuple[int, ...], dtype: Any, strides: tuple[int, ...]
) -> Array:
    try:
        return np.ndarray(shape, dtype, np.memmap(path, mode="r"), offset, strides)
    except (OSError, ValueError, TypeError) as error:
        raise NetswayError(
            f"A worker cannot read {path} ({error}). "
            "Put the file where every worker finds it under that same path."
        ) from error
