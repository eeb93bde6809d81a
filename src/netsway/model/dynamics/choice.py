"""Words that are copied: the voter model with many states."""

from typing import ClassVar

import numpy as np

from netsway.arrays import Vector
from netsway.errors import NetswayError
from netsway.model.dynamics.voter import Voter
from netsway.model.structure import Structure


class Choice(Voter):
    """The chance of each word follows the voter's rule, with that word's own views."""

    worded = True
    terms: ClassVar[tuple[str, ...]] = ("anchor", "openness", "loudness", "noise", "sizes")

    def check(self, net: Structure) -> None:
        super().check(net)
        if net.signed or net.answers:
            raise NetswayError(
                "A word has no opposite, so choice dynamics take no negative ties and no noise in "
                "the answers. Leave those out."
            )

    def given_terms(self, terms: dict[str, Vector], own: Vector) -> Vector | float:
        """Noise is the chance of a word at random: an anchor, which scales all else down."""
        noise = terms.pop("noise", np.zeros(len(own)))
        if noise.max() > 1:
            raise NetswayError(f"noise is {noise.max():g}. It is a chance: give 0 to 1.")
        terms["anchor"] = (1 - noise) * terms.get("anchor", 0) + noise
        terms["openness"] = (1 - noise) * terms.get("openness", 0)
        return 1 - noise
