"""Rounds of inference: screen the sources, weigh them, and learn the priors from the result."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from netsway.arrays import Array, Indices, Matrix
from netsway.inference.fit import Fit, Rows, Rule
from netsway.inference.search import Beliefs, Found, search
from netsway.inference.shortlist import Roster, distinct, mirrored
from netsway.parallel import Pool

_HOPELESS = 1e-3  # A screened tie that is less likely than this is not weighed again.
_SUREST = 1e13  # No Bayes factor counts for more.


@dataclass(frozen=True, eq=False)
class Rounds:
    """Runs rounds on one panel. Blocks and seeds depend on the data alone, never on the workers."""

    pool: Pool
    seed: int
    width: int  # How many new sources a screen gives each listener; 0 weighs all that are allowed.
    effort: float  # Moves of the search, for each source that is likely or in doubt.

    @classmethod
    def sized(cls, pool: Pool, roster: Roster, seed: int) -> "Rounds":
        """Suit the search to the data: few steps need a wide, long search, and many a narrow one."""
        steps, choices = pool.shared.known.mean(), roster.count / roster.agents
        width = 8 if steps > 4000 else 14 if steps > 200 else 24 if steps > 60 else 64
        everything = choices <= 2 * width or (steps <= 60 and choices <= 300)
        effort = 6 if steps > 200 else 10 if steps > 60 else 20 + 2 * min(choices, 300) ** 0.5
        return cls(pool, seed, 0 if everything else width, effort * max(1, 12 / roster.agents))

    @cached_property
    def scarce(self) -> bool:
        """Whether there are so few steps that very different sets of sources may fit alike."""
        return bool(self.pool.shared.known.mean() <= 60)

    @cached_property
    def blocks(self) -> list[Indices]:
        agents, steps = self.pool.shared.shape
        count = 2 * math.ceil(max(agents / 256, agents * steps / 2**22))
        return np.array_split(np.arange(agents), min(count, agents))

    def run(self, fit: Fit, count: int, screens: int = 0) -> Fit:
        """Run `count` rounds, and look for new sources before the first `screens` of them."""
        for done in range(count):
            fit = self.weigh(self.relist(fit, done < screens))
        return fit

    def settle(self, fit: Fit, least: int) -> Fit:
        """Run `least` rounds, and more while the noise falls, or the ties keep changing."""
        for done in range(16):
            if done >= least and fit.noise_drop < 0.25 and max(fit.newcomers, fit.unsettled) < 0.03:
                break
            fit = self.weigh(self.relist(fit, fit.newcomers >= 0.03 or fit.noise_drop >= 0.25))
        return fit

    def finish(self, fit: Fit) -> Fit:
        """Run the last round, which searches longer and draws whole networks."""
        draws = 64 if len(fit.noise) <= 2000 else 32
        return self.weigh(self.relist(fit, False), draws, effort=3)

    def relist(self, fit: Fit, screen: bool) -> Fit:
        """Drop hopeless ties, and list the promising ones and those that would return a tie."""
        listed = fit.shortlist
        if not self.width:
            return fit if len(listed) else fit.listing(listed.roster.everything())
        # Hubs have many ties, each too weak to pass a screen: their listeners name them.
        returning = mirrored(listed.keys[fit.probability > 0.2], listed.roster.agents)
        returning = returning[listed.roster.allows(returning)]
        if not screen:
            return fit.listing(distinct(listed.keys[fit.probability > _HOPELESS], returning))
        kept = listed.keys[(fit.probability > 0.02) | fit.member]
        fit = fit.listing(distinct(kept, returning))
        bonus = np.log(fit.tie_prior.popularity).astype(np.float32)
        tasks = [
            (fit.rule, fit.rows(block), listed.roster, bonus, self.width) for block in self.blocks
        ]
        new = self.pool.map(screen_block, tasks, f"Round {fit.round + 1}: screening")
        return fit.listing(distinct(fit.shortlist.keys, *new))

    def weigh(self, fit: Fit, draws: int = 0, effort: float = 1) -> Fit:
        """Search every listener's shortlist, then learn the priors from what was found."""
        listed, weights, prior = fit.shortlist, fit.weight_prior, fit.term_prior
        chance, moving = fit.probability, self.pool.shared.moving
        open_ties = listed.by_listener(chance + 6 * chance * (1 - chance)) if fit.round else 4.0
        open_ties = (
            np.minimum(open_ties, 6 + 2 * np.sqrt(open_ties)) if not self.scarce else open_ties
        )
        moves = (self.effort * effort * (np.zeros(len(fit.noise)) + 1 + open_ties)).astype(np.int64)
        typical = weights.typical(np.arange(listed.sizes.max(initial=0) + 2))
        total, sure = (weights.total, 1e6 / weights.total**2) if weights.total else (0.0, 0.0)
        tasks = []
        for number, block in enumerate(self.blocks):
            ties = slice(listed.starts[block[0]], listed.starts[block[-1] + 1])
            mean = np.tile(prior.mean, (len(block), 1))
            beliefs = Beliefs(
                fit.odds[ties], typical, fit.spread[block], mean, prior.variance[block], total, sure
            )
            seed = (self.seed, fit.round, number)
            tasks.append(
                (
                    fit.rule,
                    fit.rows(block),
                    beliefs,
                    fit.member[ties],
                    moves[block],
                    draws,
                    seed,
                    self.scarce,
                )
            )
        results = self.pool.map(weigh_block, tasks, f"Round {fit.round + 1}: weighing")
        found, measures, samples = zip(*results, strict=True)
        present, absent, weight, variance, coefficient = np.hstack([f.ties for f in found])
        terms, covariance = (np.concatenate(part) for part in list(zip(*found, strict=True))[2:4])
        error, used, likelihood = np.hstack([f.fit for f in found])
        steps, offset = np.hstack(measures)

        evidence = np.clip(present / np.maximum(absent * fit.odds, 1e-200), 1 / _SUREST, _SUREST)
        if fit.round >= 2 and fit.noise_drop < 0.25 and not self.scarce:
            # Undamped, a listener's ties and their odds chase each other from round to round.
            evidence = np.where(fit.evidence == 1, evidence, evidence**0.6 * fit.evidence**0.4)
        tie_prior, odds, probability = fit.tie_prior.learn(listed, evidence, chance, 3)
        if fit.round and abs(math.log((probability.sum() + 5) / (present.sum() + 5))) > 0.3:
            # Alike sources each have evidence only given the others. Raising them all overshoots.
            tie_prior = replace(tie_prior, rates=np.sqrt(tie_prior.rates * fit.tie_prior.rates))
            odds, probability = np.sqrt(odds * fit.odds), (probability + present) / 2
        weight_prior, spread = weights.learn(
            listed, probability, np.maximum(weight, 1e-6), variance
        )
        # The evidence is the mean log likelihood, less what the choice of sources costs.
        surprise = present * np.log(present / fit.odds + 1e-200) + absent * np.log(absent + 1e-200)
        scores = likelihood + offset - listed.by_listener(surprise + np.log1p(fit.odds))
        fixed, drawn = np.array([term.fixed for term in fit.rule.terms.parts], bool), None
        if draws:  # The common mean is in doubt too, and each listener leans on it.
            drawn = self._joined(samples, found, len(fit.noise))
            random = np.random.default_rng(self.seed).standard_normal((draws, len(prior.mean)))
            errors = (
                random
                @ np.linalg.cholesky(prior.doubt + 1e-12 * np.eye(len(prior.mean))).T
                * ~fixed
            )
            drawn[1][:] += np.einsum("ikl,dl->dik", covariance / prior.variance[:, None], errors)
        after = replace(
            fit,
            evidence=evidence,
            probability=probability,
            weight=weight,
            variance=variance,
            coefficient=coefficient,
            member=np.concatenate([f.member for f in found])
            | ((probability > 0.8) & (present < 0.5)),
            terms=terms,
            tie_prior=tie_prior,
            weight_prior=weight_prior,
            term_prior=prior.learn(terms, covariance, fixed),
            spread=spread,
            odds=odds,
            error=np.maximum(error, 0) * fit.noise,
            freedom=steps - used,
            scores=scores * moving,  # A constant fits any model exactly.
            round=fit.round + 1,
            draws=drawn,
        )
        after = fit.rule.advance(self.pool.shared, after, fit)
        fresh = (present > 0.9) & (chance == 0) & (fit.odds < 0.2)
        newcomers = fresh.sum() / (probability.sum() + 1) if self.width else 0.0
        shift = abs(probability.sum() - chance.sum()) / (chance.sum() + 30)
        shift = max(shift, abs(coefficient.sum() - fit.coefficient.sum()) / (coefficient.sum() + 3))
        return replace(
            after,
            unsettled=shift
            * (fit.round < 12 and (not self.scarce or listed.roster.candidates is not None)),
            noise_drop=np.log(fit.noise / after.noise) @ moving / max(moving.sum(), 1),
            newcomers=newcomers,
        )

    @staticmethod
    def _joined(samples: Any, found: Any, agents: int) -> tuple[csr_array, Array]:
        """Stack the blocks' draws, so that row draw * agents + listener holds that listener's ties."""
        counts = np.hstack([count for count, _, _ in samples])
        starts = np.append(0, np.cumsum(counts))
        weight, source = np.empty(starts[-1], np.float32), np.empty(starts[-1], np.int32)
        first = 0
        for count, sources, weights in samples:
            lengths = count.sum(axis=1)
            begins = starts[np.arange(len(count)) * agents + first] - (np.cumsum(lengths) - lengths)
            places = np.repeat(begins, lengths) + np.arange(len(weights))
            weight[places], source[places] = weights, sources
            first += count.shape[1]
        ties = csr_array((weight, source, starts), (counts.size, agents))
        return ties, np.concatenate([f.term_draws for f in found], axis=1)


def screen_block(panel: Any, task: tuple[Rule, Rows, Roster, Array, int]) -> Indices:
    """Return the keys of the sources that best match what each listener's fit leaves over."""
    rule, rows, roster, bonus, width = task
    match = panel.match(rule.residuals(panel, rows), rule)
    scores = np.maximum(match, 0)
    scores *= scores / (2 * np.einsum("ij,ij->i", match, match)[:, None] / roster.agents + 1e-30)
    scores += bonus
    scores[np.repeat(np.arange(len(scores)), np.diff(rows.starts)), rows.source] = -np.inf
    scores = roster.mask(scores, rows.listeners[0])
    best = np.argpartition(scores, -width, axis=1)[:, -width:]
    allowed = np.take_along_axis(scores, best, axis=1) > -np.inf
    return (rows.listeners[:, None] * roster.agents + best)[allowed]


def weigh_block(panel: Any, task: tuple[Any, ...]) -> tuple[Found, Matrix, Any]:
    """Search the sources of one block of listeners. Threads and Dask workers both run this."""
    rule, rows, beliefs, member, moves, draws, seed, roam = task
    grams, measures = rule.grams(panel, rows)
    found = search(
        grams,
        rows.starts,
        beliefs,
        member,
        moves,
        draws,
        np.random.default_rng(seed),
        roam,
        100 * measures[0].mean(),
    )
    if not draws:
        return found, measures, None
    draw, tie = np.nonzero(found.tie_draws)
    listeners = len(rows.listeners)
    cell = draw * listeners + np.repeat(np.arange(listeners), np.diff(rows.starts))[tie]
    counts = np.bincount(cell, minlength=draws * listeners).reshape(draws, listeners)
    samples = counts, rows.source[tie].astype(np.int32), found.tie_draws[draw, tie]
    return found._replace(tie_draws=np.empty(0)), measures, samples
