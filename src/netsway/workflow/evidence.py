"""`validate`, `changes` and `bootstrap`: each starts from the same table and fit as `infer`."""

from dataclasses import replace
from typing import Any

from netsway.analysis.bootstrap import Bootstrap, resample_runs
from netsway.analysis.changes.detect import Changes, find_changes
from netsway.analysis.validation import Validation, judge
from netsway.model.network import Network
from netsway.workflow.check import Check
from netsway.workflow.fitting import Data, FittedTable, fit_request, fit_table
from netsway.workflow.screening import prepare


def validate(data: Data, *, network: Network | None = None, **options: Any) -> Validation:
    """Test whether there is influence. `options` are those of `infer`.

    The `finding` is "found", "absent" or "unclear", and is that of `infer(data)`: if the ties
    changed, it is about the samples since then. `network` saves fitting `data` again.
    """
    fitted = fit_table(*fit_request(data, options), network)
    judged = fitted.check or Check(fitted.present, fitted.network, fitted.options)
    found = judge(judged.data, judged.network, fitted.options)
    if fitted.options.client is None:
        return found
    return replace(found, measure_errors=found.errors.copy)  # Later, the cluster may be gone.


def changes(data: Data, *, network: Network | None = None, **options: Any) -> Changes:
    """Find when the ties changed, and which appeared, vanished or changed weight.

    `options` are those of `infer`. `network` saves a fit, if `data` was already inferred. Runs
    share one clock, so a change comes at the same time in all of them. Campaigns, shared news and
    changes of noise are not changes of ties.
    """
    data, fitting, _ = fit_request(data, options)
    table = prepare(data, fitting)
    return find_changes(table.pooled, network, table.options)


def bootstrap(
    data: Data, *, resamples: int = 200, network: Network | None = None, **options: Any
) -> Bootstrap:
    """Refit to runs drawn with replacement, within each topic. `options` are those of `infer`.

    Unlike the network's own intervals, these allow for runs that differ, as groups of people do.
    Every refit has the model and the span of `infer(data)`, which `network` saves making again.
    """
    return resample(fit_table(*fit_request(data, options), network), resamples)


def resample(fitted: FittedTable, resamples: int) -> Bootstrap:
    return resample_runs(fitted.present, fitted.network, fitted.options, resamples)
