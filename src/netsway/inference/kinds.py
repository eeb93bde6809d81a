"""Which kind of model a table gets. Each kind's code is loaded only when a table needs it."""

from netsway.data.adoptions import never_falls
from netsway.data.observations import Observations
from netsway.inference.options import FitOptions
from netsway.model.dynamics import dynamics_named


def about_words(data: Observations, options: FitOptions) -> bool:
    """Whether the answers are words, or are to be taken as such."""
    return data.words is not None or options.worded


def about_adoption(data: Observations, options: FitOptions) -> bool:
    """Whether adoption was asked for, or nothing was and the data never fall."""
    if options.dynamics != "auto":
        return dynamics_named(options.dynamics).irreversible
    told = options.method != "bayes" or options.rate is not None
    return not told and never_falls(data)


def about_votes(data: Observations, options: FitOptions) -> bool:
    """Whether answers that are neither words nor adoptions are taken as yes or no."""
    return data.binary if options.dynamics == "auto" else dynamics_named(options.dynamics).binary
