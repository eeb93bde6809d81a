"""From a fit of votes to a network: anchors and views, or fields and inertia."""

import numpy as np

from netsway.arrays import Array, Matrix
from netsway.errors import Message
from netsway.inference.comparison import Family
from netsway.inference.families.votes.likelihood import VoteFit
from netsway.inference.families.votes.panel import BitPanel
from netsway.inference.families.votes.response import response_of
from netsway.inference.models import Model
from netsway.inference.posterior import Posterior, followed_campaigns, with_response
from netsway.model.dynamics import dynamics_named
from netsway.model.network import Network


def vote_network(family: Family[BitPanel], model: Model, before: VoteFit) -> Network:
    """Run the last round, and return its posterior."""
    panel, data, fit = family.panel, family.data, family.rounds.finish(before)
    errors = fit.term_prior.errors(family.rounds.draws, np.random.default_rng(family.options.seed))
    posterior = Posterior.of(data, panel, model, before, fit, errors)
    if dynamics_named(model.dynamics).linear:
        terms, views = _pulls(posterior)
    else:
        views = posterior.named("level")
        terms = {"inertia": posterior.named("inertia")[0], "field": views.mean(axis=0)}
    net = posterior.network(
        terms,
        topic_views=None if data.topics is None else views[:, 0, posterior.place],
        drivers=posterior.drivers(panel.drivers, 1.0),
        notes=tuple(_notes(panel)),
    )
    if not len(followed := followed_campaigns(data)):
        return net
    return with_response(net, data, *response_of(net, data, followed, family.options.goal))


def _pulls(posterior: Posterior[BitPanel]) -> tuple[dict[str, Matrix], Array]:
    """Return a voter's terms, and the views as [topic, mean then draws, agent]."""
    fit, terms, crowd = posterior.fit, {}, np.maximum(posterior.named("crowd"), 0)
    if len(crowd):
        terms["openness"] = crowd[0]
        terms["loudness"] = np.full_like(crowd[0], 1 / crowd.shape[2])
    anchor = posterior.named("anchor")[0]
    # An anchor of exactly 0 in a draw would hand all long-run influence to that agent.
    anchor = np.maximum(anchor, anchor[1:].std(axis=0) / 10)
    if (unseen := posterior.panel.known == 0).any():
        # Nothing shows that they keep a nudge for longer than the usual listener does.
        pull = fit.shortlist.by_listener(fit.coefficient) + crowd[:, 0].sum(axis=0)
        usual = np.median((pull + anchor[0])[~unseen])
        anchor[:, unseen] = np.maximum(anchor, usual - pull)[:, unseen]
    views = np.clip(0.5 + posterior.named("level") / np.maximum(anchor, 1e-9), 0, 1)
    return terms | {"anchor": anchor, "view": views.mean(axis=0)}, views


def _notes(panel: BitPanel) -> list[Message]:
    if not panel.skipped:
        return []
    words = "{skipped:,} of {steps:,} steps are not one period long, and were left out."
    return [Message(words, "uneven-steps", skipped=panel.skipped, steps=panel.shape[1])]
