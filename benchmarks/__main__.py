"""Measure netsway and its peers. docs/benchmarks.md describes the method."""

import argparse
import secrets
import sys
from time import perf_counter

from benchmarks import areas, page


def main(arguments: list[str] | None = None) -> int:
    known = areas.names()
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"any of {', '.join(known)}")
    parser.add_argument("--seed", type=int, metavar="N", help="repeat a run; by default, a new one")
    parser.add_argument("--write", action="store_true", help="update these areas' tables in docs")
    options = parser.parse_args(arguments)
    if unknown := [area for area in options.areas if area not in known]:
        parser.error(f"there is no area {unknown[0]!r}. Choose from {', '.join(known)}.")
    seed = secrets.randbelow(1_000_000) if options.seed is None else options.seed
    if seed < 0:
        parser.error(f"the seed is {seed}. Give 0 or more.")

    print(f"Seed {seed}. {page.machine()}", flush=True)
    missed, failed = [], []
    for area in options.areas or known:
        print(f"\n== {area}", flush=True)
        results, start = [], perf_counter()
        try:
            for result in areas.results(area, seed):
                print(page.shown(result), flush=True)
                results.append(result)
        except ChildProcessError as error:
            failed.append(str(error))
            continue
        seconds = perf_counter() - start
        print(f"{area} took {seconds:.0f} s.", flush=True)
        missed += [f"{area}: {miss}" for miss in page.misses(results)]
        if options.write:
            page.write(area, seed, seconds, results)
    print(f"\nSeed {seed}. Targets missed: {len(missed)}.")
    print(*missed, *failed, sep="\n")
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
