"""Run independent trials that are not timed on all cores: in processes, each with one thread."""

from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context

from benchmarks.measure import Row, cores, rarely
from benchmarks.peers.spread import one_thread
from netsway.runtime.pool import Pool


def trials(function: Callable, cases: Iterable) -> list:
    """Return `function(case)` for each case. The workers import the function by its name."""
    return list(_workers().map(partial(_alone, function), cases))


def trials_by_kind(function: Callable, kinds: Iterable, cases: Iterable) -> dict[object, list]:
    """Return, for each kind, `function(kind, case)` for each case."""
    cases = list(cases)
    started = {k: _workers().map(partial(_alone, partial(function, k)), cases) for k in kinds}
    return {kind: list(results) for kind, results in started.items()}


def false_influence(fit: Callable, worlds: Iterable[str], seeds: Iterable) -> Row:
    """`fit(world, seed)` says whether influence, and whether any tie, is found where none is."""
    fits = trials_by_kind(fit, worlds, seeds)
    found = {world: [claim for claim, _ in claims] for world, claims in fits.items()}
    row = rarely(f"Influence found in {len(fits)} worlds without it", found)
    tied = sum(tie for claims in fits.values() for _, tie in claims)
    return row._replace(measured=f"{row.measured}; some tie in {tied}")


def dismiss() -> None:
    """End the workers. A process that has started some cannot end before they do."""
    _workers().shutdown(cancel_futures=True)
    _workers.cache_clear()


@cache
def _workers() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(cores(), get_context("spawn"), one_thread)


def _alone(function: Callable, case: object) -> object:
    """Whatever runs in a block of a Pool has only that block's threads."""
    return Pool(workers=1).map(lambda _, block: function(block), [case])[0]
