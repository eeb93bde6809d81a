"""How much of what moves voters together is news, and how much is their ties.

Lasting news and a lasting mean can nearly trade places. Unseen ties may hide in the news, and
doubtful ones may stand in for it. A regression holds the news still, and can see neither. So the
draws take their total pull from a profile likelihood, in which the news is refitted to each pull.
"""

import numpy as np

from netsway.arrays import Vector
from netsway.inference.constants import FAINT_TIES, SLOWEST_NEWS, SURE_TIE
from netsway.inference.families.faint import by_source, drawn_from, spike_and_slab, uncertain_weight
from netsway.inference.families.votes.filter import run_filter
from netsway.inference.families.votes.hidden import VotePass
from netsway.inference.families.votes.likelihood import VoteFit, likelihood_of
from netsway.inference.families.votes.panel import BitPanel

_KNOTS = 6  # The profile is smooth, so it is interpolated between this many pulls.
_RULED_OUT = 8.0  # Nats below the peak. No draw lands there, so the profile need not go on.
# The search over the news, in the logs of 1 - persistence and of the loadings' size: its first
# steps, and when it stops. A tenth of a nat changes a pull's odds by a tenth.
_SIMPLEX = np.array([[0, 0], [0.4, 0], [0, 0.2]])
_STOP = {"fatol": 0.1, "xatol": np.inf, "maxfev": 25}


def with_profiled_pull(panel: BitPanel, fit: VoteFit, count: int) -> tuple[VoteFit, Vector]:
    """Return the fit with the ties of some draws weakened, and the faint pull of the others.

    The prior of the pull is uniform, from the loss of all doubtful weight to the gain of a few ties
    that the data could just miss. The odds of no change are the share of the weight on sure ties.
    """
    hidden, total = likelihood_of(fit).filter, fit.coefficient.sum() / panel.shape[0]
    assert hidden is not None
    sure = fit.coefficient @ (fit.probability > SURE_TIE) / fit.coefficient.sum()
    # Gaps and flips blur both ends of a tie, and widen its standard error.
    error = 1 / (_share_shown(panel, hidden) * np.sqrt(panel.known.mean()))
    most = float(np.clip(fit.terms[:, 0].mean(), 0, FAINT_TIES * error))
    pulls, logs = spike_and_slab(-uncertain_weight(fit), most, sure)
    drawn = drawn_from(pulls, logs + _profile_likelihood(panel, hidden, pulls), count)
    return _weakened(panel, fit, np.maximum(-drawn, 0) / total), np.maximum(drawn, 0)


def _profile_likelihood(panel: BitPanel, hidden: VotePass, pulls: Vector) -> Vector:
    """Return the log likelihood of rising pulls toward the mean vote, each out of the anchors."""
    from scipy.optimize import minimize

    rule, voice = hidden.transition, hidden.over(panel).voice.mean()
    common = np.arange(len(rule.persistence)) == np.abs(rule.loading.sum(axis=0)).argmax()

    def loss(news: Vector, pull: float) -> float:
        fading, size = np.exp(np.outer(news, common))
        traded = rule._replace(
            openness=rule.openness + pull * panel.moving,
            constant=rule.constant - pull * panel.moving * voice,
            persistence=(1 - (1 - rule.persistence) * fading).clip(0, SLOWEST_NEWS),
            loading=rule.loading * size,
        )
        return -float(run_filter(panel.ballots, traded).log_likelihood @ panel.moving)

    knots, logs, news = np.linspace(pulls[0], pulls[-1], _KNOTS), [], np.zeros(2)
    for pull in knots:
        options = {"initial_simplex": news + _SIMPLEX, **_STOP}
        best = minimize(loss, news, (pull,), "Nelder-Mead", options=options)
        news = best.x
        logs.append(-best.fun)
        if logs[-1] < max(logs) - _RULED_OUT:
            break
    return np.interp(pulls, knots[: len(logs)], logs, right=-np.inf)


def _share_shown(panel: BitPanel, hidden: VotePass) -> float:
    """Return the share of the votes' variance that the answers reveal."""
    path = hidden.over(panel).path
    shown = path.var(axis=1, dtype=float).sum()
    return float(shown / (shown + (path * (1 - path)).mean(axis=1, dtype=float).sum()))


def _weakened(panel: BitPanel, fit: VoteFit, shares: Vector) -> VoteFit:
    """Hand this share of each draw's ties to the anchors, with what their sources usually say."""
    assert fit.draws is not None
    ties, terms, agents = fit.draws.ties, fit.draws.terms.copy(), panel.shape[0]
    usual = panel.usual - likelihood_of(fit).link.centre
    usual = np.tile(usual[np.argsort(panel.order)], ties.shape[1] // agents)
    weight, heard = (
        shares[:, None] * sums.reshape(-1, agents)[:, panel.order]
        for sums in (abs(ties).sum(axis=1), ties @ usual)
    )
    terms[:, :, 0] += weight
    terms[:, :, fit.likelihood.terms.named("level")] += heard[:, :, None]
    fit = fit.replace(draws=fit.draws._replace(terms=terms))
    return by_source(panel, fit, np.outer(1 - shares, np.ones(agents)))
