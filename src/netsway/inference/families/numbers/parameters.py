"""From a fit of numbers to a network: anchors, views, noise and news in the user's units."""

import numpy as np

from netsway.arrays import Array, Matrix
from netsway.errors import Message
from netsway.inference.comparison import Family
from netsway.inference.constants import NOISE_STEPS, SHORT_PANEL, SLOWEST_SHOCK
from netsway.inference.families.faint import (
    by_source,
    faint_errors,
    kept_shares,
    odds_of_none_missed,
    uncertain_weight,
    with_faint_pull,
)
from netsway.inference.families.news import camps_note
from netsway.inference.families.numbers.likelihood import NumberFit, NumberLikelihood
from netsway.inference.families.numbers.opposed import unseen_opposed, with_opposed_ties
from netsway.inference.families.numbers.panel import NumberPanel
from netsway.inference.families.numbers.run_levels import levels_as_news
from netsway.inference.families.seasons import seasons_as_news
from netsway.inference.families.waves import as_news
from netsway.inference.models import Model
from netsway.inference.posterior import Posterior, with_response
from netsway.inference.search.shortlist import sign_of
from netsway.inference.series import running_level
from netsway.model.network import Network
from netsway.model.parameters import Answers, News

_LABELS = {
    "start": ["first answer"],
    "memory": ["own last change", "own recent past", "own distant past"],
}
_RESTS = (
    "Opinions move no further over the breaks in the table, such as weekends, than in one period. "
    "So the breaks were not counted: delays and forecasts are in working periods."
)


def number_network(
    family: Family[NumberPanel], model: Model, fit: NumberFit, held: list[int] | None = None
) -> Network:
    """Run the last round, and return its posterior, given the common means of the `held` terms."""
    panel, data, likelihood = family.panel, family.data, fit.likelihood
    assert isinstance(likelihood, NumberLikelihood)
    known = family.options.rate or family.options.candidates is not None
    faint = not (model.smooth or model.crowd or model.speaker or known) and panel.moving.any()
    before = settled = fit
    if faint:
        before = with_faint_pull(fit, likelihood.path(panel).mean(axis=0) if model.anchors else 0.0)
    fit, rng = family.rounds.finish(before), np.random.default_rng(family.options.seed)
    if held:
        fit = fit.replace(term_prior=fit.term_prior.given(held, before.term_prior.mean[held]))
    errors = fit.term_prior.errors(family.rounds.draws, rng)
    steps = int(np.count_nonzero(panel.durations))
    searched = model.ties and panel.known.mean() > SHORT_PANEL
    if faint:
        # A crowd stands for positive ties only.
        odds, excess = 1.0, 0.0
        if searched and not model.opposed:
            # If no tie is too faint to see, the doubtful ones may all be false.
            odds, excess = odds_of_none_missed(fit), uncertain_weight(fit) * model.anchors
        errors = faint_errors(panel, model, fit.term_prior, steps, errors, 0.0, odds, excess)
        if odds and excess:
            fit = by_source(panel, fit, kept_shares(fit, errors[:, -1]))
    posterior = Posterior.of(data, panel, model, before, fit, errors)

    lowest, highest = np.nanmin(panel.series), np.nanmax(panel.series)
    middle = (panel.levels[0] + panel.levels[-1]) / 2 if len(panel.levels) else 0.0
    pull = errors[:, -1].clip(0) if faint else np.zeros(len(errors))
    terms, views = _pulls(posterior, likelihood, middle, pull)
    if views is not None:  # An anchor near 0 would put its view anywhere.
        margin = (highest - lowest) / 2
        views = panel.centre + panel.scale * views.clip(lowest - margin, highest + margin)
        terms["view"] = views.mean(axis=0)
    if "openness" in terms:
        terms["loudness"] = np.tile(likelihood.loudness, (len(errors) + 1, 1))
        if model.speaker:  # These are the chances of being the one speaker.
            speakers = rng.choice(panel.shape[0], len(errors), p=likelihood.loudness)
            terms["loudness"][1:] = speakers[:, None] == np.arange(panel.shape[0])
        elif faint:  # Some are heard more than others, through ties too faint to say who.
            terms["loudness"][1:] = rng.dirichlet(np.ones(panel.shape[0]), len(errors))
    if model.lasting:
        terms["shock_persistence"] = posterior.named("drift")[0].clip(-SLOWEST_SHOCK, SLOWEST_SHOCK)
    place = posterior.place
    noise, answers = _noise(panel, likelihood, fit)
    net = posterior.network(
        terms,
        topic_views=None if views is None or data.topics is None else views[:, 0, place],
        middle=panel.centre + panel.scale * middle if model.opposed else 0.0,
        noise=noise[place],
        answers=Answers(answers[place], _levels(family), likelihood.careless)
        if model.noisy or model.careless or len(panel.levels)
        else None,
        news=_news(posterior, likelihood),
        drivers=posterior.drivers(panel.drivers, panel.scale),
        coefficients=posterior.coefficients(_LABELS),
        scale=(
            panel.centre + panel.scale * float(lowest),
            panel.centre + panel.scale * float(highest),
        ),
    )
    if faint and _may_miss_signs(family, model):
        assert fit.draws is not None
        seen = fit.draws.ties.sum(axis=1).reshape(len(errors), -1).mean(axis=1)
        if (totals := unseen_opposed(panel, settled, errors[:, -1], seen)).any():
            net = net.replace(middle=panel.centre + panel.scale * middle)
            net = with_opposed_ties(
                net, panel, totals * posterior.per_time, int(rng.integers(2**32))
            )
    if panel.rests:
        net = net.replace(notes=(*net.notes, Message(_RESTS, "days-off")))
    if model.camps:
        camp = np.maximum(likelihood.heard[place, -1] - (model.news - 1), -1)
        net = net.replace(notes=(*net.notes, camps_note(camp)))
    response = likelihood.response
    return with_response(net, data, response.share, response.error, response.free(panel))


def _may_miss_signs(family: Family[NumberPanel], model: Model) -> bool:
    """Whether negative ties, between anybody, could show as a whole and yet go unseen."""
    options = family.options
    plain = model.anchors and not (model.opposed or model.delayed)
    free = options.forbidden is None and not options.undirected
    short = family.panel.known.mean() >= NOISE_STEPS and family.panel.inside.sum() <= SHORT_PANEL
    return bool(plain and free and short)


def _pulls(
    posterior: Posterior[NumberPanel],
    likelihood: NumberLikelihood,
    middle: float,
    faint: Array,
) -> tuple[dict[str, Matrix], Array | None]:
    """Return the anchors and the openness, and the views as [topic, mean then draws, agent]."""
    panel, fit, terms = posterior.panel, posterior.fit, {}
    faint = np.append(0, faint.round(12))[:, None] * panel.moving
    if len(crowd := posterior.named("crowd")):
        terms["openness"] = np.maximum(crowd[0], 0) * posterior.per_time
    if not posterior.model.anchors:
        if not faint.any():
            return terms, None
        return {"anchor": faint * posterior.per_time}, np.zeros(
            (panel.topic.max() + 1, *faint.shape)
        )
    # Over a plan's horizon, a person's distant past stands still, and so acts as an anchor does.
    distant = posterior.named("memory")[-1:].sum(axis=0)
    anchor = posterior.named("anchor")[0] - distant
    # The unlikely ties, which the mean network leaves out, still loosen a listener's opinion.
    anchor[0] += fit.shortlist.by_listener(fit.coefficient - posterior.mean_sizes)
    # An anchor of exactly 0 in a draw would hand all long-run influence to that agent.
    floored = np.maximum(anchor, anchor[1:].std(axis=0) / 10)
    if faint.any():
        faint = np.maximum(faint - (floored - anchor), 0)
        terms["openness"] = faint * posterior.per_time
    if (unseen := panel.known == 0).any():
        # Nothing shows that they keep a nudge for longer than the usual listener does.
        pull = fit.shortlist.by_listener(fit.coefficient) + np.maximum(crowd[:, 0], 0).sum(axis=0)
        usual = np.median((pull + floored[0])[~unseen])
        floored[:, unseen] = np.maximum(floored, usual - pull)[:, unseen]
    terms["anchor"], divisor = floored * posterior.per_time, np.maximum(floored, 1e-9)
    if posterior.model.drift:
        return terms, _present_levels(posterior, likelihood, middle, floored, faint) / divisor
    levels = posterior.named("level") + posterior.named("start").sum(axis=0) * (
        panel.first_answers if len(posterior.named("start")) else 0
    )
    # The fit measured each source from their own level, and mirrored them in that.
    levels -= posterior.heard(likelihood.centres, 2 * middle - likelihood.centres)
    levels += (floored - anchor) * panel.means  # The floor moves nobody's usual opinion.
    if posterior.model.memory:
        levels -= distant * _distant_past(panel, likelihood)[:, None]
    return terms, levels / divisor


def _present_levels(
    posterior: Posterior[NumberPanel],
    likelihood: NumberLikelihood,
    middle: float,
    anchor: Matrix,
    faint: Matrix,
) -> Array:
    """Return anchor times view where views have drifted to, as [topic, mean then draws, agent].

    The data fix the net push at the recent opinions, so each draw's views keep that as it is.
    """
    assert likelihood.filter is not None
    panel, fit, listed = posterior.panel, posterior.fit, posterior.fit.shortlist
    out, motion, levels = likelihood.filter.over(panel), likelihood.filter.motion, []
    drifted = likelihood.filter.noise.drift * _at_the_end(panel, out.features[-1], runs=1)
    recent = _at_the_end(panel, running_level(out.path), runs=1)
    ones = np.ones(panel.shape[0])
    for level, moved, x in zip(posterior.named("level")[:, 0], drifted, recent, strict=True):
        heard = fit.coefficient * sign_of(listed.variant) * x[listed.source]
        push = level + moved + listed.by_listener(heard) - (motion.leak - motion.openness) * x
        pull = posterior.heard(x, 2 * middle - x) - posterior.heard(ones, ones) * x
        levels.append(push - pull - faint * (x.mean() - x) + anchor * x)
    return np.array(levels)


def _distant_past(panel: NumberPanel, likelihood: NumberLikelihood) -> Matrix:
    """Return the slowest running mean where the runs end."""
    assert likelihood.filter is not None
    out = likelihood.filter.over(panel)
    return _at_the_end(panel, out.path - out.features[-1])


def _at_the_end(panel: NumberPanel, series: Array, runs: int = 0) -> Matrix:
    """Return a series' mean [topic, agent] over the last steps of all runs, or the last `runs`."""
    means = np.tile(series.mean(axis=1, dtype=float), (panel.topic.max() + 1, 1))
    steps = np.flatnonzero(panel.inside)
    lasts = steps[np.diff(panel.run[steps], append=-1) != 0]
    for topic in np.unique(panel.topic[lasts]):
        own = lasts[panel.topic[lasts] == topic][-runs:]
        means[topic] = series[:, own].mean(axis=1)
    return means


def _news(posterior: Posterior[NumberPanel], likelihood: NumberLikelihood) -> News | None:
    panel, terms = posterior.panel, likelihood.terms
    if posterior.model.news or posterior.model.seasons or posterior.model.run_levels:
        news, fading = likelihood.news((posterior.named("news")[:, 0] * panel.hears_news).T)
        cycles = seasons_as_news(likelihood.frequencies, posterior.named("season")[:, 0])
        series = (news.T, fading), cycles, levels_as_news(posterior.named("run")[:, 0])
        loadings, lasting = map(np.concatenate, zip(*series, strict=True))
        return News(loadings[:, posterior.place] * panel.scale, lasting)
    if not posterior.model.waves:
        return None
    shocks = posterior.named("wave")[:, 0].mean(axis=1) @ terms.features.shared[terms.named("wave")]
    loading, persistence = as_news(shocks, panel.inside)
    return News(np.full((1, panel.shape[0]), loading * panel.scale), np.array([persistence]))


def _noise(panel: NumberPanel, likelihood: NumberLikelihood, fit: NumberFit) -> Matrix:
    """Return rows of the standard deviations of the shocks and of the answers."""
    model, variances = likelihood.model, np.array([fit.noise, 0 * fit.noise])
    if model.smooth and model.noisy:
        # An equation error holds two answers' noise. A quarter stands for the network's own error.
        variances = np.outer([0.25, 0.5], fit.noise)
    elif likelihood.filter is not None:
        variances = np.array([likelihood.filter.noise.shock, likelihood.filter.noise.answer])
    varying = likelihood.counted(panel) | (panel.known == 0)
    return np.sqrt(variances * likelihood.errors.inflation(panel)) * panel.scale * varying


def _levels(family: Family[NumberPanel]) -> Array | None:
    """Return the possible answers, exactly as the user gave them."""
    if not len(family.panel.levels):
        return None
    levels = np.unique(family.data.values).astype(float)
    return levels[np.isfinite(levels)]
