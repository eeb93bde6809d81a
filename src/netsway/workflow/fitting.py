"""`infer`: from opinions over time to the network that holds now."""

from collections.abc import Hashable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from netsway.analysis.changes.detect import Changes, find_changes
from netsway.analysis.validation import Validation
from netsway.control.options import Span
from netsway.control.start import without_departed
from netsway.data.clock import time_text
from netsway.data.observations import Observations, as_observations
from netsway.data.read import read
from netsway.errors import Message, NetswayError, Option
from netsway.inference.infer import fit_network
from netsway.inference.kinds import about_adoption
from netsway.inference.options import FitOptions
from netsway.model.grouping import membership
from netsway.model.network import Network
from netsway.runtime.pool import Pool
from netsway.workflow.check import Check
from netsway.workflow.marks import without_constant
from netsway.workflow.rehearsal import rehearse_fit
from netsway.workflow.screening import prepare

if TYPE_CHECKING:
    from distributed import Client

TableSource: TypeAlias = str | PathLike[str] | pd.DataFrame
Data: TypeAlias = Observations | TableSource | ArrayLike | Mapping[Hashable, ArrayLike]
"""Opinions over time, in any form that `as_observations` takes."""


@dataclass(frozen=True, eq=False)
class FittedTable:
    """A table, the network that holds at its end, and the evidence for it."""

    data: Observations
    """The whole table, screened."""
    present: Observations
    """What the network was fitted to: the steps since the last change, at the fit's time scale."""
    network: Network
    options: FitOptions
    check: Check | None = None
    changes: Changes | None = None
    """None if no change was looked for."""

    @property
    def validation(self) -> Validation | None:
        return None if self.check is None else self.check.validation

    def renamed(self, network: Network) -> "FittedTable":
        """Return the same findings under the names of `network`, which is this one renamed."""
        names, changes = network.agents, self.changes
        if changes is not None:
            changes = replace(changes, present=changes.present.replace(agents=names))
        data, present = self.data.replace(agents=names), self.present.replace(agents=names)
        return replace(self, data=data, present=present, network=network, changes=changes)


def fit_request(data: Data, keywords: Mapping[str, Any]) -> tuple[Observations, FitOptions, bool]:
    """Sort the arguments of `infer` into those of `fit_table`."""
    given = dict(keywords)
    period, check = given.pop("period", None), given.pop("check", True)
    groups = given.pop("groups", None)
    options = FitOptions.of(**given)
    return _table(data, period, groups, options), options, check


def _table(data: Data, period: Span | None, groups: Any, options: FitOptions) -> Observations:
    """Return the data as the options would have them read, with `groups` as labels or a column."""
    if isinstance(groups, str) and isinstance(data, str | PathLike | pd.DataFrame):
        return as_observations(read(data, group=groups), period)
    table = as_observations(data, period, options.worded)
    if groups is None:
        return table
    if not about_adoption(table, options):
        raise NetswayError(
            "{option} gives adopters' groups their own trends, and these data are no adoptions. "
            "Leave it out, or give it to peer_effect.",
            "bad-option",
            option=Option("groups"),
        )
    return table.replace(groups=membership(table.agents, groups)[0])


def fit_table(
    data: Observations, options: FitOptions, check: bool = True, network: Network | None = None
) -> FittedTable:
    """Screen a table and fit it. Every command, the report and `infer` get their network here.

    A `network` that was already inferred from `data` saves the first fit.
    """
    # A pool keeps BLAS to one thread, or the screens' small products would leave its others
    # spinning on the cores that the fit needs. The papers' methods have large products instead.
    with Pool(None, options.workers) if options.method == "bayes" else nullcontext():
        return _fit_table(data, options, check, network)


def _fit_table(
    data: Observations, options: FitOptions, check: bool, network: Network | None
) -> FittedTable:
    table = prepare(data, options)
    present, options, changes, notes = table.pooled, table.options, None, list(table.notes)
    if network is None:
        rehearse_fit(present, options, check)
        network = fit_network(present, options)
    elif not isinstance(network, Network) or not network.agents.equals(data.agents):
        raise NetswayError(
            "{option} was not fitted to these agents. Leave it out.",
            "foreign-network",
            option=Option("network"),
        )
    # A paper's method is run as it was published, on the whole table.
    if check and options.method == "bayes":
        changes = find_changes(present, network, options)
        if changes.times:
            present, network = changes.present, changes.networks[-1]
            notes.append(_change_note(changes))
    earlier = None  # A network that was carried over has the verdict of the one before it.
    if changes is not None and changes.basis is not None:
        earlier = Check(changes.basis, changes.networks[-2], options)
    # The few steps since a recent change cannot show who never moves.
    network = without_constant(network, table.pooled if earlier else present)
    network = without_departed(network, table.departed)
    network = network.replace(
        notes=tuple(dict.fromkeys([*notes, *network.notes])),
        set_aside=table.set_aside,
        scale=_scale(table.data),
        verdict=None,
    )
    if not check:
        return FittedTable(table.data, present, network, options)
    pending = earlier or Check(present, network, options)
    network = network.replace(verdict=pending)
    return FittedTable(table.data, present, network, options, pending, changes)


def _scale(data: Observations) -> tuple[float, float]:
    """Return the lowest and the highest answer."""
    if data.categorical:
        return 0.0, 1.0
    return float(np.fmin.reduce(data.values, None)), float(np.fmax.reduce(data.values, None))


def _change_note(changes: Changes) -> Message:
    fitted = "This is the present network, fitted to the samples since then."
    carried = "That is too recent for a fresh fit, so the verdict is on the samples before then."
    return Message(
        "The ties last changed at {when}. " + (fitted if changes.basis is None else carried),
        "changed",
        when=time_text(changes.times[-1]),
        times=changes.times,
    )


def infer(
    data: Data,
    *,
    check: bool = True,
    period: Span | None = None,
    dynamics: str = "auto",
    method: str = "bayes",
    rate: float | None = None,
    candidates: TableSource | None = None,
    forbidden: TableSource | None = None,
    groups: object = None,
    undirected: bool = False,
    everyone_sees_average: bool = False,
    one_speaker: bool = False,
    goal: float | None = None,
    seed: int = 0,
    workers: int | None = None,
    client: "Client | None" = None,
    **options: Any,
) -> Network:
    """Learn who listens to whom now. The result's `notes` say what was chosen.

    If the ties changed, this is the network since the last change. Its `finding` and `verdict` are
    worked out when first needed. `check=False` fits the whole table, and gives no verdict.

    `rate` is the sum of each non-leader's weights, when known. `candidates` and `forbidden` are
    source/target tables; with `undirected`, every tie is returned. `everyone_sees_average` adds the
    crowd term, and `one_speaker` says that a short panel follows one of its members.
    `groups` gives adopters a label each, or names a column: each group has its own trend.
    `goal` is what past campaigns pushed toward; without it, that is estimated.
    `options` go to the methods "glo" and "mutual-information". The answer depends on `seed`, but
    not on the order of the columns, the units, `workers` or the Dask `client`.
    """
    keywords = {
        "check": check,
        "period": period,
        "groups": groups,
        "dynamics": dynamics,
        "rate": rate,
        "candidates": candidates,
        "forbidden": forbidden,
        "undirected": undirected,
        "everyone_sees_average": everyone_sees_average,
        "one_speaker": one_speaker,
        "goal": goal,
        "method": method,
        "seed": seed,
        "workers": workers,
        "client": client,
    }
    fitted = fit_table(*fit_request(data, keywords | options))
    if fitted.check is not None and not isinstance(data, Observations | str | PathLike):
        fitted.check.copy_data()  # After the fit, whose own copy is gone by now.
    return fitted.network
