"""What else could give a pooled effect that looks like contagion."""

from collections.abc import Sequence
from enum import Enum, auto

from scipy.sparse import csr_array

from netsway.arrays import Vector
from netsway.inference.families.adoption.hazards import RiskSet
from netsway.inference.families.adoption.likeness import likeness_explains
from netsway.inference.families.adoption.waits import waits_explain
from netsway.model.parameters import Contagion


class Rival(Enum):
    WAITS = auto()
    LIKENESS = auto()


def rival_of_contagion(
    rows: RiskSet, ties: csr_array, memory: Contagion, covariates: Sequence[Vector] = ()
) -> Rival | None:
    """Return what explains the effect of these ties as well as contagion does, if anything.

    Waits come first: friends with like waits are alike too, and waits say in what.
    """
    if waits_explain(rows.record.data, rows.record.group, ties, memory):
        return Rival.WAITS
    return Rival.LIKENESS if likeness_explains(rows, ties, memory, covariates) else None
