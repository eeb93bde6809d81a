"""The voter and the logistic likelihood: of the answers themselves, or of hidden votes."""

from dataclasses import dataclass, replace

import numpy as np

from netsway.arrays import Array, Indices, Matrix, Vector, Words
from netsway.data.bits import shifted
from netsway.inference.constants import FLIPS
from netsway.inference.families.votes.flips import with_possible_flips
from netsway.inference.families.votes.hidden import (
    VotePass,
    regress_hidden,
    transition_of,
)
from netsway.inference.families.votes.news import with_likeliest_news
from netsway.inference.families.votes.pace import Pace
from netsway.inference.families.votes.panel import BitPanel
from netsway.inference.families.votes.rare import Excess
from netsway.inference.families.votes.regression import regress
from netsway.inference.families.votes.scoring import LEVELS, Link
from netsway.inference.families.votes.secants import Quadratics, Secants
from netsway.inference.kernels import carry_back
from netsway.inference.models import Model
from netsway.inference.search.features import Terms
from netsway.inference.search.fit import Fit, Likelihood, Listeners, Sums
from netsway.inference.search.weight_prior import WeightPrior
from netsway.information.counts import aligned

VoteFit = Fit[BitPanel]
_NO_BITS = np.empty((0, 0, 0), np.uint64)
# A count is near normal only from about this many events. So no vote of a voter weighs more than
# one that comes this often in the whole series; a few rare ones would otherwise make a tie.
_EVENTS = 8
_STEADY = 1 / 64  # Nor is the limit below 16 even votes, which would waste a short series.
# Deviations of the news that a voter's floor leaves room for. Where true chances lie below the
# floor, the filter reads ever more news into the usual vote, and finds it too weak and too slow.
_SWING = 2


@dataclass(frozen=True, eq=False)
class VoteLikelihood(Likelihood[BitPanel]):
    model: Model
    terms: Terms
    link: Link
    persistence: Vector  # Of each term of news.
    flip_z: float = np.inf  # The mean chance of a flip in standard errors, were it free of bounds.
    least_flip: float = FLIPS[0]  # A bound on that mean.
    damped: bool = True
    filter: VotePass | None = None  # None while every vote is known.
    means: tuple[Vector, Matrix] | None = None  # The last round's ties and terms, before damping.
    excess: Excess | None = None  # Of the last round, for a voter whose votes are all known.
    sizes: WeightPrior | None = None  # The weights' prior, where ties are weighed by `Secants`.
    pace: Pace | None = None
    camp: Indices | None = None  # Each person's, if the model has camps.

    def grams(self, panel: BitPanel, rows: Listeners) -> Sums:
        sums = super().grams(panel, rows)
        if self.sizes and self.link.floor and len(rows.source):
            secants, quadratics = self._secants(panel, rows, self.sizes)
            secants.rewrite(sums.grams, quadratics)
        return sums

    def _secants(
        self, panel: BitPanel, rows: Listeners, sizes: WeightPrior
    ) -> tuple[Secants, Quadratics]:
        secants = Secants.of(panel, self.link, self.terms, rows)
        return secants, secants.quadratics(self.filter.over(panel) if self.filter else None, sizes)

    def regress(self, panel: BitPanel, rows: Listeners, sums: Sums) -> None:
        features = self.terms.features
        if self.filter is None:
            bits = panel.bits(self.model.delayed)
            return regress(bits, features, self.link, rows, sums, _NO_BITS)
        out = self.filter.over(panel)
        if len(sums.residuals):
            return np.copyto(sums.residuals, out.residual[rows.agent, : sums.residuals.shape[1]])
        if self.model.crowd:
            features = features._replace(shared=features.shared.copy())
            features.shared[self.terms.named("crowd")] = out.voice
        return regress_hidden(out, panel.age, features, self.link, rows, sums)

    @property
    def matches_are_z_scores(self) -> bool:
        return self.filter is None and not self.link.logistic

    def match(self, panel: BitPanel, rows: Listeners, delays: int) -> Array:
        if self.filter is None and delays == 1 and not (self.link.floor or len(rows.source)):
            return panel.match_changes(rows.agent)[None]  # Before a voter's first round.
        if self.filter is None:
            digits, sizes = self._rounded(panel, rows), np.full(len(rows.agent), 1 / LEVELS)
            return np.array([panel.sources.match(shifted(digits, d), sizes) for d in range(delays)])
        pushes = self.residuals(panel, rows).residuals
        out, steps = self.filter.over(panel), panel.shape[1]
        carry_back(pushes, out.weight[rows.agent], out.carry[rows.agent])
        pushes *= out.gain[rows.agent]
        pushes /= np.sqrt(np.vecdot(pushes, pushes) + 1e-30)[:, None]
        sources = out.path - out.path.mean(axis=1, keepdims=True)
        sources /= np.sqrt(np.vecdot(sources, sources) / steps + 1e-4)[:, None]
        return np.array([pushes[:, d:] @ sources[:, : max(steps - d, 0)].T for d in range(delays)])

    def _rounded(self, panel: BitPanel, rows: Listeners) -> Words:
        """Return the residuals' binary digits, as [digit, listener, word]."""
        bits, count = panel.bits(self.model.delayed), len(rows.agent)
        rounded = aligned(3 * count, bits.after.shape[1]).reshape(3, count, bits.after.shape[1])
        none = Sums(np.empty(0), np.empty((0, 0), np.float32), np.zeros((2, count)))
        regress(bits, self.terms.features, self.link, rows, none, rounded)
        return rounded

    def log_likelihood(self, panel: BitPanel, rows: Listeners) -> float:
        """Return that of these listeners' answers, on the quadratics that weighed their ties.

        A small share of a doubtful tie explains a coincidence almost as well as the whole.
        """
        error = 0.0
        if self.sizes and len(rows.source):
            error = self._secants(panel, rows, self.sizes)[1].error
        if self.filter is not None:
            return float(self.filter.over(panel).log_likelihood[rows.agent].sum() - error)
        sums = replace(self, link=self.link._replace(scored=True)).residuals(panel, rows)
        squares = np.vecdot(sums.residuals, sums.residuals).sum(dtype=float)
        return float(sums.measures[1].sum() - squares / 2 - error)

    def advance(self, panel: BitPanel, fit: VoteFit, before: VoteFit) -> VoteFit:
        persistence, (fit, link) = self.persistence, self._reweighted(panel, fit)
        fit, flip_z = (
            with_possible_flips(fit, self.least_flip) if self.model.noisy else (fit, np.inf)
        )
        means, excess = (fit.coefficient, fit.terms), None
        if self.filter is None and not (link.logistic or self.sizes):
            excess = Excess.of(panel, fit, before, self.link.floor)
            if self.damped:
                fit = fit.replace(coefficient=fit.coefficient - excess.mean + excess.counted)
        if self.damped and (self.filter is not None or (self.link.floor and not link.logistic)):
            # Undamped, a tie swings in and out: its weight changes the variances that judge it.
            coefficient = (fit.coefficient + before.coefficient) / 2
            fit = fit.replace(coefficient=coefficient, terms=(fit.terms + before.terms) / 2)
            if self.filter is not None and not link.logistic and fit.round > 2:
                # The ties' density and the mean anchor would both make up for the same shortfall.
                fit = fit.replace(term_prior=fit.term_prior.halfway_from(before.term_prior))
        if self.filter is not None and self.model.news:
            news = self.filter.over(panel).news
            fit, persistence = with_likeliest_news(fit, persistence, news, panel.age)
        after = replace(
            self, link=link, persistence=persistence, flip_z=flip_z, means=means, excess=excess
        )
        if self.filter is not None and self.pace:
            usual = link.logistic * panel.flips.sum() / panel.known.sum()
            after = replace(after, pace=self.pace.refitted(self.filter.over(panel).by_pace, usual))
        return (replace(after, sizes=fit.weight_prior) if self.sizes else after).follow(panel, fit)

    def at_means(self, fit: VoteFit) -> VoteFit:
        """Take back the last round's damping. Every vote must be known."""
        assert self.means is not None
        return fit.replace(coefficient=self.means[0], terms=self.means[1])

    def _reweighted(self, panel: BitPanel, fit: VoteFit) -> tuple[VoteFit, Link]:
        """Return the fit and the link under which each vote has the variance of its own chance."""
        if self.link.logistic:
            return fit, self.link
        # Half the chance that the usual anchor alone gives the rarer vote, when news is against it.
        mean, agents = fit.term_prior.mean, len(fit.noise)
        anchor = mean[0] if self.link.centre == 0.5 else mean[0] - fit.coefficient.sum() / agents
        yes = anchor * self.link.centre + mean[self.terms.named("level")]
        rarer = np.minimum(yes, anchor - yes).min() - _SWING * self._news_deviation(fit)
        steps = panel.known.sum() / len(panel.known)
        floor, least = min(max(rarer / 2, 2 / max(steps, 20)), 0.1), min(_EVENTS / steps, _STEADY)
        link = self.link._replace(floor=float(floor), least_variance=float(least))
        return fit if self.link.floor else fit.replace(noise=np.ones(len(fit.noise))), link

    def _news_deviation(self, fit: VoteFit) -> float:
        """Return the standard deviation of the news' push on a usual listener."""
        squares = np.square(fit.terms[:, self.terms.named("news")]).mean(axis=0)
        return float(np.sqrt(squares @ (1 / (1 - self.persistence**2))))

    def follow(self, panel: BitPanel, fit: VoteFit) -> VoteFit:
        """Return `fit` under this likelihood, with the filter that its coefficients imply."""
        if panel.exact and not self.pace and (self.terms.features.hidden < 0).all():
            return fit.replace(likelihood=self)
        terms, named = fit.terms.copy(), self.terms.named
        terms[:, named("noise")] = terms[:, named("noise")].clip(*FLIPS)
        terms[:, named("news")] *= panel.moving[:, None]
        link = self.link._replace(floor=self.link.floor or 0.1)  # No Gaussian round comes first.
        fit = fit.replace(terms=terms, likelihood=self, noise=np.ones(len(terms)))
        rule = transition_of(fit, link, self.persistence)
        present = VotePass(rule._replace(pace=self.pace.factor) if self.pace else rule)
        present = present if self.camp is None else present.by_camp(self.camp)
        return fit.replace(likelihood=replace(self, link=link, filter=present))


def likelihood_of(fit: VoteFit) -> VoteLikelihood:
    assert isinstance(fit.likelihood, VoteLikelihood)
    return fit.likelihood
