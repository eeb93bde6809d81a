"""Numbers that move in steps (DeGroot, 1974; with anchors, Friedkin and Johnsen, 1990)."""

from netsway.model.dynamics.linear import Linear


class DeGroot(Linear):
    """The linear rule gives x(t + 1) - x(t), so a weight is a share per period."""

    shares = True
    terms = (*Linear.terms, "shock_persistence")
