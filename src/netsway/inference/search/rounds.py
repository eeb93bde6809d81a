"""Rounds of inference: screen the sources, weigh them, and learn the priors from the result."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic

import numpy as np

from netsway.arrays import Indices, Vector
from netsway.inference.constants import MOST_WEIGHED
from netsway.inference.search.blocks import Weighing, joined, stacked, weigh_block
from netsway.inference.search.fit import Draws, Fit, P
from netsway.inference.search.leaders import leader_prior, odds_with_leaders
from netsway.inference.search.learning import learnt
from netsway.inference.search.screening import Screening, hopeless_below, missed_by, screen_block
from netsway.inference.search.sets import Beliefs
from netsway.inference.search.shortlist import Roster, distinct, in_variants
from netsway.runtime.pool import Pool

_HOPELESS = 1e-3  # A screened tie that is less likely than this is not weighed again.
_FAINT = 0.02  # One that is less likely than this must pass the next screen again.
_RARE = 0.02  # A delay or sign with a smaller share of the ties is tried only if a screen finds it.
_AFFORDABLE = 100  # Sources a listener. The time to weigh them all grows with their square.
_ROUNDS = 1024  # No fit has more, so no two seeds share a stream of random numbers.
_ONE_BLOCK = 64  # Listeners. For so few, waking a second thread costs what it saves.
_FEW = 8  # With no more sources than this a listener, every variant of every tie is weighed.


@dataclass(frozen=True, eq=False)
class Rounds(Generic[P]):
    """Runs rounds on one panel. Blocks and seeds depend on the data alone, never on the workers."""

    panel: P
    pool: Pool  # It holds the panel.
    seed: int
    width: int  # How many new sources a screen gives each listener; 0 weighs all that are allowed.
    effort: float  # Moves of the search, for each source that is likely or in doubt.

    @classmethod
    def sized(cls, panel: P, pool: Pool, roster: Roster, seed: int) -> "Rounds[P]":
        """Suit the search to the data: few steps need a wide, long one."""
        steps, choices = panel.known.mean(), roster.count / roster.agents
        width = 8 if steps > 4000 else 14 if steps > 200 else 24 if steps > 60 else 64
        everything = choices <= 2 * width or (steps <= 60 and choices <= MOST_WEIGHED)
        effort = (
            4 if steps > 200 else 5 if steps > 60 else 20 + 2 * min(choices, MOST_WEIGHED) ** 0.5
        )
        return cls(
            panel, pool, seed, 0 if everything else width, effort * max(1, 12 / roster.agents)
        )

    def widened(self, roster: Roster) -> "Rounds[P]":
        """Return these rounds with every source weighed, if a listener has few enough."""
        return replace(self, width=0) if roster.count <= _AFFORDABLE * roster.agents else self

    @property
    def draws(self) -> int:
        return 64 if self.panel.shape[0] <= 2000 else 32

    @cached_property
    def scarce(self) -> bool:
        """Whether there are so few steps that very different sets of sources may fit alike."""
        return bool(self.panel.known.mean() <= 60)

    @cached_property
    def blocks(self) -> list[Indices]:
        agents, steps = self.panel.shape
        count = 2 * math.ceil(max(agents / 256, agents * steps / 2**22))
        return np.array_split(np.arange(agents), min(count, agents) if agents > _ONE_BLOCK else 1)

    def run(self, fit: Fit[P], count: int, screens: int = 0) -> Fit[P]:
        """Run `count` rounds, and look for new sources before the first `screens` of them."""
        for done in range(count):
            fit = self.weigh(self.relist(fit, done < screens))
        return fit

    def settle(self, fit: Fit[P], least: int) -> Fit[P]:
        """Run `least` rounds, and more while the noise falls, or the coefficients keep changing."""
        for done in range(16):
            if done >= least and not fit.searching and fit.unsettled < 0.03:
                break
            fit = self.weigh(self.relist(fit, fit.searching))
        return fit

    def converge(self, fit: Fit[P]) -> Fit[P]:
        """Run on until the terms' common means stand still.

        What moves everybody alike settles slowly beside news, which makes up for it in each round.
        """
        for done in range(24):
            if fit.drift < 0.3:
                break
            fit = self.weigh(self.relist(fit, done % 6 == 3))
        return fit

    def warm_up(self, fit: Fit[P]) -> Fit[P]:
        """Bring the terms near enough for ties to be weighed."""
        for done in range(10):
            if done >= 3 and fit.drift < 1:
                break
            fit = self.weigh(fit)
        return fit

    def without_ties(self, fit: Fit[P], least: int = 3) -> Fit[P]:
        """Fit the terms alone, until their common means stop moving."""
        for done in range(20):
            if done >= least and fit.drift < 0.1 and abs(fit.noise_drop) < 0.01:
                break
            fit = self.weigh(fit)
        return fit

    def finish(self, fit: Fit[P]) -> Fit[P]:
        """Run the last round, which searches longer and draws whole networks."""
        fit = self.relist(fit, False) if len(fit.shortlist) else fit
        return self.weigh(fit, self.draws, effort=4 if self.scarce else 2)

    def relist(self, fit: Fit[P], screen: bool) -> Fit[P]:
        """Drop hopeless candidates, and list the promising ones and those that return a tie."""
        listed, roster, prior = fit.shortlist, fit.shortlist.roster, fit.tie_prior
        allowed = prior.allowed
        if not self.width and (len(allowed) == 1 or roster.count <= _FEW * roster.agents):
            if len(listed) == roster.count * len(allowed):
                return fit
            fit = fit.replace(tie_prior=replace(prior, missed=0.0))
            return fit.listing(in_variants(roster.everything(), allowed))
        # Hubs have many ties, each too weak to pass a screen: their listeners name them.
        usual = (prior.variants > _RARE).nonzero()[0]
        if not screen:
            return fit.listing(listed.relisted(fit.probability > _HOPELESS, fit.probability, usual))
        kept = (fit.probability > _FAINT) | fit.member
        fit = fit.listing(listed.relisted(kept, fit.probability, usual))
        # The screen is wider as variants compete.
        width = int((self.width or 24) / math.sqrt(prior.variants @ prior.variants))
        bars = hopeless_below(fit, _HOPELESS)
        tasks = [
            Screening(fit.likelihood, fit.rows(block), roster, prior, width, bars[block])
            for block in self.blocks
        ]
        new = self.pool.map(screen_block, tasks, f"Round {fit.round + 1}: screening")
        keys = distinct(fit.shortlist.keys, *new)
        missed = missed_by(fit, fit.probability > _FAINT, len(keys) / (roster.count * len(allowed)))
        return fit.replace(tie_prior=replace(prior, missed=missed)).listing(keys)

    def weigh(self, fit: Fit[P], draws: int = 0, effort: float = 1) -> Fit[P]:
        """Search every listener's shortlist, then learn the priors from what was found."""
        tasks = self._tasks(fit, draws, self.effort * effort if len(fit.shortlist) else 0)
        results = self.pool.map(weigh_block, tasks, f"Round {fit.round + 1}: weighing")
        parts, measures, drawn = zip(*results, strict=True)
        found, panel = joined(parts), self.panel
        ties = stacked(drawn, panel.order) if draws else None
        del results, parts, drawn  # The blocks' copies would add to the peak of a large fit.
        after = learnt(fit, found, np.concatenate(measures, axis=1), self._moving, self.scarce)
        after = after if self.width else after.replace(newcomers=0.0)
        if ties is not None:  # No round follows, so the likelihood stays as it is.
            terms = found.term_draws.transpose(2, 0, 1)
            return after.replace(draws=Draws(ties, terms, found.term_covariance))
        after = fit.likelihood.advance(panel, after, fit)
        if after.noise is fit.noise and not after.noise_drop:
            return after
        drop = np.log(fit.noise / after.noise) @ self._moving / max(self._moving.sum(), 1)
        return after.replace(noise_drop=float(drop))

    @cached_property
    def _moving(self) -> Vector:
        return self.panel.moving.astype(float)

    def _tasks(self, fit: Fit[P], draws: int, effort: float) -> list[Weighing[P]]:
        listed, chance, prior = fit.shortlist, fit.probability, fit.term_prior
        open_ties = np.full(len(fit.noise), 4.0)
        if chance.any():
            open_ties = listed.by_listener(chance * (7 - 6 * chance))
        if not self.scarce:  # A hub's chain starts near its answer, and its moves are dear.
            open_ties = np.minimum(open_ties, 6 + 2 * np.sqrt(open_ties))
        moves = (effort * open_ties + max(effort, 1)).astype(np.int64)
        total = fit.weight_prior.total
        known = (float(total), (fit.weight_prior.slack * total) ** -2) if total else (0.0, 0.0)
        odds = odds_with_leaders(fit)
        odds = odds if self._heard is None else odds * self._heard[listed.source]
        typical, leading = fit.weight_prior.by_count(listed.widest + 1), leader_prior(fit).shift
        tasks, first = [], (self.seed * _ROUNDS + fit.round) * len(moves) % 2**62
        for block in self.blocks:
            rows, own = fit.rows(block), slice(block[0], block[-1] + 1)
            ties = slice(listed.starts[own.start], listed.starts[own.stop])
            terms = prior.mean[None].repeat(len(block), axis=0), prior.variance[own]
            ahead = odds[ties], rows.source, typical, fit.spread[own], *terms, *known, leading[own]
            start = fit.likelihood, rows, Beliefs(*ahead), fit.member[ties], moves[own]
            tasks.append(Weighing(*start, draws, block + first, self.scarce))
        return tasks

    @cached_property
    def _heard(self) -> Vector | None:
        """Factors on each source's odds. One who never answered would pass for an anchor."""
        silent = (self.panel.known == 0) & ~(self.panel.variances > 0)
        return np.where(silent, 1e-13, 1.0) if silent.any() else None
