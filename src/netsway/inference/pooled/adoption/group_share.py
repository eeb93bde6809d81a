"""The effect on adoption where no ties are given, and everyone hears their whole group.

All in a group then see the same share of adopters, which rises with the group's own trend whether
or not anyone copies. Only a campaign that reached some groups more than others tells the two apart:
its reach is an instrument for that share.
"""

import numpy as np

from netsway.arrays import Indices, Matrix
from netsway.errors import Message
from netsway.inference.pooled.adoption.rows import Rows
from netsway.inference.pooled.estimates import UNKNOWN, Estimate, PooledFit, critical
from netsway.inference.pooled.numbers.plain import (
    correlation_of,
    independent,
    least_squares,
    within,
)

_FEWEST_GROUPS = 10  # With fewer, errors that are clustered by group are themselves a guess.
_STRONG = 4.0  # Standard errors of an instrument: F = 16 (Stock and Yogo, 2005).
_PLAIN = "It takes a group that adopts early, for whatever reason, for contagion."
_INSTRUMENTED = (
    "It compares groups that the campaign reached more and less, net of each person's own contact. "
    "It assumes that the reach was assigned at random, and acted on others only through adoptions."
)
_BOUNDED = "It is the middle of an interval from no effect to one that explains every adoption."
_CANNOT_TELL = Message(
    "All in a group see the same share of adopters, so these data cannot tell contagion from the "
    "group's own trend. It takes ties, or a campaign whose reach differed at random between "
    "{fewest} groups or more.",
    "unidentified",
    fewest=_FEWEST_GROUPS,
)


def plain_fit(rows: Rows) -> PooledFit:
    """Regress on the group's share, with a baseline for each date. With one group it is Bass's."""
    return _fit(rows, _Regression(rows).shares, _PLAIN)


def careful_fit(rows: Rows) -> PooledFit:
    model = _Regression(rows)
    instruments = model.net(model.listeners * rows.shares_of(rows.earlier))
    if model.by_group and model.vary(instruments):
        stages = [least_squares(instruments, share, model.cluster) for share in model.shares]
        if all(
            slopes[k] > _STRONG * np.sqrt(covariance[k, k])
            for k, (slopes, covariance, _) in enumerate(stages)
        ):
            return _fit(rows, np.array([stage[0] @ instruments for stage in stages]), _INSTRUMENTED)
    # No baseline is below 0, so contagion explains at most all the adoptions of the exposed.
    adoptions = model.listeners @ (rows.adopts * (rows.exposure > 0))
    most = (np.sqrt(adoptions + 1) + critical() / 2) ** 2  # A Poisson count's upper limit.
    highs = most / np.maximum(model.listeners @ rows.exposure, most)
    pulls = (Estimate.between(high / 2, 0, high) for high in highs)
    return PooledFit(tuple(pulls), _BOUNDED, can_rule_out=False, notes=(_CANNOT_TELL,))


class _Regression:
    """The adoptions and each part's share of adopters, net of the baselines and the controls."""

    def __init__(self, rows: Rows) -> None:
        design, (sample, agent) = rows.design, rows.at
        groups = len(np.unique(design.group[agent]))
        self.by_group = groups >= _FEWEST_GROUPS
        self.cluster: Indices = design.group[agent] if self.by_group else agent
        dates = np.unique(rows.data.times, return_inverse=True)[1][sample]
        self._level = dates if groups > 1 else 0 * dates
        self.listeners = np.array([part.listeners[agent] for part in design.parts])
        known = rows.controls
        controls = within(known, self._level)
        self._controls = controls[independent(controls @ controls.T, (known**2).sum(axis=1))]
        self.shares = self.net(self.listeners * rows.exposure)
        self.adopts = self.net(rows.adopts[None])[0]

    def net(self, columns: Matrix) -> Matrix:
        columns = within(columns, self._level)
        return columns - np.linalg.lstsq(self._controls.T, columns.T)[0].T @ self._controls

    def vary(self, columns: Matrix) -> bool:
        """Whether the baselines and the controls leave something of each of these shares."""
        sizes = np.full(len(columns), columns.shape[1])
        return len(independent(columns @ columns.T, sizes)) == len(columns)


def _fit(rows: Rows, foretold: Matrix, assumes: str) -> PooledFit:
    """Two-stage least squares, given the first stage's shares."""
    model = _Regression(rows)
    if not model.vary(foretold):
        return PooledFit((UNKNOWN,) * len(foretold), assumes)
    values = np.linalg.solve(foretold @ model.shares.T, foretold @ model.adopts)
    _, covariance, count = least_squares(
        foretold, model.adopts - values @ model.shares, model.cluster
    )
    errors = np.sqrt(np.diag(covariance))
    pulls = tuple(Estimate.of(*pair, count - 1) for pair in zip(values, errors, strict=True))
    return PooledFit(pulls, assumes, correlation=correlation_of(covariance), can_rule_out=False)
