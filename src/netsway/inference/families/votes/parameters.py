"""From a fit of votes to a network: anchors and views, or fields and inertia."""

from collections.abc import Iterator

import numpy as np

from netsway.arrays import Array, Matrix, Vector
from netsway.errors import Message
from netsway.inference.comparison import Family
from netsway.inference.constants import FLIPS, MOST_NEWS
from netsway.inference.families.faint import with_faint_pull
from netsway.inference.families.news import camps_note
from netsway.inference.families.votes.hyperparameters import (
    unsettled_weight,
    with_hyperparameter_errors,
    with_uneven_anchors,
)
from netsway.inference.families.votes.likelihood import VoteFit, likelihood_of
from netsway.inference.families.votes.lopsided import with_anchors_alone
from netsway.inference.families.votes.panel import BitPanel
from netsway.inference.families.votes.profile import with_profiled_pull
from netsway.inference.families.votes.response import response_of
from netsway.inference.families.votes.schedule import is_short
from netsway.inference.families.votes.scoring import tie_row
from netsway.inference.families.votes.skew import with_mean_anchors, with_mean_log_odds
from netsway.inference.families.votes.unseen import with_unseen_ties
from netsway.inference.models import Model
from netsway.inference.options import FitOptions
from netsway.inference.posterior import Posterior, followed_campaigns, with_response
from netsway.inference.search.shortlist import sign_of
from netsway.model.dynamics import dynamics_named
from netsway.model.network import Network
from netsway.model.parameters import Answers

# A voter's variances understate a tie's evidence if they include the tie, and overstate it if they
# do not. So the last round scales a weight by its probability, to a power that calibrates ties.
_CALIBRATION = 1.25
_LABELS = {
    "trend": ["trend"],
    "news": [f"news {k + 1}" for k in range(MOST_NEWS)],
    "memory": ["own last change", "own recent past", "own distant past"],
}


def vote_network(family: Family[BitPanel], model: Model, before: VoteFit) -> Network:
    """Run the last round, and return its posterior."""
    panel, data, options = family.panel, family.data, family.options
    likelihood, linear = likelihood_of(before), dynamics_named(model.dynamics).linear
    if (excess := likelihood.excess) is not None:
        scaled = (before.coefficient - excess.mean) * before.probability**_CALIBRATION
        before = before.replace(coefficient=scaled + excess.counted)
    if faint := _may_hide_ties(panel, model, options):
        hidden = likelihood.filter
        voice = panel.middle if hidden is None else hidden.over(panel).voice
        slope, own, offset = (1.0, -1.0, 0.0) if linear else tie_row(likelihood.link, 0)
        before = with_faint_pull(before, slope * voice + offset, own)
    if linear and likelihood.link.centre == 0.5 and unsettled_weight(before):
        before = with_uneven_anchors(before)
    fit, rng = family.rounds.finish(before), np.random.default_rng(options.seed)
    errors = fit.term_prior.errors(family.rounds.draws, rng)
    if linear:
        fit = fit if likelihood.link.centre == 0.5 else with_anchors_alone(panel, fit)
        fit = fit if model.crowd or model.noisy else with_mean_anchors(panel, fit)
    else:
        fit = with_mean_log_odds(panel, fit)
    if faint and linear and model.news and fit.coefficient.any():
        fit, errors[:, -1] = with_profiled_pull(panel, fit, len(errors))
    elif faint:
        widened = with_hyperparameter_errors if linear else with_unseen_ties
        fit, errors = widened(panel, model, fit, errors, rng)
    posterior = Posterior.of(data, panel, model, before, fit, errors)
    if linear:
        terms, views = _pulls(posterior, errors[:, -1].clip(0) * faint)
    else:
        views = _fields(posterior)
        terms = {"inertia": posterior.named("inertia")[0], "field": views.mean(axis=0)}
    net = posterior.network(
        terms,
        topic_views=None if data.topics is None else views[:, 0, posterior.place],
        drivers=posterior.drivers(panel.drivers, 1.0),
        answers=Answers(posterior.named("noise")[0, 0, posterior.place].clip(0, FLIPS[1]))
        if model.noisy
        else None,
        coefficients=posterior.coefficients(_LABELS),
        notes=tuple(_notes(panel)),
    )
    if likelihood.camp is not None:
        net = net.replace(notes=(*net.notes, camps_note(likelihood.camp[posterior.place])))
    if not len(followed := followed_campaigns(data)):
        return net
    return with_response(net, data, *response_of(net, data, followed, family.options.goal))


def _may_hide_ties(panel: BitPanel, model: Model, options: FitOptions) -> bool:
    """Whether the draws get a faint pull. A logistic one is made of positive ties, from anybody."""
    if model.crowd or options.rate or options.candidates is not None or not panel.moving.any():
        return False
    plain = not (model.opposed or options.undirected) and options.forbidden is None
    return dynamics_named(model.dynamics).linear or (plain and is_short(panel))


def _levels(posterior: Posterior[BitPanel], height: float) -> Array:
    """Return the levels, with what first votes say of them, as [topic, mean then draws, agent]."""
    constant = posterior.fit.likelihood.terms.features.constant
    return posterior.named("level") + (
        np.vecdot(posterior.terms, constant) / height if constant.any() else 0
    )


def _fields(posterior: Posterior[BitPanel]) -> Array:
    """Return the logistic levels as they are when votes count from one half."""
    levels, spin = _levels(posterior, 2.0), 2 * likelihood_of(posterior.fit).link.centre - 1
    if not spin:
        return levels
    ones = np.ones(levels.shape[-1])
    return levels - spin * (posterior.named("inertia") + posterior.heard(ones, -ones))


def _pulls(posterior: Posterior[BitPanel], faint: Vector) -> tuple[dict[str, Matrix], Array]:
    """Return a voter's terms, and the views as [topic, mean then draws, agent]."""
    fit, terms, crowd = posterior.fit, {}, np.maximum(posterior.named("crowd"), 0)
    fitted = posterior.named("anchor")[0].copy()
    # The unlikely ties, which the mean network leaves out, still draw a listener from their vote.
    unlikely = fit.shortlist.by_listener(fit.coefficient - posterior.mean_sizes)
    fitted[0] += unlikely
    # An anchor of exactly 0 in a draw would hand all long-run influence to that agent.
    anchor = np.maximum(fitted, fitted[1:].std(axis=0) / 10)
    if len(crowd) or faint.any():
        drawn = np.append(0, faint)[:, None] * posterior.panel.moving - (anchor - fitted)
        terms["openness"] = crowd[0] if len(crowd) else np.maximum(drawn, 0)
        terms["loudness"] = np.full_like(anchor, 1 / anchor.shape[1])
    if (unseen := posterior.panel.known == 0).any():
        # Nothing shows that they keep a nudge for longer than the usual listener does.
        pull = fit.shortlist.by_listener(fit.coefficient) + crowd[:, 0].sum(axis=0)
        usual = np.median((pull + anchor[0])[~unseen])
        anchor[:, unseen] = np.maximum(anchor, usual - pull)[:, unseen]
    centre = likelihood_of(fit).link.centre
    levels, heard = _levels(posterior, 1.0), posterior.panel.usual - centre
    levels[:, 0] += fit.shortlist.by_listener(
        (fit.coefficient - posterior.mean_sizes)
        * sign_of(fit.shortlist.variant)
        * heard[fit.shortlist.source]
    )
    views = np.clip(centre + levels / np.maximum(anchor, 1e-9), 0, 1)
    return terms | {"anchor": anchor, "view": views.mean(axis=0)}, views


def _notes(panel: BitPanel) -> Iterator[Message]:
    if panel.skipped:
        words = "{skipped:,} of {steps:,} steps are not one period long, and were left out."
        yield Message(words, "uneven-steps", skipped=panel.skipped, steps=panel.shape[1])
    if panel.rotation > 1:
        words = (
            "Each person's answer changes only at every {steps} steps, as when people are polled "
            "in turn. The repeats in between were taken as missing."
        )
        yield Message(words, "rotation", steps=panel.rotation)
