"""`infer`: from opinions over time to the network that holds now."""

from typing import Any

from netsway.data.observations import as_observations
from netsway.inference.infer import fit_network
from netsway.inference.options import FitOptions
from netsway.model.network import Network


def infer(
    data: Any,
    *,
    period: Any = None,
    dynamics: str = "auto",
    method: str = "bayes",
    rate: float | None = None,
    candidates: Any = None,
    forbidden: Any = None,
    undirected: bool = False,
    everyone_sees_average: bool = False,
    one_speaker: bool = False,
    goal: Any = None,
    seed: int = 0,
    workers: int | None = None,
    client: Any = None,
    **options: Any,
) -> Network:
    """Learn who listens to whom. The result's `notes` say what was chosen.

    `rate` is the sum of each non-leader's weights, when known. `candidates` and `forbidden` are
    source/target tables; with `undirected`, every tie is returned. `everyone_sees_average` adds the
    crowd term, and `one_speaker` says that a short panel follows one of its members.
    `goal` is what past campaigns pushed toward; without it, that is estimated.
    `options` go to the methods "glo" and "mutual-information". The answer depends on `seed`, but
    not on the order of the columns, the units, `workers` or the Dask `client`.
    """
    asked = FitOptions(
        dynamics=dynamics,
        rate=rate,
        candidates=candidates,
        forbidden=forbidden,
        undirected=undirected,
        everyone_sees_average=everyone_sees_average,
        one_speaker=one_speaker,
        goal=goal,
        method=method,
        settings=options,
        seed=seed,
        workers=workers,
        client=client,
    )
    return fit_network(as_observations(data, period), asked)
