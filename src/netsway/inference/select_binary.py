"""Choose between the voter and the logistic rule, by their likelihood on the same ties."""

from dataclasses import replace

import numpy as np

from netsway.arrays import Array
from netsway.inference.families.binary import BinaryRule
from netsway.inference.families.bit_panel import BitPanel
from netsway.inference.search.fit import Fit, Rows
from netsway.inference.search.priors import WeightPrior
from netsway.inference.search.terms import Term
from netsway.inference.selection import Selection


class BinarySelection(Selection):
    def choose(self, terms: list[Term]) -> Fit:
        rounds, panel = self.rounds, self.panel
        fit = rounds.run(self.start(BinaryRule.of("voter", panel), terms), 2, 2)
        if self.dynamics != "voter" and not self.total:
            gain, coupling = _logistic_gain(panel, fit, 12)
            if abs(gain) < 40:  # A dozen listeners leave it open.
                gain, coupling = _logistic_gain(panel, fit, 300)
            if gain > 3 or self.dynamics == "logistic":
                return self._logistic(fit, coupling, terms)
        # The rarer the noise, the more rounds its variances take to settle.
        fit = rounds.settle(fit, 1 if panel.known.mean() > 4000 else 2)
        return rounds.run(fit, 3 if fit.rule.floor < 0.002 else 0)

    def scored(self, fit: Fit) -> Fit:
        return self.rounds.weigh(replace(fit, rule=replace(fit.rule, scored=True)))

    def _logistic(self, voter: Fit, coupling: float, terms: list[Term]) -> Fit:
        """Fit the logistic rule, from the voter's ties at half the usual coupling."""
        rule, weights = BinaryRule.of("logistic", self.panel), WeightPrior(coupling, 0)
        start = self.start(rule, [term for term in terms if term.name != "crowd"])
        start = replace(
            voter,
            **{name: getattr(start, name) for name in ("rule", "terms", "term_prior", "noise")},
            weight_prior=weights,
            coefficient=voter.probability * coupling / 2,
            spread=np.full(len(voter.noise), coupling * weights.variation),
        )
        # Hubs' log-odds grow only a little with each round, and the priors wait for them.
        rounds = replace(self.rounds, effort=1.5 * self.rounds.effort)
        fit = rounds.run(rounds.run(rounds.run(start, 2), 5, 2), 2, 2)
        return rounds.settle(fit, 3 if self.panel.known.mean() > 1000 else 7)


def _logistic_gain(panel: BitPanel, fit: Fit, sample: int) -> tuple[float, float]:
    """Return the logistic rule's lead in nats on the voter's ties, and a usual coupling."""
    listed, likely = fit.shortlist, fit.probability > 0.3
    counts = listed.by_listener(likely).astype(np.int64)
    listeners = np.flatnonzero((counts > 0) & (counts <= 10))
    listeners = listeners[:: max(1, len(listeners) // sample)]
    if not len(listeners):
        return 0.0, 0.3
    # Rows are padded to one length, so that they can be solved together.
    real = np.arange(counts[listeners].max()) < counts[listeners, None]
    source, weight = np.zeros(real.shape, np.int64), np.zeros(real.shape)
    chosen = likely & np.isin(listed.listener, listeners)
    source[real], weight[real] = listed.source[chosen], fit.coefficient[chosen]
    starts = np.arange(len(real) + 1) * real.shape[1]
    rows = Rows(
        listeners,
        starts,
        source.ravel(),
        weight.ravel(),
        fit.terms[listeners],
        fit.noise[listeners],
    )
    voter, _ = _likeliest(fit.rule, panel, rows, real, 1)
    others = (term for term in fit.rule.terms.parts if term.name in ("news", "memory"))
    rule = BinaryRule.of("logistic", panel, *others)
    rows = rows._replace(
        coefficient=0 * rows.coefficient, terms=np.zeros((len(real), len(rule.terms.parts)))
    )
    logistic, rows = _likeliest(rule, panel, rows, real, 4)
    return logistic - voter, max(float(np.median(rows.coefficient[real.ravel()])), 0.02)


def _likeliest(
    rule: BinaryRule, panel: BitPanel, rows: Rows, real: Array, steps: int
) -> tuple[float, Rows]:
    """Take Newton steps on the likelihood, and return it. A huge ridge holds the padding at 0."""
    ridge = np.hstack([np.where(real, 0.3, 1e9), np.full(rows.terms.shape, 0.3)])
    width, side = real.shape[1], ridge.shape[1]
    for _ in range(steps):
        grams = rule.grams(panel, rows)[0].reshape(-1, side + 1, side + 1)
        grams = np.where(np.tri(side + 1, dtype=bool), grams, grams.mT)
        system = grams[:, :side, :side] + ridge[:, None] * np.eye(side)
        values = np.linalg.solve(system, grams[:, side, :side, None])[..., 0]
        rows = rows._replace(
            coefficient=values[:, :width].flatten(), terms=values[:, width:].copy()
        )
    return rule.likelihood(panel, rows), rows
