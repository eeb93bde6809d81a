"""Panels in which one vote is rare, and the coordinates that suit their priors.

The priors take a listener's terms and ties as independent. Where a yes is rare, its chance is the
small difference between a level and half the anchor, or all the ties. Where it is also soon gone,
the anchor and the ties sum to 1. False ties would then make everybody fit one level or one anchor.
"""

import numpy as np

from netsway.inference.families.votes.panel import BitPanel
from netsway.inference.families.votes.scoring import Link
from netsway.inference.search.fit import Fit

_LOPSIDED = 0.25  # Nearer to even votes, the usual coordinates are nearly independent.
_GONE = 2 / 3  # The share of the rare votes that last one step, from which they are events.
_RARE = 0.06  # Below this share, a listener seldom has two sources at the rare vote at once.
_COINCIDENCES = 10  # A count with this mean is near enough to normal.


def suited(link: Link, panel: BitPanel) -> Link:
    """Return the link with votes counted from their usual share, if one is rare and soon gone."""
    share = float(panel.usual.mean())
    rare, spells = min(share, 1 - share), panel.flips.sum() / 2
    if rare >= _LOPSIDED or spells < _GONE * rare * panel.known.sum():
        return link
    return link._replace(centre=share)


def seldom_coincide(link: Link, panel: BitPanel) -> bool:
    """Whether two strangers' rare votes follow each other only a few times by chance."""
    rare = min(link.centre, 1 - link.centre)
    return bool(rare < _RARE and rare**2 * panel.known.mean() < _COINCIDENCES)


def with_anchors_alone(panel: BitPanel, fit: Fit[BitPanel]) -> Fit[BitPanel]:
    """Take the ties out of the first term of such a voter's last round, and of its draws."""
    assert fit.draws is not None
    terms, drawn = fit.terms.copy(), fit.draws.terms.copy()
    terms[:, 0] -= fit.shortlist.by_listener(fit.coefficient)
    drawn[:, :, 0] -= np.reshape(abs(fit.draws.ties).sum(axis=1), drawn.shape[:2])[:, panel.order]
    return fit.replace(terms=terms, draws=fit.draws._replace(terms=drawn))
