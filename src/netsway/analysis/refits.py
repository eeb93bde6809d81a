"""What the analyses that fit part of a table again have in common."""

from dataclasses import replace

import pandas as pd

from netsway.inference.options import FitOptions
from netsway.inference.search.shortlist import Roster
from netsway.model.network import Network


def refitting(options: FitOptions, network: Network) -> FitOptions:
    """Return the options under which another fit's weights mean the same as those of `network`."""
    return replace(options, dynamics=network.dynamics) if options.method == "bayes" else options


def roster_of(agents: pd.Index, options: FitOptions) -> Roster:
    """Return the ties that the options allow."""
    return Roster.of(agents, options.candidates, options.forbidden, options.undirected)
