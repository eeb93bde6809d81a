"""What a fitted network records of its pooled roster."""

import math

from netsway.errors import of_kind
from netsway.inference.models import Model
from netsway.model.findings import Finding
from netsway.model.network import Network

WEIGHED = "pooled-roster"  # The kind of the note that holds the roster's pull.


def roster_finding(net: Network) -> tuple[Finding, float]:
    """Return what `peer_effect` finds of the network's roster, and any pull that it rules out."""
    for note in of_kind(net.notes, WEIGHED):
        return note.facts["finding"], note.facts["ruled_out"] or math.nan
    return "unclear", math.nan


def is_pooled(net: Network) -> bool:
    """Whether the pooled roster is the model that was chosen."""
    if net.models is None:
        return False
    chosen = net.models["model"][net.models["chosen"]]
    return bool(chosen.eq(str(Model(str(net.dynamics), pooled=True))).any())
