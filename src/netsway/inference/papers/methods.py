"""Run a paper's method. Each takes only some of a fit's options."""

from netsway.data.names import listing
from netsway.data.observations import Observations
from netsway.errors import NetswayError, Option
from netsway.inference.options import FitOptions
from netsway.inference.papers.glo import fit_glo
from netsway.inference.threshold import fit_threshold
from netsway.model.network import Network


def fit_by_paper(data: Observations, options: FitOptions) -> Network:
    glo = options.method == "glo"
    unused = {
        "dynamics": options.dynamics not in ("auto", "consensus"),
        "rate": options.rate is not None and not glo,
        "candidates": options.candidates is not None,
        "forbidden": options.forbidden is not None,
        "undirected": options.undirected and glo,
        "everyone_sees_average": options.everyone_sees_average,
        "one_speaker": options.one_speaker,
    }
    if names := [name for name, given in unused.items() if given]:
        raise NetswayError(
            "The method {method!r} does not take {names}. Leave that out, or use the default one.",
            "unknown-option",
            method=options.method,
            names=listing(names),
            option=Option(names[0]),
        )
    if glo:
        return fit_glo(
            data, rate=options.rate, seed=options.seed, goal=options.goal, **options.settings
        )
    return fit_threshold(data, workers=options.workers, **options.settings)
