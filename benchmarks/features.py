"""Every feature on each kind of data that it takes, at a usual size and at ten times that."""

import sys
from collections.abc import Iterator
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.features_cases import KINDS, Case
from benchmarks.features_jobs import JOBS, Job
from benchmarks.measure import Row, Table, headline

GROWTH = 10
SLACK = 2  # A larger table leaves the processor's caches.
PATIENCE = 60  # Seconds of silence, after which a process counts as hung. Compiling fits in.
_NOTICED = 1  # Seconds. Below this, nobody minds how the time grew.

Result = tuple[float, float] | str  # The seconds at both sizes, or what went wrong.


def run(seed: int) -> Iterator[Row | Table]:
    results = {
        (name, kind): result
        for kind in KINDS
        for name, result in timings(kind, [n for n, job in JOBS.items() if kind in job.kinds], seed)
    }
    for (name, kind), result in results.items():
        print(f"{'':10}{name}, {kind}: {result}", file=sys.stderr)
    sizes = ", ".join(f"{name} {kind.agents:,}" for name, kind in KINDS.items())
    yield Table(
        "",
        ["Feature", "Most seconds: at the usual size; at ten times that"],
        [[name, _slowest({k: results[name, k] for k in job.kinds})] for name, job in JOBS.items()],
        f"The usual numbers of agents: {sizes}.",
    )
    missed = {key: why for key, got in results.items() if (why := fault(JOBS[key[0]], got))}
    for (name, kind), (measured, target) in missed.items():
        yield Row(f"{name}, {kind}", measured, target, False)
    measured = f"{len(results) - len(missed)} of {len(results)}"
    job = "Features by kind of data, at two sizes, that take no longer than their job needs"
    yield headline(Row(job, measured, "all", not missed))


def fault(job: Job, result: Result) -> tuple[str, str] | None:
    """Return what was measured and what the job needs, if it falls short."""
    if isinstance(result, str):
        return result, "an answer"
    usual, large = result
    most = SLACK * GROWTH ** (1 + job.pairs)
    if usual > job.seconds:
        return f"{usual:.1f} s at the usual size", f"{job.seconds:g} s"
    if large > max(_NOTICED, most * usual):
        return f"grows {large / usual:.0f} times, to {large:.1f} s", f"{most} times"
    return None


def timings(
    kind: str, names: list[str], seed: int, patience: float = PATIENCE
) -> Iterator[tuple[str, Result]]:
    """Time these jobs in another process. After a hang or a crash, a new one takes the rest."""
    context, waiting = get_context("spawn"), list(names)
    while waiting:
        receiver, sender = context.Pipe(duplex=False)
        with TemporaryDirectory() as folder, receiver:
            process = context.Process(target=_work, args=(kind, waiting, seed, folder, sender))
            process.start()
            sender.close()
            try:
                while waiting and receiver.poll(patience):
                    result = receiver.recv()
                    yield waiting.pop(0), result
                if waiting:
                    yield waiting.pop(0), f"no answer in {patience:g} s"
            except EOFError:
                yield waiting.pop(0), "crashed"
            finally:
                process.kill()
                process.join()


def _work(kind: str, names: list[str], seed: int, folder: str, sender: Connection) -> None:
    sizes = KINDS[kind].agents, GROWTH * KINDS[kind].agents
    usual, large = (Case(KINDS[kind], size, seed, Path(folder, str(size))) for size in sizes)
    usual.folder.mkdir(), large.folder.mkdir()
    for name in names:
        try:
            _seconds(JOBS[name], usual)  # This loads modules and kernels.
            sender.send((_seconds(JOBS[name], usual), _seconds(JOBS[name], large)))
        except Exception as error:
            sender.send(f"{type(error).__name__}: {error}")


def _seconds(job: Job, case: Case) -> float:
    inputs = [getattr(case, name) for name in job.inputs.split()]
    start = perf_counter()
    job.call(case, *inputs)
    return perf_counter() - start


def _slowest(results: dict[str, Result]) -> str:
    """Name the kind of data too, where the wait is noticed."""
    timed = {kind: result for kind, result in results.items() if not isinstance(result, str)}
    if not timed:
        return "no answer"
    ends = (max((result[size], kind) for kind, result in timed.items()) for size in (0, 1))
    return "; ".join(f"{s:.2f}" if s < _NOTICED else f"{s:.1f} [{kind}]" for s, kind in ends)
