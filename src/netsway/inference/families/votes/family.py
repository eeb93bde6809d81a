"""The models of yes/no opinions: their terms, how each is fitted, and its evidence."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import ClassVar

import numpy as np

from netsway.arrays import Indices
from netsway.data.observations import Observations
from netsway.errors import NetswayError, Option
from netsway.inference.comparison import Family, Scored
from netsway.inference.constants import FEW_CHANGES, PART
from netsway.inference.families.breaks import Breaks
from netsway.inference.families.news import main_loadings, naming_cost
from netsway.inference.families.seasons import Seasons, slow_season_shows
from netsway.inference.families.votes.camps import divisions
from netsway.inference.families.votes.filter import MEMORIES
from netsway.inference.families.votes.flips import least_flip
from netsway.inference.families.votes.likelihood import VoteFit, VoteLikelihood, likelihood_of
from netsway.inference.families.votes.lopsided import seldom_coincide, suited
from netsway.inference.families.votes.pace import Pace
from netsway.inference.families.votes.panel import BitPanel
from netsway.inference.families.votes.parameters import vote_network
from netsway.inference.families.votes.rivals import LOGISTIC, VOTER, Rivals, logistic_lead
from netsway.inference.families.votes.schedule import catching_up, is_long, is_short, schedule_of
from netsway.inference.families.votes.scoring import Link
from netsway.inference.families.votes.signs import Signs
from netsway.inference.models import Model
from netsway.inference.options import FitOptions
from netsway.inference.score_tests import watched
from netsway.inference.search.features import Term, Terms, driver_terms, level_terms
from netsway.inference.search.fit import Fit
from netsway.inference.search.priors import TiePrior
from netsway.inference.search.weight_prior import WeightPrior
from netsway.model.dynamics import dynamics_named
from netsway.model.filtering.motion import LAGS
from netsway.model.network import Network

# Where votes are known, news is fitted only on a sign of it, which 1 in 40 towns without news gave.
# It then gets the benefit of the doubt, about the chance error of a difference of scores. Missed
# news triples a plan's promise. Hidden votes give that sign too often.
_NEWS_MARGIN = 2 * PART
# A trend or a shift is also fitted only on a sign of it, and gets the same. A false one hardly
# harms the ties, and a missed one doubles the false ties.
_DRIFT_MARGIN = 2 * PART
# Over a few hundred steps, the mean vote mimics news, and the two scores err by several nats.
# A false crowd doubles a plan's promise. Of 15 towns with news alone, one passed this.
_CROWD_MARGIN = 5 * PART
# Nats a person. A voter's chances have a floor, which costs their evidence about this much on a
# short series. Towns of 20 to 200 voters, over 30 to 150 steps, passed it in about 1 of 14.
_LOGISTIC_MARGIN = 0.3
_REMATCHES = 2  # Together, they have at least as many rounds as the fit with ties adds.
_RARE_NOISE = 0.002  # With a lower floor on a voter's chances, their variances settle slowly.


@dataclass(frozen=True, eq=False)
class VoteFamily(Family[BitPanel]):
    MEANINGS: ClassVar[dict[str, str]] = {
        VOTER: "each step, a person copies one of their sources, or keeps their vote",
        LOGISTIC: "the odds of a yes grow with the sources who say yes",
    }
    LIKELIHOOD: ClassVar[type[VoteLikelihood]] = VoteLikelihood

    _fits: dict[Model, VoteFit] = field(default_factory=dict)  # Other fits start from these.

    _signs: dict[VoteFit, Signs] = field(default_factory=dict)  # Those of the latest fit.

    @staticmethod
    def bytes_a_cell(data: Observations) -> float:
        return 0.5 if data.complete and not len(data.campaigns) else 40  # With the filter's.

    @staticmethod
    def panel_of(data: Observations, options: FitOptions) -> BitPanel:
        if not data.binary:
            raise NetswayError(
                "{dynamics} dynamics need opinions of 0 and 1. Map the answers with {values}, or "
                "leave {option} out.",
                "not-binary",
                dynamics=options.dynamics,
                values=Option("values"),
                option=Option("dynamics"),
            )
        if options.rate and options.dynamics == LOGISTIC:
            raise NetswayError(
                "A rate of {rate} has no meaning under logistic dynamics. Leave {option} out.",
                "bad-option",
                rate=options.rate,
                option=Option("rate"),
            )
        options.check_rate_is_a_share()
        goal = options.goal
        return BitPanel.of(data, min(max(float(goal), 0), 1) if isinstance(goal, Real) else 0.5)

    @property
    def usual_dynamics(self) -> str:
        return LOGISTIC if self.options.dynamics == LOGISTIC else VOTER

    def first(self) -> Model:
        # On a short series, the best logistic fit often leads whichever dynamics is true.
        sure = not is_short(self.panel) and self._logistic_leads
        return Model(LOGISTIC) if sure or self.options.dynamics == LOGISTIC else self._voter

    def rivals(self, model: Model, fit: VoteFit) -> Iterator[Model]:
        if fit not in self._signs:
            self._signs.clear()
            self._signs[fit] = Signs(self.panel, fit)
        signs = self._signs[fit]
        if not model.paced and signs.uneven_pace:  # First, since it misleads about the dynamics.
            yield replace(model, paced=True)
        if model == self._voter and self._logistic_leads:
            yield Model(LOGISTIC)
        shown = (lambda: bool(self._plain_breaks)), (lambda: self._slow_season)
        yield from Rivals(signs, self.options, model, *shown)

    def fit(self, model: Model) -> VoteFit:
        if not model.ties:
            return self._untied(model)
        fit, plain = self._opened(model), model == self._voter and self.panel.exact
        brief = plain and is_long(self.panel)  # The opening's last round may already be enough.
        if fit.searching or not brief:
            fit = schedule_of(model, self.panel, plain).run(self.rounds, fit)
        if (link := likelihood_of(fit).link).floor < _RARE_NOISE and not link.logistic:
            fit, brief = self.rounds.run(fit, 3), False
        fit = likelihood_of(fit).at_means(fit) if brief else self._undamped(fit)
        if plain and any(rival.ties for rival in self.rivals(model, fit)):
            return self._undamped(catching_up(self.panel).run(self.rounds, fit))
        return fit

    def _untied(self, model: Model) -> VoteFit:
        if model not in self._fits:
            least = 3 if dynamics_named(model.dynamics).linear and not model.parts else 8
            start = self._start(model, self._camp if model.camps else None)
            self._fits[model] = self._undamped(self.rounds.without_ties(start, least))
        return self._fits[model]

    def margin(self, model: Model, rival: Model) -> float:
        plain = model.ties and not (model.news or model.noisy or model.memory)
        if self.panel.exact and plain and rival == replace(model, dynamics=LOGISTIC):
            return _LOGISTIC_MARGIN * self.panel.shape[0]
        return _CROWD_MARGIN * (rival.crowd > model.crowd and rival.news < model.news)

    def rematches(self, best: Scored[BitPanel], rival: Scored[BitPanel]) -> Iterator[VoteFit]:
        """Several series of news settle slowly, and a fit with ties has more rounds for that."""
        model, fit = best.model, best.fit
        if (
            (model.news > 1 or model.camps)
            and not model.ties
            and rival.model == self.with_ties(model)
        ):
            for _ in range(_REMATCHES):
                yield (fit := self._undamped(self.rounds.without_ties(fit, 8)))

    def _undamped(self, fit: VoteFit) -> VoteFit:
        """Run a last round, which leaves the coefficients at their posterior means."""
        fit = fit.replace(likelihood=replace(likelihood_of(fit), damped=False))
        fit = self.rounds.run(fit, 1) if len(fit.shortlist) else self.rounds.weigh(fit)
        return fit.replace(likelihood=replace(likelihood_of(fit), damped=True))

    def evidence(self, model: Model, fit: VoteFit) -> float:
        from scipy.special import log_ndtr

        counted = fit.likelihood.counted(self.panel)
        moving = (block[counted[block]] for block in self.rounds.blocks)
        likelihoods = (likelihood_of(fit).log_likelihood(self.panel, fit.rows(b)) for b in moving)
        possible = log_ndtr(likelihood_of(fit).flip_z)  # Only chances of a flip above 0 count.
        benefit = _NEWS_MARGIN * bool(model.news and self.panel.exact and not model.noisy)
        benefit += _DRIFT_MARGIN * (model.trend or model.breaks)
        dating = self._breaks.cost if model.breaks else 0
        dating += self._seasons.cost if model.seasons else 0
        pacing = pace.complexity if (pace := likelihood_of(fit).pace) else 0
        naming = 0 if (camp := likelihood_of(fit).camp) is None else naming_cost(camp)
        costs = fit.complexity + dating + pacing + naming
        return float(sum(likelihoods) + possible + benefit - costs)

    def network(self, model: Model, fit: VoteFit) -> Network:
        self._signs.clear()  # The last round is the peak of memory.
        return vote_network(self, model, fit)

    @cached_property
    def _camp(self) -> Indices:
        """Each person's camp. Their number rises as long as the evidence without ties does."""
        model = Model(self.usual_dynamics, ties=False, news=1, camps=True)
        best, most = np.zeros(self.panel.shape[0], np.int64), -np.inf
        for camp in divisions(self.panel):
            fit = self._undamped(self.rounds.warm_up(self._start(model, camp)))
            if (evidence := self.evidence(model, fit)) <= most:
                break
            best, most = camp, evidence
        return best

    @cached_property
    def _seasons(self) -> Seasons:
        panel = self.panel
        ends = panel.ends(watched(panel), panel.shape[1])
        return Seasons.of(panel.times, *ends, slow=self._slow_season)

    @cached_property
    def _slow_season(self) -> bool:
        """Whether the voter's first ties may stand in for a cycle that no single run shows."""
        if self.too_short or not self.panel.times.several_runs:
            return False
        signs = Signs(self.panel, self._opening)
        return signs.doubtful and slow_season_shows(self.panel.times, signs.residuals)

    @cached_property
    def _plain_breaks(self) -> Breaks:
        """The shifts that the answers alone show."""
        panel = self.panel
        if not (usable := np.roll(panel.age, -1) > 0).any():
            return Breaks(np.empty(0), panel.clock)
        usable[panel.campaigns.row] = False
        return Breaks.of(panel.answers(watched(panel), panel.shape[1]), panel.clock, usable)

    @cached_property
    def _breaks(self) -> Breaks:
        """Those, or else the likeliest one."""
        if self._plain_breaks:
            return self._plain_breaks
        date = Signs(self.panel, self._untied(Model(self.usual_dynamics, ties=False))).drift.date
        return self._plain_breaks._replace(dates=np.array([date] if np.isfinite(date) else []))

    @property
    def _voter(self) -> Model:
        return Model(VOTER, crowd=self.options.everyone_sees_average)

    def _opened(self, model: Model) -> VoteFit:
        """Return the model's fit after its first screens."""
        if model == self._voter:
            return self._opening
        timeless = replace(model, trend=False, breaks=False, seasons=False)
        if timeless == Model(LOGISTIC) and self.panel.exact:
            return self._from_voter(model)
        # Ties would stand in for terms that are still far off. Known votes show a drift at once.
        hidden = model.noisy or not self.panel.exact
        if model.news or model.memory or (hidden and model != timeless):
            untied = self.fit(model.without_ties())
            likelihood = replace(likelihood_of(untied), model=model)
            if model.noisy and is_short(self.panel):
                likelihood = replace(likelihood, least_flip=least_flip(untied))
            fit = untied.replace(likelihood=likelihood, round=0)
        elif model.paced:  # Ties that start from nothing would not settle in time.
            steady = self._opened(replace(model, paced=False))
            pace = likelihood_of(self.fit(model.without_ties())).pace
            likelihood = replace(likelihood_of(steady), model=model, pace=pace)
            return self.rounds.run(likelihood.follow(self.panel, steady), 2, 1)
        else:
            fit = self._start(model)
        prior = TiePrior.start(self.roster, LAGS if model.delayed else 1, 1 + model.opposed)
        return self.rounds.run(fit.replace(tie_prior=prior), 3, 3)

    @cached_property
    def _opening(self) -> VoteFit:
        """The first rounds of the plain voter, from which either dynamics starts."""
        count = 2 if self.panel.exact else 3
        return self.rounds.run(self._start(self._voter), count, count)

    def _from_voter(self, model: Model) -> VoteFit:
        """Start a logistic fit from the voter's ties, at half the usual coupling."""
        voter, start, coupling = self._opening, self._start(model), self._logistic[1]
        weights = WeightPrior(coupling, 0)
        return voter.replace(
            likelihood=start.likelihood,
            terms=start.terms,
            term_prior=start.term_prior,
            noise=start.noise,
            weight_prior=weights,
            coefficient=voter.probability * coupling / 2,
            spread=np.full(len(voter.noise), coupling * weights.variation),
        )

    @property
    def _logistic_leads(self) -> bool:
        """Whether the plain logistic model may be chosen, and its best fit beats the voter's."""
        options = self.options
        free = options.dynamics != VOTER and not options.rate and not self._voter.crowd
        return bool(free and self.panel.exact and not self.too_short and self._logistic[0] > PART)

    @cached_property
    def _logistic(self) -> tuple[float, float]:
        likelihood = likelihood_of(self._start(Model(LOGISTIC)))
        lead = logistic_lead(self.panel, self._opening, likelihood, 12)
        if abs(lead[0]) < 40:  # A dozen listeners leave it open.
            return logistic_lead(self.panel, self._opening, likelihood, 300)
        return lead

    def _link(self, model: Model) -> Link:
        linear = dynamics_named(model.dynamics).linear
        return suited(Link(False) if linear else Link(True, 1e-4), self.panel)

    def _start(self, model: Model, camp: Indices | None = None) -> VoteFit:
        panel, linear = self.panel, dynamics_named(model.dynamics).linear
        terms, link = Terms(tuple(self._terms(model)), panel.shape), self._link(model)
        # A voter's first, Gaussian round has the variance of the changes.
        noise = (panel.flips + 1) / (1.5 * panel.known + 1) if linear else np.ones(panel.shape[0])
        weights = self.weight_prior(self.options.rate) if linear else WeightPrior(0.3, 0)
        sizes = weights if seldom_coincide(link, panel) and not model.noisy else None
        persistence = np.full(model.news, 0.5)
        likelihood = self.LIKELIHOOD(model, terms, link, persistence, sizes=sizes, camp=camp)
        if model.paced:
            likelihood = replace(likelihood, pace=Pace(np.ones(panel.shape[1])))
        fit = Fit.start(likelihood, self.roster, noise, weights)
        if not linear:  # From even odds, Newton's method gains only one nat of log-odds a round.
            fit.terms[:, terms.named("level")] = np.arctanh(2 * panel.usual - 1)[:, None]
            fit = fit.replace(term_prior=replace(fit.term_prior, mean=fit.terms.mean(axis=0)))
        if model.news:
            loadings = main_loadings(*panel.all_ends, model.news)
            if model.camps:
                loadings[:, -1] = np.sqrt(np.square(loadings[:, -1]).mean())
            fit.terms[:, terms.named("news")] = loadings * (0.5 if linear else 4)
        if linear and (model.news or model.noisy or model.memory or model.paced or not panel.exact):
            changes = (panel.flips + 1) / (panel.known + 2) * panel.known.mean() / panel.shape[1]
            fit.terms[:, 0] = np.minimum(2 * changes, 1)
        return likelihood.follow(panel, fit)

    def _outside(self, model: Model, height: float) -> list[Term]:
        """Return the terms that no present vote enters."""
        return driver_terms(self.panel.drivers)

    def _terms(self, model: Model) -> Iterator[Term]:
        panel, linear = self.panel, dynamics_named(model.dynamics).linear
        height, centre = 1.0 if linear else 2.0, self._link(model).centre
        if linear:
            yield Term("anchor", centre, own=-1.0, mean=0.05)
            yield from (term._replace(spread=0.5) for term in level_terms(panel.topic))
        else:
            yield Term("inertia", -4 * centre, own=4.0, spread=1.0)
            yield from level_terms(panel.topic, height)
            seldom = panel.flips.mean() < FEW_CHANGES and not model.trend
            if seldom and (longest := panel.age.max()) >= 2:
                # Who seldom changes is little more than a clock, so a trend would pass for ties.
                yield Term("trend", panel.age / longest - 1, spread=2.0, pooled=True)
        yield from self._outside(model, height)
        if model.trend:  # It ends at 0, so that each level is the present one.
            yield Term("trend", height * (panel.clock / max(panel.clock.max(), 1) - 1))
        if model.breaks:
            yield from self._breaks.terms(height)
        if model.seasons:
            yield from self._seasons.terms(height)
        if model.crowd:
            yield Term("crowd", panel.middle, own=-1.0, mean=0.1, spread=0.3)
        if model.noisy:
            yield Term("noise", hidden=0, mean=0.05, spread=0.1)
        spread = 0.25 if linear else 1.0
        yield from (Term("news", hidden=1 + k, spread=spread) for k in range(model.news))
        for k in range(len(MEMORIES) * model.memory):
            yield Term("memory", hidden=1 + model.news + k, spread=spread)
