"""Sample who copies whom, with the priors' own parameters, and keep the draws."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import gammaln, logit

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.inference.constants import PART
from netsway.inference.families.choices import gibbs
from netsway.inference.families.choices.panel import BITS, RANDOM, WordPanel, recency
from netsway.inference.families.choices.tie_odds import tie_odds
from netsway.inference.search.priors import TiePrior
from netsway.inference.search.shortlist import Roster, distinct, find, mirrored
from netsway.runtime.pool import Pool, announce

FADINGS = (0.0, 0.2, 0.4, 0.55, 0.7, 0.85)  # The rates at which a source's words may fade.
_COPIED = np.array([BITS @ recency(fading) for fading in FADINGS])
_ALL_LISTED = 40  # Candidates a listener, up to which no screen is needed.
_NEWCOMERS = 10  # The sources that each screen adds for a listener.
_BLOCK = 32  # Listeners whom one worker screens at a time.
_SCREENS = 3  # A weak tie shows only once the strong ones are known.
_WORK, _SWEEPS = 2e8, (120, 400)  # Ties times columns over all sweeps; the fewest and most sweeps.
_WARM_UP = 10  # Sweeps without ties, so that the first screen sees what the ways leave over.
_STILL_LISTED = 0.05  # A less likely tie must pass the next screen again.
_FADING_EVERY = 3  # Sweeps. Trying another fading costs a pass over all the answers.
_DRAWS = 64  # As many as the other families keep.
_SUREST = 1e-6  # No tie is taken as surer than this to be present, or absent.
# The gamma shapes. A tie's is over 1, or a tie of no weight could not be told from none.
_LEAST_SHAPE, _LEAST_TIE_SHAPE, _MOST_SHAPE = 1e-3, 1.5, 500.0
# Their vague gamma priors, which lean to 0 for a way and not for a tie.
_WAY_PRIOR, _TIE_PRIOR, _PRIOR_RATE = 0.5, 2.0, 0.1
_RESCALING = 0.4  # A proposed change in the log of all shapes: about their posterior's spread.
_PRIOR_PARAMETERS = 3  # The ties' density, their usual weight, and the fading.


@dataclass(frozen=True, eq=False)
class Shares:
    """The posterior. Shares of the ways and ties are by draw, and sum to 1 for each listener."""

    keys: Indices
    probability: Vector
    ways: Array  # [draw, agent, way]
    ties: Matrix  # [draw, listed tie]
    fading: Vector  # By draw.
    typical: float  # The share of a tie, where nothing more is known.
    score: float  # The log odds of some ties against none.

    def chances(self, panel: WordPanel) -> Matrix:
        """Return each answer's chance under the mean shares, and 1 where none counts."""
        chances, weights = panel.chances(self.ways.mean(axis=0)), self.ties.mean(axis=0)
        copied, used = BITS @ recency(float(self.fading.mean())), np.flatnonzero(weights)
        for tie, patterns in zip(used, panel.matches(self.keys[used]), strict=True):
            chances[self.keys[tie] // len(chances)] += weights[tie] * copied[patterns]
        return np.where(panel.counted, chances, 1.0)


def sample(
    panel: WordPanel,
    roster: Roster | None,
    seed: int,
    effort: float = 1.0,
    ways: int | None = None,
    workers: int | None = None,
    client: Any = None,
) -> Shares:
    """Fit the first `ways`, or all, and the ties of a roster that is in the panel's order."""
    agents, columns = panel.said.shape
    nobody = np.empty(0, np.int64)
    chain = _Chain(panel, roster or Roster(agents, nobody, nobody, False), seed, ways)
    listed = min(chain.roster.count, _ALL_LISTED * agents) + agents
    sweeps = int(effort * np.clip(_WORK / (listed * columns), *_SWEEPS))
    chain.run(_WARM_UP)
    if chain.roster.count <= _ALL_LISTED * agents:
        chain.relist(chain.roster.everything())
    else:
        with Pool((panel, chain.roster), workers, client) as pool:
            for _ in range(_SCREENS):
                chain.relist(chain.screened(pool))
                chain.run(sweeps // 8)
    chain.run(sweeps // 4)
    chain.run(sweeps // 3)
    if abs(chain.score()) < PART:  # So short a run errs by about that much.
        chain.run(sweeps)
    if (score := chain.score()) > 0:  # Otherwise, any pattern in the ties would be one of chance.
        chain.learn_odds()
        chain.run(sweeps // 3)
        chain.learn_odds()
    # Only now may the ties come to be alike. Sooner, and a listener with a few of many sources
    # could gain no more, since each would have to take as large a share as those few.
    chain.most_alike = _MOST_SHAPE
    chain.run(settling := sweeps // 6)
    if score > 0:  # Once ties are alike, faint ones no longer fit, so the odds must lose them.
        chain.learn_odds()
    sweeps -= settling
    by_way, by_tie, fading = map(
        np.array, zip(*chain.run(sweeps, min(_DRAWS, sweeps)), strict=True)
    )
    typical = float(chain.shapes[-1] / chain.state.totals.mean())
    return Shares(chain.keys, chain.found, by_way, by_tie, fading, typical, score)


def _newcomers(shared: tuple[WordPanel, Roster], block: tuple[int, Matrix, Vector]) -> Indices:
    """Return the most promising ties of the listeners from `first` on, given their chances now."""
    (panel, roster), (first, chances, copied), keys = shared, block, []
    for i, own in enumerate(chances, first):
        answers, ties = float(panel.counted[i].sum()), i * roster.agents + np.arange(roster.agents)
        share = min(2 / math.sqrt(answers + 1), 0.25)  # The weakest tie that so many answers show.
        gains = gibbs.screen(panel.matches(ties), copied, own, answers, share)
        gains = roster.mask(gains[None], i)[0]
        best = np.argsort(-gains, kind="stable")[:_NEWCOMERS]
        keys.append(ties[best[gains[best] > -np.inf]])
    return np.concatenate(keys)


class _Chain:
    def __init__(self, panel: WordPanel, roster: Roster, seed: int, ways: int | None) -> None:
        self.panel, self.roster, self.rng = panel, roster, np.random.default_rng(seed)
        agents, count = len(panel.said), ways or panel.ways.shape[2]
        self.shapes = np.append(np.ones(count), _LEAST_TIE_SHAPE)  # The ties' comes last.
        self.shape_priors = np.append(np.full(count, _WAY_PRIOR), _TIE_PRIOR)
        self.most_alike = _LEAST_TIE_SHAPE
        self.home = float(TiePrior.start(roster).home.sum())
        self.density, self.fading = math.log(self.home), len(FADINGS) // 2
        self.odds: Vector | None = None  # By listed tie, once `density` no longer serves for all.
        self.keys, self.found, self.expected = np.empty(0, np.int64), np.empty(0), np.empty(0)
        self.state = gibbs.State(
            np.ones((agents, count)), np.empty(0), np.empty(agents), np.empty(panel.said.shape)
        )
        self.relist(self.keys)

    def relist(self, keys: Indices) -> None:
        panel, agents = self.panel, self.roster.agents
        self.state = self.state._replace(ties=np.append(self.state.ties, 0)[find(self.keys, keys)])
        self.keys, listener = keys, keys // agents
        returning = mirrored(keys, agents)
        self.seen = gibbs.Evidence(
            panel.counted,
            panel.counted.sum(axis=1).astype(float),
            panel.ways,
            listener.searchsorted(np.arange(agents + 1)),
            listener,
            find(keys, returning) if self.roster.undirected else np.full(len(keys), -1),
            panel.matches(keys),
        )
        gibbs.refresh(self.seen, self.state, _COPIED[self.fading])

    def screened(self, pool: Pool) -> Indices:
        """Return the ties that seem likely, and each listener's most promising other sources."""
        agents, state = self.roster.agents, self.state
        chances, copied = state.mass / state.totals[:, None], _COPIED[self.fading]
        blocks = [(i, chances[i : i + _BLOCK], copied) for i in range(0, agents, _BLOCK)]
        listed = distinct(
            self.keys[self.found > _STILL_LISTED], *pool.map(_newcomers, blocks, "Screening")
        )
        both = distinct(listed, mirrored(listed, agents))
        return both[self.roster.allows(both)]

    def run(self, sweeps: int, kept: int = 0) -> list[tuple[Matrix, Vector, float]]:
        """Find each tie's mean chance and log prior odds. Return so many draws of the shares."""
        self.found, self.expected = np.zeros((2, len(self.keys)))
        marks, draws = set(np.linspace(0, sweeps - 1, kept).astype(int).tolist()), []
        for number in range(sweeps):
            odds = np.full(len(self.keys), self.density) if self.odds is None else self.odds
            self.found += self.sweep(number, odds) / sweeps
            self.expected += odds / sweeps
            announce("Weighing ties" if kept else "Settling", number + 1, sweeps)
            if number in marks:
                ways, ties, totals, _ = self.state
                shares = ways / totals[:, None], ties / totals[self.seen.listener]
                draws.append((*shares, FADINGS[self.fading]))
        self.found = self.found.clip(_SUREST, 1 - _SUREST)
        return draws

    def score(self) -> float:
        """Return the log odds of some ties against none, while all have the same prior odds.

        The Bayes factor is the prior over the posterior chance of no ties (Chib 1995). Here ties
        are taken as independent, and the priors' parameters cost as in Schwarz's criterion.
        """
        if not len(self.keys):
            return -PART
        prior = self.roster.count * np.logaddexp(0, self.expected[0])
        gain = -(np.log1p(-self.found).sum() + prior) / (1 + self.roster.undirected)
        return float(gain - PART - _PRIOR_PARAMETERS * math.log(2 + self.found.sum()) / 2)

    def learn_odds(self) -> None:
        evidence = logit(self.found) - self.expected
        self.odds = tie_odds(self.keys, self.roster, evidence, self.found)

    def sweep(self, number: int, odds: Vector) -> Vector:
        seen, state, rng, copied = self.seen, self.state, self.rng, _COPIED[self.fading]
        tried = rng.standard_gamma(self.shapes[-1], (len(self.keys), gibbs.TRIES))
        luck = rng.random((len(self.keys), 2))
        chances = gibbs.visit_ties(seen, state, copied, odds, tried, luck)
        present = np.flatnonzero(state.ties)
        by_way, by_tie = gibbs.allocate(seen, state, copied, rng.random(state.mass.shape))
        sources = np.bincount(seen.listener[present], minlength=len(by_way))
        self._learn_shapes(by_way, by_tie[present], sources)
        if self.most_alike > _LEAST_TIE_SHAPE:
            self._rescale_shapes(by_way, by_tie[present], sources)

        # A Dirichlet draw, times a total from the prior, on which the answers have no bearing.
        ways = rng.standard_gamma(self.shapes[:-1] + by_way)
        ways[:, RANDOM] += 1e-4  # No word is impossible.
        ties = rng.standard_gamma(self.shapes[-1] + by_tie[present])
        scale = rng.standard_gamma(self.shapes[:-1].sum() + self.shapes[-1] * sources) + 1e-9
        scale /= ways.sum(axis=1) + np.bincount(seen.listener[present], ties, len(ways))
        state.ways[:] = ways * scale[:, None]
        state.ties[present] = ties * scale[seen.listener[present]]
        gibbs.refresh(seen, state, copied)
        if len(self.keys) and self.odds is None:
            self._learn_density(len(present))
        if len(present) and number % _FADING_EVERY == 0:
            self._learn_fading()
        return chances

    def _learn_density(self, present: int) -> None:
        """The prior is worth a tie for every four agents, or faint ties would fill the network."""
        each, worth = 1 + self.roster.undirected, 1 + self.roster.agents / 4
        ties = self.rng.standard_gamma(worth + present / each)
        gaps = self.rng.standard_gamma(worth / self.home + (self.roster.count - present) / each)
        self.density = math.log(ties / gaps)

    def _learn_fading(self) -> None:
        other = self.fading + 2 * int(self.rng.integers(2)) - 1
        if 0 <= other < len(FADINGS):
            tried = self.state._replace(mass=np.empty_like(self.state.mass))
            gibbs.refresh(self.seen, tried, _COPIED[other])
            if np.log(tried.mass / self.state.mass).sum() > -self.rng.exponential():
                self.fading, self.state = other, tried

    def _learn_shapes(self, by_way: Matrix, by_tie: Vector, sources: Indices) -> None:
        """Redraw the Dirichlet's parameters, by the auxiliary variables of Teh and others (2006).

        Given a beta variable for each listener and the tables of a Chinese restaurant for each
        count, every shape has a gamma posterior.
        """
        rng, shapes, ways = self.rng, self.shapes, by_way.shape[1]
        whole = shapes[:-1].sum() + shapes[-1] * sources
        answers = self.seen.answers
        rates = -np.log(rng.beta(whole, answers + 1e-9) + 1e-300) * (answers > 0)
        counts = np.append(by_way, by_tie).astype(np.int64)
        part = np.append(np.tile(np.arange(ways), len(by_way)), np.full(len(by_tie), ways))
        part = np.repeat(part, counts)
        seated = np.arange(len(part)) - np.repeat(counts.cumsum() - counts, counts)
        opens = rng.random(len(part)) * (shapes[part] + seated) < shapes[part]
        tables = np.bincount(part, opens, ways + 1)
        exposure = np.append(np.full(ways, rates.sum()), rates @ sources)
        drawn = rng.standard_gamma(tables + self.shape_priors) / (exposure + _PRIOR_RATE)
        least = np.append(np.full(ways, _LEAST_SHAPE), _LEAST_TIE_SHAPE)
        self.shapes = np.clip(drawn, least, np.append(np.full(ways, _MOST_SHAPE), self.most_alike))

    def _rescale_shapes(self, by_way: Matrix, by_tie: Vector, sources: Indices) -> None:
        """Scale all shapes at once, by a Metropolis step on the Dirichlet-multinomial likelihood.

        Their ratios are well known and their sum is not, so single redraws would take hundreds of
        sweeps to find that the ties are alike.
        """

        def log_density(shapes: Vector) -> float:  # Of the shapes' logs.
            ways, tie = shapes[:-1], shapes[-1]
            counts = (ways, by_way), (tie, by_tie), (ways.sum() + tie * sources, self.seen.answers)
            of_ways, of_ties, of_all = ((gammaln(a + n) - gammaln(a)).sum() for a, n in counts)
            prior = self.shape_priors @ np.log(shapes) - _PRIOR_RATE * shapes.sum()
            return float(of_ways + of_ties - of_all + prior)

        tried = self.shapes * math.exp(_RESCALING * self.rng.normal())
        allowed = tried[-1] >= _LEAST_TIE_SHAPE and tried.max() <= _MOST_SHAPE
        if allowed and log_density(tried) - log_density(self.shapes) > -self.rng.exponential():
            self.shapes = tried
