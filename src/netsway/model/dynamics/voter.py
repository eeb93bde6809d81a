"""Votes that are copied (Holley and Liggett, 1975; with noise, Granovsky and Madras, 1995)."""

import numpy as np

from netsway.arrays import Vector
from netsway.errors import NetswayError
from netsway.model.dynamics.linear import Linear
from netsway.model.structure import Structure


class Voter(Linear):
    """The linear rule gives the chance of a 1, so a weight is the chance of copying a source."""

    binary = shares = normalized = True

    def check(self, net: Structure) -> None:
        super().check(net)
        if (np.abs(net.view - 0.5) > 0.5 + 1e-9)[net.anchor > 0].any():
            raise NetswayError("A voter's view is the chance of a 1. Give views from 0 to 1.")

    def given_terms(self, terms: dict[str, Vector], own: Vector) -> Vector | float:
        """Turn noise ε into an anchor of 2ε at one half, which scales all else by 1 - 2ε."""
        if "anchor" in terms:
            terms.setdefault("view", np.full(len(own), 0.5))
        if "noise" not in terms:
            return 1.0
        noise = terms.pop("noise")
        if noise.max() > 0.5:
            raise NetswayError(f"noise is {noise.max():g}. A voter's noise runs from 0 to 0.5.")
        rest = 1 - 2 * noise
        held = rest * terms.get("anchor", 0)
        terms["anchor"] = anchor = held + 2 * noise
        pull = held * terms.get("view", 0) + noise
        terms["view"] = np.divide(pull, anchor, out=np.full(len(rest), 0.5), where=anchor > 0)
        terms["openness"] = rest * terms.get("openness", 0)
        return rest
