"""Numbers that move in continuous time (Abelson, 1964; with anchors, Taylor, 1968)."""

from netsway.model.dynamics.linear import Linear


class Consensus(Linear):
    """The linear rule gives dx/dt, so a weight is a rate."""

    continuous = True
