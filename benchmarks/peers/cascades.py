"""Run one peer of the adoption benchmarks on a saved job: python cascades.py PEER FILE.

It imports nothing of netsway, so any interpreter that has the peer will do. It prints its result.
"""

import array
import json
import sys
from time import perf_counter

import numpy as np


def tick(job) -> dict:
    from tick.hawkes import HawkesADM4

    panel = job["panel"]
    when = np.where(panel[:, -1] == 1, panel.argmax(axis=1), -1)
    events = [[np.array([t + 0.5] if t >= 0 else []) for t in run] for run in when]
    start = perf_counter()
    model = HawkesADM4(decay=0.3, n_threads=int(job["cores"]))
    model.fit(events, end_times=np.full(len(panel), float(panel.shape[1])))
    return {"seconds": perf_counter() - start, "scores": model.adjacency.T.tolist()}


def cynetdiff(job) -> dict:
    from cynetdiff.models import IndependentCascadeModel

    starts, others = (array.array("I", job[name].tolist()) for name in ("starts", "others"))
    model = IndependentCascadeModel(
        starts[:-1], others, activation_probs=array.array("f", job["chances"].tolist())
    )
    model.set_seeds(job["seeds"].tolist())
    start, total = perf_counter(), 0
    for _ in range(int(job["runs"])):
        model.reset_model()
        model.advance_until_completion()
        total += model.get_num_activated_nodes()
    return {"seconds": perf_counter() - start, "reach": total / int(job["runs"])}


def pynetim(job) -> dict:
    from pynetim import IMGraph, IMMAlgorithm

    sources = np.repeat(np.arange(len(job["starts"]) - 1), np.diff(job["starts"]))
    # Numbered as they first appear, the agents keep their numbers if the peer numbers them anew.
    ends = np.column_stack([sources, job["others"]])
    agents = ends.ravel()[np.sort(np.unique(ends, return_index=True)[1])]
    arcs = list(map(tuple, np.argsort(agents)[ends].tolist()))
    graph = IMGraph(arcs, weights=job["chances"].tolist())
    start = perf_counter()
    seeds = IMMAlgorithm(graph, model="IC", epsilon=0.3).run(k=int(job["count"]))
    return {"seconds": perf_counter() - start, "seeds": agents[sorted(seeds)].tolist()}


if __name__ == "__main__":
    peers = {peer.__name__: peer for peer in (tick, cynetdiff, pynetim)}
    print(json.dumps(peers[sys.argv[1]](dict(np.load(sys.argv[2])))))
