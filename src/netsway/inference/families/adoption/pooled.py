"""A network in which all ties share one effect, with that effect's uncertainty."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.special import expit, gammaincinv, log_ndtr, ndtri_exp, softmax

from netsway.arrays import Array, Indices, Matrix, Vector
from netsway.data.observations import Observations
from netsway.inference.families.adoption.exposure import Exposure
from netsway.inference.families.adoption.hazards import RiskSet, mean_hits
from netsway.inference.families.adoption.memories import cost, usual_age
from netsway.inference.families.adoption.shapes import Hearing, Shape, Shapes, alone
from netsway.model.network import Network
from netsway.model.parameters import Contagion
from netsway.model.structure import row_sums
from netsway.model.uncertainty import INTERVAL, Uncertainty

DRAWS = 32
# Each is prime to the draws, and steps through one term's quantiles, so that they mix evenly.
_EFFECT_STRIDE, _SHAPE_STRIDE, _BASE_STRIDE = 19, 7, 5
_RATE_TURNS = 4  # Of EM, from chances to rates.
_PRIOR = 1.5  # The scale of a real effect's half-normal prior, in usual chances of adopting.
_RECENT = 0.25  # The half-life of a step's say in the present baseline, as a share of all steps.


def _levels(stride: int) -> Vector:
    return (np.arange(DRAWS) * stride % DRAWS + 0.5) / DRAWS


def drawn_effects(mean: float, error: float) -> Vector:
    """Return evenly spaced quantiles of a normal cut off at 0. Any start of them is fair."""
    levels = _levels(_EFFECT_STRIDE)
    return np.maximum(mean - error * ndtri_exp(np.log1p(-levels) + log_ndtr(mean / error)), 0)


def weighed(estimate: float, error: float, usual: float) -> tuple[float, float, float]:
    """Return the log Bayes factor of an effect, and the normal that its posterior is cut from."""
    scale = _PRIOR * max(usual, estimate, 1e-9)
    if not 0 < error < math.inf:
        return 0.0, 0.0, scale
    share = scale**2 / (scale**2 + error**2)
    mean, spread = share * estimate, error * math.sqrt(share)
    factor = math.log(2 * spread / scale) + (mean / spread) ** 2 / 2 + log_ndtr(mean / spread)
    return float(factor), mean, spread


def recency(data: Observations) -> Vector:
    """Return the say in the present of the step to each sample. Many runs count alike."""
    age = 1 - np.arange(-1, data.starts[-1] - 1) / data.starts[-1]
    return 0.5 ** (age / _RECENT * (len(data.runs) == 1))


def present_baselines(rows: RiskSet, exposure: Exposure, effects: Vector) -> Matrix:
    """Return each group's recent chance or rate of adopting alone, under each of these effects.

    A group's lead over the others counts as far as leads lasted from the first half to the second.
    """
    record, heard = rows.record, exposure.by_cell(rows.record.group)
    seen = record.counts(rows.outcomes)

    def levels(weight: Vector) -> tuple[Matrix, Matrix, Array]:
        size = weight @ rows.waiting + 1e-300
        level = (weight @ seen - effects[:, None] * (weight @ heard)) / size
        mean = (level @ size / size.sum())[:, None]
        return mean, level - mean, size

    late = (passed := rows.waiting.sum(axis=1).cumsum()) >= passed[-1] / 2
    mean, lead, size = levels(recency(record.data))
    (_, first, _), (_, second, left) = levels(1.0 * ~late), levels(1.0 * late)
    lasting = np.clip((first * second) @ left / (first**2 @ left + 1e-300), 0, 1)[:, None]
    # Nobody is ever sure not to adopt, however few did of late.
    return np.clip(mean + lasting * lead, rows.usual / 20 + 0.5 / (size.sum() + 1), 0.9)


class EffectDraws(NamedTuple):
    """Draws of an effect, as a rate, with its shape and each group's rate of adopting alone.

    `evidence` is the log odds that there is an effect at all. All shapes have the one `memory`.
    """

    effects: Vector
    shapes: list[Shape]
    bases: Matrix
    memory: Contagion
    evidence: float = math.inf
    tilt: float = 0.0

    def rises(self, shares: csr_array) -> Vector:
        """Return the mean rise in the chance of adopting, once all of one's sources pass it on."""
        totals = np.array([row_sums(shape.ties(shares)) for shape in self.shapes])
        rises = -np.expm1(-self.effects[:, None] * totals).sum(axis=1) / max(
            (totals[0] > 0).sum(), 1
        )
        return rises * np.exp(-self.bases.mean(axis=1))


def shaped_draws(
    rows: RiskSet,
    shares: csr_array,
    heard: Hearing,
    covariates: Sequence[Vector] = (),
    sure: bool = False,
) -> EffectDraws:
    """Find the effect's shape, and draw the effect. With `sure`, there is taken to be one."""
    search = Shapes(rows, shares, heard)
    best = search.best
    covariates = [*covariates, alone(shares, tilt := search.tilts[best])]
    rivals = [shape for shape in search.scores if shape.memory is best.memory]
    chances = softmax([search.scores[shape] for shape in rivals])
    picks = chances.cumsum()[:-1].searchsorted(_levels(_SHAPE_STRIDE))
    rows = _in_rates(rows, exposure := heard(best), covariates)
    fit = rows.regress([exposure], covariates)
    evidence = weighed(fit.coefficients[0], fit.errors[0], rows.usual)[0] - cost(best.memory)
    evidence = math.inf if sure else evidence
    effects, bases = np.zeros(DRAWS), np.zeros((DRAWS, rows.record.shape[1]))
    for pick in np.unique(picks):
        fit, own = rows.regress([one := heard(rivals[pick])], covariates), picks == pick
        _, mean, spread = weighed(fit.coefficients[0], fit.errors[0], rows.usual)
        effects[own] = drawn_effects(mean, spread)[own]
        bases[own] = present_baselines(rows, one, expit(evidence) * effects[own])
    bases *= _chance_factors(rows, bases.mean(axis=0))[:, None]
    ever = heard(Shape(best.power)).by_agent().sum()
    age = usual_age(best.memory, exposure.by_agent().sum(), ever)
    memory = replace(best.memory, usual_age=age)
    return EffectDraws(effects, [rivals[pick] for pick in picks], bases, memory, evidence, tilt)


def _in_rates(rows: RiskSet, exposure: Exposure, covariates: Sequence[Vector]) -> RiskSet:
    """Give each adoption the hits that the fitted rates imply."""
    for _ in range(_RATE_TURNS):
        effect = max(rows.regress([exposure], covariates).coefficients[0], 0)
        base = present_baselines(rows, exposure, np.array([effect])).mean()
        rows = replace(rows, hits=mean_hits(base + effect * exposure.at_adoptions()))
    return rows


def _chance_factors(rows: RiskSet, bases: Vector) -> Vector:
    """Draw factors for the Poisson error of the baselines, from the adoptions that they rest on."""
    say, due = recency(rows.record.data), rows.waiting @ bases
    count = (say @ due) ** 2 / (say**2 @ due + 1e-300) + 1
    factors = gammaincinv(count, _levels(_BASE_STRIDE))
    return factors / factors.mean()


def pooled_network(shares: Network, draws: EffectDraws, group: Indices) -> Network:
    """Put the draws on ties whose weights sum to 1 for each listener, who are in these groups."""
    ties, chance, effects = shares.ties.tocoo(), float(expit(draws.evidence)), draws.effects
    scaled = {shape: shape.ties(shares.ties).data for shape in set(draws.shapes)}
    weights = -np.expm1(-effects[:, None] * np.array([scaled[shape] for shape in draws.shapes]))
    bases = -np.expm1(-draws.bases[:, group] * alone(shares.ties, draws.tilt))
    real = (np.random.default_rng(0).permutation(len(effects)) + 0.5) / len(effects) < chance
    low, high = np.quantile(weights, INTERVAL, axis=0)

    def matrix(values: Vector) -> csr_array:
        found = csr_array((values, (ties.row, ties.col)), ties.shape)
        found.eliminate_zeros()
        return found

    uncertainty = Uncertainty(
        listener=ties.row.astype(np.int64),
        source=ties.col.astype(np.int64),
        probability=np.full(ties.nnz, chance),
        weight=weights.mean(axis=0),
        low=low,
        high=high,
        samples=csr_array(
            vstack([matrix(row * on) for row, on in zip(weights, real, strict=True)])
        ),
        terms={"base": bases},
    )
    return Network(
        agents=shares.agents,
        ties=matrix(chance * uncertainty.weight),
        dynamics="adoption",
        period=shares.period,
        unit=shares.unit,
        base=bases.mean(axis=0),
        contagion=draws.memory,
        uncertainty=uncertainty,
    )
