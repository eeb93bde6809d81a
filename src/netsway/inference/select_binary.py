"""Choose between the voter and the logistic rule, by their likelihood on the same ties."""

from dataclasses import replace

import numpy as np

from netsway.inference.binary import BinaryRule, BitPanel
from netsway.inference.fit import Fit, Rows
from netsway.inference.priors import WeightPrior
from netsway.inference.selection import Selection
from netsway.inference.terms import Term


class BinarySelection(Selection):
    def choose(self, terms: list[Term]) -> Fit:
        rounds, panel = self.rounds, self.panel
        fit = rounds.run(self.start(BinaryRule.of("voter", panel), terms), 2, 2)
        if self.dynamics != "voter" and not self.total:
            gain, coupling = _logistic_gain(panel, fit)
            if gain > 3 or self.dynamics == "logistic":
                return self._logistic(fit, coupling, terms)
        return rounds.settle(fit, 1 if panel.known.mean() > 4000 else 2)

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
        return self.rounds.settle(self.rounds.run(self.rounds.run(start, 2), 3, 3), 3)


def _logistic_gain(panel: BitPanel, fit: Fit) -> tuple[float, float]:
    """Return how many nats better the logistic rule fits the voter's ties, and their mean coupling."""
    listed, likely = fit.shortlist, fit.probability > 0.3
    counts = listed.by_listener(likely).astype(np.int64)
    listeners = np.flatnonzero((counts > 0) & (counts <= 8))
    listeners = listeners[:: max(1, -(-len(listeners) // 24))]
    if not len(listeners):
        return 0.0, 0.3
    width, voter = int(counts[listeners].max()), fit.rows(listeners)
    real = np.arange(width) < counts[listeners, None]
    source = np.zeros(real.shape, np.int64)
    source[real] = listed.source[likely & np.isin(listed.listener, listeners)]
    rule = BinaryRule.of(
        "logistic", panel, *(t for t in fit.rule.terms.parts if t.name in ("news", "memory"))
    )
    side = width + len(rule.terms.parts)
    # Rows are padded to one length; a huge ridge holds the padding at 0.
    ridge = np.hstack([np.where(real, 0.3, 1e9), np.full((len(real), side - width), 0.3)])
    values, starts = np.zeros((len(real), side)), np.arange(len(real) + 1) * width
    for _ in range(4):
        rows = Rows(
            listeners,
            starts,
            source.ravel(),
            values[:, :width].flatten(),
            values[:, width:].copy(),
            voter.noise,
        )
        grams = np.tril(rule.grams(panel, rows)[0].reshape(-1, side + 1, side + 1))
        system = grams[:, :side, :side] + np.tril(grams, -1).transpose(0, 2, 1)[:, :side, :side]
        system[:, range(side), range(side)] += ridge
        values = np.linalg.solve(system, grams[:, side, :side, None])[..., 0]
    rows = rows._replace(coefficient=values[:, :width].flatten(), terms=values[:, width:].copy())
    gain = rule.likelihood(panel, rows) - fit.rule.likelihood(panel, voter)
    return gain - 1.5 * len(listeners), max(float(np.median(values[:, :width][real])), 0.02)
