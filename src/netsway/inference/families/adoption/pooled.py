"""A network in which all ties share one effect, with that effect's uncertainty."""

import math

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.special import expit, log_ndtr, ndtri_exp

from netsway.arrays import Array, Matrix, Vector
from netsway.data.observations import Observations
from netsway.inference.families.adoption.exposure import Exposure
from netsway.inference.families.adoption.hazards import RiskSet
from netsway.model.network import Network
from netsway.model.uncertainty import INTERVAL, Uncertainty

DRAWS, _STRIDE = 32, 19  # The stride is near the golden section of the draws, and prime to them.
_PRIOR = 1.5  # The scale of a real effect's half-normal prior, in usual chances of adopting.
_RECENT = 0.25  # The half-life of a step's say in the present baseline, as a share of all steps.


def positive_quantiles(mean: float, error: float, levels: Vector) -> Vector:
    """Return quantiles of a normal that is cut off at 0."""
    return np.maximum(mean - error * ndtri_exp(np.log1p(-levels) + log_ndtr(mean / error)), 0)


def drawn_effects(mean: float, error: float) -> Vector:
    """Return evenly spaced quantiles of that normal, in an order of which any start is fair."""
    levels = (np.arange(DRAWS) * _STRIDE % DRAWS + 0.5) / DRAWS
    return positive_quantiles(mean, error, levels)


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
    """Return each group's recent chance of adopting alone, under each of these effects.

    A group's lead over the others counts as far as leads lasted from the first half to the second.
    """
    record, heard = rows.record, exposure.by_cell(rows.record.group)

    def levels(weight: Vector) -> tuple[Matrix, Matrix, Array]:
        size = weight @ rows.waiting + 1e-300
        level = (weight @ record.adoptions - effects[:, None] * (weight @ heard)) / size
        mean = (level @ size / size.sum())[:, None]
        return mean, level - mean, size

    late = (passed := rows.waiting.sum(axis=1).cumsum()) >= passed[-1] / 2
    mean, lead, size = levels(recency(record.data))
    (_, first, _), (_, second, left) = levels(1.0 * ~late), levels(1.0 * late)
    lasting = np.clip((first * second) @ left / (first**2 @ left + 1e-300), 0, 1)[:, None]
    # Nobody is ever sure not to adopt, however few did of late.
    return np.clip(mean + lasting * lead, rows.usual / 20 + 0.5 / (size.sum() + 1), 0.9)


def pooled_network(
    shares: Network, effects: Vector, bases: Matrix, evidence: float = math.inf
) -> Network:
    """Put draws of the effect and the baselines [draw, agent] on ties whose weights sum to 1.

    `evidence` is the log odds that there is an effect at all.
    """
    ties, chance = shares.ties.tocoo(), float(expit(evidence))
    # From none of the sources to all, the chance of adopting then rises by the effect.
    missed = np.clip(1 - effects[:, None] / (1 - bases), 1e-3, 1)
    weights = 1 - missed[:, ties.row] ** ties.data
    real = (np.random.default_rng(0).permutation(len(effects)) + 0.5) / len(effects) < chance
    low, high = np.quantile(weights, INTERVAL, axis=0)

    def matrix(values: Vector) -> csr_array:
        found = csr_array((values, (ties.row, ties.col)), ties.shape)
        found.eliminate_zeros()
        return found

    unsure = Uncertainty(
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
        ties=matrix(chance * unsure.weight),
        dynamics="adoption",
        period=shares.period,
        unit=shares.unit,
        base=bases.mean(axis=0),
        uncertainty=unsure,
    )
