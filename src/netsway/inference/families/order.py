"""An order of the agents that follows from their opinions, so that column order cannot matter."""

import numpy as np
import pandas as pd

from netsway.arrays import Array, Indices


def canonical_order(fingerprints: Array, agents: pd.Index) -> Indices:
    """Sort agents by a digest of their series, and agents with the same series by name."""
    order = np.argsort(fingerprints)
    if (np.diff(fingerprints[order]) != 0).all():
        return order
    return np.lexsort((np.array([str(agent) for agent in agents]), fingerprints))
