"""A second start for a fit with news, where one person may lead nearly everybody.

News is fitted before ties are, so it takes up whatever moves all alike, and a leader's pull does.
No single tie then pays for itself, and the search stays there. What gives the leader away is that
their own opinion foretells the group's next move, beyond the group's level and its last move.
"""

from dataclasses import replace

import numpy as np

from netsway.arrays import Vector
from netsway.inference.families.numbers.likelihood import NumberFit, NumberLikelihood
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.search.shortlist import in_variants
from netsway.inference.series import centred, unit

# What a leader's t must exceed chance's largest by, and the least mean weight that the fit lacks.
# They only spare a fit that would lose: the evidence decides between the two starts.
_LEADS, _MISSED = 0.5, 0.1
_STRONGEST = 0.8  # Of a listener's whole pull. The slope also holds what the leader knows of news.
_SURE = 1e3  # The Bayes factor that the leader's ties start with.


def hub_start(panel: NumberPanel, untied: NumberFit, tied: NumberFit) -> NumberFit | None:
    """Return `untied` with everybody following one person, if `tied` seems to have missed that."""
    listed, agents = tied.shortlist, panel.shape[0]
    slopes, t = mean_pulls(panel)
    hub = int(t.argmax())
    fitted = tied.coefficient[listed.source == hub].sum() / agents
    keys = np.delete(np.arange(agents), hub) * agents + hub
    keys = keys[listed.roster.allows(keys)]
    anchor = untied.likelihood.terms.named("anchor")
    leads = t[hub] > np.sqrt(2 * np.log(agents)) + _LEADS
    if not leads or listed.roster.undirected or not (anchor and len(keys)):
        return None
    terms, sure = untied.terms.copy(), np.ones(len(keys))
    weight = min(slopes[hub], _STRONGEST * terms[:, anchor].mean())
    if weight - fitted < _MISSED:
        return None
    terms[:, anchor] -= weight  # Without ties, it stood for the pull toward the leader too.
    start = untied.listing(in_variants(keys, np.zeros(1, np.int64))).replace(
        evidence=_SURE * sure,
        probability=sure,
        weight=weight * sure,
        coefficient=weight * sure,
        member=sure > 0,
        terms=terms,
        term_prior=replace(untied.term_prior, mean=terms.mean(axis=0)),
    )
    assert isinstance(start.likelihood, NumberLikelihood)
    return start.likelihood.follow(panel, start)


def mean_pulls(panel: NumberPanel) -> tuple[Vector, Vector]:
    """Return the slope of the group's mean move on each person's opinion, and its t.

    With the last move and that person's last opinion among the controls, news that lasts drops out
    of the errors (Durbin, 1960).
    """
    before, after = panel.all_ends
    known = np.isfinite(before + after)
    before, moves = centred(before, known), centred(after - before, known)
    level, moved = (part.sum(axis=0) / np.maximum(known.sum(axis=0), 1) for part in (before, moves))
    basis = np.linalg.qr(np.column_stack([level[1:], moved[:-1]]))[0]
    parts = before[:, 1:], before[:, :-1], moved[1:]
    now, earlier, moved = (part - part @ basis @ basis.T for part in parts)
    earlier = unit(earlier)
    now -= np.vecdot(now, earlier)[:, None] * earlier
    squares = np.vecdot(now, now) + 1e-9
    slopes = now @ moved / squares
    left = np.maximum(moved @ moved - (earlier @ moved) ** 2 - slopes**2 * squares, 1e-9)
    return slopes, slopes * np.sqrt(squares * len(moved) / left)
